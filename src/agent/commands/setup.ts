import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Home } from "../../home/home.js";
import type { Response } from "../../kernel/frames.js";
import { makeFolder, writeDurably } from "../../kernel/storage/durable.js";
import { clip, listOf } from "../../kernel/text.js";
import { SOUL_FILE, USER_FILE } from "../background.js";
import { type Invocation, ownersOnly, say } from "./command.js";

const ROOMS_MAX = 24;
const ROOM_CHARS_MAX = 160;
const SOUL = "You look after this home. Be friendly and brief, and say so when you do not know.\n";

function userStarter({ devices }: Home): string {
  const rooms = [...new Set(devices.map(({ area }) => area))].slice(0, ROOMS_MAX).map((room) => {
    const names = devices.filter(({ area }) => area === room).map(({ name }) => name);
    return clip(`- ${room ?? "No room"}: ${names.join(", ")}`, ROOM_CHARS_MAX);
  });
  const home = rooms.length > 0 ? ["", "## Home", "", ...rooms] : [];
  return ["# User", "", "- Name:", "- City:", "- Preferences:", ...home, ""].join("\n");
}

export function init({ turn, desk }: Invocation): Response {
  const write = ([name, content]: [string, string]): string => {
    const path = join(desk.folder, name);
    if (existsSync(path)) return `Left ${path} as it is.`;
    makeFolder(dirname(path));
    writeDurably(path, content);
    return `Wrote ${path}.`;
  };
  const refusal = ownersOnly(turn, "use /init");
  if (refusal) return refusal;
  if (turn.session.notes.plan) return say("Nothing changes in plan mode. Leave it with /cancel, then /init.");
  const told = Object.entries({ [SOUL_FILE]: SOUL, [USER_FILE]: userStarter(desk.home) }).map(write);
  return say([...told, "Edits apply from the next message."].join("\n"));
}

export async function model({ turn, desk: { models }, words }: Invocation): Promise<Response> {
  const routes = ["default", ...(await models.routes())];
  const choices = `Routes: ${listOf(routes, "or")}.`;
  if (words === "") {
    // The back ends' addresses and errors are the owner's business.
    const state = turn.inbound.caller.role === "owner" ? await models.describe() : "";
    return say(`${state}\nThis chat's route is ${turn.session.notes.route ?? "default"}. ${choices}`.trim());
  }
  const refusal = ownersOnly(turn, "change the model");
  if (refusal) return refusal;
  const route = routes.find((each) => each.toLowerCase() === words.toLowerCase());
  if (!route) return say(`There is no route "${clip(words, 40)}". ${choices}`);
  turn.session.note({ route: route === "default" ? undefined : route });
  return say(`This chat's route is now ${route}.`);
}

export async function cost({ turn, desk }: Invocation): Promise<Response> {
  return ownersOnly(turn, "see the cost") ?? say(await desk.models.spending());
}
