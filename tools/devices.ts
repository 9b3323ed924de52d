import * as z from "zod/mini";
import {
  type Caller,
  type Command,
  DEVICE_GET,
  DEVICE_SET,
  type Device,
  defineTool,
  fitCommand,
  isRisky,
  KIND_NAMES,
  MoteError,
  type Services,
  select,
  type Tool,
  VERBS,
  type Verb,
  verbFor,
  Wording,
  worstOutcome,
} from "../src/api/index.js";

const LISTED_MAX = 50;
const REFRESHED_MAX = 8;
const NAMES_A_KB = 16;

const label = z.string().check(z.maxLength(256));
const selector = {
  name: z.optional(z.union([label, z.array(label)]).check(z.describe("One device's name, or several"))),
  area: z.optional(label.check(z.describe("A room. With no name, its devices"))),
  kind: z.optional(z.enum(KIND_NAMES)),
};
const setInput = z.strictObject({
  ...selector,
  action: z.optional(z.enum([...VERBS, "toggle"])),
  value: z.optional(z.number().check(z.describe("For set: percent. For white: kelvin. For temperature: degrees"))),
  text: z.optional(label.check(z.describe("The color, the mode, or the list's item"))),
});
type SetInput = z.infer<typeof setInput>;
type Home = Services["home"];

/** The verb that the arguments ask for. Models fill in a value whether or not it is wanted, so it counts only where it could be meant. */
function verbOf({ action = "set", value }: SetInput, devices: Device[]): Verb {
  if (action === "toggle") {
    if (devices.some(({ state }) => state.value === undefined)) {
      throw new MoteError("invalid", "Nothing was changed: the state is unknown, so say on or off.");
    }
    return devices.some(({ state }) => state.value !== "off" && state.value !== "closed") ? "off" : "on";
  }
  const areDimmed = devices.every(({ kind, verbs }) => kind !== "media_player" && verbs.includes("set"));
  if ((action === "on" || action === "open") && value && areDimmed) return "set";
  return action === "set" && value === 0 && devices.every(({ kind }) => kind === "light" || kind === "fan")
    ? "off"
    : action;
}

/** "Offline" alone would send the user to look at a device that is fine. */
function withCause(text: string, devices: Device[]): string {
  return [text, ...new Set(devices.flatMap(({ outage }) => outage ?? []))].join(" ");
}

/** "All the lights" names each of them, in a home of any size. In whole kilobytes, as the limit is told. */
const roomForNames = (home: Home): number => Math.floor(home.devices.length / NAMES_A_KB) * 1024;

const wordingFor = ({ language, scope }: Caller, home: Home): Wording => new Wording(home.within(scope), language);

function noDevices(caller: Caller, home: Home): string {
  return `${wordingFor(caller, home).say("noneKnown")} ${home.outage ?? ""}`.trim();
}

function plan(input: SetInput, caller: Caller, home: Home): { devices: Device[]; command: Command } {
  const { name = [], area, kind, action = "set", value } = input;
  if (name.length === 0 && !area && !kind) {
    throw new MoteError("invalid", "Nothing was changed: give a device's name, a room or a kind.");
  }
  if (action === "set" && value === undefined) {
    throw new MoteError("invalid", 'Nothing was changed: give an action, or a value for "set".');
  }
  if (home.devices.length === 0) throw new MoteError("not_found", noDevices(caller, home));
  const devices = select(home.within(caller.scope), input, action === "toggle" ? "on" : action, caller.area);
  const [first] = devices;
  if (!first) {
    throw new MoteError("not_found", `Nothing was changed: no such device takes the action "${action}".`);
  }
  const said = verbOf(input, devices);
  const verb = verbFor(first, said);
  const unable = devices.find((device) => !verb || verbFor(device, said) !== verb);
  if (unable || !verb) throw new MoteError("invalid", wordingFor(caller, home).abilities(unable ?? first));
  const [command = { verb }] = devices.map((device) => fitCommand(device, { verb, value, text: input.text }));
  return { devices, command };
}

function setTool({ home, control }: Services): Tool {
  return defineTool({
    name: DEVICE_SET,
    description: "Command devices, scenes and lists. The result says what they reported.",
    input: setInput,
    effect: "act",
    role: "member",
    speaks: true,
    spareInputBytes: () => roomForNames(home),
    keywords: [],
    assess(input, { caller }) {
      const { devices, command } = plan(input, caller, home);
      // The question names only the first few, and those must be the ones that it is asked for.
      const risky = devices.filter((device) => isRisky(device, command));
      const summary = wordingFor(caller, home).toDo([...new Set([...risky, ...devices])], command);
      return { summary, risky: risky.length > 0, devices: devices.map(({ id }) => id) };
    },
    async run(input, { caller, signal, notify }) {
      const { devices, command } = plan(input, caller, home);
      const wording = wordingFor(caller, home);
      const observed = await control.command(devices, command, {
        signal,
        onLateFailure: (late) => notify(withCause(wording.report(command, [late]), [late.device])),
      });
      const undo = observed.flatMap(({ device, undo }) =>
        undo
          ? [{ name: DEVICE_SET, args: { name: device.id, action: undo.verb, value: undo.value, text: undo.text } }]
          : [],
      );
      const isLost = undo.length === 0 && observed.some(({ status }) => status !== "already" && status !== "failed");
      return {
        text: withCause(wording.report(command, observed), devices),
        outcome: worstOutcome(observed),
        undo: isLost ? undefined : undo,
      };
    },
  });
}

function getTool({ home }: Services): Tool {
  return defineTool({
    name: DEVICE_GET,
    description: "Read the state of devices and sensors. With no arguments, all of them.",
    input: z.strictObject(selector),
    effect: "read",
    role: "guest",
    speaks: true,
    spareInputBytes: () => roomForNames(home),
    keywords: [],
    assess(input, { caller }) {
      const wording = wordingFor(caller, home);
      const devices = select(home.within(caller.scope), input);
      return { summary: wording.say("read", { names: wording.names(devices) }), devices: devices.map(({ id }) => id) };
    },
    async run(input, { caller }) {
      const wording = wordingFor(caller, home);
      if (home.devices.length === 0) return noDevices(caller, home);
      const asked = select(home.within(caller.scope), input).filter(({ refresh, available }) => refresh && available);
      // What cannot be refreshed is still told, with its age.
      await Promise.allSettled(asked.slice(0, REFRESHED_MAX).map((device) => device.refresh?.()));
      const devices = select(home.within(caller.scope), input);
      const lines = devices.slice(0, LISTED_MAX).map((device) => wording.state(device));
      if (devices.length > LISTED_MAX)
        lines.push(wording.say("partOfAll", { count: LISTED_MAX, total: devices.length }));
      return withCause(wording.sentences(lines) || wording.say("noneFound"), devices);
    },
  });
}

export default function deviceTools(services: Services): Tool[] {
  return [setTool(services), getTool(services)];
}
