import { type Device, LENT, type State } from "../../home/device.js";
import type { KnownDevice, Observer } from "../../home/home.js";
import { firmMarks } from "../../home/twins.js";
import type { Cancel } from "../../kernel/clock.js";
import { MoteError } from "../../kernel/errors.js";
import {
  DEVICES_MAX,
  type Description,
  descriptionSchema,
  HEED,
  heedSchema,
  NEWS,
  type News,
  REFRESH,
  type Reading,
  readingSchema,
  refreshSchema,
} from "../lent-devices.js";
import type { Link } from "../link.js";
import type { MeshParts, NodeUnit } from "../parts.js";
import { Offer } from "./offer.js";

const GAP_MS = 50;
/** A long frame is followed by a longer gap. */
const CHARS_PER_MS = 100;
/** A frame takes no further device once it is this long. */
const FRAME_CHARS = 8 * 1024;
/** The reports of a device that skip the gap after each command. */
const URGENT_REPORTS = 2;
/** For a broker to replay the devices that it retains. */
const ARRIVAL_MS = 3000;

type Parts = Pick<MeshParts, "config" | "clock" | "home" | "warn">;
type Change = Pick<Reading, "fresh" | "after">;

/** Keeps one hub up to date, for as long as its link lasts. It holds what has changed, never a queue of reports. */
class Feed implements Observer {
  /** The description of each device that is lent, as JSON. */
  #lent = new Map<string, string>();
  #isListStale = true;
  /** A source has yet to be heard from on this link, so a device that is missing has not been withdrawn. */
  #isPartial = true;
  #sentList: string | undefined;
  readonly #undescribed = new Map<string, Description>();
  /** In the order of their waiting, so that a chatty sensor starves no other. */
  readonly #changed = new Map<string, Change>();
  readonly #urgent = new Map<string, number>();
  #serial = 0;
  #endGap: Cancel | undefined;
  #endDoubt: Cancel | undefined;

  constructor(
    private readonly parts: Parts,
    private readonly offer: Offer,
    private readonly link: Link,
  ) {
    link.on(HEED, heedSchema, ({ id, serial }) => {
      this.#serial = serial;
      if (this.#lent.has(id)) this.#urgent.set(id, URGENT_REPORTS);
    });
    link.on(REFRESH, refreshSchema, ({ id }) => this.#refresh(id));
    const unobserve = parts.home.observe(this);
    this.#awaitSources(parts.config.MQTT_URL === "");
    this.#tick();
    link.onEnd(() => {
      unobserve();
      this.#endGap?.();
      this.#endDoubt?.();
    });
  }

  described(): void {
    this.rearranged();
  }

  removed(): void {
    this.rearranged();
  }

  rearranged(): void {
    this.#isListStale = true;
    this.#wait(GAP_MS);
  }

  availability(id: string): void {
    if (this.#lent.has(id)) this.#note(id, this.#changed.get(id) ?? {});
  }

  reported(id: string, { fresh, live }: { fresh: State; live: boolean }): void {
    if (!this.#lent.has(id)) return;
    const earlier = this.#changed.get(id);
    const parts = Object.keys(fresh) as (keyof State)[];
    // What was reported before a command must not pass for its echo, nor a stored part for a live one.
    const kept = (!live || earlier?.after === this.#serial ? earlier?.fresh : undefined) ?? [];
    const others = kept.filter((part) => !parts.includes(part));
    this.#note(id, live ? { fresh: [...others, ...parts], after: this.#serial } : { ...earlier, fresh: others });
    const urgent = live && this.#urgent.get(id);
    if (!urgent) return;
    this.#urgent.set(id, urgent - 1);
    this.#sendNow(id);
  }

  /** Nothing announces the end of an outage. The list is whole once two looks in a row have found none. */
  #awaitSources(wereUp: boolean): void {
    const { clock, home } = this.parts;
    const areUp = home.outage === undefined;
    this.#isPartial = !(wereUp && areUp);
    if (!this.#isPartial) return;
    this.#endDoubt = clock.after(ARRIVAL_MS, () => {
      this.#awaitSources(areUp);
      if (!this.#isPartial) this.rearranged();
    });
  }

  #note(id: string, change: Change): void {
    this.#changed.set(id, change);
    this.#wait(0);
  }

  async #refresh(id: string): Promise<void> {
    const device = this.#lent.has(id) ? this.parts.home.get(id) : undefined;
    if (!device) throw new MoteError("not_found", "This node does not offer that device.");
    await device.refresh?.();
    this.#sendNow(id);
  }

  #sendNow(id: string): void {
    if (this.#changed.has(id) && !this.#undescribed.has(id)) this.link.emit(NEWS, { readings: this.#take(id) });
  }

  #wait(delayMs: number): void {
    this.#endGap ??= this.parts.clock.after(delayMs, () => this.#tick());
  }

  #tick(): void {
    this.#endGap = undefined;
    const news: News = { ...(this.#isListStale && this.#relist()), described: [], readings: [] };
    let chars = 0;
    for (const id of this.#changed.keys()) {
      if (chars > FRAME_CHARS) break;
      const description = this.#undescribed.get(id);
      const readings = this.#take(id);
      this.#undescribed.delete(id);
      if (description) news.described.push(description);
      news.readings.push(...readings);
      chars += JSON.stringify([description, readings]).length;
    }
    if (!news.ids && chars === 0) return;
    this.link.emit(NEWS, news);
    this.#wait(Math.max(GAP_MS, JSON.stringify(news).length / CHARS_PER_MS));
  }

  /** Works out what is lent now. It gives the list if the hub has yet to hear of it. */
  #relist(): Pick<News, "ids" | "isPartial"> | undefined {
    const { home, warn } = this.parts;
    // What it has from nodes of its own stays here, so that no device can travel in a circle.
    const offered = home.devices.filter((device) => device.source !== LENT && this.offer.lends(device));
    const advice = `a hub is told of ${DEVICES_MAX} of these ${offered.length} devices. Choose them with NODE_DEVICES.`;
    warn("lent devices", offered.length > DEVICES_MAX ? advice : undefined);
    const before = this.#lent;
    this.#lent = new Map();
    this.#isListStale = false;
    for (const description of offered.slice(0, DEVICES_MAX).flatMap((device) => this.#describe(device) ?? [])) {
      const [{ id }, json] = [description, JSON.stringify(description)];
      this.#lent.set(id, json);
      if (before.get(id) === json) continue;
      this.#undescribed.set(id, description);
      this.#changed.set(id, this.#changed.get(id) ?? {});
    }
    for (const id of before.keys()) {
      if (!this.#lent.has(id))
        for (const waiting of [this.#undescribed, this.#changed, this.#urgent]) waiting.delete(id);
    }
    const list = { ids: [...this.#lent.keys()], isPartial: this.#isPartial || undefined };
    if (JSON.stringify(list) === this.#sentList) return undefined;
    this.#sentList = JSON.stringify(list);
    return list;
  }

  #describe(device: KnownDevice): Description | undefined {
    const { marks = [], members = [], refresh } = device;
    const isLent = (member: Device | undefined): boolean => member !== undefined && this.offer.lends(member);
    return descriptionSchema.safeParse({
      ...device,
      area: device.isRoomless ? undefined : device.area,
      nodeArea: this.parts.config.NODE_AREA,
      marks: [...new Set([...firmMarks(device), ...marks])],
      members: members.filter((id) => isLent(this.parts.home.get(id))),
      refreshes: refresh !== undefined,
    }).data;
  }

  #take(id: string): Reading[] {
    const { home } = this.parts;
    const [device, age, change] = [home.get(id), home.ageOf(id), this.#changed.get(id)];
    this.#changed.delete(id);
    if (!device) return [];
    const { available, outage } = device;
    const [state, ageMs] = [age && device.state, age?.isExact ? Math.round(age.ms) : undefined];
    return [readingSchema.parse({ id, state, ageMs, available, outage, ...change })];
  }
}

/** Shows a Mote hub the devices that the owner offers. Other hubs reach them through the device tools. */
export function lendDevices(parts: Parts): NodeUnit {
  const offer = new Offer(parts);
  return {
    join({ link, dialect }) {
      if (dialect === "mote") new Feed(parts, offer, link);
    },
  };
}
