/** Fails if an import points against the layers. */
import { readdirSync, readFileSync } from "node:fs";
import { wrongImports } from "./import-rules.js";

const faults = ["src", "tools", "channels"]
  .flatMap((folder) => readdirSync(folder, { recursive: true }).map((file) => `${folder}/${file}`))
  .filter((file) => file.endsWith(".ts"))
  .flatMap((file) => wrongImports(file, readFileSync(file, "utf8")));

for (const fault of faults) console.error(fault);
process.exitCode = faults.length > 0 ? 1 : 0;
