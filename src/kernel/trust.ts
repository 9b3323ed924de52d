const ROLES = ["guest", "member", "owner"] as const;

/** A guest may ask, a member may also control devices, and only an owner gets files, the shell and approvals. */
export type Role = (typeof ROLES)[number];

export function isAtLeast(role: Role, needed: Role): boolean {
  return ROLES.indexOf(role) >= ROLES.indexOf(needed);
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
}

export function chatKey({ channel, sender, chat }: Caller): string {
  return JSON.stringify([channel, sender, chat]);
}
