/** What a running Mote needs done to its backups, in a process whose memory it gets back. The order comes on stdin. */
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join, relative } from "node:path";
import { text } from "node:stream/consumers";
import * as z from "zod/mini";
import { MoteError, messageOf } from "../kernel/errors.js";
import { parseJson } from "../kernel/json.js";
import { readArchive, writeArchive } from "../kernel/storage/archive.js";
import {
  automaticIn,
  automaticPath,
  backupsIn,
  isFromNewer,
  prune,
  takeBackup,
  withBackups,
} from "../kernel/storage/backups.js";
import { readIfPresent, writeDurably } from "../kernel/storage/durable.js";
import { snapshot } from "../kernel/storage/snapshot.js";
import { giveToOwner, withDraft } from "../kernel/storage/swap.js";
import { stampOf } from "../kernel/storage/watched-file.js";
import { NoteFile } from "../memory/notes/note-file.js";
import { eraserOf, scrubCopies, scrubRecords } from "../memory/notes/scrub.js";

const migrationSchema = z.object({ folder: z.string(), models: z.string(), path: z.string(), keptMax: z.int() });
const scrubSchema = z.object({ folder: z.string(), texts: z.array(z.string()), channel: z.optional(z.string()) });
type Scrub = z.infer<typeof scrubSchema>;

/** Mote stands still until the backup is done. systemd would take it for hung, and kill it at every attempt. */
function standInForMote(): void {
  const say = (): unknown => execFile("systemd-notify", ["WATCHDOG=1", "EXTEND_TIMEOUT_USEC=60000000"], () => {});
  say();
  setInterval(say, 10_000).unref();
}

/** Files migrate one by one, as each is next written. One backup serves for all that it holds as they still are. */
async function beforeMigration({ path, keptMax, ...place }: z.infer<typeof migrationSchema>): Promise<void> {
  const last = automaticIn(place.folder).find((each) => each.includes("-before-migration-"));
  const held = last ? await readArchive(last).catch(() => undefined) : undefined;
  const bytes = readFileSync(path);
  const name = relative(place.folder, path);
  if (held?.files[`data/${name}`] === createHash("sha256").update(bytes).digest("hex")) return;
  const { leftOut } = await takeBackup(place, automaticPath(place.folder, "migration"));
  if (leftOut.some((link) => `${name}/`.startsWith(`${link}/`))) writeDurably(`${path}.old`, bytes);
  await prune(place.folder, keptMax);
}

const namesIn = (folder: string): string[] => readdirSync(folder, { recursive: true, encoding: "utf8" }).sort();

/** Does to an unpacked backup what forgetting does to the data folder. A member reaches only their channel's notes. */
function forgetIn(copy: string, { texts, channel }: Scrub): void {
  const forgotten = new Set(texts.map((each) => each.toLowerCase()));
  const isGone = (name: string, note: string): boolean =>
    (!channel || name.startsWith(`memory/${channel}-`)) && forgotten.has(note.replace(/[.。]$/, "").toLowerCase());
  const names = namesIn(copy).filter((name) => /^(memory\/.*|config\/USER)\.md$/.test(name));
  const files = names
    .filter((name) => !channel || name.startsWith(`memory/${channel}-`))
    .map((name) => new NoteFile(copy, name));
  for (const file of files) {
    file.refresh();
    const gone = [...file].map((note) => note.text).filter((note) => isGone(file.name, note));
    if (gone.length > 0) file.remove(new Set(gone));
  }
  scrubCopies(files, texts);
  scrubRecords(copy, eraserOf(texts), channel);
  const past = join(copy, "memory", "replaced.jsonl");
  const lines = String(readIfPresent(past) ?? "").split("\n");
  const kept = lines.filter((line) => {
    const version = z.object({ file: z.string(), text: z.string() }).safeParse(parseJson(line)).data;
    return !version || !isGone(version.file, version.text);
  });
  if (kept.length < lines.length) writeDurably(past, kept.join("\n"));
}

async function scrub(file: string, order: Scrub): Promise<void> {
  if (file.endsWith(".part")) return rmSync(file);
  await withDraft(order.folder, async (copy) => {
    const { createdAt } = await readArchive(file, copy);
    const stamps = (): string =>
      namesIn(copy)
        .map((name) => stampOf(join(copy, name)))
        .join();
    const before = stamps();
    forgetIn(copy, order);
    if (stamps() === before) return;
    await writeArchive(file, snapshot(copy, () => false).items, createdAt);
    giveToOwner(order.folder, file);
  });
}

async function scrubAll(order: Scrub): Promise<void> {
  // A restore that was killed leaves what it had unpacked, and taking the room clears it.
  await withDraft(order.folder, async () => {});
  for (const file of backupsIn(order.folder).filter((path) => existsSync(path) && statSync(path).isFile())) {
    await scrub(file, order).catch((error) => {
      // A file that will never be readable must not keep a note from being forgotten.
      if (!(isFromNewer(error) || (error instanceof MoteError && error.code === "invalid"))) throw error;
      console.log(`${file} is no backup that this Mote can read, and may still hold a forgotten note. Delete it.`);
    });
  }
}

try {
  const order = z.union([migrationSchema, scrubSchema]).parse(parseJson(await text(process.stdin)));
  if (process.env.NOTIFY_SOCKET && "path" in order) standInForMote();
  await withBackups(order.folder, () => ("texts" in order ? scrubAll(order) : beforeMigration(order)));
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}
