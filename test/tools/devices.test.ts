import { describe, expect, it } from "vitest";
import { startMote } from "../support/mote.js";

async function house() {
  const mote = await startMote({ CONFIRM_WAIT_MS: 10_000, TOOL_RATE_MAX: 99 });
  return { ...mote, set: (args, options) => mote.call("device_set", args, options) };
}

describe("choosing devices", () => {
  it("failure mode 5: forgives sloppy arguments, and blanks never mean every device", async () => {
    const { add, set } = await house();
    const [lamp, other] = [add("light", "Lamp", { area: "Study" }), add("light", "💡", { area: "🏠" })];
    expect((await set('{"area":"study","name":"","value":"21"}')).text).toBe("Set the Lamp to 21%.");
    expect((await set({ area: "", name: "", on: false })).outcome).toBe("refused");
    for (const blank of [
      {},
      { area: "", name: "" },
      { name: [] },
      { name: [""] },
      { name: null, area: " " },
      { name: "?" },
      { area: "?" },
    ]) {
      expect((await set({ ...blank, action: "off" })).outcome, JSON.stringify(blank)).toBe("refused");
    }
    expect([lamp.sent, other.sent]).toEqual([[{ verb: "set", value: 21 }], []]);
  });

  it("failure mode 28: a lock answers only to its own verbs, and unlocking asks", async () => {
    const { add, set } = await house();
    const [lamp, door] = [
      add("light", "Lamp", { area: "Hall" }),
      add("lock", "Door", { area: "Hall", state: { value: "unlocked" } }),
    ];
    for (const action of ["off", "on", "toggle", "open", "close", "stop", "set"]) {
      for (const group of [{ area: "Hall" }, { kind: "lock" }, { name: "Door" }])
        await set({ ...group, action, value: 0 });
    }
    expect([lamp.sent.length, door.sent]).toEqual([4, []]);
    expect((await set({ name: "Door", action: "off" })).text).toBe(
      "Nothing was changed: the Door can only lock or unlock.",
    );
    expect((await set({ name: "Door", action: "lock" }, { role: "member" })).text).toBe("Locked the Door.");
    for (const group of [{ area: "Hall" }, { kind: "lock" }, { name: "Door" }]) {
      expect((await set({ ...group, action: "unlock" }, { approve: false })).needsApproval).toBe(true);
      expect((await set({ ...group, action: "unlock" }, { role: "member" })).outcome).toBe("refused");
    }
    expect(door.sent).toEqual([{ verb: "lock" }]);
  });

  it("says why it will not guess", async () => {
    const { add, set } = await house();
    for (const area of ["The Den", "Anna's Room"]) add("light", "Lamp", { area });
    for (const id of ["a", "b"]) add("switch", "Plug", { id });
    const reply = async (args) => (await set({ action: "on", ...args })).text;
    expect(await reply({ name: "lamp" })).toContain("could mean the Lamp in The Den or the Lamp in Anna's Room.");
    expect(await reply({ name: "plug" })).toContain("use the id a or b.");
    expect(await reply({ area: "Dem" })).toBe(
      `There is no room called "Dem". The closest are The Den and Anna's Room.`,
    );
    expect(await reply({ area: "den", name: "Fan" })).toBe(
      'There is no device called "Fan" in the den. The closest is Lamp.',
    );
    expect(await reply({ area: "den", action: "" })).toContain("give an action");
  });

  it("commands 200 devices at once, and counts those that it does not name", async () => {
    const { add, set, call } = await house();
    const lamps = Array.from({ length: 200 }, (_, n) => add("light", `Lamp ${n}`));
    const { outcome, text, undo } = await set({ kind: "light", action: "on" });
    expect([outcome, undo.length]).toEqual(["confirmed", 200]);
    expect(text).toMatch(/^Turned on the Lamp 0, .* the Lamp 7 and 192 more\.$/);
    expect(lamps.every(({ sent }) => sent.length === 1)).toBe(true);
    expect((await call("device_get", {})).text).toContain("That is 50 of 200.");
  });

  it("reads states in plain words", async () => {
    const { add, call } = await house();
    add("light", "Stairs", { state: { value: "off", level: 40 } });
    add("cover", "Blinds", { state: { value: "open", level: 40 } });
    add("sensor", "Gas", { unit: "m³", state: { value: "12" } });
    add("binary_sensor", "Anna's Window", { deviceClass: "window" });
    add("switch", "Fans", { state: {} });
    expect((await call("device_get", {})).text).toBe(
      "The Stairs are off. The Blinds are open at 40%. The Gas is 12 m³. Anna's Window is closed. The state of the Fans is unknown: they have not reported one.",
    );
  });
});

describe("risk follows the effect", () => {
  it.each([
    ["Roller", { deviceClass: "garage" }, true],
    ["Garage Door Left", {}, true],
    ["Gate (north)", {}, true],
    ["garage_door_opener", {}, true],
    ["Roller", { area: "Garage" }, true],
    ["Garage Blind", {}, false],
    ["Outdoor Screen", {}, false],
    ["Patio Door", { deviceClass: "curtain" }, false],
  ])("the cover %s %j is an entrance: %s", async (name, spec, isRisky) => {
    const { add, set } = await house();
    add("cover", name, spec);
    const asks = async (args) => Boolean((await set({ name, ...args }, { approve: false })).needsApproval);
    for (const args of [{ action: "open" }, { value: 5 }]) expect(await asks(args)).toBe(isRisky);
    for (const args of [{ action: "close" }, { value: 0 }]) expect(await asks(args)).toBe(false);
  });

  it("holds a whole group for one garage, and names that first", async () => {
    const { add, set } = await house();
    const blinds = Array.from({ length: 12 }, (_, n) => add("cover", `Blind ${n}`));
    add("cover", "Garage");
    expect((await set({ kind: "cover", action: "open" }, { approve: false })).text).toContain("to open the Garage, ");
    expect(blinds.flatMap(({ sent }) => sent)).toEqual([]);
  });

  it("does not open a garage that joins the group at the last moment", async () => {
    const { add, set } = await house();
    add("cover", "Blind");
    const action = set({ kind: "cover", action: "open" }, { role: "member" });
    const garage = add("cover", "Garage");
    expect([(await action).outcome, garage.sent]).toEqual(["refused", []]);
  });

  it("asks before an undo that unlocks", async () => {
    const { add, set } = await house();
    add("lock", "Door", { state: { value: "unlocked" } });
    const [undo] = (await set({ name: "Door", action: "lock" })).undo;
    expect((await set(undo.args, { approve: false })).needsApproval).toBe(true);
  });
});
