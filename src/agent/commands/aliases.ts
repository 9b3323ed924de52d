import type { Response } from "../../kernel/frames.js";
import { clip, nearest } from "../../kernel/text.js";
import { TRANSLATE } from "../commands.js";
import { type Invocation, say } from "./command.js";

const BRIEFING = "Give me my daily briefing.";

async function call({ turn, text }: Invocation, name: string, args: Record<string, unknown>): Promise<Response> {
  turn.begin(text);
  await turn.call([{ name, args }]);
  turn.inbound.signal.throwIfAborted();
  return turn.reply(turn.results(), "command", { isPlanned: true });
}

/** Goes past reflex, which would take the words after the command for an order. */
function request({ turn, desk }: Invocation, text: string): Promise<Response> {
  turn.begin(text);
  return desk.think();
}

async function callWeb(invocation: Invocation, name: string, field: string): Promise<Response> {
  const { desk, words } = invocation;
  if (!desk.config.WEB_TOOLS) return say("The web tools are off. Set WEB_TOOLS to true.");
  return call(invocation, name, words ? { [field]: words } : {});
}

export const time = (invocation: Invocation): Promise<Response> => call(invocation, "get_current_time", {});

export const daily = ({ desk, turn }: Invocation): Promise<Response> => desk.ask(BRIEFING, turn.inbound.caller.area);

export const weather = (invocation: Invocation): Promise<Response> => callWeb(invocation, "get_weather", "location");

export const news = (invocation: Invocation): Promise<Response> => callWeb(invocation, "news_search", "query");

export async function remind(invocation: Invocation): Promise<Response> {
  const { desk, words, turn } = invocation;
  if (!desk.config.SCHEDULE) return say("Reminders are off. Set SCHEDULE to true.");
  const [, seconds, text] = words.match(/^(\d+)s?\s+(\S.*)$/s) ?? [];
  if (text) return call(invocation, "schedule_add", { when: { in_s: Number(seconds) }, steps: [{ say: text }] });
  if (/^\d*s?$/.test(words)) return say("Give the seconds and the text, as in /remind 600 take the bread out.");
  return desk.ask(`remind me ${words.replace(/^me\s+/i, "")}`, turn.inbound.caller.area);
}

async function callNotes(invocation: Invocation, name: string, args: Record<string, unknown>): Promise<Response> {
  return invocation.desk.config.NOTES ? call(invocation, name, args) : say("Notes are off. Set NOTES to true.");
}

export async function note(invocation: Invocation): Promise<Response> {
  if (!invocation.words) return say("Give the text, as in /note the plumber came at 9.");
  return callNotes(invocation, "memory_remember", { text: invocation.words, daily: true });
}

export const memory = (invocation: Invocation): Promise<Response> =>
  callNotes(invocation, "memory_recall", invocation.words ? { query: invocation.words } : {});

export async function translate(invocation: Invocation): Promise<Response> {
  const [, language, text] = invocation.words.match(/^(?:(?:in)?to ([^:\n]{1,30}):)?\s*(.*)$/is) ?? [];
  if (!text) return say("Give the text, as in /translate to French: good morning.");
  return request(invocation, `${TRANSLATE} into ${language ?? "English, or into Chinese if it is English"}:\n${text}`);
}

export async function skill(invocation: Invocation): Promise<Response> {
  const { turn, desk, words } = invocation;
  const { role } = turn.inbound.caller;
  await desk.registry.update("read_skill");
  if (!desk.toolbox.usableBy(turn.inbound.caller).some(({ name }) => name === "read_skill")) {
    return say(`Skills are not available: SKILLS is off, or read_skill is disabled or not for a ${role}.`);
  }
  const skills = await desk.skills();
  if (skills.length === 0) return say("There are no skills. Add one with: mote skill add");
  const [, wanted, task] = words.match(/^(\S+)\s*(.*)$/s) ?? [];
  if (!wanted) return say(skills.map(({ name, description }) => `${name}: ${description}`).join("\n"));
  const found = skills.find(({ name }) => name.toLowerCase() === wanted.toLowerCase());
  if (!found) {
    const [closest] = nearest(
      wanted,
      skills.map(({ name }) => name),
    );
    return say(`There is no skill "${clip(wanted, 40)}"; the closest is ${closest}.`);
  }
  return task ? request(invocation, `${task}\n(with the skill ${found.name})`) : say(found.body.trim());
}
