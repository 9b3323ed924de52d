import { sleep, systemClock } from "../clock.js";
import { MoteError } from "../errors.js";
import { settleFolder, tryLock, type Unlock } from "../storage/folder-lock.js";
import { parseUserJson, readUserText, withoutVersion, writeUserText } from "../storage/user-file.js";
import { namesIn, withName, withoutName } from "./json-edit.js";
import { canonicalName, symbolNamed, type Value } from "./kconfig.js";
import { type ConfigInputs, configPath, resolveConfig } from "./layers.js";

const LOCK_TRIES = 200;
const LOCK_RETRY_MS = 50;

type Changes = Record<string, Value | undefined>;

/**
 * Sets symbols in `config.json`, or removes those given as `undefined`, and keeps the user's comments.
 * An edit that is wrong is not written. One that leaves an older fault is, so that faults can be mended one by one.
 */
export async function editConfig(inputs: ConfigInputs, changes: Changes): Promise<void> {
  const path = configPath(inputs.folder);
  await settleFolder(inputs.folder);
  const unlock = await lock(inputs.folder);
  try {
    const before = readUserText(path)?.trimEnd() || "{}";
    const after = applyChanges(before, changes, path);
    withoutVersion(await parseUserJson(after, path), path);
    const fault = await faultOf(inputs, after);
    const isOurs = Object.keys(changes).some((name) => fault?.message.includes(`: ${name} `));
    if (fault && (isOurs || !(await faultOf(inputs, before)))) throw fault;
    writeUserText(path, after);
    if (fault) throw new MoteError("setting", `Saved, but there is more to correct. ${fault.message}`);
  } finally {
    await unlock();
  }
}

/** Two commands that edit at once would each write the file without the other's change. */
async function lock(folder: string): Promise<Unlock> {
  for (let tries = 0; tries < LOCK_TRIES; tries++) {
    const unlock = await tryLock(folder, "config");
    if (unlock) return unlock;
    await sleep(systemClock, LOCK_RETRY_MS);
  }
  throw new MoteError("busy", `Another command is editing ${configPath(folder)}. Try again.`);
}

function applyChanges(original: string, changes: Changes, path: string): string {
  let text = original;
  for (const [name, value] of Object.entries(changes)) {
    const spellings = namesIn(text).filter((written) => canonicalName(written) === name);
    const kept = spellings.at(-1) ?? symbolNamed(name, path);
    for (const spelling of value === undefined ? spellings : spellings.slice(0, -1)) text = withoutName(text, spelling);
    if (value !== undefined) text = withName(text, kept, value);
  }
  return text;
}

/** The service has its own variables and flags, so the file must hold up without this shell's. */
async function faultOf(inputs: ConfigInputs, text: string): Promise<MoteError | undefined> {
  try {
    await resolveConfig({ ...inputs, env: {}, overrides: {} }, text);
    return undefined;
  } catch (error) {
    if (error instanceof MoteError) return error;
    throw error;
  }
}
