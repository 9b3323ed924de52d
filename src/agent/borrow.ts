/** Which requests a node passes on to its hub, and what its chat keeps of them. */

import { fold, hasPhrase } from "../home/names.js";
import type { Thread } from "../kernel/bus.js";
import { MoteError } from "../kernel/errors.js";
import type { Response } from "../kernel/frames.js";
import { orderOf } from "../llm/order.js";
import type { Plan } from "../understand/plan.js";
import type { Clause } from "../understand/prose/clause.js";
import { WORDS } from "../understand/prose/language.js";
import { hasDeviceNoun, roomsIn } from "../understand/prose/nouns.js";
import { reflex } from "../understand/reflex.js";
import type { Scene } from "../understand/scene.js";
import { ANSWERED_ELSEWHERE, type Lender } from "./lender.js";
import type { LoopOptions } from "./loop.js";
import type { Entry, Session } from "./session.js";
import type { Turn } from "./turn.js";

/** `optional`: this board's model can stand in. `preferred`: it has a plan, which holds if the hub has none. */
type Need = "needed" | "optional" | "preferred";

const IN_A_PLACE = /\bin (the|my|our) /;

/** "The lamp", said in a room where this board has none, may be one that the hub has there. */
function isAfar(text: string, { devices }: Plan, { home, area }: Scene): boolean {
  const here = home.areaKeyOf(area);
  if (!area || devices.length === 0 || devices.some(({ areaKey }) => !areaKey || areaKey === here)) return false;
  const said = fold(text);
  const names = devices.flatMap(({ keys, areaKey }) => [areaKey, ...keys.filter((key) => key.includes(" "))]);
  return hasDeviceNoun(said) && !WORDS.room.test(said) && !names.some((name) => hasPhrase(said, name));
}

const OF_STORED = /^(schedule|rule)_(?!add$)/;

/** A job or rule that the hub made for this chat is kept there. */
async function mayBeHubs(
  { inbound, session }: Turn,
  { calls: [call] }: Plan,
  scene: Scene,
  options: LoopOptions,
): Promise<boolean> {
  if (!call || !OF_STORED.test(call.name) || !session.entries.some(({ borrowed }) => borrowed)) return false;
  if (call.name.endsWith("_list")) return scene.elsewhere === "devices";
  await options.registry.update(call.name);
  try {
    options.toolbox.foresee(call, inbound.caller);
    return false;
  } catch (error) {
    return error instanceof MoteError && error.code === "not_found";
  }
}

async function needOf(
  turn: Turn,
  plan: Plan | undefined,
  scene: Scene,
  options: LoopOptions,
): Promise<Need | undefined> {
  const { lastTurn, notes } = turn.session;
  const text = lastTurn[0]?.message.content ?? "";
  if (plan?.lacks === "device" || (plan?.lacks === "referent" && scene.elsewhere)) return "needed";
  if (plan && (await mayBeHubs(turn, plan, scene, options))) return "optional";
  if (plan) return plan.wish?.verb !== "read" && (plan.isLoose || isAfar(text, plan, scene)) ? "preferred" : undefined;
  if (orderOf(options.config, notes).length === 0) return "needed";
  if (scene.elsewhere === "devices" && WORDS.pronoun.test(fold(text))) return "needed";
  const { readRequest } = await import("./request.js");
  const { intent } = readRequest(lastTurn, scene, options.toolbox.usableBy(turn.inbound.caller));
  const isHubs = ({ text, isUnknown, isChange, isAboutHome }: Clause): boolean =>
    isUnknown ||
    (isAboutHome && scene.elsewhere === "devices") ||
    (isChange && IN_A_PLACE.test(text) && roomsIn(text, scene.home).length === 0);
  return intent.clauses.some(isHubs) ? "optional" : undefined;
}

/** For a turn that has begun, so the entry before its own is the chat's last word. */
function threadOf({ entries }: Session): Thread {
  const isHubs = (entry?: Entry): boolean =>
    entry?.borrowed !== undefined && entry.message.role === "assistant" && entry.message.content !== ANSWERED_ELSEWHERE;
  if (isHubs(entries.at(-2)) && !entries.at(-2)?.isLapsed) return "unbroken";
  return entries.some(isHubs) ? "broken" : "new";
}

/** An empty reply says that another microphone has had the request carried out. */
function didNothing({ content, tier, expects, actions = [] }: Response): boolean {
  return content !== "" && tier === "reflex" && !expects && actions.every(({ outcome }) => outcome === "refused");
}

async function passOn(turn: Turn, lender: Lender, need: Need): Promise<Response | undefined> {
  const text = turn.session.entries.at(-1)?.message.content ?? "";
  const loan = { ...turn.inbound, text, thread: threadOf(turn.session), isOptional: need !== "needed" };
  const response = await lender(loan).catch((error: unknown) => {
    turn.keepBorrowed(undefined);
    throw error;
  });
  if (!response || (need === "preferred" && didNothing(response))) return undefined;
  turn.keepBorrowed(response);
  return response;
}

/** For a request that has begun, and for which nothing has been done. Undefined if it stays on this board. */
export async function borrow(
  turn: Turn,
  lender: Lender,
  { plan, scene }: { plan: Plan | undefined; scene: Scene },
  options: LoopOptions,
): Promise<Response | undefined> {
  const need = await needOf(turn, plan, scene, options);
  return need && passOn(turn, lender, need);
}

/** After a question of the hub's. Undefined if the message is a whole command for this board. */
export async function answerHub(turn: Turn, lender: Lender, scene: Scene): Promise<Response | undefined> {
  const { text } = turn.inbound;
  if (reflex(text, scene)?.calls.length) return undefined;
  turn.begin(text);
  const response = await passOn(turn, lender, "needed");
  // It is about to begin again, as a request of its own.
  if (!response) turn.session.replace(turn.session.entries.slice(0, -1));
  return response;
}
