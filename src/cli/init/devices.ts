import { SYMBOLS, type SymbolName } from "../../kernel/config/kconfig.js";
import { messageOf } from "../../kernel/errors.js";
import { counted } from "../../kernel/text.js";
import { remark } from "../command.js";
import type { Asker } from "./asker.js";
import type { Answers, Draft } from "./draft.js";
import { probe, type Source } from "./probe.js";

const PLACES = new Map([
  ["mqtt", "On an MQTT broker: Zigbee2MQTT, Tasmota, ESPHome"],
  ["ha", "In Home Assistant"],
  ["both", "In both"],
  ["embedded", "On a broker inside Mote, for programs on this board"],
  ["none", "Nowhere yet"],
]);

interface Interview {
  title: string;
  url: SymbolName;
  hint: string;
  /** Each is asked only if the one before it has an answer. */
  questions: [SymbolName, string][];
  ifEmpty: string;
}

const INTERVIEWS: Record<Source, Interview> = {
  broker: {
    title: "the broker",
    url: "MQTT_URL",
    hint: "Give the broker's address, such as localhost or mqtts://nas:8883.",
    questions: [
      ["MQTT_URL", "Address"],
      ["MQTT_USERNAME", "User name, if it needs one"],
      ["MQTT_PASSWORD", "Password (not shown)"],
    ],
    ifEmpty: "Turn on discovery in the devices' bridge, or list them in devices.json.",
  },
  "home assistant": {
    title: "Home Assistant",
    url: "HA_URL",
    hint: "Give its address, such as homeassistant.local, and a long-lived access\ntoken from your profile there, under Security.",
    questions: [
      ["HA_URL", "Address"],
      ["HA_TOKEN", "Token (not shown)"],
    ],
    ifEmpty: "Expose them to Assist in Home Assistant, under Settings > Voice assistants.",
  },
};

/** Resolves to the number of devices that were found. */
export async function chooseDevices(draft: Draft, asker: Asker): Promise<number> {
  const isAsked = asker.isAttended && !draft.isGiven("MQTT_URL") && !draft.isGiven("HA_URL");
  const { MQTT_URL, HA_URL } = draft.config;
  const broker = MQTT_URL === "embedded" ? MQTT_URL : MQTT_URL && "mqtt";
  const present = broker && HA_URL ? "both" : broker || (HA_URL ? "ha" : "none");
  const place = isAsked ? await asker.choose("Where are your devices?", PLACES, present) : present;
  const [hasBroker, hasHa] = [["mqtt", "both"].includes(place), ["ha", "both"].includes(place)];
  if (!hasBroker) await draft.set({ MQTT_URL: place === "embedded" ? place : "" });
  if (!hasHa) await draft.set({ HA_URL: "" });
  const onBroker = hasBroker ? await connect("broker", isAsked, draft, asker) : 0;
  const found = onBroker + (hasHa ? await connect("home assistant", isAsked, draft, asker) : 0);
  // A login is no use without its server.
  for (const { url, questions } of Object.values(INTERVIEWS)) {
    const isDropped = url in draft.changes && draft.config[url] === "";
    if (isDropped) await draft.set(emptied(questions));
  }
  return found;
}

function connect(source: Source, isAsked: boolean, draft: Draft, asker: Asker): Promise<number> {
  const { url, hint, questions } = INTERVIEWS[source];
  if (isAsked) remark(`\n${hint}\nA single - means none.`);
  // A server that is down today must not stop a script that came to change something else.
  const mayBeDown = !asker.isAttended && !questions.some(([name]) => draft.isGiven(name));
  return asker.persist(async (isFirst) => {
    if (isAsked || !isFirst) await interview(questions, draft, asker);
    if (["", "embedded"].includes(String(draft.config[url]))) return 0;
    return count(source, draft, asker.signal).catch((error) => {
      if (!mayBeDown || asker.signal.aborted) throw error;
      draft.warn(messageOf(error));
      return 0;
    });
  });
}

async function count(source: Source, draft: Draft, stop: AbortSignal): Promise<number> {
  const { title, ifEmpty } = INTERVIEWS[source];
  remark(`Trying ${title}...`);
  const { devices, faults } = await probe(source, draft.settings, stop);
  remark(`Connected, and found ${counted(devices, "device")}.`);
  for (const { detail } of faults) draft.warn(detail);
  if (devices === 0 && faults.length === 0) draft.warn(ifEmpty);
  return devices;
}

async function interview(questions: Interview["questions"], draft: Draft, asker: Asker): Promise<void> {
  for (const [n, [name, question]] of questions.entries()) {
    const offer = String(draft.config[name]);
    const isSecret = SYMBOLS[name].secret === true;
    const shown = isSecret ? offer && "keep" : draft.settings.redact(offer);
    const answer = await asker.text(question, offer, { shown, isSecret });
    await draft.set(answer === "-" ? emptied(questions.slice(n)) : { [name]: answer });
    if (draft.config[name] === "") return;
  }
}

function emptied(questions: Interview["questions"]): Answers {
  return Object.fromEntries(questions.map(([name]) => [name, ""]));
}
