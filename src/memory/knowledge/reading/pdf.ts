/** Takes the text and the outline out of a PDF. Only the worker imports it. */
import { getDocumentProxy } from "unpdf";
import { blocksOf, type Page, type Run } from "./layout.js";
import type { Block } from "./passages.js";

type Pdf = Awaited<ReturnType<typeof getDocumentProxy>>;
type Outline = Awaited<ReturnType<Pdf["getOutline"]>>;
type Mark = { text: string; level: number; page: number; top: unknown };

/** What makers of PDFs write when the author gave no title. */
const NO_TITLE = /^\(?(?:untitled|anonymous|unspecified|microsoft word)|\.\w{2,4}$/i;

/**
 * Chinese fonts often name a standard table from codes to glyphs, and unpdf ships none. Nothing is drawn here, so each
 * glyph can be numbered by its own Unicode value, which the name of the table is enough to work out.
 */
class CMaps {
  #isByUnicode = false;

  async fetch({ filename }: { filename: string }): Promise<Uint8Array> {
    const hex = (code: number): string => `<${code.toString(16).padStart(4, "0")}>`;
    const charset = /^GB/.test(filename) ? "gbk" : /B5/.test(filename) ? "big5" : undefined;
    this.#isByUnicode ||= Boolean(charset) || /^Uni.*-(?:UCS2|UTF16)/.test(filename);
    if (!this.#isByUnicode) throw new Error(`There is no table ${filename}.`);
    let map = "1 begincodespacerange <0000> <ffff> endcodespacerange 1 begincidrange <0000> <ffff> 0 endcidrange";
    if (charset) {
      const decoder = new TextDecoder(charset);
      map = "2 begincodespacerange <00> <80> <8140> <fefe> endcodespacerange 1 begincidrange <00> <80> 0 ";
      for (let code = 0x8140; code < 0xfeff; code++)
        map += `${hex(code)} ${hex(code)} ${decoder.decode(Uint8Array.of(code >> 8, code)).charCodeAt(0)} `;
      map += "endcidrange";
    }
    return new TextEncoder().encode(`${map} endcmap`);
  }
}

async function marksOf(pdf: Pdf, outline: Outline | null, level = 1): Promise<Mark[]> {
  const marks: Mark[] = [];
  for (const { title, dest, items } of outline ?? []) {
    const [target, how, , top] = (typeof dest === "string" ? await pdf.getDestination(dest) : dest) ?? [];
    const index = typeof target === "number" ? target : await pdf.getPageIndex(target).catch(() => -1);
    marks.push({ text: title, level, page: index + 1, top: how?.name === "XYZ" ? top : undefined });
    marks.push(...(await marksOf(pdf, items, level + 1)));
  }
  return marks;
}

async function readPage(pdf: Pdf, number: number, marks: Mark[]): Promise<Page> {
  const page = await pdf.getPage(number);
  const view = page.getViewport({ scale: 1 });
  const runs: Run[] = [];
  for (const item of (await page.getTextContent()).items) {
    if (!("str" in item) || item.str.trim() === "") continue;
    const [, , c, d, left, bottom] = item.transform;
    const [x, y] = view.convertToViewportPoint(left, bottom);
    const [size, end, last] = [Math.round(2 * Math.hypot(c, d)) / 2, x + item.width, runs.at(-1)];
    if (last && Math.abs(y - last.y) < 0.6 * last.size && x > last.x && x - last.end < 1.2 * size) {
      Object.assign(last, { text: last.text + (x - last.end > 0.12 * size ? " " : "") + item.str, end });
      last.fonts.push(item.fontName);
    } else runs.push({ text: item.str, x, y: Math.round(y), end, size, fonts: [item.fontName] });
  }
  page.cleanup();
  const yOf = (top: unknown): number => (typeof top === "number" ? view.convertToViewportPoint(0, top)[1] : 0);
  const own = marks.filter((mark) => mark.page === number);
  return { height: view.height, runs, marks: own.map(({ text, level, top }) => ({ text, level, y: yOf(top) })) };
}

export async function readPdf(
  bytes: Uint8Array,
  onPage: (page: number, pages: number) => void,
): Promise<{ blocks: Block[]; title?: string }> {
  const options = {
    isEvalSupported: false,
    useWorkerFetch: false,
    verbosity: 0,
    cMapPacked: false,
    BinaryDataFactory: CMaps,
  };
  const pdf = await getDocumentProxy(bytes, options);
  try {
    const marks = await marksOf(pdf, await pdf.getOutline()).catch(() => []);
    const pages: Page[] = [];
    for (let number = 1; number <= pdf.numPages; number++) {
      onPage(number, pdf.numPages);
      pages.push(await readPage(pdf, number, marks));
    }
    const { Title: title } = (await pdf.getMetadata()).info as { Title?: unknown };
    const blocks = pages.some(({ runs }) => runs.length > 0) ? blocksOf(pages) : [];
    return { blocks, title: typeof title === "string" && !NO_TITLE.test(title) ? title : undefined };
  } finally {
    await pdf.destroy();
  }
}
