import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import { packagePath } from "../../src/kernel/paths.js";
import { tempFolder } from "../support/basics.js";
import { pullModel } from "./support/model.js";
import { run } from "./support/shell.js";

// These install the last commit, as a user would get it, not the working tree.

const input = "turn on the kitchen light\nwhat is the capital of France?\n";
const SWITCHED = "Turned on the Kitchen Light.";

async function clone() {
  const cwd = tempFolder();
  await run("git", ["clone", "--quiet", packagePath(), cwd]);
  return cwd;
}

async function install(...args) {
  const cwd = tempFolder();
  writeFileSync(join(cwd, "package.json"), '{"type":"module"}');
  await run("npm", ["install", ...args], { cwd });
  return cwd;
}

const demo = (cwd, env) => run(join(cwd, "node_modules/.bin/mote"), ["demo"], { cwd, env, input });

it("starts in a fresh clone with no model, and packs into a package that works with and without the engine", async () => {
  const cwd = await clone();
  const env = { MOTE_MODEL_DIR: tempFolder() };
  const replies = await run("npm", ["start"], { cwd, env, input });
  expect(replies).toContain(SWITCHED);
  expect(replies).toContain("Paris");

  const packed = tempFolder();
  await run("npm", ["pack", "--pack-destination", packed], { cwd });
  const tarball = join(packed, readdirSync(packed)[0]);
  const full = await install(tarball);
  expect(await demo(full, env)).toMatch(/Turned on the Kitchen Light\.\n.*Paris/);
  const loose = { cwd: full, env, input: "it's like a cave in the kitchen\nKitchen Light aus\n" };
  expect(await run(join(full, "node_modules/.bin/mote"), ["demo"], loose)).toMatch(
    /^Turned on the Kitchen Light\.\n.*ausgeschaltet/,
  );

  const slim = await install("--omit=optional", tarball);
  expect(existsSync(join(slim, "node_modules/node-llama-cpp"))).toBe(false);
  const empty = tempFolder();
  expect(await demo(slim, { MOTE_MODEL_DIR: empty })).toMatch(/Turned on the Kitchen Light\.\n.*node-llama-cpp/);
  expect(readdirSync(empty)).toEqual([]);

  // The published types must check a program, and catch its mistake.
  const program = `import { defineTool } from "mote-agent";
    import { z } from "zod";
    const input = z.object({ grams: z.number() });
    defineTool({ name: "a", description: "", effect: "act", input, run: ({ grams }) => grams.toFixed() });
    // @ts-expect-error
    defineTool({ name: "b", description: "", effect: "act", input, run: ({ grams }) => grams.trim() });`;
  writeFileSync(join(slim, "program.ts"), program);
  const flags = ["--noEmit", "--strict", "--module", "nodenext", "--types", "node"];
  const typeRoots = ["--typeRoots", packagePath("node_modules/@types")];
  await run(packagePath("node_modules/.bin/tsc"), [...flags, ...typeRoots, "program.ts"], { cwd: slim });
});

it("installs from a git URL", async () => {
  const cwd = await install(`git+file://${await clone()}`);
  const replies = await demo(cwd, { MOTE_MODEL_DIR: dirname(await pullModel()) });
  expect(replies).toContain(SWITCHED);
  expect(replies).toContain("Paris");
});
