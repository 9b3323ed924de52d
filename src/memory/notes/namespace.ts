import { createHash } from "node:crypto";
import { type Caller, personOf } from "../../kernel/trust.js";

export const OWNERS = "owner";
/** They name no person, at most a phone, so whoever has the owner's role on them is the owner. */
const NAMELESS = ["voice", "wyoming", "system", "http"];

/** Whose notes and lessons a caller has: `OWNERS`, or a name that is safe for a folder and that nobody else gets. */
export function namespaceOf(caller: Caller): string {
  const { channel, sender, chat, role, cause } = caller;
  // A job or a rule asks as its author.
  const author = cause ? personOf(caller) : sender;
  const isOwner = NAMELESS.includes(channel) || (author === "owner" && channel !== "node");
  if (role === "owner" && isOwner) return OWNERS;
  // On MQTT the sender is a topic, which many share, and only the chat id tells them apart.
  const who = channel === "mqtt" ? [author, chat] : [author];
  const hint = `${channel}-${who.at(-1)}`.toLowerCase().replace(/[^a-z\d]+/g, "-");
  const hash = createHash("sha256").update(JSON.stringify([channel, ...who]));
  return `${hint.slice(0, 32)}-${hash.digest("hex").slice(0, 16)}`;
}
