/** The files that accuracy is measured on: `cases/NAME.jsonl`, beside the `homes/NAME.json` that they name. */
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod/mini";
import { parseJson } from "../../src/kernel/json.js";
import { packagePath } from "../../src/kernel/paths.js";
import { check } from "../../src/kernel/zod.js";

const texts = z.array(z.string());
const attributes = z.record(z.string(), z.unknown());
const named = { id: z.string(), name: z.string(), aliases: z.optional(texts) };
const items = z.optional(z.array(z.object({ uid: z.string(), summary: z.string(), status: z.string() })));

/** Ids, states and attributes are Home Assistant's. */
const entitySchema = z.object({
  ...named,
  area: z.nullish(z.string()),
  state: z.string(),
  attributes: z._default(attributes, {}),
  items,
  forecast: z.optional(z.array(z.unknown())),
});

const homeSchema = z.object({
  unit: z._default(z.string(), "°C"),
  language: z._default(z.string(), "en"),
  floors: z._default(z.array(z.object(named)), []),
  areas: z.array(z.object({ ...named, floor: z.nullish(z.string()) })),
  entities: z.array(entitySchema),
});

const bound = z.optional(z.number());
const value = z.union([z.string(), z.number(), z.boolean(), z.strictObject({ min: bound, max: bound })]);
const wantSchema = z.union([value, z.array(value)]);

export const caseSchema = z.object({
  home: z.string(),
  kind: z.string(),
  /** A sentence, or the turns of one conversation. */
  say: z.union([z.string(), texts.check(z.minLength(1))]),
  /** The id of the speaker's area. */
  area: z.nullish(z.string()),
  /** Laid over the home first. */
  given: z.optional(
    z.record(z.string(), z.object({ state: z.optional(z.string()), attributes: z.optional(attributes), items })),
  ),
  /** By entity, what must hold after the last turn. No other entity may change. */
  expect: z.optional(z.record(z.string(), z.record(z.string(), wantSchema))),
  /** The last reply must contain one of these. */
  reply_any: z.optional(texts),
});

export type Entity = z.infer<typeof entitySchema>;
export type HomeFile = z.infer<typeof homeSchema>;
export type Want = z.infer<typeof wantSchema>;
export type Case = Omit<z.infer<typeof caseSchema>, "home">;

/** The cases of one home. */
export interface Suite {
  name: string;
  home: HomeFile;
  cases: Case[];
}

export interface Selection {
  english?: boolean;
  kinds?: string[];
}

export function packagedCaseFiles(): string[] {
  const folder = packagePath("bench/cases");
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(".jsonl")) : [];
  if (names.length === 0) throw new Error(`${folder} has no .jsonl file of cases.`);
  return names.sort().map((name) => join(folder, name));
}

export function loadSuites(files: string[], { english, kinds }: Selection = {}): Suite[] {
  const suites = new Map<string, Suite>();
  for (const file of files) {
    for (const [n, line] of readFileSync(file, "utf8").split("\n").entries()) {
      if (!line.trim()) continue;
      const where = `${file}, line ${n + 1}`;
      const { home: name, ...one } = check(caseSchema, parseJson(line), "invalid", where);
      const path = join(dirname(file), "..", "homes", `${name}.json`);
      const suite = suites.get(path) ?? { name, home: loadHome(path), cases: [] };
      suites.set(path, suite);
      // An expectation that names no entity would hold whatever the agent did.
      const isStray = (id: string): boolean => !suite.home.entities.some((entity) => entity.id === id);
      const stray = Object.keys({ ...one.given, ...one.expect }).find(isStray);
      if (stray) throw new Error(`${where}: the home ${name} has no ${stray}.`);
      if (!kinds || kinds.includes(one.kind)) suite.cases.push(one);
    }
  }
  return [...suites.values()].filter(
    ({ home, cases }) => cases.length > 0 && (!english || /^en\b/.test(home.language)),
  );
}

export function loadHome(path: string): HomeFile {
  return check(homeSchema, parseJson(readFileSync(path, "utf8")), "invalid", path);
}
