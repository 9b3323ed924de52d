import type { Response } from "../../kernel/frames.js";
import type { Desk } from "../agent.js";
import type { Turn } from "../turn.js";

export interface Invocation {
  turn: Turn;
  desk: Desk;
  /** The whole command, and what follows its name. */
  text: string;
  words: string;
  /** Runs another command. */
  run(text: string): Promise<Response>;
}

/** Such a reply is not stored, so it never reaches a model. */
export const say = (content: string): Response => ({ type: "response", content, tier: "command" });

/** The refusal for anyone else. */
export function ownersOnly({ inbound }: Turn, what: string): Response | undefined {
  if (inbound.caller.role === "owner") return undefined;
  return say(`Refused: only an owner may ${what}. Ask an owner.`);
}
