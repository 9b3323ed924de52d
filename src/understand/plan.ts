import type { KnownDevice } from "../home/home.js";
import { withUnit } from "../home/kinds/rules.js";
import { rangeOf } from "../home/kinds.js";
import { DEVICE_GET, DEVICE_SET, handleOf } from "../home/select.js";
import type { ReplyKey, Wording } from "../home/wording.js";
import type { ToolCall } from "../toolbox/tool.js";
import type { Scene } from "./scene.js";
import { type Hitch, type Order, ordersFor, verbOf, type Wish } from "./wish.js";
import type { Devices } from "./words/vocabulary.js";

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
  /** It refuses for want of a device that fits, so another reading of the words may do better. */
  lacks?: "device" | "ability" | "referent";
}

export const TIME_CALL: ToolCall = { name: "get_current_time", args: {} };

/** Makes the plans of one home in one language. */
export class Planner {
  constructor(
    private readonly scene: Scene,
    readonly wording: Wording,
  ) {}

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
    const [first] = devices;
    const [order] = (first && ordersFor(first, wish, true)) ?? [];
    if (!order || typeof order === "string") return this.grant(devices, wish);
    const summary = this.wording.toDo(devices, { ...order, verb: verbOf(order) });
    const text = this.wording.say("didYouMean", { summary });
    return this.of({ text, devices, question: { devices, wish, isProposal: true } });
  }

  /** The calls that grant a wish, or why it cannot be. */
  grant(devices: Devices, wish: Wish): Plan {
    if (devices.length === 0) return this.say("nothingLeft");
    if (wish.verb === "read") return this.of({ calls: [this.#call(DEVICE_GET, devices)], devices, wish });
    // Dimming a room lights no lamp that is off, unless all are.
    const isMoved = (wish.verb === "up" || wish.verb === "down") && !wish.isGoal;
    const running = devices.filter(({ state }) => state.value !== "off");
    const batches = new Map<string, { order: Order; devices: KnownDevice[] }>();
    let hitch: Hitch = "atLimit";
    for (const device of isMoved && running.length > 0 ? running : devices) {
      const orders = ordersFor(device, wish, true);
      if (!orders) return this.unable(device);
      for (const order of orders) {
        if (typeof order === "string") hitch = order;
        else if (!this.#fits(device, order)) return this.#outOfRange(device, order);
        else {
          const batch = batches.get(JSON.stringify(order)) ?? { order, devices: [] };
          batches.set(JSON.stringify(order), batch);
          batch.devices.push(device);
        }
      }
    }
    if (batches.size === 0) return this.say(hitch, devices);
    return this.of({
      calls: [...batches.values()].map((each) => this.#call(DEVICE_SET, each.devices, each.order)),
      devices,
      wish,
    });
  }

  unable(device: KnownDevice): Plan {
    return this.of({ text: this.wording.abilities(device), lacks: "ability" });
  }

  /** "Which lights are on?" is answered with those, and with any that cannot say. */
  count(devices: Devices, state: string, isIn: (device: KnownDevice) => boolean): Plan {
    const matching = devices.filter(isIn);
    const silent = devices.filter((device) => !device.available || device.state.value === undefined);
    const counts = {
      state: this.wording.stateWord(state),
      count: matching.length,
      total: devices.length - silent.length,
    };
    const text = this.wording.say(matching.length > 0 ? "counted" : "countedNone", counts);
    const told = [...new Set([...matching, ...silent])];
    return { ...(told.length > 0 ? this.grant(told, { verb: "read" }) : this.of({})), text };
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
    const handles = devices.map((device) => handleOf(this.scene.home, device));
    return { name, args: { name: handles.length === 1 ? handles[0] : handles, ...order } };
  }
}
