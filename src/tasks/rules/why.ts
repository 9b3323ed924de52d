import * as z from "zod/mini";
import { select } from "../../home/select.js";
import { Wording } from "../../home/wording.js";
import { MoteError } from "../../kernel/errors.js";
import { defineTool, type Tool } from "../../toolbox/tool.js";
import type { TaskParts } from "../parts.js";

const label = z.string().check(z.minLength(1), z.maxLength(256));

export function whyTool(parts: TaskParts): Tool {
  const { home } = parts;
  return defineTool({
    name: "device_why",
    description: "Say who or what last changed a device, and when.",
    input: z.strictObject({
      name: z.union([label, z.array(label).check(z.minLength(1))]),
      state: z.optional(label.check(z.describe("Such as on or open"))),
    }),
    effect: "read",
    role: "member",
    speaks: true,
    keywords: ["why", "who"],
    assess({ name }) {
      if (home.devices.length === 0) throw new MoteError("not_found", new Wording(home).say("noneKnown"));
      const devices = select(home, { name });
      return { summary: `explain ${new Wording(home).names(devices)}`, devices: devices.map(({ id }) => id) };
    },
    async run({ name, state }, { caller }) {
      return (await import("./why-answer.js")).explain(select(home, { name }), state, caller, parts);
    },
  });
}
