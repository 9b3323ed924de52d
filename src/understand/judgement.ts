import type { KnownDevice } from "../home/home.js";
import type { HelperOptions, Helpers, Scores } from "../llm/helpers.js";
import { ACTS, type Act, actsOf, VERDICTS, type Verdict } from "./acts.js";
import type { Scene } from "./scene.js";
import { labelOf, SHORTLIST_MAX, shortlist } from "./shortlist.js";

/** Places on the shortlist for devices that only an embedding links to the words. */
const SIMILAR_MAX = 8;
/** A device with this share of the likeliest one's probability is still in the running. */
const RIVAL_SHARE = 0.2;

export interface Rated {
  device: KnownDevice;
  probability: number;
}

/** What the model makes of some words. */
export interface Judgement {
  text: string;
  choice: Act | Verdict;
  /** Of the choice, whichever device it is for. */
  probability: number;
  /** The shortlist with each device's probability for the choice, the likeliest first. */
  rated: Rated[];
  /** Those at the top that the model can hardly tell apart. */
  rivals: KnownDevice[];
  /** All of the rivals are meant, not one of them. */
  isGroup: boolean;
}

export function isAct(choice: Act | Verdict): choice is Act {
  return ACTS.some((act) => act === choice);
}

/** One softmax over the verdicts and every act that each device can take. */
function weigh(text: string, devices: KnownDevice[], { overall, each }: Scores): Judgement {
  const options = [
    ...VERDICTS.map((choice, n) => ({ choice, device: undefined, logit: overall[n] ?? 0 })),
    ...devices.flatMap((device, n) =>
      actsOf(device).map((choice) => ({ choice, device, logit: each[n]?.[ACTS.indexOf(choice)] ?? 0 })),
    ),
  ];
  const most = Math.max(...options.map(({ logit }) => logit));
  const total = options.reduce((sum, { logit }) => sum + Math.exp(logit - most), 0);
  const chanceOf = ({ logit }: { logit: number }): number => Math.exp(logit - most) / total;
  const masses = new Map<Act | Verdict, number>();
  for (const option of options) masses.set(option.choice, (masses.get(option.choice) ?? 0) + chanceOf(option));
  const [choice, probability] = [...masses].reduce((a, b) => (b[1] > a[1] ? b : a));
  const rated = options
    .flatMap((option) =>
      option.device && option.choice === choice ? { device: option.device, probability: chanceOf(option) } : [],
    )
    .sort((a, b) => b.probability - a.probability);
  const rivals = rated
    .filter((one) => one.probability >= RIVAL_SHARE * (rated[0]?.probability ?? 0))
    .map(({ device }) => device);
  return { text, choice, probability, rated, rivals, isGroup: (overall[VERDICTS.length] ?? 0) > 0 };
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
