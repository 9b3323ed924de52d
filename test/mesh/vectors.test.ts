import { describe, expect, it, vi } from "vitest";
import { encodePacket } from "../../src/kernel/packet.js";
import { LOAN } from "../../src/mesh/loans.js";
import { Borrowing } from "../../src/mesh/node/borrowing.js";
import { embedSchema, VectorLender } from "../../src/mesh/vectors.js";
import { fakeClock } from "../support/basics.js";
import { linkPair } from "./support.js";

const OPTIONS = { signal: new AbortController().signal };
const lengthsOf = async (texts) => ({ model: "m", dimensions: 1, rows: texts.map((t) => Float32Array.of(t.length)) });
const lenderOf = (embed, clock = fakeClock()) => new VectorLender({ clock, embed, redact: (text) => text });

function nodeOf(serve, dialect = "mote") {
  const clock = fakeClock();
  const { links, wires } = linkPair(clock);
  wires[1].send = (data) => (typeof data === "string" ? links[0].frame(data) : links[0].takeBytes(data));
  if (serve) links[1].on(LOAN.embed, embedSchema, serve);
  const borrowing = new Borrowing({ clock, config: {} }, () => ({}));
  borrowing.join({ link: links[0], dialect });
  return { embed: (texts) => borrowing.embed(texts, OPTIONS), link: links[0], sent: wires[0].sent };
}

describe("a node", () => {
  it("borrows any number of texts of any length, and is never too much for its hub", async () => {
    const lender = lenderOf(lengthsOf);
    const { embed } = nodeOf((request) => lender.lend("shed", request));
    const texts = Array.from({ length: 40 }, (_, n) => "\0".repeat(n * 200));
    for (const { rows } of await Promise.all([embed(texts), embed(texts), embed(texts)]))
      expect(rows.map(([length]) => length)).toEqual(texts.map(({ length }) => Math.min(length, 4096)));
  });

  it("does without an older hub or one with no embedder, and sends nothing to a foreign one", async () => {
    const bare = nodeOf((request) => lenderOf(async () => undefined).lend("shed", request));
    const foreign = nodeOf(undefined, "openclaw");
    for (const { embed, link } of [nodeOf(), bare, foreign])
      expect([await embed(["hi"]), link.endedBecause]).toEqual([undefined, undefined]);
    expect(foreign.sent).toEqual([]);
  });

  it.each([
    [(packet) => packet.fill(7, 14, 15), "fails its checksum"],
    [(packet) => packet.subarray(0, -1), "cut short"],
    [(packet) => [...packet], "no packet"],
  ])("refuses a bad answer with the reason, and keeps its link: %#", async (damage, reason) => {
    const { embed, link } = nodeOf(async ({ texts }) => damage(encodePacket(await lengthsOf(texts), "float32")));
    await expect(embed(["hi"])).rejects.toThrow(new RegExp(`^The hub gave no vectors.*${reason}`));
    expect(link.endedBecause).toBeUndefined();
  });
});

describe("a lender", () => {
  it("bounds each borrower's jobs, and how long they last", async () => {
    const clock = fakeClock();
    const hang = (_, { signal }) =>
      new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
    const lender = lenderOf(hang, clock);
    const codes = ["a", "a", "a", "b"].map((who) =>
      lender.lend(who, { texts: ["hi"], isBackground: false }).catch(({ code }) => code),
    );
    lender.cancel("b");
    await clock.advance(15_000);
    expect(await Promise.all(codes)).toEqual(["timeout", "timeout", "busy", "cancelled"]);
  });

  it("serves a stream of urgent texts as background work", async () => {
    const embed = vi.fn(lengthsOf);
    const lender = lenderOf(embed);
    for (let n = 0; n < 3; n++) await lender.lend("a", { texts: new Array(16).fill("hi"), isBackground: false });
    expect(embed.mock.calls.map(([, { isBackground }]) => isBackground)).toEqual([false, false, true]);
  });
});
