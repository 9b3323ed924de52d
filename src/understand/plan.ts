import type { Home, KnownDevice } from "../home/home.js";
import { withUnit } from "../home/kinds/rules.js";
import { rangeOf } from "../home/kinds.js";
import { DEVICE_GET, DEVICE_SET, handleOf, prefer } from "../home/select.js";
import { type ReplyKey, Wording } from "../home/wording.js";
import type { ToolCall } from "../toolbox/tool.js";
import { ordersFor } from "./orders.js";
import { isRelative, type Order, verbOf, type Wish } from "./wish.js";
import { type Devices, file } from "./words/vocabulary.js";

/** What reflex or the interpreter would have happen. */
export interface Plan {
  language: string;
  calls: ToolCall[];
  /** What to say besides the calls' own results. */
  text?: string;
  /** Set if `text` asks. A proposal is for all of its devices and takes a yes; otherwise one is to be picked. */
  question?: { devices: Devices; wish: Wish; isProposal?: boolean };
  devices: Devices;
  /** What a follow-up can build on. */
  wish?: Wish;
  /** Its parts have different wishes, and `wish` is only the last. */
  isMixed?: boolean;
  /** The plan of each of its parts, where reflex made it. */
  parts?: readonly Plan[];
  /** It is for a model to work out, which may change nothing except by this tool. */
  onlyBy?: string;
  /** Its devices only roughly fit the words, as a ceiling light does "the lamp". Set only where there is a hub. */
  isLoose?: boolean;
  /** It is about later, so no follow-up may build on it as if it were for now. */
  isLater?: boolean;
  /** What the chat is to keep if the call is refused, so that the next message can say which job was meant. */
  ifRefused?: Wish;
  /** It refuses for want of a device that fits, so another reading of the words may do better. */
  lacks?: "device" | "ability" | "referent";
  /** The id of the lesson that it replays. */
  lesson?: string;
}

/** Makes the plans of one home in one language. */
export class Planner {
  readonly wording: Wording;

  constructor(
    readonly home: Home,
    language?: string,
  ) {
    this.wording = new Wording(home, language);
  }

  of(parts: Partial<Plan>): Plan {
    return { language: this.wording.language, calls: [], devices: [], ...parts };
  }

  say(key: ReplyKey, devices: Devices = []): Plan {
    return this.of({ text: this.wording.say(key, { names: this.wording.names(devices) }), devices });
  }

  which(devices: Devices, wish: Wish): Plan {
    const text = this.wording.say("which", { names: this.wording.names(devices, "or") });
    return this.of({ text, devices, question: { devices, wish } });
  }

  /** Asks whether this is what was meant. */
  propose(devices: Devices, wish: Wish): Plan {
    const orders = devices.flatMap((device) => ordersFor(device, wish, true) ?? []);
    const order = orders.find((each) => typeof each !== "string");
    // With no order to give, this only says why.
    if (!order) return this.grant(devices, wish);
    const summary = this.wording.toDo(devices, { ...order, verb: verbOf(order) });
    const text = this.wording.say("didYouMean", { summary });
    return this.of({ text, devices, question: { devices, wish, isProposal: true } });
  }

  /** Turns a plan that rests on a guess into a question. */
  offer({ devices, wish, isMixed }: Plan): Plan {
    return wish && !isMixed ? this.propose(devices, wish) : this.say("unsure");
  }

  /** The calls that grant a wish, or why it cannot be. */
  grant(devices: Devices, wish: Wish): Plan {
    if (devices.length === 0) return this.say("nothingLeft");
    if (wish.verb === "read") return this.of({ calls: [this.#call(DEVICE_GET, devices)], devices, wish });
    const unable = devices.find((device) => !ordersFor(device, wish, true));
    if (unable) return this.unable(unable);
    // Dimming a room lights no lamp that is off, unless all are.
    const moving = prefer(
      [...devices],
      ({ state }) => !isRelative(wish) || wish.isGoal === true || state.value !== "off",
    );
    const steps = moving.flatMap((device) => ordersFor(device, wish, true)?.map((order) => ({ device, order })) ?? []);
    const batches = new Map<string, KnownDevice[]>();
    for (const { device, order } of steps) {
      if (typeof order === "string") continue;
      if (!this.#fits(device, order)) return this.#outOfRange(device, order);
      file(batches, JSON.stringify(order), device);
    }
    if (batches.size === 0) return this.say(steps[0]?.order === "noLevel" ? "noLevel" : "atLimit", devices);
    const calls = [...batches].map(([order, batch]) => this.#call(DEVICE_SET, batch, JSON.parse(order)));
    return this.of({ calls, devices, wish });
  }

  unable(device: KnownDevice): Plan {
    return this.of({ text: this.wording.abilities(device), lacks: "ability" });
  }

  #fits(device: KnownDevice, order: Order): boolean {
    const range = rangeOf(device, verbOf(order));
    return !range || order.value === undefined || (order.value >= range.low && order.value <= range.high);
  }

  #outOfRange(device: KnownDevice, order: Order): Plan {
    const { low = 0, high = 0, unit } = rangeOf(device, verbOf(order)) ?? {};
    return this.of({
      text: this.wording.say("outOfRange", { names: this.wording.name(device), low, high: withUnit(high, unit) }),
    });
  }

  #call(name: string, devices: Devices, order?: Order): ToolCall {
    const handles = devices.map((device) => handleOf(this.home, device));
    return { name, args: { name: handles.length === 1 ? handles[0] : handles, ...order } };
  }
}
