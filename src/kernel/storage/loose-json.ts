import { type JSONVisitor, parse, printParseErrorCode, visit } from "jsonc-parser";
import { JSON_DEPTH_MAX } from "../json.js";
import { clip } from "../text.js";
import { faultAt, objectAt } from "./user-file.js";

const INVISIBLE = /[^\S \t\r\n]|\u200b/;

/** For a caller that cannot wait. Others use `parseUserJson`, which loads this only if it must. */
export function parseLoosely(text: string, path: string): Record<string, unknown> {
  const options = { allowTrailingComma: true, allowEmptyContent: true };
  const open: Set<string>[] = [];
  const fail = (offset: number, problem: string): never => {
    throw faultAt(path, text, offset, problem);
  };
  const enter = (offset: number): void => {
    if (open.push(new Set()) > JSON_DEPTH_MAX) fail(offset, "nested too deeply. Is it the right file?");
  };
  const leave = (): void => void open.pop();
  const visitor: JSONVisitor = {
    onObjectBegin: enter,
    onArrayBegin: enter,
    onObjectEnd: leave,
    onArrayEnd: leave,
    onObjectProperty(name, offset) {
      if (open.at(-1)?.has(name)) fail(offset, `${clip(name, 64)} is set twice. Keep one.`);
      open.at(-1)?.add(name);
    },
    // The message gives the place and never the text there, which may be a secret.
    onError(code, offset) {
      if (INVISIBLE.test(text.charAt(offset)))
        fail(offset, "an invisible character, such as a no-break space. Delete it.");
      const cause = printParseErrorCode(code)
        .replace("InvalidSymbol", "UnexpectedText")
        .replace(/\B[A-Z]/g, " $&");
      fail(offset, `${cause.toLowerCase()}. Write JSON, with names and text in straight double quotes.`);
    },
  };
  visit(text, visitor, options);
  return objectAt(path, parse(text, [], options) ?? {});
}
