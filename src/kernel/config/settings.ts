import { settleFolder } from "../storage/folder-lock.js";
import type { Board } from "./boards.js";
import { SYMBOL_NAMES, SYMBOLS, type SymbolName, type Value } from "./kconfig.js";
import { type ConfigInputs, isStrongerThanFile, type Resolved, resolveConfig } from "./layers.js";
import { misnamedIn } from "./misnamed.js";
import { HIDDEN, makePrivate, Redactor, secretsIn } from "./secrets.js";
import type { Config } from "./symbols.gen.js";

export interface Setting {
  name: string;
  value: Value;
  source: string;
  apply: string;
  /** A variable or a flag sets it, so `config.json` cannot. */
  overridden: boolean;
}

interface Reloaded {
  applied: SymbolName[];
  needRestart: SymbolName[];
}

/** The settings of one process. */
export class Settings {
  /** Always current: a reload changes the live symbols in place, so read a value when it is needed. */
  readonly config: Config;
  readonly sources: Record<SymbolName, string>;
  readonly warnings: string[];
  readonly board: Board;
  readonly #redactor = new Redactor();
  /** Removes every secret that a setting holds or has held. */
  readonly redact = this.#redactor.redact;
  readonly #listeners: ((changed: SymbolName[]) => void)[] = [];
  #generatedToken = "";

  private constructor(
    readonly inputs: ConfigInputs,
    { config, sources, warnings, board }: Resolved,
  ) {
    this.config = config;
    this.sources = sources;
    this.warnings = warnings;
    this.board = board;
    this.#learnSecrets(config);
  }

  static async load(inputs: ConfigInputs): Promise<Settings> {
    await settleFolder(inputs.folder);
    return new Settings(inputs, await resolvePrivately(inputs));
  }

  /** Gives WS_TOKEN its value whenever no layer does. */
  useGeneratedToken(token: string): void {
    this.#generatedToken = token;
    Object.assign(this.config, { WS_TOKEN: this.config.WS_TOKEN || token });
    this.#redactor.learn([token]);
  }

  /** For a secret that is kept outside the settings. */
  hide(secret: string): void {
    this.#redactor.learn([secret]);
  }

  onChange(listener: (changed: SymbolName[]) => void): void {
    this.#listeners.push(listener);
  }

  /** Reads every layer again. If one is wrong it throws, and nothing changes. */
  async reload(): Promise<Reloaded> {
    const { config, sources } = await resolvePrivately(this.inputs);
    const next: Config = { ...config, WS_TOKEN: config.WS_TOKEN || this.#generatedToken };
    this.#learnSecrets(next);
    const changed = SYMBOL_NAMES.filter((name) => String(next[name]) !== String(this.config[name]));
    const applied = changed.filter((name) => SYMBOLS[name].apply === "live");
    for (const name of applied) {
      Object.assign(this.config, { [name]: next[name] });
      this.sources[name] = sources[name];
    }
    if (applied.length > 0) for (const listener of this.#listeners) listener(applied);
    return { applied, needRestart: changed.filter((name) => !applied.includes(name)) };
  }

  /** Every symbol, with secrets hidden. */
  list(): Setting[] {
    return SYMBOL_NAMES.map((name) => {
      const { secret, apply } = SYMBOLS[name];
      const source = this.sources[name];
      let value: Value = this.config[name];
      if (secret) value &&= HIDDEN;
      if (typeof value === "string" && URL.canParse(value)) value = this.redact(value);
      return { name, value, source, apply, overridden: isStrongerThanFile(source) };
    });
  }

  #learnSecrets(config: Config): void {
    this.#redactor.learn(SYMBOL_NAMES.flatMap((name) => secretsIn(name, config[name])));
  }
}

/** A file written by hand has whatever mode the editor gave it. */
async function resolvePrivately(inputs: ConfigInputs): Promise<Resolved> {
  const resolved = await resolveConfig(inputs);
  resolved.warnings.push(...resolved.secretFiles.flatMap(makePrivate), ...misnamedIn(inputs.folder));
  return resolved;
}
