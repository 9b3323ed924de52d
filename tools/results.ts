import * as z from "zod/mini";
import { defineTool, MoteError, type Services, type Tool, utf8Head } from "../src/api/index.js";

export default function resultTools({ results }: Services): Tool[] {
  return [
    defineTool({
      name: "read_result",
      description: "Read on in a result that was cut, by the reference at its end.",
      input: z.strictObject({
        reference: z.string().check(z.trim(), z.maxLength(64)),
        offset: z.optional(z.int().check(z.gte(0), z.describe("First byte"))),
      }),
      effect: "read",
      role: "guest",
      takesReference: true,
      keywords: [],
      async run({ reference, offset = 0 }, { config }) {
        const stored = (await results()).find(reference.replace(/^\{\{|\}\}$/g, ""));
        if (!stored) throw new MoteError("invalid", 'A reference begins with "result:". Copy it from the cut result.');
        const { bytes, isUntrusted: untrusted } = stored;
        if (offset > bytes.length) throw new MoteError("invalid", `That result has only ${bytes.length} bytes.`);
        const part = utf8Head(bytes.subarray(offset), config.TOOL_OUTPUT_MAX_KB * 1024);
        const next = offset + part.length;
        const more = `\n[cut at byte ${next} of ${bytes.length}; call again with "offset": ${next} for more]`;
        return { text: `${part}${next < bytes.length ? more : ""}`, untrusted };
      },
    }),
  ];
}
