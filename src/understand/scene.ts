import type { Home } from "../home/home.js";
import type { ToolCall } from "../toolbox/tool.js";
import type { Wish } from "./wish.js";

/** All that a sentence is read against. */
export interface Scene {
  home: Home;
  /** The codes of the languages that it may be in, the likeliest first. English when absent. */
  languages?: readonly string[];
  /** The room that the speaker is in. */
  area?: string;
  /** The sentence is a transcript, so its words may have been misheard. */
  isSpoken?: boolean;
  /** Mote's last reply, which "save that" means. */
  said?: string;
  /** The tool that the last turn called last. */
  called?: string;
  /** The ids of the devices that the chat last dealt with. */
  recent?: readonly string[];
  /** There is a hub, which may have the devices that this home lacks. */
  hasHub?: boolean;
  /** The hub took the last turn, so "it" is nothing here. If that was about devices, neither is a bare "brighter". */
  elsewhere?: "devices" | "talk";
  /** What was last asked of them. */
  wish?: Wish;
  /** The calls that would take that back. */
  undo?: readonly ToolCall[];
}
