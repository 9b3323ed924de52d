import type { Settings } from "../discovery/shorthand.js";

/** The JSON of a device's message, whichever topic it came on. */
export type Report = Record<string, unknown>;

/** Picks one value out of a report. Anything but text or a number means that the report does not have it. */
type Picker = (report: Report) => unknown;

/** One entity of a device. */
export interface Piece {
  key: string;
  component: string;
  /** What sets it apart within the device. Absent when it is the device. */
  name?: string;
  /** The owner gave the name, so it can stand without the device's. */
  isNamed?: boolean;
  settings: Settings;
  /** In place of state topics: each setting, and what arrives on it. They are read in this order. */
  readings: [setting: string, pick: Picker][];
}
