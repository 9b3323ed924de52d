import * as z from "zod/mini";
import { callTool } from "../../control/call.js";
import { describeDevice } from "../../control/devices.js";
import { METHODS } from "../../control/methods.js";
import { HANDLERS } from "../../control/serve.js";
import { COLORS } from "../../home/color.js";
import { VERBS } from "../../home/device.js";
import type { KnownDevice } from "../../home/home.js";
import { isRisky, rangeOf, ruleFor } from "../../home/kinds.js";
import { DEVICE_GET, DEVICE_SET } from "../../home/select.js";
import { MoteError } from "../../kernel/errors.js";
import { clip } from "../../kernel/text.js";
import type { ToolCall } from "../../toolbox/tool.js";
import { callerOf, type Exchange, type Route, route } from "../route.js";
import { type Device, deviceSchema, type Ending, endingSchema } from "./schemas.js";
import { tell } from "./turn.js";

export const approve = z.optional(z.string().check(z.describe("The needsApprovalTo of the same call, to say yes")));

/** Whether a risky command would be refused, because of the policy or because only an owner can approve it. */
function isBarred({ runtime: { toolbox }, visitor }: Exchange<unknown>, args: object): boolean {
  try {
    return (
      visitor.role !== "owner" && toolbox.wantsApproval(toolbox.foresee({ name: DEVICE_SET, args }, callerOf(visitor)))
    );
  } catch (error) {
    return error instanceof MoteError && error.code === "refused";
  }
}

function viewOf(device: KnownDevice, exchange: Exchange<unknown>): Device {
  const { state: values, unit, deviceClass, outage, modes } = device;
  const controls = device.verbs.map((action) => {
    const takes = ruleFor(device, action)?.text;
    const options =
      takes && { color: [...COLORS.keys()], mode: modes, item: values.items, "new item": undefined }[takes];
    const [risky, range] = [isRisky(device, { verb: action }), rangeOf(device, action)];
    const barred = risky && isBarred(exchange, { name: device.id, action, value: range?.high, text: options?.[0] });
    return { action, risky, barred: barred || undefined, range, takes, options };
  });
  return { ...describeDevice(device, exchange.runtime.home), values, controls, unit, deviceClass, outage };
}

/** Those of the devices that the visitor could read by asking, so policy.json holds here too. */
export function viewsOf(exchange: Exchange<unknown>, devices: readonly KnownDevice[]): Device[] {
  const { toolbox, parts } = exchange.runtime;
  const caller = callerOf(exchange.visitor);
  const tool = toolbox.usableBy(caller).find(({ name }) => name === DEVICE_GET);
  const readable = devices.filter(({ id }) => tool && parts.policy.ruleFor(tool, caller, [id])?.decision !== "deny");
  return readable.map((device) => viewOf(device, exchange));
}

function noDevice(id: string): never {
  throw new MoteError("not_found", `No device has the id "${clip(id, 64)}". See GET /api/devices.`);
}

/** One call through the action path, as the visitor. */
export async function call(
  { runtime, visitor, signal }: Exchange<unknown>,
  order: ToolCall & { approve?: string },
  takesBack?: string,
): Promise<Ending> {
  const caller = callerOf(visitor);
  const notify = (text: string): void => tell(runtime, caller, text);
  const ending = await callTool(runtime, order, { caller, signal, notify, takesBack });
  return { ...ending, text: runtime.settings.redact(ending.text) };
}

export const DEVICE_ROUTES: Route[] = [
  route("GET /api/devices", "guest", "Every device, with its state and controls", {
    output: z.array(deviceSchema),
    run: (exchange) => viewsOf(exchange, exchange.runtime.home.devices),
  }),
  route("GET /api/devices/{id}", "guest", "One device", {
    input: z.object({ id: z.string() }),
    output: deviceSchema,
    run(exchange) {
      const { id } = exchange.input;
      return viewsOf(exchange, [exchange.runtime.home.get(id) ?? noDevice(id)])[0] ?? noDevice(id);
    },
  }),
  route("POST /api/devices/{id}", "member", "Command a device. The outcome is what it reported", {
    input: z.strictObject({
      id: z.string(),
      action: z.enum([...VERBS, "toggle"]),
      value: z.optional(z.number()),
      text: z.optional(z.string()),
      approve,
    }),
    output: endingSchema,
    run(exchange) {
      const { id, approve, ...command } = exchange.input;
      if (!exchange.runtime.home.get(id)) noDevice(id);
      return call(exchange, { name: DEVICE_SET, args: { name: id, ...command }, approve });
    },
  }),
  route("GET /api/tools", "guest", "The tools that you may call. An owner also sees those that are disabled", {
    output: METHODS.tools.result,
    async run({ runtime, visitor, signal }) {
      const tools = await HANDLERS.tools(runtime, {}, { signal, onStatus() {} });
      const usable = runtime.toolbox.usableBy(callerOf(visitor)).map(({ name }) => name);
      return tools.filter(({ name }) => visitor.role === "owner" || usable.includes(name));
    },
  }),
  route("POST /api/tools/{name}", "guest", "Call a tool", {
    input: z.strictObject({ name: z.string(), args: z._default(z.record(z.string(), z.unknown()), {}), approve }),
    output: endingSchema,
    async run(exchange) {
      const { runtime, visitor, input } = exchange;
      const ending = await call(exchange, input);
      if (ending.outcome !== "refused") return ending;
      if (runtime.toolbox.usableBy(callerOf(visitor)).includes(runtime.registry.named(input.name))) return ending;
      throw new MoteError("refused", ending.text);
    },
  }),
];
