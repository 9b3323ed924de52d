import * as z from "zod/mini";
import { MoteError } from "../../kernel/errors.js";
import { once } from "../../kernel/once.js";
import { clip, listOf, nearest } from "../../kernel/text.js";
import { isAtLeast } from "../../kernel/trust.js";
import type { HelperOptions } from "../../llm/helpers.js";
import { defineTool, type Tool, type ToolContext } from "../../toolbox/tool.js";
import type { MemoryParts, MemoryUnit, RecallOptions, Recollection } from "../parts.js";
import { quotable, RELEVANCE_MIN } from "../search/relevance.js";
import { lacking, tellingTerms } from "../words/grammar.js";
import type { Receipt } from "./intake.js";
import { type Document, Shelf, titlesOf } from "./shelf.js";

const ANSWER_PASSAGES_MAX = 3;
const LISTED_PASSAGES_MAX = 10;
const CANDIDATES_MIN = 20;
const FAULT_CODE = /^[a-z]\d{1,3}$/;

const ENGLISH = {
  page: "page #",
  nothing: "I found nothing about that in your documents.",
  closest: "I found no sure answer in your documents. The closest:",
  empty: "I have no documents yet. Add some with: #",
};
const WORDING: Record<string, typeof ENGLISH> = {
  de: {
    page: "Seite #",
    nothing: "Dazu habe ich in deinen Dokumenten nichts gefunden.",
    closest: "In deinen Dokumenten habe ich keine sichere Antwort gefunden. Am nächsten kommt:",
    empty: "Ich habe noch keine Dokumente. So fügst du welche hinzu: #",
  },
  es: {
    page: "página #",
    nothing: "No he encontrado nada sobre eso en tus documentos.",
    closest: "No he encontrado una respuesta segura en tus documentos. Lo más parecido:",
    empty: "Aún no tengo documentos. Añádelos con: #",
  },
  zh: {
    page: "第#页",
    nothing: "在你的文档里没有找到相关内容。",
    closest: "文档里没有找到确切的答案。最接近的是：",
    empty: "还没有任何文档。添加方法：#",
  },
};

/** Manuals and other documents, searched by passage. */
export class Knowledge implements MemoryUnit {
  readonly tools: Tool[] = [
    defineTool({
      name: "knowledge_search",
      description: "Search the household's manuals and documents. Gives the best passages, each with file and section.",
      input: z.strictObject({ query: z.string().check(z.trim(), z.minLength(1), z.maxLength(1000)) }),
      effect: "read",
      role: "member",
      speaks: true,
      untrusted: true,
      keywords: ["manual", "manuals", "document", "documents", "knowledge", "instructions", "handbook", "error"],
      run: ({ query }, context) => this.#answer(query, context),
    }),
  ];
  readonly #shelf: Shelf;
  /** Listing the tools builds this unit, and that should not cost the reading of every document. */
  readonly #loaded = once(() => this.#shelf.load());
  readonly #stopped = new AbortController();
  #isAdding = false;

  constructor(readonly parts: MemoryParts) {
    this.#shelf = new Shelf(parts);
  }

  /** Only what is relevant and what the caller may see, the best first. */
  async recall(query: string, { caller, count, signal, by }: RecallOptions): Promise<Recollection[]> {
    const way = by ?? (this.parts.shunsEmbedder(caller) ? "keywords" : undefined);
    return isAtLeast(caller.role, "member") ? this.#search(query, count, signal, caller.language, way) : [];
  }

  /** The documents or, given a query, the passages that it finds. */
  async list(query?: string): Promise<unknown[]> {
    if (query !== undefined) return this.#search(query, LISTED_PASSAGES_MAX, this.#stopped.signal);
    const shelf = await this.#loaded();
    return [...shelf.entries.values()]
      .sort((a, b) => (a.path < b.path ? -1 : 1))
      .map(({ path, title, passages }) => ({ name: shelf.nameOf(path), title, passages, path }));
  }

  /** `paths` are absolute. */
  async add(paths: string[], { signal, onStatus }: HelperOptions): Promise<Receipt> {
    if (this.#isAdding) throw new MoteError("busy", "Documents are being added already. Try again when that is done.");
    this.#isAdding = true;
    try {
      const asker = { signal: AbortSignal.any([signal, this.#stopped.signal]), onStatus };
      return await new (await import("./intake.js")).Intake(await this.#loaded(), this.parts, asker).run(paths);
    } finally {
      this.#isAdding = false;
    }
  }

  /** Removes the document whose path ends in `name`, or else is `path`, and gives the name that it had. */
  async remove(name: string, path = name): Promise<string> {
    const shelf = await this.#loaded();
    const paths = [...shelf.entries.values()].map((entry) => entry.path);
    const named = paths.filter((held) => held.endsWith(`/${name}`));
    const [found, ...others] = named.length > 0 ? named : paths.filter((held) => held === path);
    const namesOf = (some: string[]): string[] => some.map((held) => shelf.nameOf(held));
    if (others.length > 0) throw new MoteError("invalid", `Say which: ${listOf(namesOf(named), "or")}.`);
    if (!found) {
      const hint = nearest(name, namesOf(paths)).map((closest) => ` The closest is ${closest}.`);
      throw new MoteError("not_found", `There is no document "${clip(name, 80)}".${hint.join("")}`);
    }
    const removed = shelf.nameOf(found);
    shelf.drop(found);
    shelf.index.purge();
    return removed;
  }

  stop(): void {
    this.#stopped.abort(new MoteError("cancelled", "Mote is stopping. Add the documents again to go on."));
    this.#shelf.index.stop();
  }

  async #search(
    query: string,
    count: number,
    signal: AbortSignal,
    language = "en",
    by?: "keywords",
  ): Promise<Recollection[]> {
    const shelf = await this.#loaded();
    if (shelf.entries.size === 0) return [];
    const hits = await shelf.index.search(query, { count: Math.max(count, CANDIDATES_MIN), signal, by });
    const read = new Map<string, Document | null>();
    const terms = tellingTerms(query);
    const codes = terms.filter((term) => FAULT_CODE.test(term));
    const found: Recollection[] = [];
    let coverageMin = 0;
    for (const { group, position, relevance, coverage, cosine } of hits) {
      if (found.length === count || relevance < RELEVANCE_MIN) break;
      const document = read.get(group) ?? shelf.read(group);
      read.set(group, document);
      const passage = document?.passages[position];
      if (!document || !passage || coverage < coverageMin) continue;
      const page = passage.page && (WORDING[language] ?? ENGLISH).page.replace("#", String(passage.page));
      const source = [shelf.nameOf(document.path), passage.section, page].filter(Boolean).join(", ");
      const asked = lacking(terms, titlesOf(document).join(" "));
      const missing = lacking(asked, `${passage.section} ${passage.text}`);
      // Every passage of the kettle's manual has the word "kettle", so that alone finds nothing.
      if (cosine === undefined && asked.length > 0 && missing.length === asked.length) continue;
      // The meaning of a similar code, or of this one on another appliance, would be a wrong answer.
      if (codes.length > 0) {
        if (codes.every((code) => missing.includes(code))) continue;
        coverageMin ||= coverage;
      }
      found.push({ text: passage.text, source, relevance, untrusted: true, isDoubtful: missing.length > 0 });
    }
    return found;
  }

  async #answer(query: string, { caller, signal }: ToolContext): Promise<string> {
    const { language = "en" } = caller;
    const by = this.parts.shunsEmbedder(caller) ? "keywords" : undefined;
    const found = quotable(await this.#search(query, CANDIDATES_MIN, signal, language, by)).slice(
      0,
      ANSWER_PASSAGES_MAX,
    );
    const { nothing, closest, empty } = WORDING[language] ?? ENGLISH;
    if (!found[0]) return this.#shelf.entries.size > 0 ? nothing : empty.replace("#", "mote knowledge add PATH");
    const passages = found.map(({ text, source }) => `${text} (${source})`).join("\n\n");
    return found[0].isDoubtful ? `${closest}\n${passages}` : passages;
  }
}
