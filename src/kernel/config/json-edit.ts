/** Edits the top level of a JSON object as text, so that comments stay beside what they describe. */
import { applyEdits, createScanner, modify, type Node, parseTree } from "jsonc-parser";

function properties(text: string): Node[] {
  const root = parseTree(text);
  return (root?.type === "object" && root.children) || [];
}

const nameOf = (property: Node): string => String(property.children?.[0]?.value);

/** In order, with repeats. */
export function namesIn(text: string): string[] {
  return properties(text).map(nameOf);
}

export function withName(text: string, name: string, value: unknown): string {
  // With no object to edit, parsing the result says what is wrong with the file.
  if ((parseTree(text)?.type ?? "object") !== "object") return text;
  const formattingOptions = { insertSpaces: true, tabSize: 2 };
  // At the end, a new line would come between the last value and its comment.
  return applyEdits(text, modify(text, [name], value, { formattingOptions, getInsertionIndex: () => 0 }));
}

/** Removes the first property of that name. The library's own removal takes comments too, and leaves stray commas. */
export function withoutName(text: string, name: string): string {
  const all = properties(text);
  const at = all.findIndex((property) => nameOf(property) === name);
  const property = all[at];
  if (!property) return text;
  const comma = commaAfter(text, property) ?? commaAfter(text, all[at - 1]);
  const edits = [{ offset: property.offset, length: property.length, content: "" }];
  if (comma !== undefined) edits.push({ offset: comma, length: 1, content: "" });
  const rest = applyEdits(text, edits);
  const line = rest.lastIndexOf("\n", property.offset - (comma !== undefined && comma < property.offset ? 2 : 1)) + 1;
  return rest.slice(0, line) + rest.slice(line).replace(/^[ \t]*\r?\n/, "");
}

function commaAfter(text: string, property: Node | undefined): number | undefined {
  if (!property) return undefined;
  const scanner = createScanner(text, true);
  scanner.setPosition(property.offset + property.length);
  scanner.scan();
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
}
