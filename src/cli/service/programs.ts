import { spawnSync } from "node:child_process";
import { MoteError, messageOf } from "../../kernel/errors.js";

/** Runs a system program to its end, and gives what it printed. Throws with its own words if it fails. */
export function system(program: string, ...args: string[]): string {
  const env = { ...process.env, PATH: `${process.env.PATH}:/usr/sbin` };
  const { status, stdout, stderr, error } = spawnSync(program, args, { env, encoding: "utf8" });
  if (error) throw new MoteError("unavailable", `This needs the program ${program}, which is missing. Install it.`);
  if (status !== 0) throw new MoteError("unavailable", `${program} ${args[0]} failed: ${stderr.trim()}`);
  return stdout;
}

/** What systemd knows of the service. */
export function serviceFacts(): Record<string, string | undefined> {
  const properties = "LoadState,ActiveState,SubState,UnitFileState,MainPID,NRestarts,MemoryCurrent";
  try {
    const lines = system("systemctl", "show", `--property=${properties}`, "mote.service").split("\n");
    return Object.fromEntries(lines.map((line) => line.split("=")));
  } catch (error) {
    const ways = "`mote run` needs none, `mote service unit` prints the unit, and --root FOLDER installs into an image";
    throw new MoteError("unavailable", `No systemd answers here. ${ways}.\n${messageOf(error)}`);
  }
}

/** The words as a shell must be given them. */
export function shellLine(words: string[]): string {
  return words.map((word) => (/^[\w/.:=@,+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(" ");
}
