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
      run(_input, { config, caller: { language = "en" } }) {
        const now = describeTime(clock.now(), config.TIME_ZONE);
        if (language === "en") return `It is ${now}.`;
        const date = new Date(`${now.split(", ")[1]} UTC`).toISOString().slice(0, 10);
        return new Wording(home, language).say("time", { time: now.slice(0, 5), date });
      },
    }),
  ];
}
