import * as z from "zod/mini";
import { defineTool, type Tool } from "../../src/api/index.js";

export default function arithmeticTools(): Tool[] {
  return [
    defineTool({
      name: "calculate",
      description: "Work out a sum exactly, such as 15% of (80 + 2^10) / 3.",
      input: z.strictObject({ expression: z.string().check(z.trim(), z.minLength(1), z.maxLength(1000)) }),
      effect: "read",
      role: "guest",
      speaks: true,
      keywords: ["calculate", "compute"],
      run: async ({ expression }) => (await import("./evaluate.js")).calculate(expression),
    }),
  ];
}
