#!/usr/bin/env node
import { setFlagsFromString } from "node:v8";

// A reader that has gone, such as `head` or a stopped logger, is no reason to die in the middle of an action.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

// Changing a flag voids the compiled code that Node ships for its own modules, so those that Mote needs load first.
for (const name of ["cluster", "crypto", "dns", "http", "https", "os", "perf_hooks", "tty", "zlib"]) {
  process.getBuiltinModule(name);
}

// Mote waits far more than it computes. A heap that stays small and no optimising compiler save 30 MiB under load,
// for half a millisecond a command. V8 heeds these only before it has grown, hence the late import below.
for (const flag of ["--optimize-for-size", "--semi-space-growth-factor=1", "--no-opt", "--no-maglev"]) {
  setFlagsFromString(flag);
}

void import("./dispatch.js").then(async ({ dispatch }) => {
  process.exitCode = await dispatch(process.argv.slice(2));
});
