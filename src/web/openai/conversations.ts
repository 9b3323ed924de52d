import { hashOf } from "../../agent/sessions.js";
import type { Line } from "./request.js";

const CONVERSATIONS_MAX = 32;
const TAIL_MAX = 100;

interface Conversation {
  chat: string;
  /** Of the history that its next request will bring. With none, it cannot go on. */
  digest?: string;
  /** The digest of each of its last messages. */
  tail: string[];
  isAskingApproval?: boolean;
  /** How many messages of history its client sends, once that has been seen to drop the oldest. */
  window?: number;
}

const digestOf = (value: Line | Line[]): string => hashOf(JSON.stringify(value));

/** One token's conversations. A client keeps no id, so each is known by its history, and only as that stands now. */
export class Conversations {
  /** Those that wait for their next message, oldest first. */
  readonly #idle: Conversation[] = [];

  constructor(private readonly onForgotten: (chat: string) => void) {}

  /** Lends out the conversation that has this history. Until it is put back, no other request can be part of it. */
  take(history: Line[]): Conversation | undefined {
    const digest = digestOf(history);
    const sent = history.length > 1 && history.length <= TAIL_MAX ? history.map(digestOf) : undefined;
    // Anyone can write down the end of a conversation, so that alone does not answer its question.
    const endsSo = ({ digest, tail, isAskingApproval, window }: Conversation): boolean =>
      digest !== undefined &&
      (!isAskingApproval || window === history.length) &&
      sent?.every((line, n) => line === tail.at(n - sent.length)) === true;
    const found = this.#idle.findLast((each) => each.digest === digest) ?? this.#idle.findLast(endsSo);
    if (!found) return undefined;
    this.#idle.splice(this.#idle.indexOf(found), 1);
    // A question that was asked twice in the same words is answered once.
    for (const twin of this.#idle) if (found.isAskingApproval && twin.digest === found.digest) twin.digest = undefined;
    return found.digest === digest ? found : { ...found, window: history.length };
  }

  /** With no `history`, it is known as it was before. */
  put(conversation: Conversation, history?: Line[], isAskingApproval?: boolean): void {
    const known = history && {
      digest: digestOf(history),
      tail: history.slice(-TAIL_MAX).map(digestOf),
      isAskingApproval,
    };
    this.#idle.push({ ...conversation, ...known });
    for (const { chat } of this.#idle.splice(0, this.#idle.length - CONVERSATIONS_MAX)) this.onForgotten(chat);
  }
}
