import * as z from "zod/mini";
import type { Cancel } from "../../../kernel/clock.js";
import { messageOf } from "../../../kernel/errors.js";
import { isRecord, isTooDeep, parseJson } from "../../../kernel/json.js";
import type { Mqtt, MqttMessage } from "../../../kernel/net/mqtt.js";
import { canPublish } from "../../../kernel/net/mqtt-limits.js";
import { invalid } from "../discovery/announcement.js";
import { oneLine, read } from "../discovery/fields.js";
import { fingerprint } from "../discovery/fingerprint.js";
import type { SourceContext } from "../source.js";
import { entitiesOf } from "./entities.js";
import { addressSchema, listingSchema } from "./listing.js";
import { SOURCE, type Surroundings, saysOffline, ZigbeeDevice } from "./zigbee-device.js";

/** The radio is slow and shared, and commands need their turn on it. */
const ASK_GAP_MS = 100;
/** The part of DEVICES_MAX that the hidden entities of one bridge may take. */
const AUXILIARY_SHARE = 1 / 8;

/** What is kept of one entry of the list. */
interface Entry {
  /** Stands for what was listed. Absent when it has to be read again. */
  print?: string;
  /** Absent while it is skipped. */
  device?: ZigbeeDevice;
  /** All that the sink was told of. */
  ids: string[];
}

function listIn({ payload, oversized }: MqttMessage, kbMax: number): unknown[] {
  if (oversized) invalid(`it is larger than ${kbMax} KB. Raise MQTT_PAYLOAD_MAX_KB.`);
  // Clearing the retained message is how a bridge is taken away.
  const list = payload.length === 0 ? [] : parseJson(payload.toString());
  return Array.isArray(list) ? list : invalid("it is not a JSON list. Restart Zigbee2MQTT to publish it again.");
}

/** Bindings and interview progress are left out, because they change without changing the device. */
function printOf(raw: unknown): string {
  if (!isRecord(raw) || isTooDeep(raw)) return "";
  const { friendly_name, disabled, definition, endpoints } = raw;
  return fingerprint(JSON.stringify([friendly_name, disabled, definition, Object.keys(endpoints ?? {})]));
}

/** Keeps the sink in step with the device list of one Zigbee2MQTT. */
export class Bridge {
  readonly #entries = new Map<string, Entry>();
  readonly #toAsk = new Set<ZigbeeDevice>();
  readonly #around: Surroundings;
  #subscriptions: Cancel[] = [];
  #cancelTurn: Cancel | undefined;
  #auxiliaryCount = 0;
  #isOffline = false;

  constructor(
    private readonly context: SourceContext & { mqtt: Mqtt },
    private readonly base: string,
  ) {
    const { mqtt, sink, clock } = context;
    const enqueue = (device: ZigbeeDevice): void => {
      this.#toAsk.add(device);
      this.#cancelTurn ??= clock.after(ASK_GAP_MS, () => void this.#askNext());
    };
    this.#around = { mqtt, sink, clock, log: context.log, base, enqueue, outage: () => this.#outage() };
  }

  start(): void {
    const { mqtt } = this.context;
    const tellAll = (): void => {
      for (const { device } of this.#entries.values()) device?.tellAvailability();
    };
    this.#subscriptions = [
      mqtt.onConnection(tellAll),
      mqtt.subscribe(`${this.base}/bridge/state`, (message) => {
        if (this.#isOffline === saysOffline(message)) return;
        this.#isOffline = !this.#isOffline;
        tellAll();
      }),
    ];
  }

  stop(): void {
    for (const cancel of this.#subscriptions.splice(0)) cancel();
    for (const { device } of this.#entries.values()) device?.stop();
    this.#toAsk.clear();
    this.#cancelTurn?.();
  }

  /** Applies what differs from the last list. Throws, and changes nothing, if the message is not a list. */
  readList(message: MqttMessage): void {
    const { config } = this.context;
    const listed = new Map<string, unknown>();
    for (const raw of listIn(message, config.MQTT_PAYLOAD_MAX_KB)) {
      if (isRecord(raw) && raw.type === "Coordinator") continue;
      const address = z.safeParse(addressSchema, raw).data?.ieee_address.toLowerCase() ?? "unknown";
      if (!listed.has(address) && listed.size <= config.DEVICES_MAX) listed.set(address, raw);
    }
    // Removals come first, to make room.
    for (const address of this.#entries.keys()) if (!listed.has(address)) this.#replace(address);
    for (const [address, raw] of listed) {
      const print = printOf(raw);
      if (this.#entries.get(address)?.print !== print) this.#replace(address, () => this.#enter(address, raw, print));
    }
  }

  #enter(address: string, raw: unknown, print: string): Entry {
    const id = this.base === SOURCE ? `${SOURCE}-${address}` : `${SOURCE}-${this.base}-${address}`;
    try {
      return this.#build(id, raw, print);
    } catch (error) {
      const name = isRecord(raw) && typeof raw.friendly_name === "string" ? raw.friendly_name : address;
      const reason = `${this.base}/${oneLine(name)}: ${oneLine(messageOf(error), 300)}`;
      this.context.sink.skip({ id, source: SOURCE, reason });
      return { print, ids: [id] };
    }
  }

  #build(id: string, raw: unknown, print: string): Entry {
    const listing = read(listingSchema, raw);
    const { friendly_name: name, disabled, definition } = listing;
    if (disabled) invalid("it is disabled in Zigbee2MQTT.");
    if (!definition) invalid("Zigbee2MQTT does not support it, or has not finished its interview.");
    if (
      !name ||
      !canPublish(`${this.base}/${name}/availability`) ||
      /^bridge(\/|$)|\/(set|get|availability)$/.test(name)
    ) {
      invalid("its name cannot be its topic. Rename it in Zigbee2MQTT, with no + or # and no /set or /get at the end.");
    }
    const entities = entitiesOf(listing);
    if (entities.length === 0) invalid("it exposes nothing that Mote can read or control.");
    const device = new ZigbeeDevice(this.#around, listing);
    const entry: Entry = { print, device, ids: [] };
    for (const entity of entities) {
      if (entity.isAuxiliary && this.#auxiliaryCount >= this.context.config.DEVICES_MAX * AUXILIARY_SHARE) break;
      entry.ids.push(`${id}-${entity.key}`);
      if (!device.add(`${id}-${entity.key}`, entity)) entry.print = undefined;
      else if (entity.isAuxiliary) this.#auxiliaryCount++;
    }
    return entry;
  }

  #replace(address: string, enter?: () => Entry): void {
    const { device: before, ids = [] } = this.#entries.get(address) ?? {};
    for (const { isAuxiliary } of before?.entities.values() ?? []) if (isAuxiliary) this.#auxiliaryCount--;
    const entry = enter?.();
    for (const id of ids) if (!entry?.ids.includes(id)) this.context.sink.remove(id);
    entry?.device?.start(before);
    // Last, so that a topic that both follow is never left without a subscription.
    before?.stop();
    if (entry) this.#entries.set(address, entry);
    else this.#entries.delete(address);
  }

  #outage(): string | undefined {
    if (!this.context.mqtt.connected) return "The MQTT broker is not connected.";
    return this.#isOffline ? "Zigbee2MQTT is offline." : undefined;
  }

  /** Zigbee2MQTT retains no state unless told to, so it has to be asked: one question at a time. */
  async #askNext(): Promise<void> {
    for (const device of this.#toAsk) {
      const asked = device.ask();
      if (asked) {
        await asked;
        break;
      }
      this.#toAsk.delete(device);
    }
    const { clock } = this.context;
    this.#cancelTurn = this.#toAsk.size > 0 ? clock.after(ASK_GAP_MS, () => void this.#askNext()) : undefined;
  }
}
