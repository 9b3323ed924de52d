import * as z from "zod/mini";
import { MoteError } from "../../kernel/errors.js";
import { clip, listOf, nearest } from "../../kernel/text.js";
import type { Chat } from "../../kernel/trust.js";
import { defineTool, type Tool } from "../../toolbox/tool.js";
import { REPLY_CHARS_MAX } from "../forward.js";
import type { Member, Peer } from "../parts.js";
import { plain } from "../protocol.js";

type Say = (peer: Peer, text: string, signal: AbortSignal, from: Chat) => Promise<string | undefined>;

/** One line, in quotes that the node cannot close, so that its words pass neither for Mote's nor for a question. */
export function quote({ name }: Member, text: string): string {
  const line = plain(text, REPLY_CHARS_MAX).replace(/["“”„‟″＂]/g, "'");
  return `Node ${name} says: "${line}"`;
}

export function nodeSay(listening: ReadonlySet<Peer>, say: Say): Tool<{ node: string; text: string }> {
  function find(name: string): Peer {
    const peer = [...listening].findLast(({ member }) => member.name === name.trim().toLowerCase());
    if (peer) return peer;
    const names = [...listening].map(({ member }) => member.name);
    const hint = names.length > 0 ? ` Try ${listOf(nearest(name, names, 3), "or")}.` : "";
    throw new MoteError("not_found", `No node named "${clip(name, 40)}" is connected and takes chat.${hint}`);
  }

  return defineTool({
    name: "node_say",
    description: "Say something to the agent on a connected node, as its user would, and get its reply.",
    input: z.object({ node: z.string(), text: z.string().check(z.trim(), z.minLength(1, "is empty")) }),
    effect: "act",
    untrusted: true,
    assess({ node, text }) {
      const { name, dialect } = find(node).member;
      // A Mote node holds the message to its offer. An openvela node takes it as from its owner, shell and all.
      return { summary: `say ${JSON.stringify(text)} to the node ${name}`, risky: dialect !== "mote" };
    },
    async run({ node, text }, { caller, signal }) {
      const peer = find(node);
      const reply = await say(peer, text, signal, caller);
      if (reply !== undefined) return quote(peer.member, reply);
      return {
        outcome: "unknown",
        text: `It was sent, but ${peer.member.name} has not replied, so what it did is unknown.`,
      };
    },
  });
}
