/** A backup's file: a .tar.gz of plain files and folders under data/, and last a manifest of their checksums. */
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { pipeline as pipe } from "node:stream";
import { pipeline } from "node:stream/promises";
import { createGunzip, createGzip } from "node:zlib";
import { Header, Parser, Pax, type ReadEntry } from "tar";
import * as z from "zod/mini";
import { errnoOf, MoteError, messageOf } from "../errors.js";
import { parseJson } from "../json.js";
import { moteVersion } from "../paths.js";
import { clip } from "../text.js";
import { FILE_MODE, FOLDER_MODE, newerFormat, storageError, syncPath } from "./durable.js";
import { ENTRIES_MAX, type Item } from "./snapshot.js";

const VERSION = 1;
const MANIFEST = "manifest.json";
const MANIFEST_BYTES_MAX = 16 * 2 ** 20;
const BYTES_MAX = 4 * 2 ** 30;
const BLOCK = 512;
const MOTE: string = moteVersion();

const envelope = z.object({ format: z.literal("mote-backup"), version: z.int() });
const manifestSchema = z.object({ mote: z.string(), createdAt: z.string(), files: z.record(z.string(), z.string()) });
type Manifest = z.infer<typeof manifestSchema>;

const rankOf = (version: string): number => version.split(/\D/, 3).reduce((rank, part) => rank * 1e4 + Number(part), 0);

async function* blocksOf(path: string, item: Omit<Item, "name">, files: Manifest["files"]): AsyncGenerator<Buffer> {
  const { size, mode, mtime, content } = item;
  const header = new Header({ path, size, mode, mtime, type: content ? "File" : "Directory" });
  if (header.encode()) yield new Pax({ path }).encode();
  if (header.block) yield header.block;
  if (!content) return;
  const hash = createHash("sha256");
  for await (const chunk of content()) {
    hash.update(chunk);
    yield chunk;
  }
  files[path] = hash.digest("hex");
  yield Buffer.alloc((BLOCK - (size % BLOCK)) % BLOCK);
}

/** The file appears only once all of it is on the disk. */
export async function writeArchive(file: string, items: Item[], createdAt = new Date().toISOString()): Promise<void> {
  if (items.reduce((sum, { size }) => sum + size, 0) > BYTES_MAX) {
    throw new MoteError("too_large", "The data folder holds more than 4 GB. Move large files out of it.");
  }
  async function* blocks(): AsyncGenerator<Buffer> {
    const files = {};
    for (const item of items) yield* blocksOf(`data/${item.name}`, item, files);
    const manifest = { format: "mote-backup", version: VERSION, mote: MOTE, createdAt, files };
    const bytes = Buffer.from(JSON.stringify(manifest, null, 2));
    yield* blocksOf(MANIFEST, { size: bytes.length, mode: FILE_MODE, mtime: new Date(), content: () => [bytes] }, {});
    yield Buffer.alloc(2 * BLOCK);
  }
  const draft = `${file}.part`;
  try {
    fs.rmSync(draft, { force: true });
    const fd = fs.openSync(draft, "wx", FILE_MODE);
    await pipeline(blocks, createGzip(), fs.createWriteStream(draft, { fd, flush: true }));
    fs.renameSync(draft, file);
    syncPath(dirname(file));
  } catch (error) {
    if (fs.existsSync(draft)) fs.rmSync(draft);
    throw error instanceof MoteError ? error : storageError(`write ${file}`, error);
  }
}

/** Calls `take` for each entry, and lets what it or its listeners throw end the reading. */
async function parse(file: string, take: (entry: ReadEntry) => void): Promise<void> {
  const refuse = (error: unknown): never => {
    throw error;
  };
  // It is fed by hand and never buffers, so all of its events come inside `write`.
  const parser = new Parser({ strict: true, brotli: false, zstd: false }).on("entry", take).on("error", refuse);
  parser.on("ignoredEntry", take);
  let bytes = 0;
  // Not as a stage of the pipeline, which would report its own abort in place of the reason.
  for await (const chunk of pipe(fs.createReadStream(file), createGunzip(), () => {})) {
    if (bytes === 0 && chunk[0] === 0x1f) throw new Error("it is compressed twice");
    bytes += chunk.length;
    if (bytes > BYTES_MAX * 1.1) throw new Error("it unpacks to more than 4 GB");
    parser.write(chunk);
  }
  parser.end();
}

/** Hashes a file as it passes, and with `path` writes it there. */
function drain(entry: ReadEntry, path: string | undefined, open: Set<number>, onEnd: (sum: string) => void): void {
  const hash = createHash("sha256");
  const fd = path === undefined ? undefined : fs.openSync(path, "wx", FILE_MODE | ((entry.mode ?? 0) & 0o100));
  if (fd !== undefined) open.add(fd);
  entry.on("end", () => {
    onEnd(hash.digest("hex"));
    if (fd === undefined) return;
    // A note that was written by hand is dated by its file.
    if (entry.mtime) fs.futimesSync(fd, entry.mtime, entry.mtime);
    open.delete(fd);
    fs.closeSync(fd);
  });
  entry.on("data", (chunk) => {
    hash.update(chunk);
    if (fd !== undefined) fs.writeFileSync(fd, chunk);
  });
}

/** Its path in the data folder. */
function nameOf({ path, type }: ReadEntry): string {
  const [top, ...steps] = path.replace(/\/$/, "").split("/");
  if (top !== "data" || steps.some((step) => /^\.{0,2}$/.test(step))) {
    throw new Error(`${clip(path, 80)} lies outside its data folder`);
  }
  if (type !== "File" && type !== "Directory") throw new Error(`${clip(path, 80)} is a link or a special file`);
  return steps.join("/");
}

function checked(file: string, text: Buffer, sums: Map<string, string>): Manifest {
  const raw = parseJson(String(text));
  const version = envelope.safeParse(raw).data?.version;
  if (version !== undefined && version > VERSION) throw newerFormat(file, version, VERSION);
  const manifest = manifestSchema.safeParse(raw).data;
  if (version === undefined || !manifest) throw new Error("it has no manifest");
  if (rankOf(manifest.mote) > rankOf(MOTE)) {
    throw new MoteError(
      "storage",
      `${file} is from Mote ${clip(manifest.mote, 20)}, and this is ${MOTE}. Upgrade Mote.`,
    );
  }
  const odd = [...sums.keys(), ...Object.keys(manifest.files)].find((path) => sums.get(path) !== manifest.files[path]);
  if (odd !== undefined) throw new Error(`${clip(odd, 80)} does not match the manifest`);
  return manifest;
}

/** Verifies all of a backup, and with `into` unpacks it there on the way. Throws `invalid` if it is no sound one. */
export async function readArchive(file: string, into?: string): Promise<Manifest> {
  const [sums, open, text] = [new Map<string, string>(), new Set<number>(), [] as Buffer[]];
  let [count, bytes] = [0, 0];
  const take = (entry: ReadEntry): void => {
    const { path, type, size } = entry;
    bytes += size;
    if (++count > ENTRIES_MAX + 2 || bytes > BYTES_MAX + MANIFEST_BYTES_MAX) throw new Error("it is too large");
    if (path === MANIFEST && size <= MANIFEST_BYTES_MAX && text.length === 0) {
      return void entry.on("data", (chunk) => text.push(chunk));
    }
    const name = nameOf(entry);
    const target = into && join(into, name);
    if (target) fs.mkdirSync(type === "File" ? dirname(target) : target, { recursive: true, mode: FOLDER_MODE });
    if (type === "File") drain(entry, target, open, (sum) => sums.set(path, sum));
    else entry.resume();
  };
  try {
    await parse(file, take);
    return checked(file, Buffer.concat(text), sums);
  } catch (error) {
    if (error instanceof MoteError) throw error;
    if (/^E[A-Z]+$/.test(errnoOf(error) ?? "")) throw storageError(`${into ? "unpack" : "read"} ${file}`, error);
    throw new MoteError("invalid", `${file} is damaged, or is no backup of Mote's: ${messageOf(error)}.`);
  } finally {
    for (const fd of open) fs.closeSync(fd);
  }
}
