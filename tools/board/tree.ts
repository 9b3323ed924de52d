import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { MoteError } from "../../src/api/index.js";

/** sys/ and proc/. Which files exist depends on the board, so one that cannot be read is a reading that it lacks. */
export class Tree {
  constructor(readonly root: string) {}

  async text(path: string): Promise<string | undefined> {
    return (await readFile(join(this.root, path), "utf8").catch(() => "")).trim() || undefined;
  }

  async integer(path: string): Promise<number | undefined> {
    const text = (await this.text(path)) ?? "";
    return /^-?\d+$/.test(text) ? Number(text) : undefined;
  }

  /** A table with spaces between its columns. */
  async rows(path: string): Promise<string[][]> {
    return (await this.text(path))?.split("\n").map((line) => line.trim().split(/\s+/)) ?? [];
  }

  /** The paths of the entries whose names match, with zone2 before zone10. */
  async list(folder: string, pattern = /./): Promise<string[]> {
    const names = await readdir(join(this.root, folder)).catch(() => []);
    return names
      .filter((name) => pattern.test(name))
      .sort((a, b) => a.length - b.length || (a < b ? -1 : 1))
      .map((name) => `${folder}/${name}`);
  }

  unreadable(path: string): MoteError {
    return new MoteError("unavailable", `${join(this.root, path)} is missing or unreadable. Check SYSTEM_ROOT.`);
  }
}
