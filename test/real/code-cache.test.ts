import { execFileSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { packagePath } from "../../src/kernel/paths.js";
import { tempFolder } from "../support/basics.js";
import { cli } from "../support/cli.js";

const SPY = `const vm = require("node:vm");
vm.Script = class extends vm.Script {
  constructor(source, options) {
    super(source, options);
    console.error(this.cachedDataRejected === false ? "cached" : "rejected");
  }
};`;

it("starts from bytecode that V8 accepts, and from the source once that is damaged", async () => {
  const copy = tempFolder();
  for (const name of ["dist", "boards", "languages", "models", "skills", "Kconfig.json", "package.json"]) {
    cpSync(packagePath(name), join(copy, name), { recursive: true });
  }
  execFileSync(process.execPath, [join(copy, "dist/compile.cjs")]);
  writeFileSync(join(copy, "spy.cjs"), SPY);
  const { run } = cli({ NODE_OPTIONS: `--require ${join(copy, "spy.cjs")}` }, { bin: join(copy, "dist/mote.cjs") });
  const answered = { status: 0, stdout: expect.stringMatching(/\d:\d\d/) };

  const sound = await run(["ask", "what time is it"]);
  expect(sound).toMatchObject({ ...answered, stderr: expect.stringContaining("cached") });
  expect(sound.stderr).not.toContain("rejected");

  const folder = join(copy, "dist/compiled", `${process.arch}-${process.version}`);
  for (const [n, name] of readdirSync(folder).entries()) {
    const bytes = readFileSync(join(folder, name));
    writeFileSync(join(folder, name), [bytes.fill(0xff, 200), bytes.subarray(0, 100), ""][n % 3]);
  }
  expect(await run(["ask", "what time is it"])).toMatchObject({ ...answered, stderr: "" });
});
