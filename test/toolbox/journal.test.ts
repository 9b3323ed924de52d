import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { storageError } from "../../src/kernel/storage/durable.js";
import { RotatingLog } from "../../src/kernel/storage/json-lines.js";
import { tempFolder } from "../support/basics.js";
import { startMote } from "../support/mote.js";

const pathIn = (folder) => join(folder, "journal.jsonl");
const lines = (folder) =>
  readFileSync(pathIn(folder), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
const toText = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join("");

function spyOnLog(method) {
  const spy = vi.spyOn(RotatingLog.prototype, method);
  onTestFinished(() => spy.mockRestore());
  return spy;
}

describe("the journal", () => {
  it("syncs the intent before the action, then adds the outcome, and leaves reads out", async () => {
    const { call, add, folder } = await startMote();
    const door = add("lock", "Door");
    const synced = [];
    spyOnLog("sync").mockImplementation(async () => {
      await new Promise(setImmediate);
      synced.push([lines(folder).at(-1).event, door.sent.length]);
    });
    await call("device_get", {});
    await call("device_set", { name: "Door", action: "unlock" });
    expect(synced[0]).toEqual(["begin", 0]);
    const [header, begin, ...rest] = lines(folder);
    expect(header).toEqual({ format: "journal", version: 1 });
    expect(begin).toMatchObject({ summary: "unlock the Door", devices: [door.id], sender: "owner", approved: true });
    expect(rest).toMatchObject([{ id: begin.id, event: "end", outcome: "confirmed", text: "Unlocked the Door." }]);
  });

  it("closes an action that was cut off as unknown, once", async () => {
    const { call, add, folder, runtime } = await startMote();
    add("switch", "Pump");
    await call("device_set", { name: "Pump", action: "on" });
    await runtime.stop();
    writeFileSync(pathIn(folder), toText(lines(folder).slice(0, 2)));
    for (const isTold of [true, false]) {
      const { log, runtime } = await startMote({}, { folder });
      expect(log.join("").includes("about to turn on the Pump. The outcome is unknown")).toBe(isTold);
      await runtime.stop();
      expect(lines(folder).slice(2)).toMatchObject([{ outcome: "unknown" }]);
    }
  });

  it("does not doubt an action that ended just after a rotation, long ago", async () => {
    const folder = tempFolder();
    const who = { channel: "c", sender: "s", chat: "c", approved: false, sensitive: false };
    const end = (id) => ({ id, at: 1, event: "end", outcome: "done", text: "x".repeat(400) });
    writeFileSync(`${pathIn(folder)}.1`, toText([{ id: "0", at: 1, event: "begin", tool: "t", summary: "s", ...who }]));
    writeFileSync(pathIn(folder), toText(Array.from({ length: 400 }, (_, n) => end(`${n}`))));
    await startMote({}, { folder });
    expect(lines(folder)).toHaveLength(400);
  });

  it("rotates, stays private and holds no secret", async () => {
    const settings = { JOURNAL_MAX_KB: 4, TOOL_RATE_MAX: 99, WS: true, WS_PORT: 0, WS_TOKEN: "hunter2hunter2" };
    const { call, folder } = await startMote(settings);
    for (let n = 0; n < 30; n++) await call("write_file", { path: `hunter2hunter2-${n}`, content: "" });
    for (const path of [pathIn(folder), `${pathIn(folder)}.1`]) {
      expect(statSync(path).size).toBeLessThan(5 * 1024);
      expect(statSync(path).mode & 0o777).toBe(0o600);
      expect(readFileSync(path, "utf8")).not.toContain("hunter2");
    }
  });

  it("on a full disk still switches a lamp, and opens no door", async () => {
    const { call, add, log } = await startMote({ TOOL_RATE_MAX: 1 });
    const door = add("lock", "Door");
    add("light", "Lamp");
    const append = spyOnLog("append").mockImplementation(() => {
      throw storageError("write the journal", Object.assign(new Error(), { code: "ENOSPC" }));
    });
    expect((await call("device_set", { name: "Lamp", action: "on" })).outcome).toBe("confirmed");
    expect(log.join("")).toContain("no journal entry");
    expect((await call("device_set", { name: "Door", action: "unlock" })).text).toContain("the disk is full");
    expect(door.sent).toEqual([]);
    append.mockRestore();
    expect((await call("device_set", { name: "Door", action: "unlock" })).outcome).toBe("confirmed");
  });
});
