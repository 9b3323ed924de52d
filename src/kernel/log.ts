const LEVELS = ["debug", "info", "warn", "error"] as const;
type Level = (typeof LEVELS)[number];

export type Log = Record<Level, (message: string) => void>;

interface LogOptions {
  level(): Level;
  redact(text: string): string;
  write(line: string): void;
}

const LINE_CHARS_MAX = 2000;

/** Every message becomes one line with no secrets, so text from outside cannot forge another. */
export function createLog({ level, redact, write }: LogOptions): Log {
  const at = (own: Level) => (message: string) => {
    if (LEVELS.indexOf(own) < LEVELS.indexOf(level())) return;
    const line = redact(message).replace(/\p{Cc}+/gu, " ");
    write(`${own}: ${line.slice(0, LINE_CHARS_MAX)}\n`);
  };
  return { debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error") };
}
