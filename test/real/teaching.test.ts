import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { startHome } from "../memory/teaching/home.js";

/** Model-labelled: what each sentence teaches, if anything. */
const CASES = readFileSync(new URL("../memory/teaching/sentences.txt", import.meta.url), "utf8")
  .trim()
  .split("\n")
  .map((line) => line.split(" | "));

it("tells teaching from all else, and finds the phrase or the name", async () => {
  const { runtime, sent } = await startHome();
  const caller = { channel: "test", sender: "owner", chat: "test", role: "owner" } as const;
  const scene = { home: runtime.home, languages: runtime.settings.config.LANGUAGES, recent: ["floor"] };
  const heard = { scene, caller, plain: undefined, signal: new AbortController().signal };
  const readingOf = async (text: string): Promise<string> => {
    const plan = await runtime.memory.read({ ...heard, text });
    const [call] = plan?.calls ?? [];
    if (call?.name !== "experience_teach") return plan && !call ? "refused" : "none";
    const request = { caller: { ...caller, language: plan.language }, signal: heard.signal, veto: () => "Only read." };
    const { proposal } = await runtime.toolbox.perform(call, request);
    return proposal ? `${call.args.device ? "name" : "phrase"} ${call.args.phrase}` : "refused";
  };
  const wrong: string[] = [];
  for (const [text = "", meant] of CASES) {
    const read = await readingOf(text);
    if (read !== meant) wrong.push(`${text} → ${read}`);
  }
  expect(wrong).toEqual([]);
  expect(sent()).toEqual([]);
});
