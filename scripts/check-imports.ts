/** Fails if an import points against the layers, or closes a cycle. */
import { readdirSync, readFileSync } from "node:fs";
import { importCycles, wrongImports } from "./import-rules.js";

const files = ["src", "tools", "channels"]
  .flatMap((folder) => readdirSync(folder, { recursive: true }).map((file) => `${folder}/${file}`))
  .filter((file) => file.endsWith(".ts"));
const sources = new Map(files.map((file) => [file, readFileSync(file, "utf8")]));
const faults = [...[...sources].flatMap(([file, source]) => wrongImports(file, source)), ...importCycles(sources)];

for (const fault of faults) console.error(fault);
process.exitCode = faults.length > 0 ? 1 : 0;
