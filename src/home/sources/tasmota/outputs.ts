import { isRecord } from "../../../kernel/json.js";
import type { Settings } from "../discovery/shorthand.js";
import { type Config, hasOption } from "./config.js";
import { BARE_COMMAND } from "./link.js";
import { givenName } from "./names.js";
import type { Piece, Report } from "./piece.js";

const [LIGHT, SHUTTER] = [2, 3];
const OPTION = { numberedPower: 26, relaysAreLights: 30, separateChannels: 68, narrowWhite: 82 };

type Feature = Pick<Piece, "settings" | "readings">;

function powerOf(config: Config, index: number): Feature {
  const isAlone = index === 0 && config.rl.filter(Boolean).length === 1 && !hasOption(config, OPTION.numberedPower);
  const [payload_off, payload_on] = config.state;
  return {
    settings: { command_topic: `${config.cmnd}/POWER${isAlone ? "" : index + 1}`, payload_on, payload_off },
    readings: [["state_topic", (report) => report[`POWER${index + 1}`] ?? (index === 0 ? report.POWER : undefined)]],
  };
}

/** The colour channels, which are in hexadecimal, or in decimal with SetOption17. */
function rgbIn({ Color: color }: Report): number[] | undefined {
  if (typeof color !== "string") return undefined;
  const parts = color.includes(",") ? color.split(",") : color.match(/../g)?.map((pair) => `0x${pair}`);
  const rgb = parts?.slice(0, 3).map(Number);
  return rgb?.length === 3 && rgb.every(Number.isInteger) ? rgb : undefined;
}

/** The channels are dimmed with the light. When all three are dark, the white ones are what shows. */
function colorIn(report: Report): string | undefined {
  const rgb = rgbIn(report);
  const most = Math.max(0, ...(rgb ?? []));
  return most > 0 ? rgb?.map((part) => Math.round((part * 255) / most)).join() : undefined;
}

/** What the light on a relay can do. With unlinked channels, the first has the colour and the second the white. */
function channelsOf(config: Config, index: number): { dimmer: string; hasColor?: boolean; hasWhite?: boolean } {
  const { lt_st: type } = config;
  if (hasOption(config, OPTION.separateChannels)) return { dimmer: `Channel${index + 1}` };
  if (config.lk || type < 4) return { dimmer: "Dimmer", hasColor: type >= 3, hasWhite: type === 2 || type === 5 };
  const isFirst = index === config.rl.indexOf(LIGHT);
  return isFirst ? { dimmer: "Dimmer1", hasColor: true } : { dimmer: "Dimmer2", hasWhite: type === 5 };
}

function lampOf(config: Config, index: number): Feature {
  const { cmnd } = config;
  const { dimmer, hasColor, hasWhite } = channelsOf(config, index);
  const { settings, readings } = powerOf(config, index);
  const dim = `${cmnd}/${config.ty && dimmer === "Dimmer" ? "Dimmer3" : dimmer}`;
  Object.assign(settings, { brightness_command_topic: dim, brightness_scale: 100 });
  readings.push(["brightness_state_topic", (report) => report[dimmer]]);
  if (hasColor) {
    // Color2 keeps the brightness, and "=" the white channels.
    settings.rgb_command_topic = `${cmnd}/Color2`;
    if (dimmer === "Dimmer1") settings.rgb_command_template = "{{ red }},{{ green }},{{ blue }}=";
    const white = config.lt_st === 4 && config.lk ? "255,255,255" : undefined;
    readings.push(["rgb_state_topic", (report) => colorIn(report) ?? (rgbIn(report) && white)]);
  }
  if (hasWhite) {
    const [min_mireds, max_mireds] = hasOption(config, OPTION.narrowWhite) ? [200, 380] : [153, 500];
    Object.assign(settings, { color_temp_command_topic: `${cmnd}/CT`, min_mireds, max_mireds });
    readings.push(["color_temp_state_topic", (report) => (hasColor && colorIn(report) ? undefined : report.CT)]);
  }
  return { settings, readings };
}

function shutterOf({ cmnd, sho }: Config, number: number): Feature {
  const isInverted = ((sho[number - 1] ?? 0) & 1) === 1;
  const partOf = (report: Report, key: string): unknown => {
    const shutter = report[`Shutter${number}`];
    return isRecord(shutter) ? shutter[key] : undefined;
  };
  const motions = new Map<unknown, string>([
    [isInverted ? -1 : 1, "opening"],
    [isInverted ? 1 : -1, "closing"],
  ]);
  const settings: Settings = {
    device_class: "shutter",
    command_topic: BARE_COMMAND,
    payload_open: `${cmnd}/ShutterOpen${number}`,
    payload_close: `${cmnd}/ShutterClose${number}`,
    payload_stop: `${cmnd}/ShutterStop${number}`,
    set_position_topic: `${cmnd}/ShutterPosition${number}`,
    position_open: isInverted ? 0 : 100,
    position_closed: isInverted ? 100 : 0,
  };
  // In this order, a position is never taken for a resting place while it moves.
  const readings: Piece["readings"] = [
    ["state_topic", (report) => motions.get(partOf(report, "Direction"))],
    ["position_topic", (report) => partOf(report, "Position")],
    ["state_topic", (report) => (partOf(report, "Direction") === 0 ? "stopped" : undefined)],
  ];
  return { settings, readings };
}

/** An iFan has one plain light, and its other relays are the fan's speeds. */
function fanPieces(config: Config): Piece[] {
  const speed = `${config.cmnd}/FanSpeed`;
  const settings = { command_topic: speed, payload_on: "2", payload_off: "0", percentage_command_topic: speed };
  const readings: Piece["readings"] = [
    ["state_topic", ({ FanSpeed }) => (typeof FanSpeed === "number" ? FanSpeed && 2 : undefined)],
    ["percentage_state_topic", ({ FanSpeed }) => FanSpeed],
  ];
  return [
    { key: "relay1", component: "light", name: "Light", ...powerOf(config, 0) },
    { key: "fan", component: "fan", settings: { ...settings, speed_range_min: 1, speed_range_max: 3 }, readings },
  ];
}

function relayPiece(config: Config, index: number): Piece {
  const isLamp = config.rl[index] === LIGHT;
  const component = isLamp || hasOption(config, OPTION.relaysAreLights) ? "light" : "switch";
  const feature = isLamp && config.lt_st > 0 ? lampOf(config, index) : powerOf(config, index);
  return { key: `relay${index + 1}`, component, name: `${index + 1}`, ...feature };
}

function shutterPiece(config: Config, number: number): Piece {
  return { key: `shutter${number}`, component: "cover", name: `Shutter ${number}`, ...shutterOf(config, number) };
}

/** The relays, lights, shutters and fan of a device. Those with no name are numbered when there are several. */
export function outputsOf(config: Config): Piece[] {
  if (config.if) return fanPieces(config);
  const halves = [...config.rl.keys()].filter((index) => config.rl[index] === SHUTTER);
  const firsts = [...config.rl.keys()].filter((index) => config.rl[index] && halves.indexOf(index) % 2 !== 1);
  return firsts.map((index) => {
    const half = halves.indexOf(index);
    const piece = half < 0 ? relayPiece(config, index) : shutterPiece(config, half / 2 + 1);
    const given = givenName(config.fn[index]);
    return { ...piece, name: given ?? (firsts.length > 1 ? piece.name : undefined), isNamed: Boolean(given) };
  });
}
