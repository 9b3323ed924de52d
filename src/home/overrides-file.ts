import { join } from "node:path";
import { type WatchOptions, watchUserFile } from "../kernel/storage/watched-file.js";
import type { Override } from "./overrides.js";

interface OverridesOptions extends Pick<WatchOptions, "clock" | "log" | "warn"> {
  /** The data folder. */
  folder: string;
  apply(overrides: Override[]): void;
}

/** Follows `overrides.json`, and resolves after the first read. */
export function watchOverrides({ folder, apply, ...options }: OverridesOptions): Promise<{ stop(): void }> {
  const path = join(folder, "overrides.json");
  return watchUserFile({
    ...options,
    path,
    async prepare(text) {
      const overrides = text ? await (await import("./overrides-format.js")).readOverrides(text, path) : [];
      return () => apply(overrides);
    },
  });
}
