import { readdirSync } from "node:fs";
import { join } from "node:path";

/** What an owner makes by hand, by the folder that it lies in. */
const EXPECTED = {
  ".": "config.json devices.json overrides.json policy.json mcp.json HEARTBEAT.md agents boards config memory openapi scripts skills",
  config: "SOUL.md USER.md",
  memory: "MEMORY.md",
};

/** Notepad adds an ending that Explorer then hides. */
const meantBy = (name: string): string =>
  name.toLowerCase().replace(/\s|\.txt$|(?<=\.json)(c|\.json)$|(?<=\.md)\.md$/g, "");

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

/** A warning for each file that Mote would read, but for a slip in its name. Unsaid, a policy would just not hold. */
export function misnamedIn(dataFolder: string): string[] {
  return Object.entries(EXPECTED).flatMap(([folder, expected]) =>
    namesIn(join(dataFolder, folder)).flatMap((name) => {
      const right = expected.split(" ").find((each) => each.toLowerCase() === meantBy(name)) ?? name;
      return right === name ? [] : `${join(dataFolder, folder, name)} is not read under that name. Call it ${right}.`;
    }),
  );
}
