/** The real embedder behind a cache of float32 vectors in the user's cache folder, so that a second run is quick. */
import { appendFileSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { Settings } from "../../src/kernel/config/settings.js";
import { decodePacket, encodePacket } from "../../src/kernel/packet.js";
import { readIfPresent } from "../../src/kernel/storage/durable.js";
import type { Embed } from "../../src/llm/helpers.js";
import { keyOf } from "../../src/memory/search/keywords.js";
import { Runtime } from "../../src/runtime.js";
import { fetchModel } from "./models.js";

const KEY_BYTES = 8;

export interface Embedder {
  embed: Embed;
  close(): Promise<void>;
}

function readCache(path: string): Map<number, Float32Array> {
  const rows = new Map<number, Float32Array>();
  const bytes = readIfPresent(path) ?? Buffer.alloc(0);
  try {
    for (let at = 0; at < bytes.length; ) {
      const packet = decodePacket(bytes, at + KEY_BYTES);
      if (packet.rows[0]) rows.set(bytes.readDoubleLE(at), packet.rows[0]);
      at = packet.end;
    }
    return rows;
  } catch {
    rmSync(path);
    return new Map();
  }
}

export async function cachedEmbedder(): Promise<Embedder> {
  const folder = mkdtempSync(join(tmpdir(), "mote-bench-"));
  const settings = await Settings.load({ folder, env: process.env, overrides: { WS: false } });
  await fetchModel(settings.config.EMBEDDING_MODEL);
  const { models } = new Runtime(settings, { isService: false });
  const first = await models.vectors(["a"], { signal: new AbortController().signal });
  if (!first) throw new Error("There is no embedder. See EMBEDDING_MODEL.");
  const { model, dimensions } = first;
  const path = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "mote/bench", `${keyOf(model)}.vectors`);
  mkdirSync(dirname(path), { recursive: true });
  const cache = readCache(path);

  const embed: Embed = async (texts, { signal }) => {
    const fresh = texts.filter((text) => !cache.has(keyOf(text)));
    const made = fresh.length > 0 ? await models.vectors(fresh, { signal }) : undefined;
    for (const [n, row] of made?.rows.entries() ?? []) {
      const key = keyOf(fresh[n] ?? "");
      const head = Buffer.alloc(KEY_BYTES);
      head.writeDoubleLE(key);
      appendFileSync(path, Buffer.concat([head, encodePacket({ model, dimensions, rows: [row] }, "float32")]));
      cache.set(key, row);
    }
    return { model, dimensions, rows: texts.flatMap((text) => cache.get(keyOf(text)) ?? []) };
  };
  return { embed, close: () => models.close().finally(() => rmSync(folder, { recursive: true, force: true })) };
}
