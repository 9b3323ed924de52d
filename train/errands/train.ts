/** Trains models/errands. With --check, it holds one template in eight back, reports on those, and writes nothing. */
import { writeFileSync } from "node:fs";
import { ErrandModel, type Manifest } from "../../src/understand/errands/model.js";
import { gistOf } from "../../src/understand/errands/pieces.js";
import { Random } from "../random.js";
import { Corpus, type Template } from "./corpus.js";
import { type Example, fitSentences, fitSpans } from "./fit.js";
import { vectorsOf } from "./vectors.js";

const SENTENCES_PER_TEMPLATE = 4;
/** Spans need no vectors, so they can have many more. */
const SPAN_SENTENCES_PER_TEMPLATE = 30;

const corpus = new Corpus();
const random = new Random(6);
const isCheck = process.argv.includes("--check");

/** Seeded by its text, so that a change to the corpus leaves the other sentences, and their stored vectors, alone. */
function sentencesOf(template: Template, count: number): ReturnType<Corpus["sentence"]>[] {
  const own = new Random([...template.text].reduce((seed, char) => (seed * 31 + char.charCodeAt(0)) | 0, 0));
  return Array.from({ length: count }, () => corpus.sentence(template, own));
}

async function examplesOf(templates: readonly Template[]): Promise<Example[]> {
  const sentences = templates.flatMap((template) => sentencesOf(template, SENTENCES_PER_TEMPLATE));
  const vectors = await vectorsOf(sentences.map(({ text }) => gistOf(text)));
  return sentences.map((sentence, n) => ({ ...sentence, vector: vectors[n] ?? [] }));
}

function quantize(weights: Float32Array): { bytes: Int8Array; scale: number } {
  const scale = weights.reduce((most, weight) => Math.max(most, Math.abs(weight)), 0) / 127;
  return { scale, bytes: Int8Array.from(weights, (weight) => Math.round(weight / scale)) };
}

function report(model: ErrandModel, examples: Example[]): void {
  const share = (isRight: (example: Example) => boolean): string =>
    `${((100 * examples.filter(isRight).length) / examples.length).toFixed(1)}%`;
  const isFilled = ({ text, label, places }: Example): boolean => {
    const filled = model.fill(text, label);
    return label.slots.every(
      (slot) => filled.get(slot) === (places.has(slot) ? text.slice(...(places.get(slot) ?? [])) : undefined),
    );
  };
  console.log(
    `tool, with the vector: ${share(({ text, vector, label }) => model.guess(text, vector).label.tool === label.tool)}`,
  );
  console.log(`tool, by words alone: ${share(({ text, label }) => model.guess(text).label.tool === label.tool)}`);
  console.log(`every slot exact, given the tool: ${share(isFilled)}`);
}

const isHeld = (_: Template, n: number): boolean => isCheck && n % 8 === 3;
const templates = corpus.templates.filter((template, n) => !isHeld(template, n));
const { labels } = corpus;
const sentence = quantize(fitSentences(await examplesOf(templates), labels, random));
const span = quantize(
  fitSpans(
    templates.flatMap((template) => sentencesOf(template, SPAN_SENTENCES_PER_TEMPLATE)),
    random,
  ),
);
const manifest: Manifest = { labels, sentenceScale: sentence.scale, spanScale: span.scale };
const weights = new Int8Array([...span.bytes, ...sentence.bytes]);

if (isCheck) report(new ErrandModel(manifest, weights), await examplesOf(corpus.templates.filter(isHeld)));
else {
  writeFileSync("models/errands/labels.json", `${JSON.stringify(manifest)}\n`);
  writeFileSync("models/errands/weights.bin", weights);
}
