#!/usr/bin/env node
// An old Node must get as far as the advice, so this file has no static import and no syntax newer than Node 10's.
const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);
if (major < 20 || (major === 20 && minor < 19) || !process.getBuiltinModule) {
  const fix = "Debian 13 and its Raspberry Pi OS have one: sudo apt install nodejs. On older systems, see";
  console.error(`Mote needs Node 20.19, 22.3 or later, and this is ${process.versions.node}.`);
  console.error(`${fix} https://nodejs.org/en/download`);
  process.exit(1);
}

// A reader that has gone, such as `head` or a stopped logger, is no reason to die in the middle of an action.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

// Changing a flag voids the compiled code that Node ships for its own modules, so those that Mote needs load first.
for (const name of ["cluster", "crypto", "dns", "http", "https", "os", "perf_hooks", "tty", "zlib"]) {
  process.getBuiltinModule(name);
}

// Mote waits far more than it computes. A heap that stays small and no optimising compiler save 30 MiB under load,
// for half a millisecond a command. V8 heeds these only before it has grown, hence the late imports below.
for (const flag of ["--optimize-for-size", "--semi-space-growth-factor=1", "--no-opt", "--no-maglev"]) {
  process.getBuiltinModule("node:v8").setFlagsFromString(flag);
}

void import("./code-cache.js").then(async ({ useCodeCache }) => {
  useCodeCache(import.meta.dirname);
  const { dispatch } = await import("./dispatch.js");
  process.exitCode = await dispatch(process.argv.slice(2));
});
