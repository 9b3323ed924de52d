/** Grades the whole interpreter, model and code, on held-out sentences: `npm run train:thresholds -- [EXAMPLES]`. */
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Settings } from "../src/kernel/config/settings.js";
import { Runtime } from "../src/runtime.js";
import { Interpreter } from "../src/understand/interpreter.js";
import type { Plan } from "../src/understand/plan.js";
import { readLines } from "./corpus.js";
import { Mix } from "./mix.js";
import { Random } from "./random.js";
import type { Sentence } from "./sentences.js";

const THRESHOLDS = [0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95];
const HOMES = 24;

/** The wishes that grant each act of the corpus, besides its own. A wish with no verb is a setting. */
const GRANTS: Record<string, string[]> = {
  ...{
    on: ["set", "up"],
    up: ["on", "open", "set"],
    down: ["close", "set"],
    set: ["on", "up", "down", "open", "close"],
  },
  ...{ heat: ["set"], cool: ["set"], open: ["up"], close: ["down"], stop: ["pause", "off"], pause: ["stop"] },
  ...{ complete: ["remove"], remove: ["complete"] },
};

function isRight({ answer, items }: Sentence, { wish, question, devices }: Plan): boolean {
  const verb = (wish ?? question?.wish)?.verb ?? "set";
  return (
    [answer, ...(GRANTS[answer] ?? [])].includes(verb) &&
    devices.every((each) => items.some(({ device }) => device === each))
  );
}

const [count = 2000] = process.argv.slice(2).map(Number);
const folder = mkdtempSync(join(tmpdir(), "mote-thresholds-"));
const { models } = new Runtime(await Settings.load({ folder, env: process.env }), { isService: false });
const mix = new Mix(new Random(0), readLines("corpus/held-out"), [], HOMES);
const options = { signal: new AbortController().signal, onStatus: console.error };
/** Each plan that acts or offers to. */
const offers: { confidence: number; level: string; isRight: boolean }[] = [];
for (let n = 0; n < count; n++) {
  const sentence = mix.next();
  const { world, speaker, recent } = sentence.situation;
  const scene = { home: world.home, area: speaker?.name, recent: recent.map(({ device }) => device.id) };
  const { plan, certainty } = await new Interpreter(sentence.text, scene, models, options).interpret();
  const isOffer = plan?.question?.isProposal || (plan?.wish && plan.wish.verb !== "read");
  if (!plan || !certainty || !isOffer) continue;
  offers.push({ ...certainty, isRight: isRight(sentence, plan) });
}
await models.close();

console.log(`Right / wrong actions among ${count} sentences, were each threshold used:`);
const rowOf = (level: string): Record<string, string> =>
  Object.fromEntries(
    THRESHOLDS.map((threshold) => {
      const acted = offers.filter((offer) => offer.level === level && offer.confidence >= threshold);
      const right = acted.filter((offer) => offer.isRight).length;
      return [` ${threshold}`, `${right} / ${acted.length - right}`];
    }),
  );
console.table(
  Object.fromEntries([...new Set(offers.map(({ level }) => level))].sort().map((level) => [level, rowOf(level)])),
);
