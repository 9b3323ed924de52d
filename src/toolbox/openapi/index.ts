import { basename } from "node:path";
import { messageOf } from "../../kernel/errors.js";
import { stampOf } from "../../kernel/storage/watched-file.js";
import type { Host, Supply } from "../family.js";
import type { Tool } from "../tool.js";
import { loadApi } from "./api.js";
import { type DocumentFile, documentFiles } from "./files.js";

const PROBLEMS_SHOWN_MAX = 3;

async function load(file: DocumentFile, host: Host): Promise<{ tools: Tool[]; problem?: string }> {
  try {
    const { endpoints, problems, secrets } = await loadApi(file);
    for (const secret of secrets) host.hide(secret);
    const { toolFor } = await import("./tool.js");
    const rest = problems.length > PROBLEMS_SHOWN_MAX ? " For the rest, run: mote openapi list" : "";
    const problem = problems.slice(0, PROBLEMS_SHOWN_MAX).join(" ") + rest || undefined;
    return { tools: endpoints.map((endpoint) => toolFor(endpoint, host.web, secrets)), problem };
  } catch (error) {
    return { tools: [], problem: messageOf(error) };
  }
}

/** The tools of the documents in openapi/. A document is read again when it or its access file has changed. */
export default function openapiTools(host: Host): Supply {
  const loaded = new Map<string, { stamp: string; tools: Tool[] }>();
  const warn = (path: string, problem?: string): void => host.warn(`openapi/${basename(path)}`, problem);
  return async () => {
    const files = documentFiles(host.folder);
    for (const path of loaded.keys()) {
      if (files.some((file) => file.path === path)) continue;
      loaded.delete(path);
      warn(path);
    }
    for (const file of files) {
      const stamp = [file.path, file.accessPath].map(stampOf).join();
      if (loaded.get(file.path)?.stamp === stamp) continue;
      const { tools, problem } = await load(file, host);
      loaded.set(file.path, { stamp, tools });
      warn(file.path, problem);
    }
    return files.flatMap(({ path }) => loaded.get(path)?.tools ?? []);
  };
}
