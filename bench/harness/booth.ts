/** A microphone, a wake word server and a loudspeaker for the built service, all played by this process. */
import { execFileSync } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { constants, mkdtempSync, openSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer, Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { FRAME_SAMPLES, RATE } from "../../src/voice/speech.js";
import { encodeEvent } from "../../src/voice/wyoming/wire.js";

const WAKE_WORD = "hey_jarvis";
const AFTER_WAKE_MS = 800;
const REPLY_MS_MAX = 60_000;
/** Longer than any of the replies, since the service does not listen while it takes itself to be speaking. */
const REST_MS = 3500;

function openPipe(path: string, isOurs: "to read" | "to write"): Socket {
  execFileSync("mkfifo", [path]);
  // Open at both ends, it outlasts each program that uses it.
  const fd = openSync(path, constants.O_RDWR | constants.O_NONBLOCK);
  return new Socket({ fd, readable: isOurs === "to read", writable: isOurs === "to write" });
}

export class Booth {
  /** Put first on PATH, for its `aplay`. */
  readonly folder = mkdtempSync(join(tmpdir(), "mote-booth-"));
  readonly #microphone = openPipe(join(this.folder, "microphone"), "to write");
  readonly #speaker = openPipe(join(this.folder, "speaker"), "to read");
  readonly #events = new EventEmitter();
  readonly #wakeServer = createServer((socket) => {
    this.#listener = socket.on("error", () => {});
    // Any traffic is answered, once a second at most, which keeps the connection alive.
    let answeredMs = Number.NEGATIVE_INFINITY;
    socket.on("data", () => {
      if (performance.now() - answeredMs < 1000) return;
      answeredMs = performance.now();
      socket.write(encodeEvent("info", { wake: [{ models: [{ name: WAKE_WORD }] }] }));
    });
  });
  #listener: Socket | undefined;
  #unsaid: Int16Array = new Int16Array();

  /** Resolves to the settings that put the service in this booth. */
  async open(): Promise<Record<string, string>> {
    writeFileSync(join(this.folder, "aplay"), '#!/bin/sh\nexec cat > "$(dirname "$0")/speaker"\n', { mode: 0o755 });
    this.#speaker.on("data", (bytes: Buffer) => bytes.some(Boolean) && this.#events.emit("sound", performance.now()));
    await once(this.#wakeServer.listen(0, "127.0.0.1"), "listening");
    const wake = `tcp://127.0.0.1:${(this.#wakeServer.address() as AddressInfo).port}`;
    return {
      VOICE: "true",
      VOICE_INPUT: `file:${join(this.folder, "microphone")}`,
      VOICE_OUTPUT: "default",
      VOICE_WAKE: wake,
      VOICE_WAKE_WORD: WAKE_WORD,
    };
  }

  /** Sends each frame when its last sample would have been recorded, and silence when nothing is being said. */
  async record(): Promise<void> {
    const startMs = performance.now();
    for (let frames = 1; !this.#microphone.destroyed; frames++) {
      const dueMs = startMs + (1000 * frames * FRAME_SAMPLES) / RATE;
      await sleep(Math.max(0, dueMs - performance.now()));
      const [frame, said] = [new Int16Array(FRAME_SAMPLES), this.#unsaid.subarray(0, FRAME_SAMPLES)];
      frame.set(said);
      this.#unsaid = this.#unsaid.subarray(said.length);
      if (!this.#microphone.destroyed) this.#microphone.write(Buffer.from(frame.buffer));
      if (said.length > 0 && this.#unsaid.length === 0)
        this.#events.emit("said", dueMs - (1000 * (FRAME_SAMPLES - said.length)) / RATE);
    }
  }

  /** Wakes the service and speaks. Resolves to the milliseconds from the last sample said to the first of the reply. */
  async ask(speech: Int16Array): Promise<number> {
    const signal = AbortSignal.timeout(REPLY_MS_MAX);
    while (!this.#listener) await sleep(100, undefined, { signal });
    this.#listener.write(encodeEvent("detection", { name: WAKE_WORD }));
    await sleep(AFTER_WAKE_MS);
    this.#unsaid = speech;
    const [saidMs] = await once(this.#events, "said", { signal });
    const [heardMs] = await once(this.#events, "sound", { signal });
    await sleep(REST_MS);
    return heardMs - saidMs;
  }

  close(): void {
    for (const socket of [this.#microphone, this.#speaker, this.#listener]) socket?.destroy();
    this.#wakeServer.close();
    rmSync(this.folder, { recursive: true, force: true });
  }
}
