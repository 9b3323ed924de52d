import type { Config } from "../config/symbols.gen.js";
import type { Fault } from "../health.js";
import { isRefusal, type Mqtt } from "./mqtt.js";
import { unshared } from "./topics.js";

const LEVEL = "mote-probe";
/** Progress in a chat that nobody is in, which clients and other agents pass over. */
const IDLE_FRAME = JSON.stringify({ type: "status", content: "mote doctor is checking.", chat_id: "mote_doctor" });
const ALLOW = "in the broker's access rules";

export interface Probed extends Pick<Mqtt, "subscribe" | "publish"> {
  /** Whether the broker says that it refuses a message. Under MQTT 3.1.1 it says nothing, or hangs up. */
  answers: boolean;
  roundTrip(): Promise<void>;
  hasHeard(filter: string): boolean;
}

type Access = "open" | "denied" | "unknown";

/**
 * Finds out what the broker lets through. Mosquitto grants every subscription and then withholds the messages, so the
 * only test of reading is to hear one. No device topic is tried, because any payload there could be a command.
 */
export async function probeAccess(link: Probed, config: Config, hasDevices: boolean): Promise<Fault[]> {
  const faults: Fault[] = [];
  const read = async (filter: string, what: string, isNeeded: boolean): Promise<void> => {
    const access = await readAccess(link, filter);
    if (access === "denied") {
      const detail = `The broker denies reading ${filter}, so no ${what} arrive. Allow it ${ALLOW}.`;
      faults.push({ result: isNeeded ? "fail" : "warn", detail });
    } else if (access === "unknown" && isNeeded) {
      const doubt = `Nothing has arrived on ${filter}, and the broker refuses a test message there`;
      faults.push({ result: "warn", detail: `${doubt}. If ${what} are missed, allow reading it ${ALLOW}.` });
    }
  };
  if (config.MQTT_CHAT) {
    await read(unshared(config.MQTT_TOPIC_IN), "requests", true);
    if (link.answers && (await isRefused(link.publish(config.MQTT_TOPIC_OUT, IDLE_FRAME, { qos: 0 })))) {
      faults.push(refusedWrite(config.MQTT_TOPIC_OUT));
    }
  }
  const prefixes = [
    ...(config.MQTT_DISCOVERY ? [config.MQTT_DISCOVERY_PREFIX] : []),
    ...(config.ZIGBEE2MQTT ? config.ZIGBEE2MQTT_BASE_TOPIC : []),
    ...(config.TASMOTA ? [config.TASMOTA_DISCOVERY_PREFIX] : []),
  ];
  for (const filter of prefixes.map((prefix) => `${prefix}/#`)) {
    if (link.answers && !link.hasHeard(filter)) await read(filter, "devices", !hasDevices);
  }
  return faults;
}

export function refusedWrite(topic: string): Fault {
  return { result: "fail", detail: `The broker denies writing to ${topic}. Allow it ${ALLOW}.` };
}

/** The test message is empty, which is no request, and a wildcard becomes a level that nothing else uses. */
async function readAccess(link: Probed, filter: string): Promise<Access> {
  const topic = filter.replace(/[+#]/g, LEVEL);
  const seen = { granted: true, echo: false };
  const unsubscribe = link.subscribe(topic, () => Object.assign(seen, { echo: true }), {
    onAnswer: (granted) => Object.assign(seen, { granted }),
  });
  try {
    const refused = link.answers && (await isRefused(link.publish(topic, "", { qos: 0 })));
    for (let n = 0; n < 3 && !seen.echo; n++) await link.roundTrip();
    if (!seen.granted) return "denied";
    if (seen.echo || !link.answers) return "open";
    if (!refused) return "denied";
    return link.hasHeard(filter) ? "open" : "unknown";
  } finally {
    unsubscribe();
  }
}

async function isRefused(sent: Promise<void>): Promise<boolean> {
  try {
    await sent;
    return false;
  } catch (error) {
    if (isRefusal(error)) return true;
    throw error;
  }
}
