import { moteVersion } from "../../kernel/paths.js";

/** How Mote introduces itself, as a client and as a server. */
export const MOTE: { name: string; version: string } = {
  name: "mote",
  version: moteVersion(),
};
