import * as z from "zod/mini";
import { select } from "../../home/select.js";
import { Wording } from "../../home/wording.js";
import { defineTool, type Tool } from "../../toolbox/tool.js";
import type { TaskParts } from "../parts.js";

export function whyTool({ home }: TaskParts): Tool {
  return defineTool({
    name: "device_why",
    description: "Say who or what last changed a device, and when.",
    input: z.strictObject({ name: z.string() }),
    effect: "read",
    role: "member",
    speaks: true,
    run: (input) =>
      select(home, input)
        .map((device) => new Wording(home).state(device))
        .join(" "),
  });
}
