/** Loaded into the service under trial. It records what has been synced, and can die or fail at a call to the disk. */
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";

const { MOTE_HOME = "", PROBE_RECORDS = "", PROBE_DIES_AT } = process.env;
const real = { ...fs };
let callsLeft = Number(PROBE_DIES_AT) || Number.POSITIVE_INFINITY;

function step(): void {
  if (--callsLeft === 0) process.kill(process.pid, "SIGKILL");
}

/** What a sync that begins now will have made durable. */
function stateOf(fd: number): object {
  const stats = fs.fstatSync(fd);
  if (!stats.isDirectory()) return { inode: stats.ino, size: stats.size };
  const folder = fs.readlinkSync(`/proc/self/fd/${fd}`);
  const inodeOf = (name: string): number => fs.lstatSync(join(folder, name), { throwIfNoEntry: false })?.ino ?? 0;
  return { folder, names: Object.fromEntries(fs.readdirSync(folder).map((name) => [name, inodeOf(name)])) };
}

function recordSyncs(): void {
  const records = fs.openSync(join(PROBE_RECORDS, "syncs"), "a");
  const record = (state: object): number => fs.writeSync(records, `\n${JSON.stringify(state)}`);
  fs.openSync = (path, flags, mode) => {
    const fd = real.openSync(path, flags, mode);
    // The inode may have had an earlier life.
    if (/^[wa]/.test(String(flags)) && fs.fstatSync(fd).size === 0) record(stateOf(fd));
    return fd;
  };
  fs.fsyncSync = (fd) => {
    step();
    real.fsyncSync(fd);
    record(stateOf(fd));
  };
  const fdatasync = (fd: number, done: fs.NoParamCallback): void => {
    step();
    const state = stateOf(fd);
    real.fdatasync(fd, (error) => {
      if (!error) record(state);
      done(error);
    });
  };
  Object.assign(fs, { fdatasync });
}

/** Until its folder is synced, a power cut may undo a rename. */
function keepWhatRenamesReplace(): void {
  fs.renameSync = (...paths) => {
    step();
    for (const path of paths.map(String).filter((each) => !each.endsWith(".tmp") && fs.existsSync(each))) {
      const copy = join(PROBE_RECORDS, `${encodeURIComponent(path)}-${fs.statSync(path).ino}`);
      fs.copyFileSync(path, `${copy}~`);
      real.renameSync(`${copy}~`, copy);
    }
    real.renameSync(...paths);
  };
}

if (PROBE_RECORDS) {
  recordSyncs();
  keepWhatRenamesReplace();
}
fs.writeFileSync = (target, ...rest) => {
  step();
  // A read-only mount spares the files that are open already. A card that fails does not.
  if (typeof target === "number") fs.accessSync(MOTE_HOME, fs.constants.W_OK);
  real.writeFileSync(target, ...rest);
};
syncBuiltinESMExports();
