import type { KnownDevice } from "../home/home.js";
import { rangeOf } from "../home/kinds.js";
import { fold, hasPhrase } from "../home/names.js";
import { type Bare, type CommandPattern, readNumber, WORDS } from "./language.js";
import { nounsFor } from "./nouns.js";
import { type Order, verbOf } from "./plan.js";
import { namesPlace, resolveTarget, type Scene, type Target } from "./target.js";

const TYPES: Target["type"][] = ["found", "ambiguous", "unable", "unknown"];
const SHORTHANDS = [undefined, "room", "fragment"];

type Slots = Partial<Record<string, string>>;

/** One way to read a clause as a command. */
export interface Command {
  target: Target;
  /** The words that the target was read from. */
  phrase: string;
  order: Order;
  isTerse: boolean;
}

export function phraseOf({ target, place }: Slots = {}): string {
  return [target, place].filter(Boolean).join(" ");
}

/** The stretch of the user's own text that folds to these words. */
function asWritten(folded: string, raw: string): string | undefined {
  const tokens = raw.trim().split(/\s+/);
  const words = tokens.map(fold);
  for (const from of tokens.keys()) {
    let said = words[from] ?? "";
    let to = from + 1;
    while (said !== "" && said.length < folded.length && to < words.length) said = `${said} ${words[to++]}`.trim();
    if (said === folded)
      return tokens
        .slice(from, to)
        .join(" ")
        .replace(/[.,!?;]+$/, "");
  }
  return undefined;
}

/** A named white is a matter of taste, so it gives way to what the lamps can show. */
export function kelvinOf(white: string, devices: readonly KnownDevice[]): number {
  const ranges = devices.flatMap((device) => rangeOf(device, "white") ?? []);
  const kelvin = Math.max(WORDS.whites.get(white) ?? 0, ...ranges.map(({ low }) => low));
  return Math.min(kelvin, ...ranges.map(({ high }) => high));
}

/** What the order carries besides its verb. Undefined if the words in that place are no such thing. */
function argumentOf(slots: Slots, raw: string, devices: KnownDevice[]): Omit<Order, "action"> | undefined {
  const { level, white, color, mode, item } = slots;
  if (white) return { value: kelvinOf(white, devices) };
  if (level) {
    const value = readNumber(level);
    return value === undefined ? undefined : { value };
  }
  if (!color && !mode && !item) return {};
  const said = mode && (WORDS.modeSynonyms.get(mode) ?? mode);
  const known = said && devices.flatMap(({ modes = [] }) => modes).find((each) => fold(each) === said);
  const text = color ?? known ?? (item && !WORDS.notItem.test(item) ? asWritten(item, raw) : undefined);
  return text ? { text } : undefined;
}

/** The target less the devices that the pattern is not said of, unless that leaves none. */
function limited(target: Target, phrase: string, { kinds }: CommandPattern): Target | undefined {
  if (!kinds) return target;
  if (target.type === "unknown") {
    const said = phrase
      .split(" ")
      .flatMap(nounsFor)
      .flatMap((noun) => noun.kinds);
    return said.some((kind) => kinds.includes(kind)) ? target : undefined;
  }
  const devices = target.devices.filter(({ kind }) => kinds.includes(kind));
  const type = target.type === "ambiguous" && devices.length === 1 ? "found" : target.type;
  return devices.length > 0 ? { ...target, type, devices } : undefined;
}

/** With no verb to show that it is a command, it takes a device that can obey, or a room. "Back off" is none. */
function isPlainlyMeant(target: Target, text: string, { home }: Scene): boolean {
  if (target.type === "unknown") {
    // What stands before an article is no room: "I left the lights on".
    const isRoom = !WORDS.articles.some((article) => hasPhrase(text, `${target.room} ${article}`));
    return target.room !== undefined && isRoom && !WORDS.notTerse.test(text);
  }
  if (target.type === "unable" || target.shorthand === "fragment") return false;
  return home.named(text.replace(WORDS.definite, "")).length === 0;
}

const shorthandOf = (target: Target): string | undefined => (target.type === "unknown" ? undefined : target.shorthand);

function commandsBy(form: CommandPattern, { text, raw }: Bare, scene: Scene): Command[] {
  const { verb: action, pattern, isTerse, isLoose, noun } = form;
  const slots = text.match(pattern)?.groups;
  if (!slots) return [];
  const said = phraseOf(slots);
  return [said, noun && `${noun} ${said}`.trim()].flatMap((phrase) => {
    const resolved = phrase && resolveTarget(phrase, scene, verbOf({ action }));
    const target = resolved && limited(resolved, said, form);
    if (!target || (isLoose && shorthandOf(target)) || (isTerse && !isPlainlyMeant(target, text, scene))) return [];
    // The noun may stand before a place only: "pause the dishwasher" is not about the music.
    if (phrase !== said && said !== "" && !namesPlace(said, scene)) return [];
    const argument = argumentOf(slots, raw, target.type === "unknown" ? [] : target.devices);
    return argument ? { target, phrase, order: { action, ...argument }, isTerse } : [];
  });
}

function rankOf({ target }: Command): number {
  return TYPES.indexOf(target.type) * SHORTHANDS.length + SHORTHANDS.indexOf(shorthandOf(target));
}

/** Several patterns can fit one clause. One that finds its devices beats one that does not, and a name beats a room. */
export function commandIn(clause: Bare, scene: Scene): Command | undefined {
  return WORDS.commands.flatMap((form) => commandsBy(form, clause, scene)).sort((a, b) => rankOf(a) - rankOf(b))[0];
}
