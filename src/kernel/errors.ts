export type ErrorCode =
  | "bad_frame"
  | "too_large"
  | "too_deep"
  | "busy"
  | "cancelled"
  | "timeout"
  | "usage"
  | "setting"
  | "invalid"
  | "not_found"
  | "refused"
  | "unavailable"
  | "storage"
  | "internal";

/** An expected fault. The code is stable; the message names the cause and the next step. */
export class MoteError extends Error {
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string) {
    super(message);
    this.code = code;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `ENOENT`-style code of a system error. */
export function errnoOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error ? String(error.code) : undefined;
}

/** Why a server could not listen. Its settings are `prefix` with _HOST and _PORT. */
export function cannotListen(error: unknown, prefix: string, host: string, port: number): MoteError {
  const code = errnoOf(error);
  if (code === "EADDRINUSE") {
    return new MoteError(
      "unavailable",
      `Port ${port} on ${host} is taken. Stop what uses it, or change ${prefix}_PORT.`,
    );
  }
  const symbol = `${prefix}_${code === "EACCES" ? "PORT" : "HOST"}`;
  return new MoteError("setting", `Cannot listen on port ${port} of ${host} (${code}). Change ${symbol}.`);
}
