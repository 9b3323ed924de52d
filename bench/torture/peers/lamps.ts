import mqtt from "mqtt";
import * as z from "zod/mini";
import { MockHomeAssistant } from "../../../test/home/home-assistant/mock-server.js";

/** The record that replies are judged by. */
export interface Lamp {
  room: string;
  isOn: boolean;
  /** Called with each command, before the lamp confirms it. */
  onCommand(): void;
  /** Switches it off by hand. */
  reset(): void;
}

export interface Lamps {
  lamps: Lamp[];
  close(): unknown;
}

const callSchema = z.object({ service: z.string(), target: z.object({ entity_id: z.string() }) });

function lampsIn(rooms: string[], report: (lamp: Lamp) => void): Lamp[] {
  return rooms.map((room) => {
    const lamp: Lamp = { room, isOn: false, onCommand() {}, reset: () => report(Object.assign(lamp, { isOn: false })) };
    return lamp;
  });
}

function obey(lamp: Lamp | undefined, isOn: boolean, report: (lamp: Lamp) => void): void {
  if (!lamp) return;
  lamp.isOn = isOn;
  lamp.onCommand();
  report(lamp);
}

/** They announce themselves again to a broker that has restarted, as real ones do. */
export function mqttLamps(url: string): Lamps & { isListening(): boolean } {
  const client = mqtt.connect(url, { reconnectPeriod: 50, resubscribe: false, queueQoSZero: false });
  const report = ({ room, isOn }: Lamp): void =>
    void client.publish(`lamps/${room}`, isOn ? "ON" : "OFF", { retain: true }, () => {});
  const lamps = lampsIn(["Kitchen", "Hall", "Study", "Lounge"], report);
  let isListening = false;
  client.on("error", () => {}).on("close", () => (isListening = false));
  client.on("message", (topic, payload) => {
    const lamp = lamps.find(({ room }) => topic.startsWith(`lamps/${room}/`));
    obey(lamp, String(payload) === "ON", report);
  });
  client.on("connect", () => {
    for (const lamp of lamps) {
      const { room } = lamp;
      const topics = { state_topic: `lamps/${room}`, command_topic: `lamps/${room}/set` };
      const config = JSON.stringify({ name: `${room} Lamp`, unique_id: room, ...topics });
      report(lamp);
      client.publish(`homeassistant/light/${room}/config`, config, { retain: true }, () => {});
    }
    client.subscribe("lamps/+/set", (error) => (isListening = !error));
  });
  return { lamps, isListening: () => isListening, close: () => client.end(true) };
}

export async function assistantLamps(): Promise<Lamps & { server: MockHomeAssistant }> {
  const server = await new MockHomeAssistant().listen();
  const idOf = ({ room }: Lamp): string => `light.${room.toLowerCase()}`;
  const report = (lamp: Lamp): void => server.change(idOf(lamp), lamp.isOn ? "on" : "off");
  const lamps = lampsIn(["Attic", "Cellar", "Porch", "Garden"], report);
  const areas = lamps.map(({ room }) => ({ area_id: room, name: room, aliases: [], floor_id: null }));
  server.answers["config/area_registry/list"] = () => areas;
  for (const lamp of lamps) {
    const attributes = { friendly_name: `${lamp.room} Lamp` };
    server.add(idOf(lamp), { state: "off", attributes, entry: { area_id: lamp.room } });
  }
  server.answers.call_service = (request) => {
    const { service, target } = callSchema.parse(request);
    const lamp = lamps.find((each) => idOf(each) === target.entity_id);
    obey(lamp, service === "turn_on", report);
    return {};
  };
  return { lamps, server, close: () => server.close() };
}
