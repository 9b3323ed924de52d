import * as z from "zod/mini";
import { defineTool, describeTime, type Services, type Tool, Wording } from "../src/api/index.js";

export default function timeTools({ clock, home }: Services): Tool[] {
  return [
    defineTool({
      name: "get_current_time",
      description: "Get the local time and date.",
      input: z.object({}),
      effect: "read",
      role: "guest",
      speaks: true,
      keywords: ["time is it", "time it is", "the time", "current time", "the date", "todays date", "day is it"],
      run(_input, { caller: { language = "en" } }) {
        if (language === "en") return `It is ${describeTime(clock.now())}.`;
        const now = new Date(clock.now());
        const date = [now.getFullYear(), now.getMonth() + 1, now.getDate()].map((part) =>
          String(part).padStart(2, "0"),
        );
        return new Wording(home, language).say("time", { time: now.toTimeString().slice(0, 5), date: date.join("-") });
      },
    }),
  ];
}
