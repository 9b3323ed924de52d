import type { KnownDevice } from "../home/home.js";
import type { HelperOptions, Helpers, Scores } from "../llm/helpers.js";
import { ACTS, type Act, actsOf, VERDICTS, type Verdict } from "./acts.js";
import type { Scene } from "./scene.js";
import { labelOf, SHORTLIST_MAX, shortlist } from "./shortlist.js";

/** Places on the shortlist for devices that only an embedding links to the words. */
const SIMILAR_MAX = 8;
/** A device with this share of the likeliest one's probability is still in the running. */
const RIVAL_SHARE = 0.2;

/** One thing that the model could choose: a verdict, or an act of a device. */
interface Option {
  choice: Act | Verdict;
  device?: KnownDevice;
  probability: number;
}

/** What the model makes of some words. */
export interface Judgement {
  text: string;
  choice: Act | Verdict;
  /** Of the choice, whichever device it is for. */
  probability: number;
  /** The likeliest first. */
  options: Option[];
  /** The devices at the top for the choice, which the model can hardly tell apart. */
  rivals: KnownDevice[];
  /** All of the rivals are meant, not one of them. */
  isGroup: boolean;
}

export function isAct(choice: Act | Verdict): choice is Act {
  return ACTS.some((act) => act === choice);
}

/** One softmax over the verdicts and every act that each device can take. */
function optionsOf(devices: KnownDevice[], { overall, each }: Scores): Option[] {
  const logits = [
    ...VERDICTS.map((choice, n) => ({ choice, logit: overall[n] ?? 0 })),
    ...devices.flatMap((device, n) =>
      actsOf(device).map((choice) => ({ choice, device, logit: each[n]?.[ACTS.indexOf(choice)] ?? 0 })),
    ),
  ].sort((a, b) => b.logit - a.logit);
  const most = logits[0]?.logit ?? 0;
  const total = logits.reduce((sum, { logit }) => sum + Math.exp(logit - most), 0);
  return logits.map(({ logit, ...option }) => ({ ...option, probability: Math.exp(logit - most) / total }));
}

function weigh(text: string, devices: KnownDevice[], scores: Scores): Judgement {
  const options = optionsOf(devices, scores);
  const masses = new Map<Act | Verdict, number>();
  for (const { choice, probability } of options) masses.set(choice, (masses.get(choice) ?? 0) + probability);
  const [choice, probability] = [...masses].reduce((a, b) => (b[1] > a[1] ? b : a));
  const own = options.filter((option) => option.choice === choice);
  const rivals = own.flatMap(
    (option) => (option.probability >= RIVAL_SHARE * (own[0]?.probability ?? 0) && option.device) || [],
  );
  return { text, choice, probability, options, rivals, isGroup: (scores.overall[VERDICTS.length] ?? 0) > 0 };
}

/** Undefined if there is no interpreter. */
export async function judge(
  text: string,
  scene: Scene,
  helpers: Helpers,
  options: HelperOptions,
): Promise<Judgement | undefined> {
  const all = scene.home.devices;
  const near = all.length > SHORTLIST_MAX ? await helpers.nearest(text, all.map(labelOf), SIMILAR_MAX, options) : [];
  const { devices, candidates } = shortlist(
    text,
    scene,
    near?.flatMap((n) => all[n] ?? []),
  );
  const scores = await helpers.score(text, candidates, options);
  return scores && weigh(text, devices, scores);
}
