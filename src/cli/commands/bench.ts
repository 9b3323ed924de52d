import type { Result } from "../../control/methods.js";
import { withClient } from "../client.js";
import { type Command, expectArgs, printJson, printTable, remark } from "../command.js";
import { isInteractive } from "../conversation.js";

type Speeds = Result<"bench">;

const timingsOf = ({ medianMs, p95Ms, samples }: Speeds["reflex"]): string =>
  `median ${medianMs.toFixed(2)} ms, p95 ${p95Ms.toFixed(2)} ms, of ${samples} requests`;

function rowsOf({ board, home, reflex, interpreter, general, residentMb, skipped }: Speeds): string[][] {
  const rows = [
    ["board", `${board.name}, ${board.arch}, cores: ${board.cores}, Node ${board.node}`],
    ["devices", home.isMadeUp ? `${home.devices}, made up because none is known` : `${home.devices}`],
    ["reflex", timingsOf(reflex)],
  ];
  if (interpreter) {
    const { model, loadMs } = interpreter;
    rows.push(["interpreter", `${timingsOf(interpreter)}; ${model} loads in ${loadMs.toFixed(0)} ms`]);
  }
  if (general) {
    const [prefill, decode] = [general.prefillTokensPerS.toFixed(1), general.decodeTokensPerS.toFixed(1)];
    rows.push(["general", `${general.model}: prefill ${prefill} tokens/s, decode ${decode} tokens/s`]);
  }
  const memory = Object.entries(residentMb).map(([part, mb]) => `${mb} MB after ${part}`);
  return [...rows, ...skipped.map(({ part, reason }) => [part, `skipped: ${reason}`]), ["memory", memory.join(", ")]];
}

const bench: Command = async ({ args, flags, inputs }) => {
  expectArgs(args, 0, 0, "mote bench [--json]");
  if (isInteractive()) remark("Measuring, for up to a minute.");
  const speeds = await withClient(inputs, (client) => client.request("bench", {}));
  if (flags.json) printJson(speeds);
  else printTable(rowsOf(speeds));
  return 0;
};

export default bench;
