import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { BACKUP_WORKER, WORKER_MS, workerError } from "./durable.js";

/** Takes forgotten words out of backups/, in a process of its own. Gives what it has to say of files it could not read. */
export async function scrubBackups(folder: string, texts: readonly string[], channel?: string): Promise<string> {
  const running = promisify(execFile)(process.execPath, [BACKUP_WORKER], { timeout: WORKER_MS });
  running.child.stdin?.on("error", () => {}).end(JSON.stringify({ folder, texts, channel }));
  const { stdout } = await running.catch((error) => {
    throw workerError("The note is still there, because it cannot be taken out of the backups.", error);
  });
  return stdout.trim();
}
