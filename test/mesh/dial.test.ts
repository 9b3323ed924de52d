import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createSecureServer } from "node:https";
import fc from "fast-check";
import { expect, it, onTestFinished } from "vitest";
import { WebSocketServer } from "ws";
import { selfSigned } from "../../src/kernel/net/self-signed.js";
import { dial } from "../../src/mesh/dial.js";
import { readPin } from "../../src/mesh/pin.js";
import { CLOSE } from "../../src/mesh/protocol.js";
import { fakeClock, freePort } from "../support/basics.js";

const credentials = selfSigned(["another-name"]);
const PIN = new X509Certificate(credentials.cert).fingerprint256;
const call = (url, options = {}) =>
  dial(url, { fingerprint: "", bytesMax: 100, signal: new AbortController().signal, ...options });

async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `127.0.0.1:${server.address().port}`;
}

/** A hub that does `greet` to each socket. */
function hub(greet, server = createServer()) {
  new WebSocketServer({ server, perMessageDeflate: true }).on("connection", greet);
  return listen(server);
}

/** The frames of a wire, and last why it closed. */
function hear(wire) {
  const heard = [];
  return new Promise((resolve) =>
    wire.listen({ frame: (text) => heard.push(text), alive() {}, closed: (reason) => resolve([...heard, reason]) }),
  );
}

it.each(["ws", "wss"])("resets a silent hub's connection, which withdraws what has not left: %s", async (scheme) => {
  const server = scheme === "wss" ? createSecureServer(credentials) : createServer();
  const upgraded = once(server, "upgrade");
  const wire = await call(`${scheme}://${await hub(() => {}, server)}`, { fingerprint: scheme === "wss" ? PIN : "" });
  const [, socket] = await upgraded;
  const ending = new Promise((resolve) => socket.on("error", ({ code }) => resolve(code)).on("end", resolve));
  const heard = hear(wire);
  wire.close(CLOSE.silent, "");
  expect(await ending).toBe("ECONNRESET");
  await heard;
});

it("reads a pin in any usual form, and never takes a mistyped one for none", () => {
  const prefix = fc.constantFrom("", " ", "sha256:", "SHA-256 ", "sha256 Fingerprint=", "SHA256 Fingerprint=");
  const bytes = fc.uint8Array({ minLength: 32, maxLength: 32 });
  const property = fc.property(bytes, prefix, fc.constantFrom("", ":", " "), fc.boolean(), (raw, head, gap, upper) => {
    const digits = Buffer.from(raw).toString("hex");
    const text = head + (upper ? digits.toUpperCase() : digits).match(/../g).join(gap);
    expect(readPin(text)).toBe(digits);
    for (const bad of [text.slice(0, -1), `${text}0`, `${text.slice(0, -1)}g`, head || ":"]) {
      expect(() => readPin(bad)).toThrow(/64 hex digits/);
    }
  });
  fc.assert(property, { seed: 8, numRuns: 30 });
});

it("accepts the pinned certificate whatever its names, without compression, and bounds frames", async () => {
  const greet = (ws) => [`hello${ws.extensions}`, "x".repeat(101)].map((text) => ws.send(text));
  const wire = await call(`wss://${await hub(greet, createSecureServer(credentials))}`, { fingerprint: PIN });
  expect(await hear(wire)).toEqual(["hello", "it sent an oversized frame"]);
});

it("sends nothing to another certificate, and shows its fingerprint", async () => {
  let requests = 0;
  const server = createSecureServer(credentials);
  const url = `wss://${await hub(() => requests++, server)}`;
  for (const [fingerprint, fault] of [
    ["0".repeat(64), "posing as the hub"],
    ["", "SELF_SIGNED"],
  ]) {
    const closed = once(server, "connection").then(([socket]) => once(socket, "close"));
    await expect(call(url, { fingerprint })).rejects.toThrow(new RegExp(`${fault}.*${PIN}.*HUB_FINGERPRINT`));
    await closed;
  }
  expect(requests).toBe(0);
});

it("keeps what came before anyone listened, the end included", async () => {
  let gone;
  const address = await hub((ws) => {
    gone = once(ws, "close");
    ws.send("challenge", () => ws.terminate());
  });
  const wire = await call(`ws://${address}`);
  await gone;
  await new Promise((done) => setTimeout(done, 10));
  expect(await hear(wire)).toEqual(["challenge", "it hung up (1006)"]);
});

it("names the cause and the fix, and never the URL's secrets", async () => {
  const answering = (status) =>
    listen(createServer((_, response) => response.writeHead(status, { Location: "/elsewhere" }).end()));
  const plain = await answering(401);
  for (const [url, message, fingerprint = ""] of [
    [`ws://127.0.0.1:${await freePort()}`, /refused the connection.*WS_HOST/],
    [`ws://user:secret@${plain}/?secret`, /^(?!.*secret).*401.*set HUB to true/],
    [`ws://${await answering(302)}`, /302.*not followed/],
    [`wss://${plain}`, /does not speak TLS/],
    [`ws://${await listen(createSecureServer(credentials))}`, /start HUB_URL with wss/],
    [`ws://${plain}`, /is not encrypted/, PIN],
  ]) {
    await expect(call(url, { fingerprint })).rejects.toThrow(message);
  }
});

it("hangs up on a silent hub at the deadline, or when told to", async () => {
  const server = createServer();
  const url = `ws://${await listen(server)}`;
  const clock = fakeClock();
  const stop = new AbortController();
  for (const [end, message] of [
    [() => clock.advance(10_000), /did not answer in 10 s/],
    [() => stop.abort(new Error("stopping")), /^stopping$/],
  ]) {
    const failed = expect(call(url, { clock, signal: stop.signal })).rejects.toThrow(message);
    const [{ socket }] = await once(server, "request");
    await Promise.all([failed, once(socket, "close"), end()]);
  }
});
