import { Parser } from "htmlparser2";
import { squeeze } from "../../src/api/index.js";

const names = (list: string): Set<string> => new Set(list.split(/\s+/));

const UNREAD = names("script style noscript template svg iframe canvas nav aside button select dialog");
const UNREAD_ROLES = names("navigation banner contentinfo complementary search dialog");
const LINES = names("br div li tr dt dd section article main header footer figcaption caption summary address");
const PARAGRAPHS = names("p h1 h2 h3 h4 h5 h6 ul ol dl table blockquote pre hr");
/** Narrowest first. */
const GAPS = ["", " ", " | ", "\n", "\n- ", "\n\n", "\n\n- "];
/** The parser's time grows with the square of the depth, so a new one takes over here. */
const DEPTH_MAX = 256;

/** What holds for the text inside an element. */
interface Scope {
  isUnread?: boolean;
  /** The header or footer of the whole page, of which only a headline is read. */
  isFrame?: boolean;
  isMain?: boolean;
  isArticle?: boolean;
  isVerbatim?: boolean;
  isTitle?: boolean;
}

function scopeOf(name: string, { role = "", style = "", ...rest }: Record<string, string>, outer: Scope): Scope {
  const isHidden = "hidden" in rest || rest["aria-hidden"] === "true" || /display:\s*none/i.test(style);
  const isFrame = (name === "header" || name === "footer") && !outer.isMain && !outer.isArticle;
  // Some pages hide all of themselves until a script has run.
  const isWhole = name === "html" || name === "body";
  return {
    isUnread: outer.isUnread || UNREAD.has(name) || UNREAD_ROLES.has(role) || (isHidden && !isWhole),
    isFrame: isFrame || (outer.isFrame && name !== "h1" && name !== "main"),
    isMain: outer.isMain || name === "main" || role === "main",
    isArticle: outer.isArticle || name === "article",
    isVerbatim: outer.isVerbatim || name === "pre",
    isTitle: name === "title",
  };
}

/** Text in which a gap is written only between words, and only the widest that was asked for. */
class Draft {
  readonly #parts: string[] = [];
  #gap = "";
  /** Opened since the last words. An empty cell keeps its place, or the next would pass for its column's value. */
  #cells = 0;

  gap(gap: string): void {
    if (gap === " | ") this.#cells++;
    else if (gap.includes("\n")) this.#cells = 0;
    const wanted = gap === "\n- " && this.#gap === "\n\n" ? "\n\n- " : gap;
    // A paragraph that opens an item stays on the item's line.
    if (!this.#gap.endsWith("- ") && GAPS.indexOf(wanted) > GAPS.indexOf(this.#gap)) this.#gap = wanted;
  }

  write(text: string, isVerbatim = false): void {
    const words = isVerbatim ? text : squeeze(text);
    if (!isVerbatim && /^\s/.test(text)) this.gap(" ");
    if (!words) return;
    this.#parts.push(this.#gap + "| ".repeat(Math.max(0, this.#cells - 1)) + words);
    this.#cells = 0;
    this.#gap = !isVerbatim && /\s/.test(text.slice(-1)) ? " " : "";
  }

  get text(): string {
    return this.#parts.join("").trim();
  }
}

/** A new parser would not know that it is inside something unread, so there it waits as long as it can. */
function isHandover(name: string, scopes: Scope[]): boolean {
  const depthMax = scopes.at(-1)?.isUnread || scopes.at(-1)?.isFrame ? 2 * DEPTH_MAX : DEPTH_MAX;
  return scopes.length >= depthMax && !["script", "style", "title"].includes(name);
}

function gapAt(name: string): string {
  return PARAGRAPHS.has(name) ? "\n\n" : LINES.has(name) ? "\n" : "";
}

/** A page's title and its main text. No tree is built, so memory follows the size of the text. */
export function readHtml(html: string): { title: string; text: string } {
  const [title, main, whole] = [new Draft(), new Draft(), new Draft()];
  let scopes: Scope[] = [];
  const drafts = ({ isUnread, isFrame, isTitle, isMain }: Scope = scopes.at(-1) ?? {}): Draft[] =>
    isUnread || isFrame ? [] : isTitle ? [title] : isMain ? [main, whole] : [whole];
  for (let rest = html; rest; scopes = [{ isMain: scopes.at(-1)?.isMain }]) {
    const input = rest;
    rest = "";
    const parser: Parser = new Parser({
      onopentag(name, attributes) {
        scopes.push(scopeOf(name, attributes, scopes.at(-1) ?? {}));
        const gap = name === "li" ? "\n- " : name === "td" || name === "th" ? " | " : gapAt(name);
        for (const draft of drafts()) draft.gap(gap);
        if (!isHandover(name, scopes)) return;
        rest = input.slice(parser.endIndex + 1);
        parser.pause();
      },
      onclosetag(name) {
        for (const draft of drafts(scopes.pop())) draft.gap(gapAt(name));
      },
      ontext(text) {
        for (const draft of drafts()) draft.write(text, scopes.at(-1)?.isVerbatim);
      },
    });
    parser.end(input);
  }
  return { title: title.text, text: main.text || whole.text };
}
