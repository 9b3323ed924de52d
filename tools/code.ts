import * as z from "zod/mini";
import { clip, defineTool, type Services, type Tool } from "../src/api/index.js";

export default function codeTools({ runCode }: Services): Tool[] {
  return [
    defineTool({
      name: "run_code",
      description: "Run JavaScript in a sandbox and get its last value; `await tools.NAME(args)` gives a tool's text.",
      input: z.strictObject({ code: z.string().check(z.minLength(1)) }),
      effect: "act",
      delegates: true,
      keywords: ["in javascript", "this javascript", "run code", "this code"],
      assess: ({ code }) => ({ summary: `run this code in the sandbox: ${clip(code, 2000)}` }),
      run: ({ code }, context) => runCode(code, context),
    }),
  ];
}
