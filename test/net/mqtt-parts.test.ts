import { once } from "node:events";
import { connect, createServer } from "node:net";
import fc from "fast-check";
import { expect, it, onTestFinished } from "vitest";
import { PacketClipper } from "../../src/kernel/net/mqtt-clipper.js";
import { CopyFilter } from "../../src/kernel/net/mqtt-copies.js";
import { FilterIndex } from "../../src/kernel/net/mqtt-index.js";
import { Wire } from "../../src/kernel/net/mqtt-wire.js";
import { covers, isFilter, isTopic } from "../../src/kernel/net/topics.js";
import { fakeClock } from "../support/basics.js";
import { eventually } from "../support/broker.js";

const SEED = { seed: 1883, numRuns: 300 };

it("clips packets the same way wherever the stream is split", () => {
  const packet = (body) => {
    const length = body.length < 128 ? [body.length] : [(body.length % 128) + 128, body.length >> 7];
    return Buffer.of(0x30, ...length, ...body);
  };
  const bodies = fc.array(fc.uint8Array({ maxLength: 400, size: "max" }), { maxLength: 6 });
  const sizes = fc.array(fc.integer({ min: 1, max: 300 }), { minLength: 1 });
  const property = fc.property(bodies, sizes, fc.integer({ min: 1, max: 300 }), (bodies, sizes, bytesMax) => {
    const clipper = new PacketClipper(bytesMax);
    const parts = [];
    for (let rest = Buffer.concat(bodies.map(packet)), n = 0; rest.length > 0; n++) {
      parts.push(clipper.feed(rest.subarray(0, sizes[n % sizes.length])));
      rest = rest.subarray(sizes[n % sizes.length]);
    }
    return Buffer.concat(parts).equals(Buffer.concat(bodies.map((body) => packet(body.subarray(0, bytesMax)))));
  });
  fc.assert(property, SEED);
});

it("finds the same filters as checking each one would", () => {
  const path = (...levels) =>
    fc.array(fc.constantFrom(...levels), { minLength: 1, maxLength: 4 }).map((all) => all.join("/"));
  const filter = fc.tuple(
    fc.constantFrom("", "", "$share/g/"),
    path("a", "b", "", "$s", "+", "+", "#").filter(isFilter),
  );
  const items = fc.array(fc.record({ filter: filter.map((parts) => parts.join("")), gone: fc.boolean() }), {
    size: "medium",
  });
  const property = fc.property(items, path("a", "b", "", "$s").filter(isTopic), (items, topic) => {
    const index = new FilterIndex();
    for (const item of items) index.add(item);
    for (const item of items) if (item.gone) index.delete(item);
    const names = (found) => found.map(({ filter }) => filter).sort();
    expect(names(index.match(topic))).toEqual(names(items.filter((item) => !item.gone && covers(item.filter, topic))));
  });
  fc.assert(property, SEED);
});

it.each([
  ["sends a copy for each subscription", "aaabbbbbbccc", "abbc"],
  ["sends one message", "abbccc", "abbccc"],
])("passes each message once from a broker that %s", (_how, sent, passed) => {
  const copies = new CopyFilter(fakeClock());
  expect([...sent].filter((text) => !copies.isCopy({ topic: "t", payload: Buffer.from(text) }, 3)).join("")).toBe(
    passed,
  );
});

it("acknowledges a reply with half a ping, which it completes before the next packet", async () => {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const socket = connect(server.address().port, "127.0.0.1");
  const clock = fakeClock();
  const wire = new Wire({ socket, layer: () => socket }, { clock, packetBytesMax: 100, nudge: true }).resume();
  const [broker] = await once(server, "connection");
  onTestFinished(() => server.close() && broker.destroy() && wire.destroy());
  let heard = "";
  broker.setEncoding("hex").on("data", (hex) => {
    heard += hex;
  });

  broker.write("40020001", "hex");
  await eventually(() => expect(heard).toBe("c0"));
  await clock.advance(1000);
  broker.write("d000", "hex");
  await once(wire, "data");
  await clock.advance(0);
  wire.write("e000", "hex");
  await eventually(() => expect(heard).toBe("c000e000"));
});
