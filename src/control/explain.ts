import { isCommand } from "../agent/commands.js";
import { errandTools } from "../agent/later-tools.js";
import { cutOff } from "../agent/turn.js";
import type { KnownDevice } from "../home/home.js";
import { DEVICE_SET } from "../home/select.js";
import type { Config } from "../kernel/config/symbols.gen.js";
import { MoteError } from "../kernel/errors.js";
import type { Caller } from "../kernel/trust.js";
import type { HelperOptions } from "../llm/helpers.js";
import { LOCAL, orderOf } from "../llm/order.js";
import type { Runtime } from "../runtime.js";
import type { ToolCall } from "../toolbox/tool.js";
import type { Plan } from "../understand/plan.js";
import type { Scene } from "../understand/scene.js";
import { understand } from "../understand/understand.js";
import type { Order } from "../understand/wish.js";
import { languagesOf } from "../understand/words/reading.js";
import type { Result } from "./methods.js";

type Explanation = Result<"explain">;
type Call = Explanation["calls"][number];
type Effect = Call["effects"][number];

function generalModel(config: Config, request: string): string | undefined {
  const [first] = orderOf(config, { request });
  if (first === LOCAL) return `${config.LLM_LOCAL_MODEL} on this board`;
  return first && `${first.model} at ${first.url}`.trim();
}

function directionOf({ state }: KnownDevice, { action, value }: Order, { wish, calls }: Plan): Effect["direction"] {
  // The wish is that of the last call only.
  if (calls.length === 1 && (wish?.verb === "up" || wish?.verb === "down")) return wish.verb;
  if (action === "open" || action === "close") return action === "open" ? "up" : "down";
  const level = state.value === "off" || state.value === "closed" ? 0 : state.level;
  const now = action === "set" ? level : action === "white" ? state.kelvin : state.target;
  if (value === undefined || now === undefined || value === now) return undefined;
  return value > now ? "up" : "down";
}

function effectsOf({ name, args }: ToolCall, devices: KnownDevice[], plan: Plan): Effect[] {
  if (name !== DEVICE_SET) return devices.map(({ id }) => ({ id, action: "read" }));
  const order = args as Order;
  const isAnyOn = devices.some(({ state }) => state.value !== "off" && state.value !== "closed");
  const action = order.action === "toggle" ? (isAnyOn ? "off" : "on") : order.action;
  const argument = order.value?.toString() ?? order.text;
  return devices.map((device) => ({ id: device.id, action, argument, direction: directionOf(device, order, plan) }));
}

/** The toolbox validates and assesses the call as ever, and the veto stops it before it is counted, journalled or run. */
async function rehearse(
  { toolbox, home }: Runtime,
  call: ToolCall,
  plan: Plan,
  request: { caller: Caller; signal: AbortSignal },
): Promise<Call> {
  const { proposal, text } = await toolbox.perform(call, { ...request, veto: () => "This is a rehearsal." });
  if (!proposal) return { ...call, refusal: text, needsApproval: false, effects: [] };
  const { summary, devices = [] } = proposal;
  const touched = devices.flatMap((id) => home.get(id) ?? []);
  return { ...call, summary, needsApproval: toolbox.wantsApproval(proposal), effects: effectsOf(call, touched, plan) };
}

function replyOf(plan: Plan, outage: string | undefined): Pick<Explanation, "asks" | "says"> {
  if (plan.lacks === "device" && outage) return { says: cutOff(outage).message };
  return plan.question || /[?？]$/.test(plan.text ?? "") ? { asks: plan.text } : { says: plan.text };
}

/** What would become of the first message of a chat. Nothing is sent, stored or asked of a general model. */
export async function explain(
  runtime: Runtime,
  text: string,
  caller: Caller,
  asker: HelperOptions,
): Promise<Explanation> {
  if (isCommand(text)) throw new MoteError("usage", "That is a chat command. See /help in mote chat.");
  const { config, home, models: helpers, settings, registry } = runtime;
  const scene: Scene = { home, area: caller.area, languages: config.LANGUAGES };
  const startedMs = performance.now();
  let lesson: Explanation["lesson"];
  const onLesson = (found: typeof lesson): void => {
    lesson = found;
  };
  const { plan, tier, judgements, certainty, problem } = await understand(text, scene, {
    config,
    helpers,
    remembered: (plain, isLast) =>
      runtime.memory.read({ text, scene, plain, isLast, caller, signal: asker.signal, onLesson }),
    beyond: async () => ({ tools: await errandTools(registry), skills: await runtime.skills() }),
    ...asker,
  });
  const ms = performance.now() - startedMs;

  const named = (device: KnownDevice): { id: string; name: string } => ({ id: device.id, name: device.name });
  const request = { caller: { ...caller, language: plan?.language }, signal: asker.signal };
  const languages = plan ? [plan.language] : languagesOf(text, scene);
  const model = plan ? tier === "local" && config.INTERPRETER_MODEL : generalModel(config, text);
  return {
    language: languages.length === 1 ? languages[0] : undefined,
    tier: plan ? tier : "general",
    model: model ? settings.redact(model) : undefined,
    problem: problem && settings.redact(problem),
    lesson,
    devices: plan?.devices.map(named) ?? [],
    judgements: judgements.map(({ text, choice, probability, options }) => {
      const candidates = options.flatMap((option) =>
        option.device && option.choice === choice ? { ...named(option.device), probability: option.probability } : [],
      );
      return { text, choice, probability, candidates };
    }),
    calls: plan ? await Promise.all(plan.calls.map((call) => rehearse(runtime, call, plan, request))) : [],
    ...(plan && replyOf(plan, home.outage)),
    confidence: plan && tier === "local" ? (certainty?.confidence ?? judgements[0]?.probability) : undefined,
    ms,
  };
}
