import { Socket } from "node:net";
import mqtt from "mqtt";
import * as z from "zod/mini";

const ROOMS = ["Kitchen", "Hall", "Study", "Lounge", "Attic", "Cellar", "Porch", "Garden"];
const REPLY_MS_MAX = 10_000;

const replySchema = z.object({ content: z.string(), id: z.string() });

export interface Lamps {
  announce(count: number): Promise<void>;
  /** Sends command number `n` to `agent` or `bare`, and resolves to the milliseconds until its reply. */
  command(to: string, n: number, count: number): Promise<number>;
  close(): Promise<void>;
}

async function connect(url: string): Promise<mqtt.MqttClient> {
  const client = await mqtt.connectAsync(url, { protocolVersion: 5 });
  if (client.stream instanceof Socket) client.stream.setNoDelay(true);
  return client;
}

/** Announced as Zigbee2MQTT announces a bulb. */
function announcement(n: number): object {
  const room = ROOMS[n % ROOMS.length];
  return {
    name: null,
    unique_id: `lamp_${n}`,
    schema: "json",
    brightness: true,
    brightness_scale: 254,
    state_topic: `agent/lamp/${n}`,
    command_topic: `agent/lamp/${n}/set`,
    availability: [{ topic: "bridge/state", value_template: "{{ value_json.state }}" }],
    device: { identifiers: [`lamp_${n}`], name: `${room} Lamp ${n}`, suggested_area: room, model: "Bulb" },
  };
}

/** Lamps that echo what they are told, and a user who commands them, each on a connection of its own. */
export async function startLamps(url: string): Promise<Lamps> {
  const [devices, user] = [await connect(url), await connect(url)];
  devices.on("message", (topic, payload) => devices.publish(topic.replace(/\/set$/, ""), payload));
  await devices.subscribeAsync("+/lamp/+/set");
  await user.subscribeAsync("+/out", { qos: 1 });
  const retain = (topic: string, value: object): Promise<unknown> =>
    devices.publishAsync(topic, JSON.stringify(value), { retain: true, qos: 1 });

  return {
    async announce(count) {
      await retain("bridge/state", { state: "online" });
      for (let n = 0; n < count; n++) {
        await retain(`agent/lamp/${n}`, { state: "OFF" });
        await retain(`homeassistant/light/lamp_${n}/config`, announcement(n));
      }
    },
    command(to, n, count) {
      // Each round flips every lamp, so no command finds its lamp already there.
      const verb = Math.floor(n / count) % 2 === 0 ? "on" : "off";
      const content = `turn ${verb} the ${ROOMS[(n % count) % ROOMS.length]} lamp ${n % count}`;
      return new Promise((resolve, reject) => {
        const timer = setTimeout(() => reject(new Error(`${to} did not answer "${content}".`)), REPLY_MS_MAX);
        user.once("message", (_topic, payload) => {
          const elapsedMs = performance.now() - sentAt;
          clearTimeout(timer);
          const reply = replySchema.parse(JSON.parse(payload.toString()));
          if (reply.id === String(n) && reply.content.startsWith("Turned")) resolve(elapsedMs);
          else reject(new Error(`${to} answered "${content}" with: ${reply.content}`));
        });
        const sentAt = performance.now();
        user.publish(`${to}/in`, JSON.stringify({ type: "message", content, id: String(n) }), { qos: 1 });
      });
    },
    async close() {
      await Promise.all([devices.endAsync(), user.endAsync()]);
    },
  };
}
