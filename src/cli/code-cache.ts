/**
 * V8's bytecode for the chunks that a start needs, which saves a third of it. Node 20 has no such cache, and that of
 * later versions lives in a folder that the service can write. This one is made on installing, and only read after.
 * It imports nothing of Mote, because it must be in place before any of that loads.
 */
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join } from "node:path";
import { Script } from "node:vm";
import { crc32 } from "node:zlib";

const CHECKSUM_BYTES = 4;

const folderOf = (dist: string): string => join(dist, "compiled", `${process.arch}-${process.version}`);

function compile(path: string, cachedData?: Buffer): Script {
  const source = `(function(exports,require,module,__filename,__dirname){${readFileSync(path, "utf8")}\n})`;
  return new Script(source, { filename: path, cachedData });
}

/** A chunk for which `scriptOf` has nothing is left to Node, and so is a plug-in's file. */
function loadChunksBy(dist: string, scriptOf: (path: string) => Script | undefined): void {
  const { extensions } = createRequire(join(dist, "mote.cjs"));
  const chunks = join(dist, "chunks");
  extensions[".cjs"] = (module, path): unknown => {
    const script = dirname(path) === chunks ? scriptOf(path) : undefined;
    if (!script) return extensions[".js"](module, path);
    return script.runInThisContext()(module.exports, module.require.bind(module), module, path, chunks);
  };
}

/** V8 turns down bytecode from other flags, but would run damaged bytes, and crash at every start. */
function soundBytecode(path: string): Buffer | undefined {
  try {
    const file = readFileSync(path);
    const bytecode = file.subarray(CHECKSUM_BYTES);
    return file.readUInt32LE() === crc32(bytecode) ? bytecode : undefined;
  } catch {
    return undefined;
  }
}

export function useCodeCache(dist: string): void {
  const folder = folderOf(dist);
  if (!existsSync(folder)) return;
  // A chunk's name has the hash of its text, so bytecode of the same name is never stale.
  loadChunksBy(dist, (path) => {
    const bytecode = soundBytecode(join(folder, basename(path)));
    return bytecode && compile(path, bytecode);
  });
}

/** Drops the old cache, and gives the function that saves all that V8 has compiled from now until then. */
export function recordCodeCache(dist: string): () => void {
  const folder = folderOf(dist);
  const scripts = new Map<string, Script>();
  rmSync(dirname(folder), { recursive: true, force: true });
  loadChunksBy(dist, (path) => scripts.set(path, compile(path)).get(path));
  return () => {
    mkdirSync(folder, { recursive: true });
    for (const [path, script] of scripts) {
      const bytecode = script.createCachedData();
      const checksum = Buffer.alloc(CHECKSUM_BYTES);
      checksum.writeUInt32LE(crc32(bytecode));
      writeFileSync(join(folder, basename(path)), Buffer.concat([checksum, bytecode]));
    }
  };
}
