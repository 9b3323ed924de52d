import type { IncomingHttpHeaders } from "node:http";

export interface WebRequest {
  url: string;
  method?: string;
  headers?: Record<string, string>;
  body?: string | Buffer;
  signal: AbortSignal;
  /** Of the body, once it is decompressed. */
  bytesMax: number;
  /** The owner has named this server, so it may be a private one. A redirect to another is checked like any. */
  isTrusted?: boolean;
  /** In place of TOOL_TIMEOUT_S. */
  timeoutS?: number;
  /** Gets those of the reply. */
  onHeaders?(headers: IncomingHttpHeaders): void;
}

export interface WebReply {
  /** Where the redirects ended. */
  url: string;
  status: number;
  /** The Content-Type header, or nothing. */
  type: string;
  body: Buffer;
  /** There was more than `bytesMax`. */
  isCut: boolean;
}

/** The one way for a tool to reach the web. It rejects with a `MoteError` if it gets no reply, and never for a status. */
export type Web = (request: WebRequest) => Promise<WebReply>;

/** The addresses of a host name. */
export type Resolver = (hostname: string) => Promise<string[]>;
