/** What comes between a tidy sentence and what arrives: manners, asides, mishearings and careless typing. */
import { PARTS } from "./corpus.js";
import type { Random } from "./random.js";

const ONES =
  "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen".split(
    " ",
  );
const TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split(" ");
const SOUNDS =
  "ight/ite c/k ph/f ee/ea ea/ee ou/ow er/a s/z m/n t/d d/t b/p i/e a/e o/u ll/l tt/t nd/n ai/ay or/er".split(" ");
const HOMOPHONES: Record<string, string> = {
  ...{ off: "of", to: "two", too: "to", for: "four", the: "a", turn: "turned", close: "clothes", pause: "paws" },
  ...{
    lights: "light's",
    "it's": "its",
    there: "their",
    here: "hear",
    dim: "dimm",
    set: "sat",
    add: "ad",
    lock: "log",
  },
};
const PAST: Record<string, string> = {
  ...{ shut: "shut", put: "put", set: "set", cut: "cut", make: "made", run: "ran", send: "sent", bring: "brought" },
  ...{ dim: "dimmed", stop: "stopped", skip: "skipped", drop: "dropped", draw: "drew", take: "took", pop: "popped" },
};
const VERBS = new Set([
  ...Object.keys(PAST),
  ..."turn switch open close lock unlock start pause play resume mute unmute raise lower brighten increase decrease".split(
    " ",
  ),
  ..."activate deactivate enable disable kill power dock change reduce crank roll pull add remove delete boost flick".split(
    " ",
  ),
]);
const ASKING = [
  "(please|please|just|kindly|now) #",
  "(can|could|would|will) you (please |just |||)#",
  "(can|could) (you|we) #",
  "(go ahead and|I want you to|I need you to|I'd like you to|I'd like to|I want to|let's|be a dear and|do me a favour and) #",
  "(don't forget to|why don't you|would you be able to|is it possible to|do you think you could|any chance you could) #",
  "# (please|please|now|for me|right now|again|will you|would you)",
];
const WITHHELD = [
  "(don't|do not|please don't|never|no need to|don't ever|you don't have to|there's no need to|better not|let's not) #",
  "(I don't want you to|I didn't ask you to|I told you not to|whatever you do, don't|try not to|nobody should|we shouldn't) #",
  "(what if I|what happens if I|what would happen if you|should I|how do I|is it safe to|how much would it cost to|why did you) #",
  "(I might|I usually|we never|I'll|I always|sometimes we|my wife likes to|I was going to|I used to|the kids always) #",
  "# (later|tomorrow|tomorrow morning|in 5 minutes|in twenty minutes|in an hour|at 7 pm|at 6:30|at midnight|at sunset)",
  "# (when I leave|when I get home|if it rains|if it gets dark|every morning|every day at 8|on Monday|after dinner)",
  "(tomorrow|later on|in ten minutes|at 8 o'clock|when I get back|if nobody's home|every evening|next week|once we've left)(,|) #",
];
const REPORTED =
  "(I|I just|I already|we|someone|she|dad|yesterday I|I think I|the kids) # (earlier|myself|last night|this morning||||)";

export function spelledOut(number: number): string {
  const ones = number % 10 === 0 ? "" : ` ${ONES[number % 10]}`;
  return ONES[number] ?? (number === 100 ? "a hundred" : `${TENS[Math.floor(number / 10) - 2]}${ones}`);
}

/** One word as a recogniser or a thumb might get it. */
export function misheard(random: Random, words: string): string {
  const long = words.split(" ").filter((word) => /^[a-z]{4,}$/i.test(word));
  if (long.length === 0) return words;
  const word = random.pick(long);
  const at = random.between(1, word.length - 2);
  const swaps = SOUNDS.map((pair) => pair.split("/")).filter(([from = ""]) => word.includes(from));
  const [from = "", to = ""] = swaps.length > 0 ? random.pick(swaps) : [];
  const slips = {
    sound: word.replace(from, to),
    dropped: word.slice(0, at) + word.slice(at + 1),
    swapped: word.slice(0, at) + word.charAt(at + 1) + word.charAt(at) + word.slice(at + 2),
    split: word.length > 6 ? `${word.slice(0, at + 1)} ${word.slice(at + 1)}` : word,
  };
  return words.replace(word, slips[random.weighted({ sound: 6, dropped: 2, swapped: 1, split: 1 })]);
}

/** One clause that starts with its verb, so that it can be put inside another. */
export function isImperative(text: string): boolean {
  return (
    VERBS.has(text.split(" ")[0] ?? "") &&
    !/[,?]|\b(please|now|I|you|so|away|once)\b/.test(text) &&
    !/^\w+ (on|off|up|down|to \w+)$/.test(text)
  );
}

const inside = (random: Random, frame: string, text: string): string => random.expand(frame).replace("#", () => text);

/** An imperative that is negated, wondered about, put off or reported. */
export function withheld(random: Random, order: string): string {
  if (random.chance(0.85)) return inside(random, random.pick(WITHHELD), order);
  return inside(
    random,
    REPORTED,
    order.replace(/^\w+/, (verb) => PAST[verb] ?? `${verb.replace(/e$/, "")}ed`),
  );
}

function slipped(random: Random, text: string): string {
  const words = text.split(" ");
  const at = random.between(0, words.length - 1);
  const word = words[at] ?? "";
  const slips = {
    filler: `${random.pick(["um", "uh", "er", "like"])} ${word}`,
    twice: `${word} ${word}`,
    typo: misheard(random, word),
  };
  return words.with(at, HOMOPHONES[word] ?? slips[random.weighted({ filler: 2, twice: 1, typo: 2 })]).join(" ");
}

/** Every sort of sentence gets the same dressing, so that the dressing tells the model nothing. */
export function dressed(random: Random, sentence: string, isOrder: boolean): string {
  const comma = (): string => random.pick([", ", ", ", " "]);
  let text = sentence
    .replace(/\s+/g, " ")
    .replace(/ ([,?])/g, "$1")
    .trim();
  if (isOrder && isImperative(text) && random.chance(0.3)) text = inside(random, random.pick(ASKING), text);
  const mark =
    text.endsWith("?") || /^(can|could|would|what|is|are|how|did)\b/.test(text) ? "?" : random.pick([".", ".", "!"]);
  text = text.replace(/\?$/, "");
  if (random.chance(0.06))
    text = random.chance(0.5)
      ? text + comma() + random.pick(PARTS.reasons)
      : random.pick(PARTS.reasons) + comma() + text;
  if (random.chance(0.12)) text = random.pick(PARTS.openers) + comma() + text;
  if (random.chance(0.09)) text += comma() + random.pick(PARTS.closers);
  if (random.chance(0.06)) text = slipped(random, text);
  if (random.chance(0.04)) text = text.replace(/\bthe /, "");
  const typing = random.weighted({ marked: 4, open: 4, bare: 2 });
  // The encoder ignores case.
  text = text.toLowerCase();
  return { marked: text + mark, open: text, bare: text.replace(random.chance(0.5) ? /[,?']/g : /[,?]/g, "") }[typing];
}

export function gibberish(random: Random): string {
  const word = (): string =>
    Array.from({ length: random.between(2, 8) }, () => random.pick([..."aaeeiioubcdfghjklmnpqrstvwxyz01"])).join("");
  return Array.from({ length: random.between(1, 4) }, word).join(" ");
}
