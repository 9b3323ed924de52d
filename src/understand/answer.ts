import type { KnownDevice } from "../home/home.js";
import { prefer } from "../home/select.js";
import { namedBy } from "./candidates.js";
import { type Clause, describes, isPlural, says } from "./clause.js";
import { isActive } from "./clues.js";
import type { Request } from "./gaps.js";
import type { Plan, Planner } from "./plan.js";
import type { Lattice } from "./words/lattice.js";
import type { Devices } from "./words/vocabulary.js";

const OPENING = ["cover", "valve", "binary_sensor"];

/** The states that can be asked about: the verb that leads to each, and the kinds that have it. */
const STATES: Record<string, { verb: string; kinds?: string[] }> = {
  on: { verb: "on" },
  off: { verb: "off" },
  open: { verb: "open", kinds: OPENING },
  closed: { verb: "close", kinds: OPENING },
  locked: { verb: "lock", kinds: ["lock"] },
  unlocked: { verb: "unlock", kinds: ["lock"] },
  playing: { verb: "play", kinds: ["media_player"] },
  paused: { verb: "pause", kinds: ["media_player"] },
};

export function stateAsked({ slots }: Clause): string | undefined {
  const said = slots.state ?? slots.do;
  return Object.keys(STATES).find((state) => state === said || STATES[state]?.verb === said);
}

const isSilent = ({ available, state }: KnownDevice): boolean => !available || state.value === undefined;

function isIn(device: KnownDevice, state: string): boolean {
  const { value = "" } = device.state;
  if (isSilent(device)) return false;
  if (state === "on") return device.kind === "media_player" ? !["off", "standby"].includes(value) : isActive(device);
  return value === state || (device.kind === "binary_sensor" && value === { open: "on", closed: "off" }[state]);
}

/** "What is light?" and "what is the kitchen?" are not about the state of the home. */
export function asksOfState({ clause, wish, like }: Request, lattice: Lattice): boolean {
  if (stateAsked(clause) || wish.property) return true;
  const isParticular =
    says(clause, "the", "it", "them", "here") || clause.pieces.some(({ type, isWeak }) => type !== "word" && !isWeak);
  const isPlace =
    !like && describes(clause) && namedBy(clause, wish, lattice).length === 0 && !says(clause, "everything");
  return !isPlace && (isParticular || !says(clause, "what"));
}

/** "Which lights are on?" is answered with a count and with those, and with any that cannot say. */
function counted(devices: Devices, state: string, planner: Planner): Plan {
  const { wording } = planner;
  const [matching, silent] = [devices.filter((device) => isIn(device, state)), devices.filter(isSilent)];
  const counts = { state: wording.stateWord(state), count: matching.length, total: devices.length - silent.length };
  const text = counts.total > 0 ? wording.say(matching.length > 0 ? "counted" : "countedNone", counts) : undefined;
  const told = [...matching, ...silent];
  return {
    ...(told.length > 0 ? planner.grant(told, { verb: "read" }) : planner.of({})),
    text,
    wish: { verb: "read" },
  };
}

/** The plan that answers a question about these devices. */
export function answer({ clause, wish }: Request, found: Devices, planner: Planner): Plan | undefined {
  const state = stateAsked(clause);
  const { kinds } = STATES[state ?? ""] ?? {};
  const fitting = prefer([...found], ({ kind, verbs }) => !state || (kinds?.includes(kind) ?? verbs.includes("on")));
  const devices = state === "playing" && !isPlural(clause) ? prefer(fitting, isActive) : fitting;
  if (says(clause, "tomorrow") && devices.some(({ kind }) => kind !== "weather")) return undefined;
  // Among words that code does not know may be a "not".
  const isCount =
    state &&
    clause.pieces.every(({ type }) => type !== "unknown") &&
    devices.length > 1 &&
    says(clause, "any", "which", "what");
  return isCount ? counted(devices, state, planner) : planner.grant(devices, wish);
}
