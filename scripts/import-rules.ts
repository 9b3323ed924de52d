import { posix } from "node:path";

/** Lowest first. A folder may import those on lower rungs, and never its neighbour on the same one. */
const RUNGS = [
  ["kernel"],
  ["llm", "toolbox"],
  ["home"],
  ["understand", "api"],
  ["memory"],
  ["agent"],
  ["tasks", "mesh", "voice"],
  ["runtime.ts"],
  ["control", "task-api.ts"],
  ["index.ts", "web"],
  ["cli"],
];

const UNIT_FOLDERS = ["tools", "channels"];

/** The two ways up: the runtime hands the requests of its socket and its port to modules that load on the first. */
const EXCEPTIONS = ["src/runtime.ts -> src/control/serve.ts", "src/runtime.ts -> src/web/index.ts"];

const IMPORT = /\b(?:from|import)\s*\(?\s*"(\.[^"]*)"/g;
/** One that runs as the file is loaded. `import type` leaves nothing behind, and `import()` comes later. */
const EAGER_IMPORT = /^(?:import|export) (?!type )(?:[^;"]*from )?"(\.[^"]*)"/gm;

function targetsOf(file: string, source: string, pattern: RegExp): string[] {
  return [...source.matchAll(pattern)].map(([, path = ""]) =>
    posix.join(posix.dirname(file), path).replace(/\.js$/, ".ts"),
  );
}

function fault(file: string, target: string): string | undefined {
  const [[top = "", part = ""], [targetTop = "", targetPart = ""]] = [file.split("/"), target.split("/")];
  if (EXCEPTIONS.includes(`${file} -> ${target}`)) return undefined;
  if (UNIT_FOLDERS.includes(top)) {
    return targetTop === top || target === "src/api/index.ts" ? undefined : `${top}/ may import only src/api`;
  }
  if (targetTop !== "src") {
    const isIndex = UNIT_FOLDERS.includes(targetTop) && targetPart === "index.ts";
    return isIndex && part === "runtime.ts" ? undefined : "src/ reaches units only from runtime.ts, by their index";
  }
  const [rung = -1, targetRung = -1] = [part, targetPart].map((name) =>
    RUNGS.findIndex((names) => names.includes(name)),
  );
  if (rung === -1 || targetRung === -1) return "every folder of src/ needs a rung in scripts/import-rules.ts";
  return part === targetPart || targetRung < rung ? undefined : `${part} may not import ${targetPart}`;
}

/** The imports of one file that point the wrong way. `file` is relative to the project's root. */
export function wrongImports(file: string, source: string): string[] {
  return targetsOf(file, source, IMPORT).flatMap((target) => {
    const why = fault(file, target);
    return why ? `${file} imports ${target}: ${why}` : [];
  });
}

/** The rings of files that load each other, in which some constant would be read before it is set. */
export function importCycles(sources: ReadonlyMap<string, string>): string[] {
  const cleared = new Set<string>();
  const visit = (file: string, path: string[]): string[] => {
    if (path.includes(file)) return [`a cycle: ${[...path.slice(path.indexOf(file)), file].join(" -> ")}`];
    if (cleared.has(file)) return [];
    cleared.add(file);
    return targetsOf(file, sources.get(file) ?? "", EAGER_IMPORT).flatMap((target) => visit(target, [...path, file]));
  };
  return [...sources.keys()].flatMap((file) => visit(file, []));
}
