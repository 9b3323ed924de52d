import { expect, it } from "vitest";
import { importCycles, wrongImports } from "../scripts/import-rules.js";

it.each([
  ["src/agent/loop.ts", 'import { a } from "../llm/model.js";'],
  ["src/home/sources/x.ts", 'import type { A } from "../home.js";'],
  ["tools/a.ts", 'import { a } from "../src/api/index.js"; import { b } from "./b.js"; import * as z from "zod/mini";'],
  ["src/runtime.ts", 'import { a } from "../tools/index.js";'],
])("allows %s: %s", (file, source) => expect(wrongImports(file, source)).toEqual([]));

it.each([
  ["src/kernel/bus.ts", 'import type { A } from "../agent/agent.js";', "kernel may not import agent"],
  ["src/llm/router.ts", 'export { a } from "../toolbox/tool.js";', "llm may not import toolbox"],
  ["src/home/home.ts", 'await import(\n  "../cli/command.js");', "home may not import cli"],
  ["channels/a.ts", 'import "../src/kernel/bus.js";', "only src/api"],
  ["src/agent/loop.ts", 'import { a } from "../../tools/index.js";', "only from runtime.ts"],
  ["src/runtime.ts", 'import { a } from "../tools/shell.js";', "by their index"],
  ["src/extra/a.ts", 'import { a } from "../kernel/bus.js";', "needs a rung"],
])("refuses %s: %s", (file, source, why) => expect(wrongImports(file, source)).toEqual([expect.stringContaining(why)]));

it.each([
  ['export {\n  a,\n} from "./a.js";', ["a cycle: a.ts -> b.ts -> a.ts"]],
  ['import "./a.js";', ["a cycle: a.ts -> b.ts -> a.ts"]],
  ['import type { A } from "./a.js";', []],
  ['export const a = () => import("./a.js");', []],
])("finds a cycle only among imports that run at load: %s", (back, cycles) => {
  const sources = { "a.ts": 'import { b } from "./b.js";', "b.ts": back, "c.ts": 'import { b } from "./b.js";' };
  expect(importCycles(new Map(Object.entries(sources)))).toEqual(cycles);
});
