import type { Home } from "../home/home.js";
import { isRisky } from "../home/kinds.js";
import { DEVICE_SET, handleOf } from "../home/select.js";
import type { ToolCall } from "../toolbox/tool.js";
import type { Scene } from "./scene.js";
import { type Order, verbOf } from "./wish.js";
import type { Devices } from "./words/vocabulary.js";

/** Whether a call that code made gives one of these devices a risky order. */
export function isRiskyCall({ name, args }: ToolCall, devices: Devices, home: Home): boolean {
  const { name: handles = [], ...order } = args as Order & { name?: string | string[] };
  const meant = devices.filter((device) =>
    [handles].flat().some((each) => each === device.id || each === handleOf(home, device)),
  );
  return name === DEVICE_SET && meant.some((device) => isRisky(device, { ...order, verb: verbOf(order) }));
}

/** The calls that take the last request back, unless one is risky: a change of mind unlocks no door. */
export function harmlessUndo({ home, recent = [], undo = [] }: Scene): readonly ToolCall[] {
  const devices = recent.flatMap((id) => home.get(id) ?? []);
  return undo.some((call) => isRiskyCall(call, devices, home)) ? [] : undo;
}
