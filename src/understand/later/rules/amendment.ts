import type { Scene } from "../../scene.js";
import type { Trigger } from "../forms.js";
import { readDuration } from "../when.js";
import { actionsIn } from "./actions.js";
import { amountOf, inUnitOf, readingOf } from "./amounts.js";
import { grammarFor } from "./grammar.js";
import type { RuleData } from "./sentence.js";
import type { Problem } from "./subject.js";

/** Words that replace one part of a rule: "-8", "below 5 degrees", "10 minutes", "turn on the lamp". */
export function readAmendment(
  words: string,
  trigger: Trigger | undefined,
  scene: Scene,
): Partial<RuleData> | Problem | undefined {
  const grammar = grammarFor(scene.languages?.[0]);
  const test = trigger && "device" in trigger ? trigger : undefined;
  const recent = [test?.device ?? []].flat();
  const { side, amount: said = "" } = grammar.first("amendment", words) ?? {};
  const amount = amountOf(said, grammar);
  const for_s = amount ? undefined : readDuration(said, grammar.code);
  if (!amount && !for_s) return actionsIn(words, { grammar, scene: { ...scene, recent } });
  if (test && !amount) return { trigger: { ...test, for_s } };
  const [own, other] = (["above", "below"] as const).filter((each) => test?.[each] !== undefined);
  const device = scene.home.get(recent[0] ?? "");
  const reading = device && amount && readingOf(device, amount, {}, undefined);
  if (!test || !own || !reading || (other && !side)) return { problem: grammar.say("noSuchPart", { said: words }) };
  const kept = other ? test : { ...test, [own]: undefined };
  return { trigger: { ...kept, [side ?? own]: inUnitOf(amount, reading) } };
}
