#!/usr/bin/env node
import { dispatch } from "./dispatch.js";

// A reader that has gone, such as `head` or a stopped logger, is no reason to die in the middle of an action.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

process.exitCode = await dispatch(process.argv.slice(2));
