import { basename } from "node:path";
import { defineTool, type Tool } from "../../src/api/index.js";
import { READING } from "./resources.js";
import type { Tree } from "./tree.js";
import { percentOf, sentences } from "./wording.js";

/** Drivers give a percentage, or energy, or charge, or only a word. */
async function readLevel(tree: Tree, supply: string): Promise<string | undefined> {
  const percent = await tree.integer(`${supply}/capacity`);
  if (percent !== undefined && percent >= 0) return `at ${percent}%`;
  for (const measure of ["energy", "charge"]) {
    const now = await tree.integer(`${supply}/${measure}_now`);
    const full = await tree.integer(`${supply}/${measure}_full`);
    if (now !== undefined && full) return `at ${percentOf(now, full)}`;
  }
  const word = await tree.text(`${supply}/capacity_level`);
  return word && word !== "Unknown" ? `at a ${word.toLowerCase()} level` : undefined;
}

async function describeBattery(tree: Tree, supply: string, name: string): Promise<string> {
  const level = await readLevel(tree, supply);
  const status = (await tree.text(`${supply}/status`))?.toLowerCase() ?? "unknown";
  const charge = level ? `is ${level}` : "reports no charge level";
  return `${name} ${charge}${status === "unknown" ? "" : ` and is ${status}`}.`;
}

export function batteryTool(tree: Tree): Tool {
  return defineTool({
    ...READING,
    name: "get_battery",
    description: "Get the charge of this board's own battery.",
    keywords: ["battery", "charging", "ups", "mains power"],
    async run() {
      const batteries: string[] = [];
      let isPluggedIn = false;
      for (const supply of await tree.list("sys/class/power_supply")) {
        const files = ["type", "scope", "present", "online"];
        const [type, scope, present, online] = await Promise.all(files.map((file) => tree.text(`${supply}/${file}`)));
        // The scope Device is a mouse's or a game controller's.
        if (scope === "Device" || present === "0") continue;
        if (type === "Battery" || type === "UPS") batteries.push(supply);
        else isPluggedIn ||= online === "1";
      }
      const reports = batteries.map((supply) =>
        describeBattery(tree, supply, batteries.length > 1 ? `Battery ${basename(supply)}` : "The battery"),
      );
      const text = sentences(...(await Promise.all(reports))) || "This board reports no battery.";
      return sentences(text, isPluggedIn && "External power is connected.");
    },
  });
}
