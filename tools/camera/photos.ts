import { existsSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { MoteError, type Picture, type Workspace, writeDurably } from "../../src/api/index.js";

const PICTURE_MB_MAX = 8;
export const PICTURE_BYTES_MAX = PICTURE_MB_MAX * 1024 * 1024;

const FOLDER = "photos";
const PHOTOS_KEPT = 20;
/** Numbered and not dated, since a board with no clock battery can wake in the past. */
const PHOTO_NAME = /^capture-(\d{6,12})\.(?:jpg|png|gif|webp)$/;

/** How each type of file starts, in hexadecimal. */
const MAGIC = { jpeg: /^ffd8ff/, png: /^89504e470d0a1a0a/, gif: /^474946383[79]61/, webp: /^52494646.{8}57454250/ };

export function tooLarge(source: string): MoteError {
  return new MoteError("too_large", `${source} is larger than ${PICTURE_MB_MAX} MB. Use a lower resolution.`);
}

/** Goes by the content, so that no other kind of file is sent to a model because of its name. */
export function pictureOf(bytes: Buffer, source: string): Picture {
  const [type] = Object.entries(MAGIC).find(([, magic]) => magic.test(bytes.toString("hex", 0, 12))) ?? [];
  if (!type) throw new MoteError("invalid", `${source} is not a JPEG, PNG, GIF or WebP picture.`);
  return { bytes, type: `image/${type}` };
}

export async function readPicture(path: string, source: string): Promise<Picture> {
  const stats = await stat(path).catch(() => undefined);
  if (!stats?.isFile()) throw new MoteError("not_found", `${source} is missing, or is not a plain file.`);
  if (stats.size > PICTURE_BYTES_MAX) throw tooLarge(source);
  return pictureOf(await readFile(path), source);
}

const serialOf = (name = ""): number => Number(PHOTO_NAME.exec(name)?.[1] ?? 0);

/** Newest first. Other files in the folder are the user's. */
function photosIn(folder: string): string[] {
  const names = existsSync(folder) ? readdirSync(folder) : [];
  return names.filter((name) => PHOTO_NAME.test(name)).sort((a, b) => serialOf(b) - serialOf(a));
}

export function latestPhoto(workspace: Workspace): string | undefined {
  const [name] = photosIn(workspace.resolve(FOLDER));
  return name && `${FOLDER}/${name}`;
}

/** Returns its path in the workspace, and drops the oldest photos. */
export function savePhoto(workspace: Workspace, { bytes, type }: Picture): string {
  const folder = workspace.resolve(FOLDER);
  const earlier = photosIn(folder);
  const extension = type.replace("image/", "").replace("jpeg", "jpg");
  const path = `${FOLDER}/capture-${String(serialOf(earlier[0]) + 1).padStart(6, "0")}.${extension}`;
  mkdirSync(folder, { recursive: true });
  writeDurably(workspace.resolve(path), bytes);
  for (const name of earlier.slice(PHOTOS_KEPT - 1)) rmSync(join(folder, name), { force: true });
  return path;
}
