import { type Rule, rewrite } from "./rules.js";

const ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', deg: "°", nbsp: " ", "#39": "'" };

const RULES: Rule[] = [
  [/[\p{Cc}\p{Cf}\p{Cs}]/gu, ""],
  [/\p{Extended_Pictographic}|[\u{1f1e6}-\u{1f1ff}\u{1f3fb}-\u{1f3ff}\u2500-\u25ff✓✗•]|\ufe0f|\u20e3/gu, " "],
  [/!?\[([^\]]*)\]\([^)]*\)?/g, "$1"],
  [/\[\^\w+\]|(?<=\S)\[\d+\]/g, ""],
  [/<?\b[a-z]{2,8}:\/\/(?:[^\s/]*@)?(?:www\.)?([\w.-]*\w)?(?:[!-~]*[\w/=#&%>-])?/gi, "$1"],
  [/\bwww\.([\w.-]*\w)(?:\/(?:[!-~]*[\w/])?)?/gi, "$1"],
  [/<\|[^<>]*\|>|<\/?[a-z][\w-]*(?: [^<>]*=[^<>]*| )?\/?>/gi, " "],
  [/&(amp|lt|gt|quot|deg|nbsp|#39);/g, (name) => ENTITIES[name] ?? ""],
  [/^[\s|:=*_+-]+$/g, ""],
  [/^\s*(?:(?:#{1,6}|>+|[-*+]|\[[ xX]\])\s+)+/g, ""],
  [/^\s*(\d{1,2})[.)] (?=\S)/g, "$1, "],
  // A row of a table is read as a list.
  [/\s*\|[\s|]*/g, ", "],
  [/~~.*?~~/g, ""],
  [/(?<=[\d)]) ?\*\* ?(?=\d)/g, "^"],
  [/(?<=[\d)])(?:\*| \* )(?=[-\d(])/g, " × "],
  [/\\[()[\]]|\\(?=\W)|[*`]|~~|[[\]{}]/g, ""],
  [/(?<![\p{L}\d])_+|_+(?![\p{L}\d])/gu, ""],
  [/(?<!\S)[:;]-?[()DP](?!\S)/g, ""],
  [/−/g, "-"],
  [/％/g, "%"],
  [/℃|[°º] ?C\b/g, "°C"],
  [/℉|[°º] ?F\b/g, "°F"],
  [/μ/g, "µ"],
];

/** One line of Markdown as plain text, with no emoji, and only the host of each URL. */
export function withoutMarkup(line: string): string {
  return rewrite(line, RULES);
}
