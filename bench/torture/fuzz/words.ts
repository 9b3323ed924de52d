/** What people say, and what models answer. Sentences are only planned: no tool runs. */
import { split } from "../../../channels/apps/split.js";
import { errandTools } from "../../../src/agent/later-tools.js";
import { streamTo } from "../../../src/agent/stream.js";
import { objectIn, parseTextCalls, withoutThoughts } from "../../../src/agent/text-calls.js";
import { Truth } from "../../../src/agent/truth.js";
import type { Turn } from "../../../src/agent/turn.js";
import { parseJson } from "../../../src/kernel/json.js";
import { ReplyReader } from "../../../src/llm/local/reply-reader.js";
import { BadReply, explain, Refusal } from "../../../src/llm/remote/faults.js";
import { readReply } from "../../../src/llm/remote/read-reply.js";
import { Reply } from "../../../src/llm/remote/reply.js";
import { against, fitOf, secretsOf } from "../../../src/memory/notes/facts.js";
import { termsOf } from "../../../src/memory/search/terms.js";
import { GoalReader } from "../../../src/tasks/planned/goal.js";
import { tidyArguments } from "../../../src/toolbox/arguments.js";
import { readErrands } from "../../../src/understand/errands/errands.js";
import { readIntent } from "../../../src/understand/prose/intent.js";
import { reflex } from "../../../src/understand/reflex.js";
import { understand } from "../../../src/understand/understand.js";
import { piecesOf as spokenPieces } from "../../../src/voice/engine/pieces.js";
import { spokenWords } from "../../../src/voice/engine/transcript.js";
import { Sentences } from "../../../src/voice/speakable.js";
import { tableIn } from "./devices.js";
import { chunksOf, json, KB, piecesOf, type Rig, type Target, type Targets, textOf } from "./target.js";

const LANGUAGES = ["en", "de", "es", "zh"];
const signal = new AbortController().signal;

const saidIn = (file: string): string[] =>
  [...textOf(`bench/cases/${file}.jsonl`).matchAll(/"say": ?("(?:[^"\\]|\\.)*")/g)].map(([, say = ""]) =>
    JSON.parse(say),
  );
const rowsIn = (table: string): string[] =>
  table
    .trim()
    .split(/ => .*\s*/)
    .filter(Boolean);

const LATER = Object.values((await tableIn("understand/later-cases")).CASES as object).flatMap(rowsIn);
const RULES = (Object.values(await tableIn("understand/rule-sentences")).flat() as [string][]).map(([text]) => text);
const NOTES = [
  ...["remember that the wifi password is hunter2", "what is the wifi password?", "forget the spare key", "save that"],
  ...["when I say movie time, turn off the kitchen light and close the blinds", "call the hall lamp 'the beacon'"],
  ...["merk dir, dass der Schlüssel im Schuppen ist", "wenn ich gute Nacht sage, schalte Hall Lamp aus"],
  ...["recuerda que la llave está en el cobertizo", "记住钥匙在棚子里", "当我说晚安时，关掉Hall Lamp"],
];
const CALL = '{"name":"device_set","arguments":{"name":"Hall Lamp","action":"on"}}';
const CALLS = [
  `<tool_call>${CALL}</tool_call>`,
  `<think>So.</think>\`\`\`json\n${CALL}\n\`\`\``,
  `[TOOL_CALLS][${CALL}]`,
];
const PROSE = [
  "Sure! I turned on the Hall Lamp, and the Front Door is now locked.\nIt's 21.5 °C at 7:05 pm, up 3% on 2030-01-15.",
  '# Title\n- **one** [link](https://example.com/a?b=1) `code`\n| a | b |\n```js\nx\n```\nThe note says "$1,200.50".',
  "Es sind 1.234,5 kWh. Son las 7:05. 现在是21.5°C，湿度50%。 [music] Thank you. Thank you.",
];
const DELTAS = [
  {
    content: "<think>a</think>Hello. ",
    reasoning_content: "hm",
    reasoning_details: [{ type: "t", text: "x", index: 0 }],
  },
  { tool_calls: [{ index: 0, id: "a001", function: { name: "f", arguments: '{"a":' } }] },
  { content: [{ type: "text", text: "a" }] },
].map((delta) => ({ choices: [{ delta, message: delta, finish_reason: "stop" }], usage: { prompt_tokens: 1 } }));

async function readStream(body: string): Promise<unknown> {
  const reply = new Reply({ onText() {}, onProgress() {} }, 8 * KB);
  await readReply(chunksOf(Buffer.from(body)), reply, 1024);
  return reply.finish("issuer", []).message.content;
}

function speak(text: string, language: string): string[] {
  const sentences = new Sentences(language);
  return [...sentences.push(text), ...sentences.end()].flatMap(spokenPieces);
}

export default function words({ runtime }: Rig): Targets {
  const { home, config, memory, models, registry } = runtime;
  const caller = { channel: "test", sender: "owner", chat: "test", role: "owner" as const };
  const scene = { home, languages: LANGUAGES, area: "Hall", said: "Hello." };
  const sentences = (samples: string[], isSpoken = false): Target => ({
    samples,
    sizeMax: 64 * KB,
    cost: isSpoken ? 6 : 2,
    async read(text) {
      const { plan } = await understand(
        text,
        { ...scene, isSpoken },
        {
          ...{ config, helpers: models, signal, onStatus() {} },
          remembered: (plain, isLast) => memory.read({ text, scene, plain, isLast, caller, signal }),
        },
      );
      return [plan?.text, plan?.calls];
    },
  });
  const commands = saidIn("practice");
  const turn = { actions: [], session: { entries: [] } } as unknown as Turn;
  const remote = { sizeMax: 1024 * KB, refusals: [BadReply, Refusal] };
  return {
    ...Object.fromEntries(
      LANGUAGES.map((code): [string, Target] => [
        `reflex in ${code}`,
        { samples: commands, sizeMax: 1000, cost: 2, read: (text) => reflex(text, { home, languages: [code] })?.calls },
      ]),
    ),
    "misheard sentences": sentences(commands, true),
    "time sentences": sentences(LATER),
    "rule sentences": sentences(RULES),
    "note and teaching sentences": sentences(NOTES),
    goals: {
      samples: [
        "Leak! Close the blinds, wait 5 minutes and then turn on the hall lamp; tell me",
        'say "a; b" then stop',
      ],
      sizeMax: 4000,
      cost: 4,
      read: (goal) => new GoalReader(scene, 32).read(goal),
    },
    errands: {
      samples: saidIn("errands/practice"),
      sizeMax: 64 * KB,
      read: async (text) =>
        readErrands(text, { tools: await errandTools(registry), skills: [], signal, onStatus() {} }),
    },
    intents: { samples: commands, sizeMax: 64 * KB, read: (text) => readIntent(text, scene).objection },
    "facts of notes": {
      samples: NOTES,
      sizeMax: 2000,
      read: (text) => [against(text)(`${text} not`), fitOf(text)(text), secretsOf(text)],
    },
    "search terms": { samples: [...NOTES, ...PROSE], sizeMax: 64 * KB, read: termsOf },
    "calls in text": {
      samples: [...CALLS, CALL],
      sizeMax: 64 * KB,
      read: (text) => [parseTextCalls(text, ["device_set"]).text, withoutThoughts(text), typeof objectIn(text)],
    },
    "arguments of calls": {
      samples: json({ name: "Lamp", value: "40", items: ["a"], on: "true" }, '{"name":"Lamp"}'),
      sizeMax: 1024 * KB,
      read(text) {
        const properties = { name: { type: "string" }, value: { type: "number" }, items: { type: "array" } };
        tidyArguments(parseJson(text) ?? text, { type: "object", properties }, 32 * KB);
      },
    },
    "stream deltas": {
      ...remote,
      samples: json(...DELTAS),
      read: (event) => readStream(`data: ${event}\n\n`.repeat(2)),
    },
    "stream bodies": {
      ...remote,
      samples: json(...DELTAS, { error: { message: "no" } }).flatMap((one) => [one, `: hi\r\ndata: ${one}\n\n`]),
      read: readStream,
    },
    "reasoning tags": {
      ...remote,
      samples: CALLS,
      sizeMax: 64 * KB,
      read(text) {
        const events = [...piecesOf(text, 16)].flatMap((content) => json({ choices: [{ delta: { content } }] }));
        return readStream([...events, "[DONE]"].map((event) => `data: ${event}\n\n`).join(""));
      },
    },
    "errors of model servers": {
      samples: json({ error: { message: "too long: 9000 tokens > 8192 maximum, context length is 8,192", code: 400 } }),
      sizeMax: 16 * KB,
      read: (body) => explain(new Refusal(400, body), { origin: "o", proxied: false, redact: (text) => text }).message,
    },
    "local model replies": {
      samples: [...PROSE, '@device_set {"name":"Lamp"}'],
      sizeMax: 16 * KB,
      read(text) {
        const reader = new ReplyReader([{ name: "device_set", description: "", parameters: {} }], "", () => {});
        for (const piece of piecesOf(text, 4)) reader.push(piece);
        return reader.finish().content;
      },
    },
    "the truth check": {
      cost: 3,
      samples: PROSE,
      sizeMax: 16 * KB,
      read: (text) =>
        ["turn on the hall lamp", "how are you?"].map((request) => {
          const truth = new Truth(turn, readIntent(request, scene), home);
          const stream = streamTo(() => {}, truth);
          for (const piece of piecesOf(text, 16)) stream(piece);
          return truth.compose(text);
        }),
    },
    "speakable text": {
      samples: PROSE,
      cost: 4,
      sizeMax: 16 * KB,
      read: (text) => LANGUAGES.map((code) => speak(text, code)),
    },
    transcripts: { samples: PROSE, sizeMax: 8 * KB, read: spokenWords },
    "long replies for chat apps": { samples: PROSE, sizeMax: 64 * KB, read: (text) => split(text, 4096) },
  };
}
