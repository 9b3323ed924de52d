import { parseValue, type SymbolName, symbolNamed, type Value } from "../../kernel/config/kconfig.js";
import { type ConfigInputs, isStrongerThanFile } from "../../kernel/config/layers.js";
import { Settings } from "../../kernel/config/settings.js";
import type { Config } from "../../kernel/config/symbols.gen.js";
import { type Flags, remark } from "../command.js";

export type Answers = Partial<Record<SymbolName, Value>>;

const SPELLINGS = {
  "mqtt-url": "MQTT_URL",
  "ha-url": "HA_URL",
  "ha-token": "HA_TOKEN",
  model: "LLM_LOCAL_MODEL",
  board: "BOARD",
} as const;

/** What `mote init` asks for. The service has no shell, so an answer that a variable gives is stored too. */
const ASKED: SymbolName[] = [...Object.values(SPELLINGS), "MQTT_USERNAME", "MQTT_PASSWORD"];

/** People give a server as they would say it, with no scheme. */
function completed(name: SymbolName, value: unknown): unknown {
  if (typeof value !== "string" || /^$|:\/\/|^embedded$/i.test(value)) return value;
  if (name === "HA_URL") return `http://${value}${/:\d|\//.test(value) ? "" : ":8123"}`;
  return name === "MQTT_URL" ? `mqtt://${value}` : value;
}

/** The settings as they would be with the answers so far. Nothing here writes. */
export class Draft {
  /** What will be stored. An undefined value is removed. */
  readonly changes: Answers = {};
  readonly warnings: string[] = [];
  readonly #given: Settings["sources"];
  #answers: Answers;

  private constructor(
    public settings: Settings,
    flagged: Answers,
  ) {
    this.#given = settings.sources;
    this.#answers = flagged;
    Object.assign(this.changes, flagged);
  }

  static async open(inputs: ConfigInputs, flags: Flags): Promise<Draft> {
    const flagged: Answers = {};
    const take = (name: SymbolName, value: unknown, source: string): void => {
      if (value !== undefined) flagged[name] = parseValue(name, completed(name, value), source);
    };
    for (const name of ASKED) take(name, inputs.env[`MOTE_${name}`] || undefined, `variable MOTE_${name}`);
    for (const [key, value] of Object.entries(inputs.overrides ?? {})) take(symbolNamed(key, "--set"), value, "--set");
    for (const [flag, name] of Object.entries(SPELLINGS)) take(name, flags[flag as keyof Flags], `--${flag}`);
    return new Draft(await Settings.load({ ...inputs, overrides: flagged }), flagged);
  }

  get config(): Config {
    return this.settings.config;
  }

  /** A flag or a variable has answered for it. */
  isGiven(name: SymbolName): boolean {
    return isStrongerThanFile(this.#given[name]);
  }

  /** Throws, and takes none of them, if one is wrong. */
  async set(answers: Answers): Promise<void> {
    const fresh = (Object.keys(answers) as SymbolName[])
      .map((name) => [name, parseValue(name, completed(name, answers[name]), "Your answer")] as const)
      .filter(([name, value]) => value !== this.config[name]);
    const overrides = { ...this.#answers, ...Object.fromEntries(fresh) };
    this.settings = await Settings.load({ ...this.settings.inputs, overrides });
    this.#answers = overrides;
    for (const [name, value] of fresh) this.changes[name] = value === "" ? undefined : value;
  }

  warn(text: string): void {
    const clean = this.settings.redact(text);
    this.warnings.push(clean);
    remark(clean);
  }
}
