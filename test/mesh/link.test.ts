import { describe, expect, it } from "vitest";
import * as z from "zod/mini";
import { DeviceKey, isProven } from "../../src/mesh/identity.js";
import { fakeClock } from "../support/basics.js";
import { linkPair } from "./support.js";

describe("a device's key", () => {
  const client = { id: "node-host", mode: "node", platform: "linux", deviceFamily: "Linux" };
  const connect = { role: "node", scopes: [], client, auth: { token: "tok" } };
  const device = new DeviceKey(Buffer.alloc(32, 1)).prove(connect, "abc", 1_700_000_000_000);

  it("signs as OpenClaw's gateway expects", () => {
    expect(device).toMatchObject({
      id: "34750f98bd59fcfc946da45aaabe933be154a4b5094e1c4abf42866505f3c97e",
      publicKey: "iojj3XQJ8ZX9UtstPLpdcspnCb8dlBIb83SIAbQPb1w",
      signature: "udcaI4DUMqdibDK3O9Z0zq1cY82TAd7-dO12yBjbgxViolpZRYR3ap-4Xe5E9HqIGVo7aM5sLMx24YHLEv3mDA",
    });
  });

  it("proves one request, for one nonce and one id", () => {
    const other = new DeviceKey(Buffer.alloc(32, 2));
    expect(isProven({ ...connect, device }, "abc")).toBe(true);
    expect(isProven({ ...connect, device }, "abd")).toBe(false);
    expect(isProven({ ...connect, device: { ...device, nonce: "abd" } }, "abd")).toBe(false);
    expect(isProven({ ...connect, role: "operator", device }, "abc")).toBe(false);
    expect(isProven({ ...connect, device: { ...other.prove(connect, "abc", 0), id: device.id } }, "abc")).toBe(false);
    expect(isProven({ ...connect, device: { ...device, publicKey: "AA" } }, "abc")).toBe(false);
  });
});

describe("a link", () => {
  it("answers requests, and refuses a wrong or unknown one without ending", async () => {
    const [near, far] = linkPair().links;
    far.on("double", z.number(), (n) => n * 2);
    await expect(near.request("double", "x")).rejects.toMatchObject({ fault: { code: "BAD_FRAME" } });
    await expect(near.request("halve", 4)).rejects.toMatchObject({ fault: { code: "INVALID_REQUEST" } });
    expect(await near.request("double", 4)).toBe(8);
  });

  it("refuses only more of the sort of request that has piled up", async () => {
    const [near, far] = linkPair(fakeClock()).links;
    far.on("slow", z.unknown(), () => new Promise(() => {}));
    far.on("quick", z.unknown(), () => "done");
    for (let n = 0; n < 64; n++) near.tell("slow", {});
    await expect(near.request("slow", {})).rejects.toMatchObject({ fault: { code: "BUSY" } });
    expect(await near.request("quick", {})).toBe("done");
  });

  it("ends when the peer is silent, and tells a lost request from one that was never sent", async () => {
    const clock = fakeClock();
    const { links, wires } = linkPair(clock);
    links[0].beat(1000);
    await clock.advance(10_000);
    expect(links[0].endedBecause).toBeUndefined();
    wires[1].isMute = true;
    const lost = links[0].request("anything", {}).catch(({ code }) => code);
    await clock.advance(3000);
    expect([links[0].endedBecause, await lost]).toEqual(["it went silent", "timeout"]);
    await expect(links[0].request("anything", {})).rejects.toMatchObject({ code: "unavailable" });
  });

  it("carries out nothing that waited while it stood still for two heartbeats", async () => {
    let stoodMs = 0;
    const [link] = linkPair({ ...fakeClock(), uptimeMs: () => stoodMs }).links;
    const heard = [];
    link.on("order", z.number(), (n) => heard.push(n));
    link.beat(1000);
    for (stoodMs of [1900, 2100])
      link.frame(JSON.stringify({ type: "req", id: "1", method: "order", params: stoodMs }));
    expect([heard, link.endedBecause]).toEqual([[1900], expect.stringMatching(/stood still/)]);
  });

  it.each(["[", "{}", `{"type":"req","id":"1","method":"m","params":${"[".repeat(40)}${"]".repeat(40)}}`])(
    "ends at a frame that is none: %.20s",
    (text) => {
      const [link] = linkPair().links;
      link.frame(text);
      expect(link.endedBecause).toBe("it sent something that is no frame");
    },
  );
});
