// Lets `npm start` and `npm test` work in a fresh clone: installs what is missing and rebuilds what is stale.
// Plain JavaScript, because it runs before anything that could compile it is installed.
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";

/** @type {(path: string) => number} When a file, or anything in a folder, last changed; 0 if it is missing. */
const changedAt = (path) => {
  const stat = statSync(path, { throwIfNoEntry: false });
  if (!stat?.isDirectory()) return stat?.mtimeMs ?? 0;
  return Math.max(stat.mtimeMs, ...readdirSync(path).map((name) => changedAt(join(path, name))));
};

/** @type {(...args: string[]) => void} Keeps off stdin and stdout, which belong to the chat that follows. */
const npm = (...args) => {
  const { status } = spawnSync("npm", args, { stdio: ["ignore", 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
};

const installedAt = changedAt("node_modules/.package-lock.json");
if (!existsSync("node_modules/tsx") || installedAt < changedAt("package-lock.json"))
  npm("ci", "--include=dev", "--loglevel=error");

const sourcesAt = Math.max(...["src", "channels", "tools", "console", "scripts"].map(changedAt));
if (changedAt("dist/mote.cjs") < sourcesAt) npm("run", "--silent", "build");
