import { MoteError } from "../../kernel/errors.js";
import { withClient } from "../client.js";
import { type Command, expectArgs, print, printJson } from "../command.js";

const router: Command = ({ args, flags, inputs }) => {
  expectArgs(args, 0, 0, "mote router [--json]");
  return withClient(inputs, async (client) => {
    // A chat of its own, so that no question that is open in another is disturbed.
    async function answerTo(command: string): Promise<string> {
      const frame = await client.ask(command, { chat_id: "mote-router" });
      if (frame.type === "error") throw new MoteError(frame.code, frame.content);
      return frame.content;
    }
    const report = { backends: await answerTo("/model"), spending: await answerTo("/cost") };
    if (flags.json) printJson(report);
    else print(`${report.backends}\n\n${report.spending}`);
    return 0;
  });
};

export default router;
