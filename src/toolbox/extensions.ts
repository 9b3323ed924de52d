import { existsSync } from "node:fs";
import { join } from "node:path";
import type { FamilyUnit } from "./family.js";

/** The families that the owner adds, by files in the data folder. Where two have a tool of one name, the first wins. */
export const EXTENSIONS: FamilyUnit[] = [
  { name: "plug-ins", isOn: ({ PLUGINS }) => PLUGINS.length > 0, load: () => import("./plugins.js") },
  {
    name: "scripts",
    isOn: ({ SANDBOX }, folder) => SANDBOX && existsSync(join(folder, "scripts")),
    load: () => import("./sandbox/scripts.js"),
  },
  {
    name: "openapi",
    isOn: ({ OPENAPI }, folder) => OPENAPI && existsSync(join(folder, "openapi")),
    load: () => import("./openapi/index.js"),
  },
  {
    name: "mcp",
    isOn: ({ MCP_CLIENT }, folder) => MCP_CLIENT && existsSync(join(folder, "mcp.json")),
    load: () => import("./mcp/client.js"),
  },
];
