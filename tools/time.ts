import * as z from "zod/mini";
import { defineTool, describeTime, type Services, type Tool } from "../src/api/index.js";

export default function timeTools({ clock }: Services): Tool[] {
  return [
    defineTool({
      name: "get_current_time",
      description: "Get the local time and date.",
      input: z.object({}),
      effect: "read",
      role: "guest",
      speaks: true,
      keywords: ["time is it", "time it is", "the time", "current time", "the date", "todays date", "day is it"],
      run: () => `It is ${describeTime(clock.now())}.`,
    }),
  ];
}
