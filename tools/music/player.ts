import { type Clock, clip, MoteError, sleep, type ToolResult } from "../../src/api/index.js";
import { isStream, nameOf, withoutSecrets } from "./library.js";
import type { Command, Fields, Mpd } from "./mpd.js";

const POLL_MS = 100;
const POLLS_MAX = 30;

export interface Change {
  commands: Command[];
  /** Whether the player is as was asked. Undefined if the status cannot tell. */
  isMet(status: Fields): boolean | undefined;
  describe?(status: Fields): string;
  undo?: ToolResult["undo"];
}

/** The player's fields and those of its song, together. */
export async function readStatus(mpd: Mpd): Promise<Fields> {
  return Object.fromEntries(await mpd.send(["currentsong"], ["status"]));
}

/** MPD says "play" at once, and names an audio format only when it has opened the song. */
const isOpening = ({ state, audio, error }: Fields): boolean => state === "play" && !audio && !error;

export const hasVolume = ({ volume }: Fields): boolean => Number(volume) >= 0;

function timeOf(seconds: string): string {
  const whole = Math.floor(Number(seconds));
  return `${Math.floor(whole / 60)}:${String(whole % 60).padStart(2, "0")}`;
}

export function describePlayer(status: Fields): string {
  const { state, elapsed = "0", duration, error, playlistlength } = status;
  const fault = error ? ` MPD reports: ${clip(withoutSecrets(error), 200)}` : "";
  if (state !== "play" && state !== "pause") {
    return `The music is stopped${playlistlength === "0" ? ", and the queue is empty" : ""}.${fault}`;
  }
  if (isOpening(status)) return `MPD is still opening ${nameOf(status)}.`;
  const position = Number(elapsed) >= 1 ? `, at ${timeOf(elapsed)}${duration ? ` of ${timeOf(duration)}` : ""}` : "";
  return `${state === "play" ? "Playing" : "Paused"} ${nameOf(status)}${position}.${fault}`;
}

export function describeVolume(status: Fields): string {
  return hasVolume(status) ? `The volume is ${status.volume}%.` : "MPD reports no volume.";
}

/** A station writes its own titles. */
export const report = (status: Fields, text: string): ToolResult => ({ text, untrusted: isStream(status.file) });

/** Makes a change, and tells what MPD reports after it. */
export async function apply(mpd: Mpd, change: Change, clock: Clock, signal: AbortSignal): Promise<ToolResult> {
  const { commands, isMet, describe = describePlayer, undo } = change;
  try {
    await mpd.send(...commands);
    let status = await readStatus(mpd);
    for (let polls = 0; polls < POLLS_MAX && isOpening(status); polls++) {
      await sleep(clock, POLL_MS, signal);
      status = await readStatus(mpd);
    }
    const result = report(status, describe(status));
    const met = isMet(status);
    if (met === false) return { ...result, outcome: "failed" };
    return { ...result, undo, outcome: met && !isOpening(status) ? "done" : "unconfirmed" };
  } catch (error) {
    if (!(error instanceof MoteError && error.code === "unavailable")) throw error;
    return { outcome: "unknown", text: `The command was sent, but its outcome is unknown. ${error.message}` };
  }
}
