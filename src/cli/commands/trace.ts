import { describeTime } from "../../kernel/clock.js";
import type { TurnTrace } from "../../kernel/trace.js";
import { withClient } from "../client.js";
import { type Command, print, printJson, remark, usageError } from "../command.js";

function show({ at, channel, chat, text, steps, result, reply, ms }: TurnTrace): void {
  const line = (elapsedMs: number, what: string): void => print(`${elapsedMs.toFixed(1).padStart(9)} ms  ${what}`);
  print(`${describeTime(at)}  ${channel}/${chat}  ${JSON.stringify(text)}`);
  for (const { step, ms, facts } of steps) {
    line(ms, [step, ...Object.entries(facts).map(([name, fact]) => `${name}=${JSON.stringify(fact)}`)].join(" "));
  }
  line(ms, `=> ${result} ${JSON.stringify(reply)}`);
}

const trace: Command = async ({ args: [count = "5", ...extra], flags, inputs }) => {
  if (!/^[1-9]\d{0,5}$/.test(count) || extra.length > 0) throw usageError("Usage: mote trace [COUNT] [--json]");
  const traces = await withClient(inputs, (client) => client.request("traces", { count: Number(count) }));
  if (flags.json) printJson(traces);
  else if (traces.length === 0) remark("No turn has been traced yet.");
  else traces.forEach(show);
  return 0;
};

export default trace;
