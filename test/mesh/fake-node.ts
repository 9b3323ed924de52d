import { randomBytes } from "node:crypto";
import { DeviceKey } from "../../src/mesh/identity.js";
import { wirePair } from "./support.js";

/**
 * A node that speaks raw frames, on a wire in memory to `hub` or on the `wire` given, and resolves once its `connect`
 * is answered: `answer` holds that frame. `key: null` leaves it unsigned, `extra` overrides parameters before they are
 * signed, and `forge` alters them after. Each call that comes is kept in `calls`, and answered by `serve` if given.
 */
export async function fakeNode(hub, options = {}) {
  const { key = newKey(), name = "Shed", id = "node-host", commands = ["echo"], caps = [], token } = options;
  const node = await bareNode(hub, options);
  const { nonce, ts } = node.frames[0].payload;
  const client = { id, displayName: name, version: "1", platform: "linux", mode: "node" };
  const basics = { minProtocol: 3, maxProtocol: 4, role: "node", scopes: [], caps, commands, client };
  const params = { ...basics, auth: { token }, ...options.extra };
  if (key) params.device = key.prove(params, nonce, options.signedAt ?? ts);
  options.forge?.(params);
  return Object.assign(node, { key, params, answer: await node.request("connect", params) });
}

export const newKey = () => new DeviceKey(randomBytes(32));

/** A connection that has had its challenge and said nothing. `request` resolves to nothing if it is cut first. */
export function bareNode(hub, { address = "10.0.0.2", serve, wire } = {}) {
  const [near, far] = wire ? [wire] : wirePair();
  const { promise: challenged, resolve: onChallenge } = deferred();
  const { promise: closed, resolve: onClose } = deferred();
  const waiting = new Map();
  const node = {
    wire: near,
    frames: [],
    calls: [],
    closed,
    request(method, params) {
      const id = `r${waiting.size + 1}`;
      const answered = new Promise((resolve) => waiting.set(id, resolve));
      near.send(JSON.stringify({ type: "req", id, method, params }));
      return Promise.race([answered, closed.then(() => undefined)]);
    },
    reply: ({ id, nodeId }, result) => node.request("node.invoke.result", { id, nodeId, ok: true, ...result }),
  };
  const frame = (text) => {
    const parsed = JSON.parse(text);
    node.frames.push(parsed);
    if (parsed.type === "res") waiting.get(parsed.id)?.(parsed);
    if (parsed.event === "connect.challenge") onChallenge(node);
    if (parsed.event !== "node.invoke.request") return;
    node.calls.push(parsed.payload);
    if (serve) node.reply(parsed.payload, serve(parsed.payload));
  };
  near.listen({ frame, alive() {}, closed: onClose });
  if (far) hub.accept(far, address);
  return challenged;
}

function deferred() {
  const parts = {};
  parts.promise = new Promise((resolve) => Object.assign(parts, { resolve }));
  return parts;
}
