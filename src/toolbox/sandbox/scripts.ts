import { basename, join } from "node:path";
import { MoteError, messageOf } from "../../kernel/errors.js";
import { readUserText } from "../../kernel/storage/user-file.js";
import type { Host, Supply } from "../family.js";
import { FileCache, visibleNames } from "../file-cache.js";
import type { Tool } from "../tool.js";
import { readDeclaration } from "./declaration.js";
import type { Answer } from "./protocol.js";
import { runAsTool, runJob } from "./sandbox.js";

const SCRIPTS_MAX = 64;
const EXTENSION = /\.m?js$/i;

const noCalls = async (): Promise<Answer> => ({ isOk: false, text: "Tools can be called only from run()." });

/** The tools in scripts/ in the data folder, as their files now are. */
export default function scriptTools({ config, folder, warn }: Host): Supply {
  const home = join(folder, "scripts");
  const cache = new FileCache(load, (path, problem) => warn(`script ${basename(path)}`, problem));

  async function load(file: string): Promise<Tool> {
    const source = readUserText(file) ?? "";
    const deadline = AbortSignal.timeout(config.TOOL_TIMEOUT_S * 1000);
    const { isOk, text } = await runJob({ mode: "declare", source, file }, config, deadline, noCalls).catch((error) => {
      // The process failed and not the script, so another try may work.
      cache.forget(file);
      return { isOk: false, text: `${file}: ${messageOf(error)}` };
    });
    if (!isOk) throw new MoteError("invalid", text);
    return {
      ...readDeclaration(text, file, basename(file).replace(EXTENSION, "")),
      delegates: true,
      run: (args, context) => runAsTool({ mode: "run", source, file: `scripts/${basename(file)}`, args }, context),
    };
  }

  return () => {
    const names = visibleNames(home).filter((name) => EXTENSION.test(name));
    const surplus = names[SCRIPTS_MAX];
    warn("scripts", surplus && `${home} has more than ${SCRIPTS_MAX} scripts. Those from ${surplus} on are left out.`);
    return cache.read(names.slice(0, SCRIPTS_MAX).map((name) => join(home, name)));
  };
}
