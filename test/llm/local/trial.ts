/**
 * Scores a real model on short requests, with or without the note that lists the devices. After a build:
 * `npx tsx test/llm/local/trial.ts [tuning|held-out] [note|bare] [MODEL]`
 */
import { systemClock } from "../../../src/kernel/clock.js";
import { resolveConfig } from "../../../src/kernel/config/layers.js";
import { LocalModel } from "../../../src/llm/local/local-model.js";
import { ModelStore } from "../../../src/llm/store/store.js";
import { CASES, SYSTEM } from "./trial-cases.js";

const [set = "held-out", layout = "note", name = "smollm2-360m"] = process.argv.slice(2);
const { config } = await resolveConfig({ folder: "/nonexistent", env: {}, overrides: { LLM_LOCAL_MODEL: name } });
const log = { ...console, debug() {} };
const guard = { room: () => ({ bytes: Number.POSITIVE_INFINITY, limit: "" }) };
const model = new LocalModel({ config, clock: systemClock, log, guard, store: new ModelStore({ config, log }) });
const options = { signal: new AbortController().signal, onText() {}, onStatus: console.error };

/** What the model did wrong, if anything. */
async function attempt({ content, tools, toolChoice, call, result, answer }) {
  const messages = [
    { role: "system", content: SYSTEM },
    { role: "user", content: layout === "bare" ? content.split("\n")[0] : content },
  ];
  const ask = async (toolChoice) =>
    (await model.complete({ messages, tools, toolChoice, replyTokensMax: 60 }, options)).message;
  let reply = await ask(toolChoice);
  if (call) {
    const [made] = reply.calls ?? [];
    const said = made ? [made.name, ...Object.values(made.args)].join(" ") : reply.content;
    if (!made || !call.test(said)) return said;
    if (!result) return undefined;
    messages.push(reply, { role: "tool", callId: made.id, name: made.name, content: result });
    reply = await ask("auto");
  }
  const said = reply.calls?.[0].name ?? reply.content;
  return answer.test(said) ? undefined : said;
}

await model.preload();
const cases = CASES[set];
let right = 0;
for (const each of cases) {
  const wrong = await attempt(each);
  if (wrong === undefined) right++;
  else console.log(`${each.content.split("\n")[0]} -> ${wrong}`);
}
console.log(`${right} of ${cases.length} right`);
await model.close();
