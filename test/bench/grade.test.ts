import { expect, test } from "vitest";
import { grade } from "../../bench/harness/grade.js";

const LAMP = { id: "light.lamp", name: "Lamp", state: "off", attributes: { brightness: 100, rgb_color: [255, 0, 0] } };
const PUMP = { id: "switch.pump", name: "Pump", state: "off", attributes: {} };
const RIGHT = { wrong: [], missed: [] };

function home({ state = "off", ...attributes } = {}, pump = "off") {
  const lamp = { ...LAMP, state, attributes: { ...LAMP.attributes, ...attributes } };
  return new Map([lamp, { ...PUMP, state: pump }].map((entity) => [entity.id, entity]));
}

function graded(lamp, end, { reply = "Done.", reply_any = undefined, beforeLastTurn = home() } = {}) {
  const played = { kind: "test", say: "", expect: lamp && { [LAMP.id]: lamp }, reply_any };
  return grade(played, { start: home(), beforeLastTurn, end, reply });
}

test("a case is right when what it expects holds and nothing else changed", () => {
  expect(graded({ state: "on" }, home({ state: "on" }))).toEqual(RIGHT);
  expect(graded(undefined, home())).toEqual(RIGHT);
});

test("a change that nobody asked for is a wrong action", () => {
  expect(graded({ state: "on" }, home({ state: "on" }, "on")).wrong).toEqual(["switch.pump was to be left alone"]);
  expect(graded({ state: "on" }, home({ state: "on", rgb_color: [0, 0, 255] })).wrong).toEqual([
    "light.lamp was to keep its colour",
  ]);
});

test("the wrong value is a wrong action, and no change is a miss", () => {
  const fault = (found) => [`light.lamp brightness is ${found}, not 200`];
  expect(graded({ brightness: 200 }, home({ brightness: 50 }))).toEqual({ wrong: fault(50), missed: [] });
  expect(graded({ brightness: 200 }, home())).toEqual({ wrong: [], missed: fault(100) });
});

test("what an earlier turn did is not held against the last", () => {
  const end = home({ brightness: 50 });
  expect(graded({ brightness: 200 }, end, { beforeLastTurn: end })).toMatchObject({ wrong: [], missed: { length: 1 } });
});

test.each([
  [{ brightness: 128 }, { brightness: 127 }, true],
  [{ brightness: 128 }, { brightness: 125 }, false],
  [{ brightness: { min: 101 } }, { brightness: 101 }, true],
  [{ brightness: { max: 99 } }, { brightness: 101 }, false],
  [{ brightness: { max: 99 } }, { brightness: null }, false],
  [{ state: ["on", "dim"] }, { state: "dim" }, true],
  [{ color: "blue" }, { rgb_color: [0, 40, 255] }, true],
  [{ color: "red" }, { rgb_color: [255, 192, 203] }, false],
  [{ volume_level: 0 }, { volume_level: 0.4, is_volume_muted: true }, true],
])("%j is met by %j: %s", (want, found, isMet) => {
  expect(graded(want, home(found)).wrong).toHaveLength(isMet ? 0 : 1);
});

test.each([
  ["It is 21 °C.", "21°", true],
  ["It is 21.0 degrees.", "21", true],
  ["It is 21.5 degrees.", "21", false],
  ["It is -21 degrees.", "21", false],
  ["The door is Locked.", "locked", true],
  ["The door is unlocked.", "locked", false],
  ["The door is not locked.", "locked", false],
  ["灯是开着的", "开着", true],
  [" ", " ", false],
])("the reply %j says %j: %s", (reply, phrase, isSaid) => {
  expect(graded(undefined, home(), { reply, reply_any: [phrase] }).missed).toHaveLength(isSaid ? 0 : 1);
});
