import { fold } from "../../home/names.js";
import { readNumber } from "../prose/language.js";
import type { Label } from "./model.js";

const QUOTED = /^(?:"([^"]*)"|“([^”]*)”|`([^`]*)`|['‘](.*)['’])$/s;
const POINTING = /^(this|that|it|(your|the|that) (last )?(answer|reply|result|output))$/;
const NUMBERS = ["start_line", "end_line", "lines", "id", "volume"];

/** Types of file that are not called by their ending. */
const ENDINGS = new Map(
  Object.entries({
    markdown: "md",
    text: "txt",
    python: "py",
    javascript: "js",
    typescript: "ts",
    shell: "sh",
    jpeg: "jpg",
  }),
);
const OWN_ENDINGS =
  /^(md|txt|json|jsonl|csv|log|ya?ml|toml|ini|conf|xml|html|pdf|png|jpg|py|js|ts|sh|wav|mp3|zip|bak)$/;

function numberIn(words: string): number | undefined {
  return readNumber(fold(words).replace(/^(a|one) hundred$/, "100"));
}

/** `at` says where in a name the words stand. */
function globOf(words: string, at?: unknown): string {
  if (at) return at === "start" ? `${words}*` : `*${words}${words.includes(".") ? "" : ".*"}`;
  const type = words.toLowerCase().replace(/^\.|(?<=\w{3})s$/g, "");
  const ending = ENDINGS.get(type) ?? (OWN_ENDINGS.test(type) || words.startsWith(".") ? type : undefined);
  if (ending) return `*.${ending}`;
  return /[*?.]/.test(words) ? words : `*${words}*`;
}

/** "1:30", "two minutes" or "2 min 10 s". */
function millisecondsIn(words: string): number | undefined {
  if (/^\d+(:\d\d){1,2}$/.test(words))
    return words.split(":").reduce((total, part) => total * 60 + Number(part), 0) * 1000;
  const text = fold(words.replace(/(\d)\.(\d)/, "$1 point $2").replace(/(\d)([a-z])/gi, "$1 $2")).replace(
    /\ban? (?!half)/g,
    "1 ",
  );
  if (/^(the )?(start|beginning)$/.test(text)) return 0;
  const parts = [...`${text} s`.matchAll(/(?:and )?(\S.*?) (h|m|s)(?:ours?|in(?:ute)?s?|ec(?:ond)?s?)?\b/g)];
  const seconds = parts.map(
    ([, count = "", unit]) => (readNumber(count) ?? Number.NaN) * (unit === "h" ? 3600 : unit === "m" ? 60 : 1),
  );
  const total = seconds.reduce((sum, each) => sum + each, 0);
  return parts.length === 0 || Number.isNaN(total) ? undefined : Math.round(total * 1000);
}

/** What the words of a slot stand for. Undefined if they stand for nothing. `said` is what "save that" means. */
export function argumentOf({ tool, given }: Label, slot: string, words: string, said: string | undefined): unknown {
  const quoted = words.match(QUOTED)?.find((group, n) => n > 0 && group !== undefined);
  const text = quoted ?? words;
  if (slot === "content" && quoted === undefined && POINTING.test(fold(text))) return said;
  if (slot === "url") return /^https?:\/\//i.test(text) ? text : `https://${text}`;
  if (slot === "position_ms") return millisecondsIn(text);
  if (slot === "glob" || tool === "glob_files") return globOf(text, given.at);
  return NUMBERS.includes(slot) ? numberIn(text) : text;
}
