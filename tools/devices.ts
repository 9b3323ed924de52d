import * as z from "zod/mini";
import {
  type Command,
  DEVICE_GET,
  DEVICE_SET,
  type Device,
  defineTool,
  isRisky,
  KIND_NAMES,
  MoteError,
  type Services,
  select,
  type Tool,
  VERBS,
  Wording,
  worstOutcome,
} from "../src/api/index.js";

const LISTED_MAX = 50;
const NO_BROKER = "The MQTT broker is not connected, so its devices cannot be reached. Run mote doctor.";

const label = z.string().check(z.maxLength(256));
const selector = {
  name: z.optional(z.union([label, z.array(label)]).check(z.describe("One device's name, or several"))),
  area: z.optional(label.check(z.describe("A room. With no name, its devices"))),
  kind: z.optional(z.enum(KIND_NAMES)),
};
const setInput = z.strictObject({
  ...selector,
  action: z.optional(z.enum([...VERBS, "toggle"])),
  value: z.optional(z.number().check(z.gte(0), z.lte(100), z.describe("Brightness or position in percent"))),
});
type SetInput = z.infer<typeof setInput>;

function commandOf({ action, value = 0 }: SetInput, devices: Device[]): Command {
  if (action === "toggle") {
    if (devices.some(({ state }) => state.value === undefined)) {
      throw new MoteError("invalid", "Nothing was changed: the state is unknown, so say on or off.");
    }
    return { verb: devices.some(({ state }) => state.value === "on") ? "off" : "on" };
  }
  // Models fill in a value whether or not it is wanted, so it counts only where it could be meant.
  const takesLevel = devices.every(({ verbs }) => verbs.includes("set"));
  const isPartway = (action === "on" || action === "open") && Boolean(value) && takesLevel;
  if (action && action !== "set" && !isPartway) return { verb: action };
  return value === 0 && devices.every(({ kind }) => kind === "light") ? { verb: "off" } : { verb: "set", value };
}

export default function deviceTools({ home, control, mqtt }: Services): Tool[] {
  const wording = new Wording(home);

  /** "Offline" alone would send the user to look at a device that is fine. */
  function withCause(text: string, devices: Device[]): string {
    const isCutOff = ({ source, available }: Device): boolean => source === "mqtt" && !available;
    const blamesBroker = mqtt?.connected === false && (home.devices.length === 0 || devices.some(isCutOff));
    return blamesBroker ? `${text} ${NO_BROKER}` : text;
  }

  function plan(input: SetInput, speakerArea?: string): { devices: Device[]; command: Command } {
    const { name = [], area, kind, action = "set", value } = input;
    if (name.length === 0 && !area && !kind) {
      throw new MoteError("invalid", "Nothing was changed: give a device's name, a room or a kind.");
    }
    if (action === "set" && value === undefined) {
      throw new MoteError("invalid", 'Nothing was changed: give an action, or a value for "set".');
    }
    if (home.devices.length === 0) throw new MoteError("not_found", withCause("No devices are known yet.", []));
    const devices = select(home, input, action === "toggle" ? "on" : action, speakerArea);
    if (devices.length === 0) {
      throw new MoteError("not_found", `Nothing was changed: no such device takes the action "${action}".`);
    }
    const command = commandOf(input, devices);
    const unable = devices.find(({ verbs }) => !verbs.includes(command.verb));
    if (unable) throw new MoteError("invalid", wording.abilities(unable));
    return { devices, command };
  }

  const set = defineTool({
    name: DEVICE_SET,
    description: "Switch, dim, open, close, lock or unlock devices. The result says what they reported.",
    input: setInput,
    effect: "act",
    role: "member",
    speaks: true,
    keywords: [],
    assess(input, { caller }) {
      const { devices, command } = plan(input, caller.area);
      // The question names only the first few, and those must be the ones that it is asked for.
      const risky = devices.filter((device) => isRisky(device, command));
      const summary = wording.toDo([...new Set([...risky, ...devices])], command);
      return { summary, risky: risky.length > 0, devices: devices.map(({ id }) => id) };
    },
    async run(input, { caller, signal, notify }) {
      const { devices, command } = plan(input, caller.area);
      const observed = await control.command(devices, command, {
        signal,
        onLateFailure: (late) => notify(withCause(wording.report(command, [late]), [late.device])),
      });
      const undo = observed.flatMap(({ device, undo }) =>
        undo ? [{ name: DEVICE_SET, args: { name: device.id, action: undo.verb, value: undo.value } }] : [],
      );
      const isLost = undo.length === 0 && observed.some(({ status }) => status !== "already" && status !== "failed");
      return {
        text: withCause(wording.report(command, observed), devices),
        outcome: worstOutcome(observed),
        undo: isLost ? undefined : undo,
      };
    },
  });

  const get = defineTool({
    name: DEVICE_GET,
    description: "Read the state of devices and sensors. With no arguments, all of them.",
    input: z.strictObject(selector),
    effect: "read",
    role: "guest",
    speaks: true,
    keywords: [],
    assess(input) {
      const devices = select(home, input);
      return { summary: `read ${wording.names(devices)}`, devices: devices.map(({ id }) => id) };
    },
    run(input) {
      const devices = select(home, input);
      const lines = devices.slice(0, LISTED_MAX).map((device) => wording.state(device));
      if (devices.length > LISTED_MAX)
        lines.push(`That is ${LISTED_MAX} of ${devices.length}. Ask by room or kind for the rest.`);
      return withCause(lines.join(" ") || "There is no such device.", devices);
    },
  });

  return [set, get];
}
