/** Gets the models of the built-in engine. Each is made in a work folder, and has its own name only once it is whole. */
import { mkdir, readFile, rename, rm, rmdir, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { systemClock as clock } from "../../kernel/clock.js";
import type { Config } from "../../kernel/config/symbols.gen.js";
import { errnoOf, MoteError, messageOf } from "../../kernel/errors.js";
import { MB } from "../../kernel/memory-guard.js";
import { createDispatcher } from "../../kernel/net/http-client.js";
import { offlineError } from "../../kernel/net/offline.js";
import { syncPath } from "../../kernel/storage/durable.js";
import { listOf } from "../../kernel/text.js";
import type { Repo } from "../../llm/store/catalogue.js";
import { Claim } from "../../llm/store/claim.js";
import { copyFile } from "../../llm/store/copy.js";
import { checkRoom, type Transfer } from "../../llm/store/draft.js";
import { Hub } from "../../llm/store/hub.js";
import { type Progress, WORK_SUFFIX } from "../../llm/store/job.js";
import { exportIn, type Place, voiceFiles, voicePlace, WEIGHTS, whisperPlace } from "./locate.js";
import { parseCard, preparedVoice, prepareVoice } from "./piper.js";
import { convertWhisper, describeWhisper } from "./whisper.js";

const VOICES: Repo = { repo: "rhasspy/piper-voices", revision: "main" };
const SILENCE_MS = 20_000;
const JSON_BYTES_MAX = 8 * MB;

interface Options {
  onStatus(text: string): void;
  signal: AbortSignal;
}

interface Work extends Omit<Transfer, "report"> {
  /** Where the finished files go. */
  output: string;
  step(verb: string): Transfer["report"];
}

/** Gets what is missing for each direction that is `builtin`. With nothing missing, it uses no network. */
export async function fetchSpeechModels(config: Config, options: Options): Promise<void> {
  const { signal } = options;
  signal.throwIfAborted();
  const whisper = config.STT === "builtin" ? whisperPlace(config) : undefined;
  const voice = config.TTS === "builtin" ? voicePlace(config) : undefined;
  const missing = [
    ...(whisper?.hubPath && !exportIn(whisper.folder) ? [whisper] : []),
    ...(voice?.hubPath && !preparedVoice(voice.folder) ? [voice] : []),
  ];
  if (config.OFFLINE && missing.length > 0) {
    const folders = listOf(missing.map(({ folder }) => folder));
    throw offlineError(listOf(missing.map(({ name }) => name)), `Copy ${folders} from a board that is set up`);
  }
  const dispatcher = createDispatcher(config.PROXY_URL);
  const hub = new Hub({ url: config.MODEL_HUB_URL, dispatcher, clock, silenceMs: SILENCE_MS });
  // The hub tries again after any fault but a `MoteError`.
  const hangUp = (): Promise<void> => dispatcher.destroy(new MoteError("cancelled", "The download was stopped."));
  signal.addEventListener("abort", hangUp);
  try {
    if (whisper) await install(whisper, exportIn, makeWhisper, { ...options, hub });
    if (voice?.hubPath) await install(voice, preparedVoice, makeVoice, { ...options, hub });
    else if (voice) voiceFiles(config);
  } finally {
    signal.removeEventListener("abort", hangUp);
    await hangUp();
  }
}

async function install(
  place: Place,
  find: (folder: string) => object | undefined,
  make: (place: Place, work: Work) => Promise<void>,
  { hub, signal, onStatus }: Options & { hub: Hub },
): Promise<void> {
  if (find(place.folder)) return;
  const folder = place.folder + WORK_SUFFIX;
  const output = join(folder, "output");
  const claim = new Claim(folder, clock, { bytes: 0, totalBytes: 0 });
  try {
    let looks = 0;
    await claim.take(() => {
      signal.throwIfAborted();
      if (looks++ === 0) onStatus(`Waiting for another process that is getting ${place.name}.`);
    });
    if (!find(place.folder)) {
      await rm(output, { recursive: true, force: true });
      await mkdir(output);
      const step = (verb: string): Transfer["report"] => reporter(`${verb} ${place.name}`, onStatus);
      await make(place, { hub, folder, output, step, signal: AbortSignal.any([signal, claim.lost]) });
      await claim.renew();
      syncPath(output);
      await rm(place.folder, { recursive: true, force: true });
      await rename(output, place.folder);
      syncPath(dirname(folder));
    }
    // A waiter may be putting down its claim just now. It then clears the folder in its turn.
    await rm(folder, { recursive: true, force: true }).catch(() => undefined);
  } catch (error) {
    signal.throwIfAborted();
    const fix = !(error instanceof MoteError) && errnoOf(error) ? ". Set MODEL_DIR to a writable folder with room" : "";
    const message = `Cannot get ${place.name}: ${messageOf(error).replace(/\.$/, "")}${fix}.`;
    throw new MoteError(error instanceof MoteError ? error.code : "storage", message);
  } finally {
    // The folder stays, rightly, when it holds a download to resume.
    await rmdir(output).catch(() => undefined);
    await claim
      .release()
      .then(() => rmdir(folder))
      .catch(() => undefined);
  }
}

async function makeWhisper({ hubPath = "", ownPath }: Place, work: Work): Promise<void> {
  const repo = { repo: hubPath, revision: "main" };
  const readOwn = (path: string): Promise<string> =>
    readFile(path, "utf8").catch((error) => {
      throw new MoteError("invalid", `${messageOf(error)}. Copy that file from where ${WEIGHTS} came from`);
    });
  const description = await describeWhisper((name) =>
    ownPath ? readOwn(join(ownPath, name)) : readSmall(work.hub, repo, name),
  );
  const path = ownPath ? join(ownPath, WEIGHTS) : await download(repo, WEIGHTS, work);
  await convertWhisper(path, description, { ...work, folder: work.output, report: work.step("Converting") });
}

async function makeVoice({ name, hubPath = "" }: Place, work: Work): Promise<void> {
  const card = parseCard(await readSmall(work.hub, VOICES, `${hubPath}.json`), `${name}.onnx.json`);
  const raw = await download(VOICES, hubPath, work);
  await checkRoom(work.folder, (await stat(raw)).size);
  prepareVoice(raw, card, work.output);
}

async function download(repo: Repo, name: string, work: Work): Promise<string> {
  const file = await work.hub.find(repo, name);
  return copyFile(file, { kind: "download" }, { ...work, report: work.step("Downloading") });
}

async function readSmall(hub: Hub, repo: Repo, name: string): Promise<string> {
  const file = await hub.find(repo, name);
  if (file.size > JSON_BYTES_MAX) throw new MoteError("too_large", `the hub's ${name} is far too large`);
  return String(await hub.readAll(file));
}

/** Speaks at each tenth of the way. */
function reporter(what: string, onStatus: Options["onStatus"]): Transfer["report"] {
  let last: number | undefined;
  return ({ bytes, totalBytes }: Progress): void => {
    const percent = Math.min(100, Math.floor((bytes / totalBytes) * 10) * 10);
    if (percent !== last) onStatus(`${what}: ${percent}% of ${Math.ceil(totalBytes / MB)} MB`);
    last = percent;
  };
}
