import { connect, isIP, type Socket } from "node:net";
import type { Duplex } from "node:stream";
import type { Config } from "../config/symbols.gen.js";
import { MoteError, messageOf } from "../errors.js";
import type { Log } from "../log.js";
import { readPem } from "./pem.js";

const PORTS: Record<string, number> = { "mqtt:": 1883, "mqtts:": 8883, "ws:": 80, "wss:": 443 };

export interface Transport {
  socket: Socket;
  /** Gives what carries MQTT packets, which may be the socket itself. TLS needs the socket to have connected. */
  layer(): Duplex;
}

export interface Dialer {
  /** The broker's URL with nothing secret in it. */
  address: string;
  login: { username?: string; password?: string };
  dial(): Transport;
}

type Layer = (below: Duplex) => Duplex;

/** Reads the TLS files, and loads only the layers that this URL needs. */
export async function loadDialer(text: string, config: Config, log: Log): Promise<Dialer> {
  const url = new URL(text);
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const port = Number(url.port || PORTS[url.protocol]);
  const address = `${url.protocol}//${url.hostname}:${port}`;
  const pems = readPems(config);
  const layers: Layer[] = [];
  if (url.protocol === "mqtts:" || url.protocol === "wss:") layers.push(await tlsLayer(host, pems));
  else if (pems.ca || pems.cert) log.warn(`${address} is not encrypted. For TLS, start MQTT_URL with mqtts or wss.`);
  if (url.protocol.startsWith("ws")) layers.push(await webSocketLayer(`${address}${url.pathname}${url.search}`));

  const password = config.MQTT_PASSWORD || decode(url.password) || undefined;
  // MQTT 3.1.1 cannot send a password without a user name.
  const username = config.MQTT_USERNAME || decode(url.username) || (password && "");
  return {
    address,
    login: { username, password },
    dial() {
      const socket = connect({ host, port, noDelay: true });
      return { socket, layer: () => layers.reduce<Duplex>((below, layer) => layer(below), socket) };
    },
  };
}

function decode(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

type Pems = Partial<Record<"ca" | "cert" | "key", string>>;

function readPems(config: Config): Pems {
  const read = (symbol: `MQTT_${"CA" | "CERT" | "KEY"}_FILE`): string | undefined =>
    config[symbol] ? readPem(symbol, config[symbol]) : undefined;
  return { ca: read("MQTT_CA_FILE"), cert: read("MQTT_CERT_FILE"), key: read("MQTT_KEY_FILE") };
}

async function tlsLayer(host: string, pems: Pems): Promise<Layer> {
  const tls = await import("node:tls");
  try {
    const secureContext = tls.createSecureContext(pems);
    return (socket) => tls.connect({ socket, host, secureContext, servername: isIP(host) ? undefined : host });
  } catch (error) {
    const fix = "They must be a certificate and its key, with no passphrase.";
    throw new MoteError("setting", `MQTT_CERT_FILE and MQTT_KEY_FILE cannot be used (${messageOf(error)}). ${fix}`);
  }
}

async function webSocketLayer(url: string): Promise<Layer> {
  const { WebSocket, createWebSocketStream } = await import("ws");
  return (below) =>
    createWebSocketStream(
      new WebSocket(url, "mqtt", { createConnection: () => below as Socket, perMessageDeflate: false }),
    );
}
