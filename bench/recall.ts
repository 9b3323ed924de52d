/**
 * How well notes are found, and what their number costs. Exits 1 if a target is missed.
 * Flags: --only accuracy|scale, --practice (the questions that may be tuned on), --notes N, --large N.
 */
import { mkdirSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { Client } from "../src/cli/client.js";
import { printTable } from "../src/cli/command.js";
import { systemClock } from "../src/kernel/clock.js";
import { resolveConfig } from "../src/kernel/config/layers.js";
import type { Precision } from "../src/kernel/packet.js";
import { packagePath } from "../src/kernel/paths.js";
import { Index, RELEVANCE_MIN, type SearchOptions } from "../src/memory/search/index.js";
import { notes, type Question, questions } from "./cases/recall/notes.js";
import { cachedEmbedder } from "./harness/embedder.js";
import { startService } from "./processes.js";

const RECALL_MIN = 90;
const INT8_LOSS_MAX = 1;
const GROWTH_MB_MAX = 15;
const SMALL = 1000;

const { values: flags } = parseArgs({
  options: {
    only: { type: "string" },
    practice: { type: "boolean" },
    notes: { type: "string", default: "5000" },
    large: { type: "string", default: "10000" },
  },
});
const asked = questions(flags.practice ? "practice" : "held-out");
const { signal } = new AbortController();
const scratch = mkdtempSync(join(tmpdir(), "mote-bench-"));
const { embed, close } = await cachedEmbedder();

function verdict(isMet: boolean, target: string): string {
  if (!isMet) process.exitCode = 1;
  return `${target} ${isMet ? "met" : "MISSED"}`;
}

async function indexOf(texts: string[], precision: Precision, folder: string): Promise<Index> {
  const { config } = await resolveConfig({ folder, env: {}, overrides: { VECTOR_PRECISION: precision } });
  const warn = (_: string, problem?: string): void => void (problem && console.error(problem));
  const index = new Index("notes", () => texts, { config, clock: systemClock, log: console, folder, embed, warn });
  index.set("all", texts);
  await index.settle(signal);
  return index;
}

interface Outcome {
  question: Question;
  /** The share of its notes among the first five. */
  found: number;
  /** The same, of those that reach RELEVANCE_MIN. */
  kept: number;
  hasHit: boolean;
}

async function ask(index: Index, texts: string[], question: Question, by: SearchOptions["by"]): Promise<Outcome> {
  const hits = await index.search(question.question, { count: 5, signal, by });
  const relevant = hits.filter(({ relevance }) => relevance >= RELEVANCE_MIN);
  const shareIn = (some: typeof hits): number =>
    some.filter(({ position }) => question.notes.includes(texts[position] ?? "")).length / question.notes.length;
  return { question, found: shareIn(hits), kept: shareIn(relevant), hasHit: relevant.length > 0 };
}

const isAnswerable = ({ question }: Outcome): boolean => question.notes.length > 0;

function percent(outcomes: Outcome[], figure: "found" | "kept"): number {
  const answerable = outcomes.filter(isAnswerable);
  return (100 * answerable.reduce((sum, outcome) => sum + outcome[figure], 0)) / answerable.length;
}

function rowOf(name: string, outcomes: Outcome[]): string[] {
  const unanswerable = outcomes.filter((outcome) => !isAnswerable(outcome));
  const falseHits = `${unanswerable.filter(({ hasHit }) => hasHit).length} of ${unanswerable.length}`;
  return [name, `${percent(outcomes, "found").toFixed(1)}%`, `${percent(outcomes, "kept").toFixed(1)}%`, falseHits];
}

async function askAll(texts: string[], precision: Precision, by?: SearchOptions["by"]): Promise<Outcome[]> {
  const index = await indexOf(texts, precision, join(scratch, precision));
  const outcomes: Outcome[] = [];
  for (const question of asked) outcomes.push(await ask(index, texts, question, by));
  index.stop();
  return outcomes;
}

/** Each question over three notes: its own, and those of the next questions. */
async function askAmongThree(by?: SearchOptions["by"]): Promise<Outcome[]> {
  const outcomes: Outcome[] = [];
  for (const [n, question] of asked.entries()) {
    const texts = [...asked.slice(n), ...asked].flatMap((other) => other.notes).slice(0, 3);
    const index = await indexOf(texts, "int8", join(scratch, "three"));
    outcomes.push(await ask(index, texts, question, by));
    index.stop();
  }
  return outcomes;
}

async function accuracy(): Promise<void> {
  const texts = notes(Number(flags.notes));
  const [both, single] = [await askAll(texts, "int8"), await askAll(texts, "float32")];
  const [keywords, embeddings] = [await askAll(texts, "int8", "keywords"), await askAll(texts, "int8", "embeddings")];
  const loss = percent(single, "found") - percent(both, "found");
  printTable([
    [
      `${texts.length} notes, ${both.filter(isAnswerable).length} questions`,
      "Recall@5",
      "and relevant",
      "false hits",
      "",
    ],
    [...rowOf("both, int8", both), verdict(percent(both, "found") >= RECALL_MIN, `${RECALL_MIN}%`)],
    rowOf("both, float16", await askAll(texts, "float16")),
    [...rowOf("both, float32", single), verdict(loss <= INT8_LOSS_MAX, `int8 within ${INT8_LOSS_MAX} point`)],
    rowOf("keywords alone", keywords),
    rowOf("embeddings alone, int8", embeddings),
    rowOf("3 notes: both", await askAmongThree()),
    rowOf("3 notes: keywords alone", await askAmongThree("keywords")),
  ]);
  console.log();
  const kinds = new Set(both.filter(isAnswerable).map(({ question }) => question.kind));
  const ofKind = (kind: string, all: Outcome[]): Outcome[] => all.filter(({ question }) => question.kind === kind);
  printTable([
    ["Recall@5 by kind", "questions", "both", "keywords", "embeddings"],
    ...[...kinds].map((kind) => [
      kind,
      String(ofKind(kind, both).length),
      ...[both, keywords, embeddings].map((all) => `${percent(ofKind(kind, all), "found").toFixed(0)}%`),
    ]),
  ]);
  console.log();
}

/** Asks a real `mote run` each question through its tool. The memory is the core's alone, without the model's process. */
async function serve(count: number): Promise<{ medianMs: number; residentMb: number; peakMb: number }> {
  const [folder, texts] = [join(scratch, String(count)), notes(count)];
  mkdirSync(join(folder, "memory"), { recursive: true });
  writeFileSync(join(folder, "memory/MEMORY.md"), texts.map((text) => `- ${text}\n`).join(""));
  const index = await indexOf(texts, "int8", folder);
  let answeredByKeywords = 0;
  for (const question of asked) if ((await ask(index, texts, question, "keywords")).kept > 0) answeredByKeywords++;
  index.stop();
  const writtenMs = (): number => statSync(join(folder, "index/notes.vectors")).mtimeMs;
  const indexedMs = writtenMs();
  const { HOME, XDG_CACHE_HOME, MOTE_MODEL_DIR } = process.env;
  const env = { HOME, XDG_CACHE_HOME, MOTE_MODEL_DIR, MOTE_HOME: folder, MOTE_LOG_LEVEL: "warn" };
  const mote = await startService([packagePath("dist/mote.cjs"), "run"], env);
  const client = await Client.expect(folder);
  try {
    const times: number[] = [];
    let answered = 0;
    for (const { question, notes: wanted } of asked) {
      const [args, startedMs] = [JSON.stringify({ query: question }), performance.now()];
      const { text } = await client.request("callTool", { name: "memory_recall", args });
      times.push(performance.now() - startedMs);
      if (wanted.some((note) => text.includes(note.replace(/[.。]$/, "")))) answered++;
    }
    if (answered <= answeredByKeywords) throw new Error("The service did no better than keywords: is its model on?");
    if (writtenMs() !== indexedMs) throw new Error("The service did not take the vectors that were there.");
    const status = readFileSync(`/proc/${mote.pid}/status`, "utf8");
    const megabytes = (field: string): number => (Number(status.match(`${field}:\\s+(\\d+)`)?.[1]) * 1024) / 1e6;
    const medianMs = times.sort((a, b) => a - b)[times.length >> 1] ?? Number.NaN;
    return { medianMs, residentMb: megabytes("VmRSS"), peakMb: megabytes("VmHWM") };
  } finally {
    client.close();
    await mote.stop();
  }
}

async function scale(): Promise<void> {
  const count = Number(flags.large);
  const [small, large] = [await serve(SMALL), await serve(count)];
  const [ratio, growthMb] = [large.medianMs / small.medianMs, large.residentMb - small.residentMb];
  const figures = (figure: keyof typeof small, unit: string): string[] =>
    [small, large].map((run) => `${run[figure].toFixed(1)} ${unit}`);
  printTable([
    ["mote run", `${SMALL} notes`, `${count} notes`, "growth", ""],
    [
      "memory_recall, median",
      ...figures("medianMs", "ms"),
      `x${ratio.toFixed(1)}`,
      verdict(ratio <= count / SMALL, "linear"),
    ],
    [
      "the core's resident memory",
      ...figures("residentMb", "MB"),
      `${growthMb.toFixed(1)} MB`,
      verdict(growthMb <= GROWTH_MB_MAX, `${GROWTH_MB_MAX} MB`),
    ],
    ["its peak", ...figures("peakMb", "MB"), `${(large.peakMb - small.peakMb).toFixed(1)} MB`, ""],
  ]);
}

try {
  if (flags.only !== "scale") await accuracy();
  if (flags.only !== "accuracy") await scale();
} finally {
  await close();
  rmSync(scratch, { recursive: true, force: true });
}
