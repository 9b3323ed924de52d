import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import type { Aedes, AedesOptions, AedesPublishPacket } from "aedes";
import type { Config } from "../config/symbols.gen.js";
import { errnoOf, messageOf } from "../errors.js";
import type { Log } from "../log.js";
import { isSameSecret } from "./http-token.js";

const HOST = "127.0.0.1";
const CONNECTIONS_MAX = 256;

interface EmbeddedBroker {
  url: string;
  stop(): Promise<void>;
}

/** An MQTT 3.1.1 broker on loopback that keeps everything in memory. */
export async function startEmbeddedBroker({ config, log }: { config: Config; log: Log }): Promise<EmbeddedBroker> {
  const { MQTT_USERNAME, MQTT_PASSWORD, MQTT_EMBEDDED_PORT } = config;
  const broker = await createAedes({
    authenticate: (_client, username, password, done) =>
      done(
        null,
        (!MQTT_USERNAME || username === MQTT_USERNAME) &&
          (!MQTT_PASSWORD || isSameSecret(password ?? "", MQTT_PASSWORD)),
      ),
    // aedes would grant a shared subscription and then deliver nothing to it.
    authorizeSubscribe: (_client, wanted, done) => done(null, wanted.topic.startsWith("$share/") ? null : wanted),
  });
  const sockets = new Set<Socket>();
  const server = createServer({ noDelay: true }, (socket) => {
    sockets.add(socket.on("close", () => sockets.delete(socket)));
    broker.handle(socket);
  });
  server.maxConnections = CONNECTIONS_MAX;
  const refusal = await once(server.listen(MQTT_EMBEDDED_PORT, HOST), "listening").then(() => undefined, errnoOf);
  if (refusal) await once(server.listen(0, HOST), "listening");
  const { port } = server.address() as AddressInfo;
  if (refusal) {
    const problem = `port ${MQTT_EMBEDDED_PORT} is taken or not allowed (${refusal})`;
    log.warn(`mqtt: ${problem}, so the embedded broker is on ${port}. Set MQTT_EMBEDDED_PORT to choose another.`);
  }
  const warn = (error: unknown): void => log.warn(`mqtt: embedded broker: ${messageOf(error)}`);
  server.on("error", warn);
  (broker as NodeJS.EventEmitter).on("error", warn);
  return {
    url: `mqtt://${HOST}:${port}`,
    async stop() {
      const closed = new Promise((done) => server.close(done));
      for (const socket of sockets) socket.destroy();
      await Promise.all([closed, new Promise<void>((done) => broker.close(done))]);
    },
  };
}

export async function createAedes(options: AedesOptions): Promise<Aedes> {
  const { Aedes } = await import("aedes");
  // With a limit on concurrent messages, one slow subscriber would fill it and hold up everyone else's.
  const broker = await Aedes.createBroker({ concurrency: 0, ...options });
  // aedes numbers a message on arrival, and drops as a duplicate one that a higher number has overtaken, as happens
  // to a retained message while it is being stored. Numbering them as they go out loses none.
  const { mq } = broker as unknown as { mq: { emit(packet: AedesPublishPacket, done: () => void): void } };
  const emit = mq.emit.bind(mq);
  let counter = 0;
  mq.emit = (packet, done) => emit(Object.assign(packet, { brokerCounter: ++counter }), done);
  return broker;
}
