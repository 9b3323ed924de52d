import * as z from "zod/mini";
import { MoteError, messageOf } from "../../kernel/errors.js";
import { foldKeys, onlyKeys } from "../../kernel/storage/user-file.js";
import { clip, squeeze } from "../../kernel/text.js";
import { check } from "../../kernel/zod.js";

export const SKILL_BYTES_MAX = 128 * 1024;
const TITLE_CHARS_MAX = 80;
const DESCRIPTION_CHARS_MAX = 300;

interface SkillText {
  /** The name that its front matter asks for. */
  wantedName?: string;
  title?: string;
  /** One short line. It is all of the skill that enters a prompt. */
  description: string;
  /** The Markdown, without front matter. */
  body: string;
}

const frontSchema = z.object({ name: z.optional(z.string()), description: z.optional(z.string()) });

const oneLine = (text: string, charsMax: number): string => clip(squeeze(text), charsMax);

async function readFrontMatter(yaml: string, where: string): Promise<z.infer<typeof frontSchema>> {
  const { readYaml } = await import("../openapi/yaml.js");
  // A colon in a plain description is not YAML, but other agents take it, so published skills have it.
  const mended = yaml.replace(/^description: +(\p{L}.*: .*)$/imu, (_, text) => `description: ${JSON.stringify(text)}`);
  let front: unknown;
  try {
    // In the failsafe schema every value is text, so a skill can be named 2048.
    front = readYaml(mended, { schema: "failsafe" });
  } catch (error) {
    const cause = messageOf(error).replace(/:?\n.*/s, "");
    throw new MoteError("invalid", `${where}: its front matter is not YAML: ${cause}. Quote a value that has a colon.`);
  }
  const fields = foldKeys(onlyKeys(front || {}, Object.keys(frontSchema.shape)), where);
  return check(frontSchema, fields, "invalid", `${where}: its front matter is wrong`);
}

/** The first run of lines that are neither blank, a heading nor a rule. */
function firstParagraph(markdown: string): string {
  const lines = markdown.split("\n").map((line) => (/^\s*(#{1,6}(\s|$)|[-=*_]{3,}\s*$)/.test(line) ? "" : line.trim()));
  return lines.join("\n").trim().split("\n\n")[0] ?? "";
}

/** Reads a skill in either form: a title with a description under it, or YAML front matter. `where` starts an error. */
export async function parseSkill(raw: string, where: string): Promise<SkillText> {
  const fault = (problem: string): MoteError => new MoteError("invalid", `${where}: ${problem}`);
  if (Buffer.byteLength(raw) > SKILL_BYTES_MAX) throw fault(`larger than ${SKILL_BYTES_MAX / 1024} KB. Shorten it.`);
  if (raw.includes("\0")) throw fault("this is not text. A skill is a Markdown file.");
  const text = raw.replace(/\r\n?/g, "\n").trim();
  if (/^<(!doctype|html)/i.test(text)) throw fault("this is a web page. Use the raw Markdown file.");

  const hasFront = /^---[ \t]*\n/.test(text);
  const end = hasFront ? /\n(---|\.\.\.)[ \t]*(\n|$)/.exec(text) : null;
  if (hasFront && !end) throw fault("its front matter never ends. Close it with a line of ---.");
  const front = end ? await readFrontMatter(text.slice(0, end.index).replaceAll("\u00a0", " "), where) : {};
  const body = end ? text.slice(end.index + end[0].length).trim() : text;

  const [heading = "", underHash, underlined] = body.match(/^(?:#(?!#)(.+)|(.+)\n={3,}$)/my) ?? [];
  const title = underHash ?? underlined;
  if (!end && !title) throw fault('a skill starts with "# Title" and a short description, or with front matter.');
  const description = oneLine(front.description || firstParagraph(body.slice(heading.length)), DESCRIPTION_CHARS_MAX);
  if (!description) throw fault("it has no description. Write one under the title, or in the front matter.");
  return { wantedName: front.name, title: title && oneLine(title, TITLE_CHARS_MAX), description, body };
}
