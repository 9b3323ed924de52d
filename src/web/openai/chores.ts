/** What chat front ends ask on their own account. It quotes the user's commands, which must not run again. */
import { clip, squeeze } from "../../kernel/text.js";
import type { Asking } from "./request.js";

/** An instruction stands at one end of its prompt. */
const END_CHARS = 1000;
const TITLE_CHARS_MAX = 40;

const MAKES = /\b(generat|creat|writ|provid|suggest|summari[sz]|giv|produc)(e|es|ing|s)?\b|生成|总结|返回/i;
const LABEL = /\b(titles?|tags|follow-up (questions|prompts))\b|标题|简要主题/i;
const OF_TALK =
  /\b(conversation|chat history|dialog(ue)?|(this|the|our|following|first|user'?s?) (chat|message|query))\b|对话|会话|这句话/i;
const SPEAKER = /(?:^[ \t*#>|-]{0,8}|<|"role": ?")(user|human|assistant|ai)\**[:>"]/gim;
const TEMPLATE = /^### Task:|<(chat_history|conversation|transcript)>/i;
const FIRST_QUOTE = /(?:^\W{0,8}(?:user|human):\s*|"(?:content|mainText)": ?")([^\n"]+)/im;

function asksForLabel(prompt: string): boolean {
  const ends = prompt.length > 2 * END_CHARS ? `${prompt.slice(0, END_CHARS)}\n${prompt.slice(-END_CHARS)}` : prompt;
  return ends.split(/[.\n]/).some((sentence) => [MAKES, LABEL, OF_TALK].every((pattern) => pattern.test(sentence)));
}

/** The answer to a request for a title, tags or follow-ups. No model is spent on it. */
export function choreReply({ text, history, system }: Asking): string | undefined {
  const prompt = [text, system].find(asksForLabel);
  if (prompt === undefined) return undefined;
  const first = history.find(([role]) => role === "user")?.[1] ?? FIRST_QUOTE.exec(text)?.[1];
  const title = clip(squeeze(first ?? (prompt === text ? "Mote" : text)), TITLE_CHARS_MAX);
  const wanted = Object.entries({ title, tags: ["Home"], follow_ups: [] }).filter(([key]) =>
    prompt.includes(`"${key}"`),
  );
  return wanted.length > 0 ? JSON.stringify(Object.fromEntries(wanted)) : title;
}

/** Whether the message holds a transcript, or stands in a front end's template for one. */
export function isQuoting({ text }: Asking): boolean {
  return TEMPLATE.test(text) || (text.match(SPEAKER)?.length ?? 0) > 1;
}
