import * as z from "zod/mini";
import { clip, defineTool, type Services, type Tool } from "../src/api/index.js";

const name = z.string().check(z.minLength(1), z.maxLength(100));

export default function skillTools({ skills }: Services): Tool[] {
  return [
    defineTool({
      name: "read_skill",
      description: "Read a skill's instructions, or a file that comes with it.",
      input: z.strictObject({ name, file: z.optional(z.string().check(z.maxLength(300))) }),
      effect: "read",
      role: "member",
      keywords: ["skill"],
      run: async ({ name, file }) => (await skills()).read(name, file),
    }),
    defineTool({
      name: "save_skill",
      description: "Save a skill: Markdown with a # title, a one-line description, then its steps.",
      input: z.strictObject({ name, content: z.string() }),
      // What a skill says steers every later turn.
      effect: "risky",
      speaks: true,
      keywords: ["new skill", "create a skill", "make a skill", "as a skill", "save skill"],
      assess: ({ name, content }) => ({
        summary: `save the skill ${name}, over any of that name, as: ${clip(content, 2000)}`,
      }),
      async run({ name, content }) {
        await (await skills()).store.save(name, content);
        return `Saved the skill ${name}.`;
      },
    }),
  ];
}
