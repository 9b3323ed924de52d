#!/usr/bin/env node
import { setFlagsFromString } from "node:v8";

// Mote waits far more than it computes. A heap that stays small and no optimising compiler save 30 MiB under load,
// for half a millisecond a command. V8 heeds these only before it has grown, hence the late import below.
for (const flag of ["--optimize-for-size", "--semi-space-growth-factor=1", "--no-opt", "--no-maglev"]) {
  setFlagsFromString(flag);
}

// A reader that has gone, such as `head` or a stopped logger, is no reason to die in the middle of an action.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

const { dispatch } = await import("./dispatch.js");
process.exitCode = await dispatch(process.argv.slice(2));
