import { existsSync, realpathSync } from "node:fs";
import { register } from "node:module";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import * as z from "zod/mini";
import { within } from "../kernel/clock.js";
import { messageOf } from "../kernel/errors.js";
import { expandPath, packagePath } from "../kernel/paths.js";
import { explainIssues } from "../kernel/zod.js";
import type { Host, Supply } from "./family.js";
import type { Tool } from "./tool.js";

const LOAD_S = 15;

/** A plug-in with no node_modules of its own borrows these two packages from Mote. */
const RESOLVE_HOOK = `export async function resolve(name, context, next) {
  const parentURL = ${JSON.stringify(pathToFileURL(packagePath("package.json")).href)};
  try {
    return await next(name, context);
  } catch (error) {
    if (!/^(mote-agent|zod)($|\\/)/.test(name)) throw error;
    return next(name, { ...context, parentURL });
  }
}`;

/** Hidden from the bundler, which would make it a `require`, and that cannot load top-level await. */
const importModule = new Function("url", "return import(url)") as (url: string) => Promise<{ default?: unknown }>;

/** The registry checks the name, the effect and the role. */
const toolSchema = z.object({
  name: z.string(),
  description: z.string(),
  input: z.custom((input) => "_zod" in Object(input), "expected a zod 4 schema, such as z.object({})"),
  keywords: z.optional(z.array(z.string())),
  run: z.custom((run) => typeof run === "function", "expected a function"),
});

async function toolsOf(path: string): Promise<Tool[]> {
  if (!existsSync(path)) throw new Error("there is no such file. Correct PLUGINS.");
  const exported = (await importModule(pathToFileURL(path).href)).default;
  const given = await (typeof exported === "function" ? exported() : exported);
  if (!given) throw new Error("its default export must be a tool, a list of tools, or a function that gives them.");
  const tools = [given].flat();
  for (const tool of tools) {
    const { error } = toolSchema.safeParse(tool);
    if (error) throw new Error(`${tool?.name ?? "a tool"} is declared wrongly: ${explainIssues(error)}.`);
  }
  return tools;
}

/** ":12", if the error's stack passes through the file. */
function lineOf(error: unknown, path: string): string {
  if (!(error instanceof Error) || !existsSync(path)) return "";
  return error.stack?.split(pathToFileURL(realpathSync(path)).href)[1]?.match(/^:\d+/)?.[0] ?? "";
}

/** The tools of the modules in PLUGINS. They run in this process, and are loaded once. */
export default function pluginTools({ config, clock, folder, warn }: Host): Supply {
  register(`data:text/javascript,${encodeURIComponent(RESOLVE_HOOK)}`);
  const loading = config.PLUGINS.map(async (entry) => {
    const path = entry.startsWith("~") ? expandPath(entry) : resolve(folder, entry);
    try {
      const tools = await within(clock, LOAD_S * 1000, toolsOf(path));
      if (!tools) throw new Error(`it did not load within ${LOAD_S} s. Do slow work in run().`);
      return tools;
    } catch (error) {
      const line = lineOf(error, path);
      const hint = !line && error instanceof SyntaxError ? ". To find the line, give the file to node --check." : "";
      warn(`plug-in ${entry}`, `${path}${line}: ${messageOf(error)}${hint}`);
      return [];
    }
  });
  return async () => (await Promise.all(loading)).flat();
}
