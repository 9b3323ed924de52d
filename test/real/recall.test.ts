import { statSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { systemClock } from "../../src/kernel/clock.js";
import { Index, RELEVANCE_MIN } from "../../src/memory/search/index.js";
import { startMote } from "../support/mote.js";
import { pullModel } from "./support/model.js";

const { signal } = new AbortController();
const CASES = [
  ["The plumber's number is 555 0142.", "who do I ring about a leaking pipe?"],
  ["Our automobile is insured with Northway until June.", "who handles the car policy?"],
  ["E24: the drain pump is blocked.", "what does e24 mean"],
  ["E25: the inlet hose is kinked.", "E25"],
  ["Der Ersatzschlüssel liegt bei den Nachbarn.", "Wo liegt der Ersatzschlüssel?"],
  ["Las pilas están en el cajón de la cocina.", "¿Dónde hay una pila?"],
  ["护照放在书房的抽屉里。", "我的护照在哪里？"],
  ["每周二晚上倒垃圾。", "什么时候倒垃圾？"],
];
const UNRELATED = [
  "Who won the world cup?",
  "Wie hoch ist die Zugspitze?",
  "¿Quién pintó el Guernica?",
  "长城有多长？",
];

it("finds notes by meaning with MiniLM, in any language by their words, and nothing for the unrelated", async () => {
  // The encoders are off with no local model, though nothing here loads it.
  const settings = { LLM_LOCAL_MODEL: "smollm2-360m", EMBEDDING_MODEL: await pullModel("minilm-l6") };
  const { runtime, folder } = await startMote(settings, { isService: false });
  const texts = CASES.map(([note]) => note);
  const open = () => {
    const { config, log, models } = runtime;
    const parts = { config, log, folder, clock: systemClock, embed: models.vectors, warn: () => {} };
    const index = new Index("trial", () => texts, parts);
    onTestFinished(() => index.stop());
    index.set("all", texts);
    return index;
  };
  await open().settle(signal);
  const writtenMs = () => statSync(join(folder, "index/trial.vectors")).mtimeMs;
  const before = writtenMs();

  const index = open();
  const search = (query, by) => index.search(query, { count: 5, signal, by });
  const find = async (query, by) =>
    (await search(query, by)).filter((hit) => hit.relevance >= RELEVANCE_MIN).map((hit) => texts[hit.position]);
  for (const [note, question] of CASES) expect((await find(question))[0], question).toBe(note);
  for (const question of UNRELATED) expect(await find(question), question).toEqual([]);
  expect(await find(CASES[1][1], "keywords")).toEqual([]);
  expect(await search("护照在哪")).toEqual(await search("护照在哪", "keywords"));
  expect(writtenMs()).toBe(before);
});
