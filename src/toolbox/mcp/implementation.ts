import { readFileSync } from "node:fs";
import { packagePath } from "../../kernel/paths.js";

/** How Mote introduces itself, as a client and as a server. */
export const MOTE: { name: string; version: string } = {
  name: "mote",
  version: JSON.parse(readFileSync(packagePath("package.json"), "utf8")).version,
};
