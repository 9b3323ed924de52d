import { readFileSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startApi } from "../support/api.js";

async function start(options) {
  const mote = await startApi({}, options);
  const { ok } = mote.owner;
  async function act(line, body) {
    await ok(line, body);
    return (await ok("GET /api/journal?limit=1"))[0].id;
  }
  const undo = (id, approve) => ok(`POST /api/journal/${id}/undo`, { approve });
  return { ...mote, ok, act, undo, set: ({ id }, action, value) => act(`POST /api/devices/${id}`, { action, value }) };
}

test("an undo works after a restart, needs approval where its call does, and happens once", async () => {
  const before = await start();
  const id = await before.set(before.add("lock", "Door", { state: { value: "unlocked" } }), "lock");
  await before.runtime.stop();

  const { add, undo, ok } = await start({ folder: before.folder });
  expect((await undo(id)).text).toContain("is gone");
  const door = add("lock", "Door");
  const { needsApprovalTo } = await undo(id, "something else");
  expect([needsApprovalTo, door.sent]).toEqual([expect.stringContaining("unlock"), []]);
  const both = await Promise.all([undo(id, needsApprovalTo), undo(id, needsApprovalTo)]);
  expect(both.map(({ outcome }) => outcome).sort()).toEqual(["confirmed", "refused"]);
  expect((await undo(id, needsApprovalTo)).text).toBe("Not undone: it has been undone already.");
  expect(door.sent).toEqual([{ verb: "unlock" }]);
  expect(await ok("GET /api/journal")).toMatchObject([
    { undoes: id, approved: true, channel: "http" },
    { id, isUndone: true, canUndo: false },
  ]);
});

test("what has been changed since is left alone, and commands are taken back last first", async () => {
  const { add, set, act, undo, folder } = await start();
  const lamp = add("light", "Lamp");
  const [first, second] = [await set(lamp, "set", 30), await set(lamp, "set", 70)];
  expect((await undo(first)).text).toBe("Not undone: Lamp has been changed since.");
  expect([(await undo(second)).outcome, (await undo(first)).outcome]).toEqual(["confirmed", "confirmed"]);
  expect(lamp.sent.slice(2)).toEqual([{ verb: "set", value: 30 }, { verb: "off" }]);

  const dimmed = await set(lamp, "set", 50);
  lamp.report({ level: 10 });
  expect((await undo(dimmed)).text).toContain("changed since");

  const path = join(folder, "workspace/a.txt");
  const written = await act("POST /api/tools/write_file", { args: { path: "a.txt", content: "Mote's" } });
  writeFileSync(path, "mine");
  utimesSync(path, new Date(), new Date(Date.now() + 1000));
  expect([(await undo(written)).text, readFileSync(path, "utf8")]).toEqual([
    "Not undone: a.txt has been changed since.",
    "mine",
  ]);
});

test("a timer and a note can be undone, and a command to several devices is undone whole", async () => {
  const { add, act, undo, ok } = await start();
  const lamps = [add("light", "One"), add("light", "Two")];
  for (const content of ["set a timer for 10 minutes", "remember that I grow tulips", "turn on all the lights"]) {
    expect((await undo(await act("POST /api/chat", { content }))).outcome, content).toMatch(/^(done|confirmed)$/);
  }
  expect([await ok("GET /api/jobs"), (await ok("GET /api/memory/notes")).notes]).toEqual([[], []]);
  expect(lamps.map(({ sent }) => sent.map(({ verb }) => verb).join())).toEqual(["on,off", "on,off"]);
  const silent = await act(`POST /api/devices/${add("switch", "Mute", { silent: true, state: {} }).id}`, {
    action: "on",
  });
  expect((await undo(silent)).text).toBe("Not undone: no way back was recorded.");
});
