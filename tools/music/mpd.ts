import { connect, type Socket } from "node:net";
import { unescape as decodeEscapes } from "node:querystring";
import { clip, errnoOf, MoteError, messageOf } from "../../src/api/index.js";

const DEFAULT_PORT = 6600;
const SILENCE_MS = 10_000;
const REPLY_CHARS_MAX = 512 * 1024;

/** MPD's error numbers. */
const ACK = { password: "3", permission: "4", missing: "50" };

export type Command = [name: string, ...args: (string | number)[]];
type Pair = [key: string, value: string];
export type Fields = Partial<Record<string, string>>;

export function quote(text: string): string {
  // The protocol has no escape for these, and a line break would start another command.
  if (/[\0\r\n]/.test(text)) throw new MoteError("invalid", "A name or URL for MPD must be on one line.");
  return `"${text.replace(/["\\]/g, "\\$&")}"`;
}

const lineOf = ([name, ...args]: Command): string => [name, ...args.map((arg) => quote(String(arg)))].join(" ");

function refusalOf(line: string): MoteError {
  const [, code, reason = line] = /^ACK \[(\d+)@\d+\] \{\w*\} (.*)/.exec(line) ?? [];
  const fix = code === ACK.password || code === ACK.permission ? " Check the password in MPD_URL." : "";
  return new MoteError(code === ACK.missing ? "not_found" : "refused", `MPD said: ${clip(reason, 200)}.${fix}`);
}

/** The password in `mpd://:PASSWORD@HOST`, or in `mpd://PASSWORD@HOST` as mpc writes it. */
export const passwordOf = ({ username, password }: URL): string => decodeEscapes(password || username);

/** One connection, for one call. It rejects with `unavailable` if the link fails, and another code if MPD says no. */
export class Mpd {
  readonly #socket: Socket;
  readonly #chunks: AsyncIterator<string>;

  private constructor(
    private readonly url: URL,
    signal: AbortSignal,
  ) {
    const socket = connect({
      host: url.hostname.replace(/^\[|\]$/g, ""),
      port: Number(url.port || DEFAULT_PORT),
      signal,
    });
    // The iterator reports errors, also those that come while nothing is being read.
    socket.on("error", () => {});
    socket.setTimeout(SILENCE_MS, () => socket.destroy(new Error("it does not answer")));
    this.#socket = socket;
    this.#chunks = socket.setEncoding("utf8")[Symbol.asyncIterator]();
  }

  static async session<T>(url: URL, signal: AbortSignal, work: (mpd: Mpd) => Promise<T>): Promise<T> {
    const mpd = new Mpd(url, signal);
    try {
      const [greeting] = await mpd.#read(() => true);
      if (!greeting?.startsWith("OK MPD ")) throw mpd.#failure("another kind of server answers there");
      if (passwordOf(url)) await mpd.send(["password", passwordOf(url)]);
      return await work(mpd);
    } finally {
      mpd.#socket.destroy();
    }
  }

  /** MPD runs the commands with no other client's in between, and stops at the first that fails. */
  async send(...commands: Command[]): Promise<Pair[]> {
    const lines = commands.map(lineOf).join("\n");
    this.#socket.write(commands.length > 1 ? `command_list_begin\n${lines}\ncommand_list_end\n` : `${lines}\n`);
    const reply = await this.#read((line) => line === "OK" || line.startsWith("ACK "));
    const last = reply.pop() ?? "";
    if (last !== "OK") throw refusalOf(last);
    return reply.map((line) => {
      const [key = "", ...value] = line.split(": ");
      return [key, value.join(": ")];
    });
  }

  async #read(isLast: (line: string) => boolean): Promise<string[]> {
    let text = "";
    while (text.length <= REPLY_CHARS_MAX) {
      const { done, value } = await this.#chunks.next().catch((error) => {
        throw this.#failure(errnoOf(error) ?? messageOf(error));
      });
      if (done) throw this.#failure("it closed the connection");
      text += value;
      if (!text.endsWith("\n")) continue;
      const lastLine = text.slice(text.lastIndexOf("\n", text.length - 2) + 1, -1);
      if (isLast(lastLine)) return text.slice(0, -1).split("\n");
    }
    throw this.#failure("its reply is too long");
  }

  #failure(cause: string): MoteError {
    return new MoteError("unavailable", `Cannot talk to MPD at ${this.url.host} (${cause}). Check it and MPD_URL.`);
  }
}
