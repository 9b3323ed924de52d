/** Writes what derives from Kconfig.json. With --check, fails if any of it is out of date. */
import { readFileSync, writeFileSync } from "node:fs";
import { DECLARED, type Declaration, numbered, SYMBOLS } from "../src/kernel/config/kconfig.js";
import { packagePath } from "../src/kernel/paths.js";

const symbols: [string, Declaration][] = Object.entries(SYMBOLS);
const code = (text: unknown): string => `\`${text}\``;

function typeOf({ type, choices = [] }: Declaration): string {
  if (type === "choice") return choices.map((choice) => JSON.stringify(choice)).join(" | ");
  return { bool: "boolean", int: "number", decimal: "number", string: "string", list: "readonly string[]" }[type];
}

function configType(): string {
  const fields = symbols.map(([name, symbol]) => `  /** ${symbol.help} */\n  readonly ${name}: ${typeOf(symbol)};\n`);
  return `// Generated from Kconfig.json by \`npm run generate\`.\n\nexport interface Config {\n${fields.join("")}}\n`;
}

function row([name, symbol]: [string, Declaration]): string {
  const { type, range, choices = [], schemes = [], secret, dependsOn, instances } = symbol;
  const words = [...schemes.map((scheme) => `${scheme}://`), ...choices].map(code).join(", ");
  const plain =
    { bool: "`true`, `false`", decimal: "number", list: "list" }[type as string] ?? (secret ? "secret" : "text");
  const standard = String(symbol.default) === "" ? "unset" : code(symbol.default);
  const more = instances ? ` Also ${code(numbered(name, 2))} to ${code(numbered(name, instances))}.` : "";
  const help = symbol.help + (dependsOn ? ` Needs ${code(dependsOn)}.` : "") + more;
  return `| ${[code(name), standard, range?.join(" to ") ?? (words || plain), symbol.apply, help].join(" | ")} |\n`;
}

function referencePage(): string {
  const head = "| symbol | default | values | applies | meaning |\n| --- | --- | --- | --- | --- |\n";
  const menus = [...new Set(symbols.map(([, { menu }]) => menu))].map((menu) => {
    const rows = DECLARED.filter(([, symbol]) => symbol.menu === menu).map(row);
    return `## ${menu}\n\n${head}${rows.join("")}\n`;
  });
  return `# Settings reference

Generated from \`Kconfig.json\` by \`npm run generate\`. [Configuration](configuration.md) explains how to set these.

${menus.join("").trimEnd()}
`;
}

const outputs = { "src/kernel/config/symbols.gen.ts": configType(), "docs/settings.md": referencePage() };
for (const [file, text] of Object.entries(outputs)) {
  if (!process.argv.includes("--check")) writeFileSync(packagePath(file), text);
  else if (readFileSync(packagePath(file), "utf8") !== text) {
    console.error(`${file} does not match Kconfig.json. Run: npm run generate`);
    process.exitCode = 1;
  }
}
