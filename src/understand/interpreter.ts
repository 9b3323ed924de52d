import type { HelperOptions, Helpers } from "../llm/helpers.js";
import type { Act } from "./acts.js";
import { aimOf } from "./aim.js";
import { describes, says, spanOf, wishOf } from "./clause.js";
import { confidenceOf, isElsewhere, levelOf, NEEDED } from "./consistency.js";
import { completed, type Request } from "./gaps.js";
import { isAct, type Judgement, judge } from "./judgement.js";
import { objectionTo, replyInstead } from "./objections.js";
import { type Plan, Planner } from "./plan.js";
import { Resolver } from "./resolve.js";
import type { Scene } from "./scene.js";
import { isCommand, isElliptical, isException, isWordy, type Segment, segmentsOf } from "./segments.js";
import { itemsIn, wishFor } from "./values.js";
import { LIST_VERBS } from "./words/items.js";
import type { Lattice } from "./words/lattice.js";
import { latticeOf } from "./words/reading.js";

/** Below this, the model's choice is not worth asking about. */
const GUESS = 0.35;
const SEGMENTS_MAX = 6;
const READ_MAX = 8;

export interface Interpretation {
  /** Absent if the request is for the general model. */
  plan?: Plan;
  judgements: Judgement[];
  /** Of its least certain part, and what that had to reach. */
  certainty?: { confidence: number; level: keyof typeof NEEDED };
}

const isRequest = (part: Request | Plan): part is Request => "clause" in part;

/** Reads one loose English sentence: the model says what to do and with what, and code holds it to the words. */
export class Interpreter {
  readonly #lattice: Lattice;
  readonly #planner: Planner;
  readonly #found: Interpretation = { judgements: [] };
  /** The devices of the segment before, which a pronoun can mean. */
  #recent: string[] | undefined;

  constructor(
    private readonly text: string,
    private readonly scene: Scene,
    private readonly helpers: Helpers,
    private readonly options: HelperOptions,
  ) {
    this.#lattice = latticeOf(text, scene, "en");
    this.#planner = new Planner(scene.home);
  }

  async interpret(): Promise<Interpretation> {
    const whole = await this.#judge(this.text, this.scene);
    const segments = segmentsOf(this.#lattice);
    const plan = whole && segments.length > 0 ? await this.#planOf(whole, segments) : undefined;
    return { ...this.#found, plan };
  }

  async #judge(text: string, scene: Scene): Promise<Judgement | undefined> {
    const judgement = await judge(text, scene, this.helpers, this.options);
    if (judgement) this.#found.judgements.push(judgement);
    return judgement;
  }

  async #planOf(whole: Judgement, segments: Segment[]): Promise<Plan | undefined> {
    const all = segments.flat() as Segment;
    // "Sorry, the landing" says nothing of what to do, and the chat does.
    const isSequel = isElliptical(all) && this.scene.wish && (says(all[0], "fix", "also") || all[0].joiner === "and");
    if (isSequel) return this.#resolve([{ clause: all[0], wish: {}, isException: false }]);
    const isDeclined = !isAct(whole.choice) && (isWordy(all) || all.some((clause) => says(clause, "not", "if")));
    const pieces =
      segments.length === 1 && this.#passesOver(whole, all) ? all.map((clause): Segment => [clause]) : segments;
    const parts =
      pieces.length > 1 && pieces.length <= SEGMENTS_MAX && !isDeclined ? await this.#requestsOf(pieces) : [];
    if (!Array.isArray(parts)) return parts;
    if (parts.length > 1 || (parts[0] && pieces !== segments)) return this.#resolve(parts);
    if (!isAct(whole.choice) || whole.probability < GUESS) {
      const key = replyInstead(whole, all, this.scene);
      return key && { ...this.#planner.say(key), lacks: key === "noSuchThing" ? "device" : undefined };
    }
    const request = this.#requestOf(whole, all, this.scene);
    return isRequest(request) ? this.#resolve([request]) : request;
  }

  /** A clause is a plain order, and the model has chosen something else: "pause the TV, boil the kettle". */
  #passesOver({ rivals }: Judgement, segment: Segment): boolean {
    return segment.some((clause) => {
      const request = { clause, wish: wishOf(clause, this.#lattice), isException: false };
      const isPlain = describes(clause) && isCommand(clause) && !isWordy([clause]);
      const target = isPlain ? new Resolver([request], this.#lattice, this.scene).targetOf(request) : undefined;
      return target?.type === "found" && !rivals.some((device) => target.devices.includes(device));
    });
  }

  /** A request for each segment that makes one, or the plan that stops them all. */
  async #requestsOf(segments: Segment[]): Promise<Request[] | Plan> {
    const parts: (Request | Plan)[] = [];
    for (const segment of segments) {
      const last = parts.findLast(isRequest);
      const part = await this.#partOf(segment, last?.isException === true);
      if (part) parts.push(part);
    }
    const stop = parts.find((part): part is Plan => !isRequest(part));
    // A question about one part would leave the others undone and unmentioned.
    return stop?.question && parts.length > 1 ? this.#planner.say("unsure") : (stop ?? parts.filter(isRequest));
  }

  /** Undefined for a remark. */
  async #partOf(segment: Segment, followsException: boolean): Promise<Request | Plan | undefined> {
    const [clause] = segment;
    if (isException(segment)) return { clause, wish: {}, isException: true };
    if (isElliptical(segment)) return { clause, wish: {}, isException: followsException };
    const scene = { ...this.scene, recent: this.#recent ?? this.scene.recent };
    const judgement = await this.#judge(this.#lattice.textOf(spanOf(segment)) + (clause.isQueried ? "?" : ""), scene);
    if (!judgement || !isAct(judgement.choice) || judgement.probability < GUESS) {
      return segment.some((each) => describes(each) && isCommand(each)) ? this.#planner.say("unsure") : undefined;
    }
    this.#recent = judgement.rivals.map(({ id }) => id);
    return this.#requestOf(judgement, segment, scene);
  }

  #resolve(drafts: Request[]): Plan {
    const requests = completed(drafts, this.scene);
    return (requests && new Resolver(requests, this.#lattice, this.scene).plan()) ?? this.#planner.say("unsure");
  }

  /** The request that a judgement comes to, or what to say in its place. */
  #requestOf(judgement: Judgement, segment: Segment, scene: Scene): Request | Plan {
    const planner = this.#planner;
    const act = judgement.choice as Act;
    const wish = wishFor(act, segment, this.#lattice);
    if (LIST_VERBS.includes(act)) wish.items = itemsIn(act, segment, this.#lattice, judgement.rivals);
    const it = { judgement, wish, segment, scene, lattice: this.#lattice };
    const aim = aimOf(it);
    const [confidence, level] = [confidenceOf(it, aim), levelOf(it, aim)];
    const { clause, devices, isSettled, isByWords } = aim;
    if (confidence < (this.#found.certainty?.confidence ?? 2)) this.#found.certainty = { confidence, level };
    if (isElsewhere(it, aim)) return { ...planner.say("noSuchThing"), lacks: "device" };
    if (act === "read")
      return { clause, wish, isException: false, chosen: devices.slice(0, isSettled ? undefined : READ_MAX) };
    const objection = objectionTo(act, wish, segment, aim, this.#lattice);
    if (objection) return planner.say(objection, objection === "howMuch" || objection === "whichItem" ? devices : []);
    const isSure = confidence >= NEEDED[level];
    if (isSettled && !isSure) return planner.propose(devices, wish);
    if (!isSettled && !(isSure && isByWords)) return planner.which(devices, wish);
    // What the words lead to is found again beside the other requests, which may add a room or an exception.
    const slots = { ...clause.slots, do: act };
    return { clause: { ...clause, slots }, wish, isException: false, chosen: isByWords ? undefined : devices };
  }
}
