import { once } from "node:events";
import { type CommandLine, MoteError, type Program, startProgram } from "../../src/api/index.js";

const RATE = 16_000;
const SECONDS_MAX = 60;
/** Stereo, since opusdec can be made to give two channels but not one. */
const FRAME_BYTES = 4;
const DECODERS = [
  `opusdec --quiet --force-stereo --rate ${RATE} - -`,
  `ffmpeg -v quiet -f ogg -i pipe:0 -ac 2 -ar ${RATE} -f s16le pipe:1`,
].map((line): CommandLine => [line.split(" ", 1).join(""), ...line.split(" ").slice(1)]);

export const tooLong = (): MoteError =>
  new MoteError("too_large", `That voice note is too long. Keep it under ${SECONDS_MAX} seconds.`);

async function startDecoder(): Promise<Program> {
  for (const line of DECODERS) {
    const program = await startProgram(line, { stdio: ["pipe", "pipe", "ignore"] }).catch(() => undefined);
    if (program) return program;
  }
  throw new MoteError("not_found", "Voice notes need opusdec or ffmpeg. On the board, run: apt install opus-tools");
}

/** Ogg Opus to mono at 16 kHz. Another process does it, so that no codec takes the core's memory or brings it down. */
export async function decodeOpus(ogg: Buffer, signal: AbortSignal): Promise<Int16Array> {
  const { child, kill } = await startDecoder();
  const chunks: Buffer[] = [];
  let room = SECONDS_MAX * RATE * FRAME_BYTES;
  child.stdin?.on("error", () => {}).end(ogg);
  child.stdout?.on("data", (chunk: Buffer) => {
    room -= chunk.length;
    if (room < 0) kill();
    else chunks.push(chunk);
  });
  const [status] = await once(child, "close", { signal }).finally(kill);
  if (room < 0) throw tooLong();
  if (status !== 0)
    throw new MoteError("invalid", "That voice note could not be decoded. Record it again, or type it.");
  const pcm = Buffer.concat(chunks);
  const mix = (at: number): number => (pcm.readInt16LE(at) + pcm.readInt16LE(at + 2)) >> 1;
  return new Int16Array(Math.floor(pcm.length / FRAME_BYTES)).map((_, n) => mix(n * FRAME_BYTES));
}
