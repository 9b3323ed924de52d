import * as z from "zod/mini";
import { defineTool, listOf, MoteError, type Tool } from "../src/api/index.js";

const STEPS_MAX = 16;
const OPTIONS_MAX = 8;

const line = (charsMax: number): z.ZodMiniString<string> =>
  z.string().check(z.trim(), z.minLength(1), z.maxLength(charsMax));

/** It keeps nothing itself: the chat stores its result, so a list is restarted, rewound and loaded with the chat. */
const checklist = defineTool({
  name: "checklist",
  description: "Track a job of several steps: give all the steps each time, and the numbers of those done.",
  input: z.strictObject({
    steps: z.array(line(120)).check(z.maxLength(STEPS_MAX)),
    done: z.optional(z.array(z.int().check(z.minimum(1))).check(z.maxLength(STEPS_MAX))),
  }),
  effect: "read",
  role: "guest",
  keywords: ["checklist"],
  run({ steps, done = [] }) {
    const stray = done.find((number) => number > steps.length);
    if (stray) throw new MoteError("invalid", `There is no step ${stray}. Give all the steps, and count from 1.`);
    const lines = steps.map((step, n) => `${n + 1}. [${done.includes(n + 1) ? "x" : " "}] ${step}`);
    return [`Checklist, ${new Set(done).size} of ${steps.length} done:`, ...lines].join("\n");
  },
});

const askUser = defineTool({
  name: "ask_user",
  description: "Ask the user a question, with options to choose from, and wait for the answer.",
  input: z.strictObject({
    question: line(400),
    options: z.optional(z.array(line(120)).check(z.maxLength(OPTIONS_MAX))),
  }),
  effect: "read",
  role: "guest",
  speaks: true,
  asks: true,
  keywords: ["ask me", "let me choose", "let me pick"],
  run({ question, options = [] }) {
    const numbered = options.map((option, n) => `${n + 1}) ${option}`);
    // It ends in the question mark, which is how a voice client knows to listen.
    return `${question.replace(/[\s.:!?？]*$/, "?")} ${listOf(numbered, "or")}`.trim().replace(/[.?]?$/, "?");
  },
});

export default function workTools(): Tool[] {
  return [checklist, askUser];
}
