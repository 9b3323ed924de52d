import * as z from "zod/mini";

const ROLES = ["guest", "member", "owner"] as const;
export const roleSchema = z.enum(ROLES);

/** A guest may ask, a member may also control devices, and only an owner gets files, the shell and approvals. */
export type Role = (typeof ROLES)[number];

export function isAtLeast(role: Role, needed: Role): boolean {
  return ROLES.indexOf(role) >= ROLES.indexOf(needed);
}

/** Narrows what a role allows. The action path holds every call to it, those that a tool makes included. */
export interface Scope {
  /** Why the tool is out of reach, if it is. */
  barsTool(name: string): string | undefined;
  /** Why a call may not touch these devices, if it may not. */
  barsDevices?(ids: readonly string[]): string | undefined;
}

/** Who a request is from. A session and its open question belong to channel, sender and chat together. */
export interface Caller {
  channel: string;
  sender: string;
  chat: string;
  role: Role;
  /** The room that the speaker is in. */
  area?: string;
  /** The code of the language to answer in, for this turn. English when absent. */
  language?: string;
  scope?: Scope;
  /** Set when no person is asking now: the job, rule or task that is, such as `the rule "Porch"`. */
  cause?: string;
}

/** The person behind a caller. A job asks under a name of its own, so that it is kept from their open questions. */
export function personOf({ sender }: Person): string {
  return sender.replace(/( later)+$/, "");
}

/** Whether they came in by a token from `mote access add`. */
export function isPhone({ channel, sender }: Person): boolean {
  return (channel === "http" || channel === "websocket") && sender.startsWith("phone-");
}

/** A phone is one person on both of its doors. */
export function isSamePerson(a: Person, b: Person): boolean {
  return personOf(a) === personOf(b) && (a.channel === b.channel || (isPhone(a) && isPhone(b)));
}

export type Person = Pick<Caller, "channel" | "sender">;
export type Chat = Pick<Caller, "channel" | "sender" | "chat">;

export function chatKey({ channel, sender, chat }: Chat): string {
  return JSON.stringify([channel, sender, chat]);
}
