import { readFileSync, writeFileSync } from "node:fs";
import { expect } from "vitest";
import { packagePath } from "../../src/kernel/paths.js";

const FILE = packagePath("test", "fixtures", "surface.txt");
const BROKEN = `A released name must keep working, and these are gone or take less than they did.
Bring each back, as an alias if need be. Never delete its line from test/fixtures/surface.txt`;

/** A line is `name`, or `name: this | that`. */
function factsIn(line) {
  const [name, forms] = line.split(/: (.*)/);
  return forms ? forms.split(" | ").map((form) => `${name}: ${form}`) : [name];
}

function linesFor(facts) {
  const forms = new Map();
  for (const [name, form] of facts.map((fact) => fact.split(/: (.*)/)))
    forms.set(name, [...(forms.get(name) ?? []), form]);
  return [...forms].map(([name, all]) => [name, all.filter(Boolean).sort().join(" | ")].filter(Boolean).join(": "));
}

/** A range of numbers is kept by any that spans it. */
function isKept(fact, facts) {
  const [, name, least, most] = /^(.*: )(-?\d+)\.\.(-?\d+)$/.exec(fact) ?? [];
  if (!name) return facts.has(fact);
  const ranges = [...facts].filter((each) => each.startsWith(name)).map((each) => each.slice(name.length).split(".."));
  return ranges.some(([from, to]) => Number(from) <= Number(least) && Number(to) >= Number(most));
}

/** An input that a released caller does not know of, and may not leave out. */
function isNewDemand(line, released) {
  const [, parent] = /^(tool .*|.* in\b.*|node (?!method).*)\.\w+: (?!.*absent)/.exec(line) ?? [];
  const knows = (name) => released.some((fact) => fact.startsWith(name) && /^($|[.:[])/.test(fact.slice(name.length)));
  return parent !== undefined && knows(parent) && !knows(line.split(": ")[0]);
}

/** Holds the facts to those lines of the snapshot that `isCovered` picks. Recording only ever adds lines. */
export function holdToSnapshot(found, isCovered) {
  const facts = new Set(found);
  const lines = readFileSync(FILE, "utf8").split("\n").filter(Boolean);
  const released = lines.filter(isCovered).flatMap(factsIn);
  const added = linesFor([...facts].filter((fact) => !released.includes(fact)));
  const gone = released.filter((fact) => !isKept(fact, facts));
  expect(gone, BROKEN).toEqual([]);
  const demands = added.filter((line) => isNewDemand(line, released));
  expect(demands, "A released call must keep working, so a new input has to be optional").toEqual([]);
  if (process.env.RECORD_SURFACE) writeFileSync(FILE, `${[...lines, ...added].sort().join("\n")}\n`);
  else expect(added, "These are new. If they are meant to be public for good, run: npm run surface").toEqual([]);
}

export const isMember = (line) => /^export (type )?\w+[.(:[]/.test(line);
