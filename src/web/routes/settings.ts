import * as z from "zod/mini";
import { editConfig } from "../../kernel/config/edit.js";
import {
  isActive,
  parseValue,
  SYMBOL_NAMES,
  SYMBOLS,
  type SymbolName,
  symbolNamed,
  valueSchema,
} from "../../kernel/config/kconfig.js";
import { isStrongerThanFile } from "../../kernel/config/layers.js";
import { HIDDEN } from "../../kernel/config/secrets.js";
import { Settings } from "../../kernel/config/settings.js";
import { MoteError, messageOf } from "../../kernel/errors.js";
import type { Runtime } from "../../runtime.js";
import { type Route, route } from "../route.js";
import { type Setting, settingSchema } from "./schemas.js";
import { HttpError } from "./wire.js";

/** What is saved, so that a value that waits for a restart reads back as it was set. */
async function viewer({ settings: running }: Runtime): Promise<(name: SymbolName) => Setting> {
  const { config, sources, redact } = await Settings.load(running.inputs).catch(() => running);
  const shown = (text: string): string => (text.includes("://") ? redact(text) : text);
  return (name) => {
    const saved = name === "WS_TOKEN" ? config[name] || running.config[name] : config[name];
    const value = typeof saved === "object" ? saved.map(shown) : typeof saved === "string" ? shown(saved) : saved;
    const { secret, apply } = SYMBOLS[name];
    return {
      ...{ name, ...SYMBOLS[name], value: secret ? undefined : value, isSet: String(saved) !== "" },
      ...{ source: sources[name], overridden: isStrongerThanFile(sources[name]), isActive: isActive(name, config) },
      needsRestart: apply === "restart" && String(saved) !== String(running.config[name]),
    };
  };
}

/** With no value, it goes back to its default. */
async function write(runtime: Runtime, { name: given, value }: { name: string; value?: unknown }): Promise<Setting> {
  let name: SymbolName | undefined;
  try {
    name = symbolNamed(given, "Not saved");
    if (String(value).includes(HIDDEN)) {
      throw new MoteError("invalid", `Not saved: ${HIDDEN} only stands for a secret. Write the secret in its place.`);
    }
    await editConfig(runtime.settings.inputs, {
      [name]: value === undefined ? value : parseValue(name, value, "Not saved"),
    });
    await runtime.settings.reload();
  } catch (error) {
    if (!(error instanceof MoteError) || error.code !== "setting") throw error;
    throw new HttpError(name ? 400 : 404, "setting", messageOf(error));
  }
  return (await viewer(runtime))(name);
}

export const SETTING_ROUTES: Route[] = [
  route("GET /api/settings", "owner", "Every setting and its declaration. Of a secret, only whether it is set", {
    output: z.array(settingSchema),
    run: async ({ runtime }) => SYMBOL_NAMES.map(await viewer(runtime)),
  }),
  route("PUT /api/settings/{name}", "owner", "Save a setting in config.json, and apply it unless it needs a restart", {
    input: z.strictObject({ name: z.string(), value: valueSchema }),
    output: settingSchema,
    run: ({ runtime, input }) => write(runtime, input),
  }),
  route("DELETE /api/settings/{name}", "owner", "Take a setting out of config.json", {
    input: z.object({ name: z.string() }),
    output: settingSchema,
    run: ({ runtime, input }) => write(runtime, input),
  }),
];
