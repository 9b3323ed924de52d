import * as z from "zod/mini";
import type { Command, State } from "../../../device.js";
import { print, readFloat, roundHalfEven, type Template } from "../../template/index.js";
import { invalid } from "../announcement.js";
import {
  type Behaviour,
  levelStepOf,
  type Publication,
  powerReader,
  present,
  publication,
  type Reader,
  those,
} from "../behaviour.js";
import * as field from "../fields.js";
import type { Settings } from "../shorthand.js";
import { COLOR_MODES, type ColorMode, colorIn } from "./color-modes.js";
import {
  brightnessOf,
  channelsFor,
  FULL,
  kelvinIn,
  levelOf,
  lightFields,
  rangeOf,
  scaleField,
  variablesOf,
  whiteFor,
} from "./light.js";

const schema = z.extend(lightFields, {
  ...field.power,
  state_value_template: field.valueTemplate,
  on_command_type: z._default(z.enum(["last", "first", "brightness"]), "last"),
  brightness_scale: scaleField,
  color_mode_state_topic: field.optionalStateTopic,
  color_mode_value_template: field.valueTemplate,
});

/** The four settings that each attribute has, such as `rgb_command_topic`. */
interface Attribute {
  commands?: string;
  commandTemplate?: Template;
  states?: string;
  valueTemplate?: Template;
}
type Palette = Attribute & { mode: ColorMode };

function attributeOf(settings: Settings, name: string, variables: readonly string[] = []): Attribute {
  return {
    commands: field.readOne(field.optionalCommandTopic, settings, `${name}_command_topic`),
    commandTemplate: field.readOne(field.template("value", ...variables), settings, `${name}_command_template`),
    states: field.readOne(field.optionalStateTopic, settings, `${name}_state_topic`),
    valueTemplate: field.readOne(field.valueTemplate, settings, `${name}_value_template`),
  };
}

function readerOf({ states, valueTemplate }: Attribute, read: (word: string) => State | undefined): Reader {
  return { topic: states, read: (payload) => read(valueTemplate?.(payload) ?? payload.value) };
}

/** A light with one topic for each attribute. */
class BasicLight implements Behaviour {
  readonly traits: Behaviour["traits"];
  readonly readers: Reader[];
  readonly #dimmer: Attribute;
  readonly #white: Attribute;
  readonly #palette: Palette | undefined;
  /** With no topic for its brightness, it is dimmed by scaling its colour. */
  readonly #dimsByColor: boolean;
  /** The last known, for a command that has to repeat them. */
  #brightness = FULL;
  #channels: readonly number[] | undefined;
  #look: Pick<State, "color" | "kelvin"> = {};
  /** Which of the two is showing, if that is known. */
  #showing: "color" | "kelvin" | undefined;

  constructor(
    private readonly own: z.infer<typeof schema>,
    settings: Settings,
  ) {
    const [dimmer, white] = [attributeOf(settings, "brightness"), attributeOf(settings, "color_temp")];
    const offered = COLOR_MODES.filter(({ name }) => `${name}_command_topic` in settings);
    const palettes = offered.map((mode) => ({ mode, ...attributeOf(settings, mode.name, mode.variables) }));
    const [palette] = palettes;
    [this.#dimmer, this.#white, this.#palette] = [dimmer, white, palette];
    this.#dimsByColor = !dimmer.commands && palette?.mode.isLeds === true;
    const set = dimmer.commands ?? this.#dimsByColor;
    if (own.on_command_type === "brightness" && !set)
      invalid('on_command_type "brightness" needs a brightness_command_topic.');
    const levels = set || palette || white.commands ? dimmer.states : undefined;
    const whites = white.commands && white.states;
    this.traits = {
      kind: "light",
      verbs: those({ on: true, off: true, set, color: palette, white: white.commands }),
      reports: those({
        value: own.state_topic,
        level: levels ?? (this.#dimsByColor && palette?.states),
        color: palettes.some(({ states }) => states),
        kelvin: whites,
      }),
      levelStep: levelStepOf(own.brightness_scale),
      range: white.commands ? rangeOf(own) : undefined,
      commandTopics: present(own.command_topic, ...[dimmer, white, ...palettes].map(({ commands }) => commands)),
    };
    // Where one message holds both a colour and a white, its arrival does not say which is showing.
    const isLastShowing = !own.color_mode_state_topic && !palettes.some(({ states }) => states && states === whites);
    this.readers = [
      powerReader(own.state_topic, own.state_value_template, own),
      readerOf({ ...dimmer, states: levels }, (word) => this.#readBrightness(word)),
      readerOf({ states: own.color_mode_state_topic, valueTemplate: own.color_mode_value_template }, (word) =>
        this.#readMode(word),
      ),
      ...palettes.map((one) => readerOf(one, (word) => this.#readColor(one.mode, word, isLastShowing))),
      readerOf({ ...white, states: whites }, (word) =>
        this.#see("kelvin", { kelvin: kelvinIn(readFloat(word), own) }, isLastShowing),
      ),
    ];
  }

  encode(command: Command): Publication[] {
    const { command_topic: topic, on_command_type: order, payload_on, payload_off } = this.own;
    const brightness = brightnessOf(command) ?? (order === "brightness" ? this.#brightness : undefined);
    if (brightness === 0) return [[topic, payload_off]];
    if (brightness && !this.traits.reports.includes("level")) this.#brightness = brightness;
    const messages = this.#paint(channelsFor(command, this.#palette?.mode, this.own), brightness);
    if (brightness && this.#dimmer.commands) {
      const value = Math.max(1, roundHalfEven((brightness / FULL) * this.own.brightness_scale));
      messages.push(publication(this.#dimmer.commands, this.#dimmer.commandTemplate, BigInt(value)));
    }
    const white = whiteFor(command, this.own);
    if (white) messages.push(publication(this.#white.commands, this.#white.commandTemplate, BigInt(white)));
    const on: Publication = [topic, payload_on];
    return { first: [on, ...messages], last: [...messages, on], brightness: messages }[order];
  }

  #paint(wanted: readonly number[] | undefined, brightness: number | undefined): Publication[] {
    if (!this.#palette || !(wanted || (brightness && this.#dimsByColor))) return [];
    const { mode, commands, commandTemplate, states } = this.#palette;
    if (wanted && !states) this.#channels = wanted;
    const full = wanted ?? this.#channels ?? mode.keys.map(() => FULL);
    const dim = (channel: number): number => Math.trunc((channel * (brightness ?? this.#brightness)) / FULL);
    const variables = variablesOf(mode, this.#dimsByColor ? full.map(dim) : full);
    return [publication(commands, commandTemplate, Object.values(variables).map(print).join(), variables)];
  }

  #readBrightness(word: string): State | undefined {
    const raw = readFloat(word) ?? 0;
    if (!(raw > 0 && Number.isFinite(raw))) return undefined;
    const brightness = Math.min(FULL, roundHalfEven((raw / this.own.brightness_scale) * FULL));
    this.#brightness = brightness || FULL;
    return { level: levelOf(brightness) };
  }

  #readColor(mode: ColorMode, word: string, isShowing: boolean): State | undefined {
    const given = word.split(",", mode.keys.length).map((part) => readFloat(part) ?? Number.NaN);
    const rgb = colorIn(mode, given, rangeOf(this.own));
    if (!rgb) return undefined;
    const strength = Math.max(...rgb);
    // A lamp with a dimmer of its own reports black while only its white LEDs are lit.
    if (strength === 0) return this.#dimmer.states ? { color: undefined } : undefined;
    const holdsBrightness = mode.isLeds && !this.#dimmer.states;
    const channels = holdsBrightness
      ? given.map((part) => Math.min(FULL, roundHalfEven((part / strength) * FULL)))
      : given;
    if (mode === this.#palette?.mode) this.#channels = channels;
    const state = this.#see("color", { color: colorIn(mode, channels, rangeOf(this.own)) }, isShowing);
    if (!holdsBrightness || !this.#dimsByColor) return state;
    this.#brightness = strength;
    return { ...state, level: levelOf(strength) };
  }

  #readMode(word: string): State | undefined {
    if (word !== "color_temp" && !COLOR_MODES.some(({ name }) => name === word)) return undefined;
    this.#showing = word === "color_temp" ? "kelvin" : "color";
    return this.#shown();
  }

  #see(part: "color" | "kelvin", seen: State, isShowing: boolean): State | undefined {
    if (!seen[part]) return undefined;
    Object.assign(this.#look, seen);
    if (isShowing) this.#showing = part;
    if (!this.#showing) return seen;
    return this.#showing === part ? this.#shown() : undefined;
  }

  #shown(): State {
    const { color, kelvin } = this.#look;
    return this.#showing === "color" ? { color, kelvin: undefined } : { color: undefined, kelvin };
  }
}

export function basicLightOf(settings: Settings): Behaviour {
  return new BasicLight(field.read(schema, settings), settings);
}
