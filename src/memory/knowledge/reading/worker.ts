/** Reads documents in a process of its own, where a huge or hostile one can neither stall nor swell the service. */
import { errnoOf, messageOf } from "../../../kernel/errors.js";
import { extract } from "./extract.js";
import type { Report } from "./reader.js";

const report = (message: Report): void => void process.send?.(message);

Reflect.deleteProperty(globalThis, "fetch");
process.on("message", ({ path, passagesMax }: { path: string; passagesMax: number }) => {
  extract(path, (page, pages) => report({ page, pages })).then(
    // One too many shows that it does not fit.
    ({ title, passages }) => report({ title, passages: passages.slice(0, passagesMax + 1) }),
    (error) => report({ problem: messageOf(error), code: errnoOf(error) }),
  );
});
// pdf.js leaves promises unawaited in a damaged file. The fault also comes by the one that is awaited.
process.on("unhandledRejection", () => {});
