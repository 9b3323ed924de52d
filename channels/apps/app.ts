import type { AppName, ChannelContext, ChatServer, chatServers, Pairing } from "../../src/api/index.js";

export type AppContext = ChannelContext & Required<Pick<ChannelContext, "web" | "clock" | "folder" | "transcribe">>;
export type AppParts = AppContext & { paired: Pairing };

export type Content =
  | { type: "text"; text: string; isSpoken?: boolean }
  | { type: "voice"; download(bytesMax: number, signal: AbortSignal): Promise<{ body: Buffer; isCut: boolean }> }
  /** `settle` tells the one who pressed it whether it counted. */
  | { type: "button"; question: string; isYes: boolean; settle(isOpen: boolean): void }
  | { type: "forwarded" | "edited" | "other" };

export interface Incoming {
  /** The same when it is delivered again. */
  id: string;
  sender: string;
  name?: string;
  chat: string;
  isGroup: boolean;
  /** By the server's clock. */
  sentMs?: number;
  /** What the app wants with each message to this chat from now on. */
  ticket?: string;
  content: Content;
}

export interface Outgoing {
  chat: string;
  text: string;
  /** The same for each try. */
  key: string;
  ticket?: string;
  /** Asks for yes and no buttons that bring this back. */
  question?: string;
}

export interface Listener {
  signal: AbortSignal;
  up(detail?: string): void;
  /** Never waits. Once it has returned, the message may be acknowledged. */
  hear(message: Incoming): void;
  /** Calls `step` again and again, but not in a spin if the server answers at once. */
  poll(step: () => Promise<void>): Promise<never>;
  /** Kept across restarts, though one may be an older one. */
  cursor: string;
}

/** All that differs between chat apps. Its methods reject with a `Fault`. */
export interface App {
  server: ChatServer;
  /** Of one message, in UTF-16 units. */
  charsMax: number;
  /** Between two messages to a chat, over time. */
  gapMs(chat: string): number;
  /** Makes text that the app would take for markup or a mention stay text. */
  plain(text: string): string;
  /** Tries the credentials. */
  check(signal: AbortSignal): Promise<unknown>;
  /** Lasts as long as one connection. */
  listen(listener: Listener): Promise<void>;
  send(message: Outgoing, signal: AbortSignal): Promise<unknown>;
  showTyping?(chat: string, signal: AbortSignal): Promise<unknown>;
}

export interface Adapter {
  name: AppName;
  open(parts: AppContext, servers: Awaited<ReturnType<typeof chatServers>>): App;
}
