import type { KnownDevice } from "../../home/home.js";
import { fold, hasPhrase } from "../../home/names.js";
import { LOCAL, orderOf } from "../../llm/order.js";
import type { ToolCall } from "../../toolbox/tool.js";
import { type Plan, Planner } from "../plan.js";
import { bare, WORDS } from "../prose/language.js";
import type { Scene } from "../scene.js";
import type { Understanding, UnderstandOptions } from "../understand.js";
import { languagesOf, TEXT_CHARS_MAX } from "../words/reading.js";
import { type Errand, HOME, readErrands } from "./errands.js";

/** How sure the model has to be, by what its errand would take the place of. */
const NEEDED = {
  nothing: 0.45,
  deed: 0.6,
  askedDeed: 0.95,
  refusal: 0.75,
  plan: 0.95,
  withNoEncoder: 0.9,
  foreign: 0.97,
};

type ReadHome = (text: string) => Promise<Understanding>;

/** Whether an errand is sure enough to be carried out as it stands. */
export function isSure({ text, calls, isDeed, probability }: Errand, needed = 0): boolean {
  const { text: words, isRequest } = bare(text);
  const forDeed = !isRequest && WORDS.question.test(words) ? NEEDED.askedDeed : NEEDED.deed;
  return calls.length > 0 && probability >= Math.max(needed, isDeed ? forDeed : NEEDED.nothing);
}

/** "What is on the jobs list?" is for a list of that name, and the weather is for the home's own station if it has one. */
function namesOwnDevice(text: string, plan: Plan | undefined): boolean {
  const said = fold(text);
  const isNamed = ({ kind, keys }: KnownDevice): boolean =>
    kind === "weather"
      ? !/\b(in|at|for|tomorrow|week|weekend)\b/.test(said)
      : kind !== "sensor" && keys.some((key) => hasPhrase(said, key));
  return plan?.wish !== undefined && plan.devices.some(isNamed);
}

function needed(plan: Plan | undefined): number {
  if (!plan) return 0;
  return plan.calls.length > 0 ? NEEDED.plan : NEEDED.refusal;
}

async function planOf(errands: Errand[], planner: Planner, readHome: ReadHome): Promise<Plan | undefined> {
  const { hitch, lacks } = errands.find((errand) => errand.hitch || errand.lacks) ?? {};
  if (hitch) return planner.say(hitch === "negation" ? "leftAlone" : "cannotWait");
  if (lacks)
    return planner.of({
      text: `I did not catch the ${lacks.replace(/_(ms|string)$/, "").replace("_", " ")}. Say it all again, with that in quotation marks.`,
    });
  const calls: ToolCall[] = [];
  for (const errand of errands) {
    const plan = errand.name === HOME ? (await readHome(errand.text)).plan : planner.of({ calls: errand.calls });
    if (!plan?.calls.length || plan.question) return undefined;
    calls.push(...plan.calls);
  }
  return planner.of({ calls });
}

/** Gives a request to the tools beyond the home if it is surely for them, whatever was `found` for it among the devices. */
export async function settle(
  text: string,
  found: Understanding,
  scene: Scene,
  options: UnderstandOptions,
  readHome: ReadHome,
): Promise<Understanding> {
  const { config, route, beyond } = options;
  const [first] = orderOf(config, { route });
  const isForRemote = first !== undefined && first !== LOCAL;
  if (!beyond || (isForRemote && !found.plan) || (!first && !config.REFLEX) || namesOwnDevice(text, found.plan))
    return found;
  // With no device for "it" to mean, it is what the last call was about.
  const isSequel = found.plan?.lacks === "referent" && scene.called !== undefined && !scene.recent?.length;
  if (isSequel && isForRemote) return { ...found, plan: undefined };
  const words = isSequel && scene.called?.startsWith("music_") ? text.replace(/\b(it|that)\b/i, "the music") : text;
  // A few English words can pass for another language, but the encoder is not woken to find that out.
  const isEnglish = languagesOf(text.slice(0, TEXT_CHARS_MAX), scene).includes("en");
  const least = Math.max(isEnglish ? 0 : NEEDED.foreign, first ? 0 : NEEDED.withNoEncoder);
  const errands = await readErrands(words, {
    ...options,
    helpers: isEnglish ? options.helpers : undefined,
    ...(await beyond()),
    said: scene.said,
  });
  const own = errands.filter(({ name }) => name !== HOME);
  // With no model, only reading is safe enough to do on the words alone.
  const isFit = (errand: Errand): boolean =>
    (first !== undefined || !errand.isDeed) &&
    isSure(errand, Math.max(least, errands.length > 1 ? 0 : needed(found.plan)));
  // "Pause the music" then lacks a model, not a device. With no plan, the reply says so.
  const isForMpd = (errand: Errand): boolean =>
    errand.isDeed === true && errand.name.startsWith("music_") && isSure(errand);
  if (!first && found.plan?.lacks === "device" && own.some(isForMpd)) return { ...found, plan: undefined, errands };
  if (own.length === 0 || !own.every(isFit)) return { ...found, errands };
  const plan = isForRemote ? undefined : ((await planOf(errands, new Planner(scene.home), readHome)) ?? found.plan);
  return {
    ...found,
    plan,
    errands,
    tier: first ? "local" : "reflex",
    certainty: undefined,
  };
}
