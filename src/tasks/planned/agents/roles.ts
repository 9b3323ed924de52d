import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { MoteError, messageOf } from "../../../kernel/errors.js";
import { packagePath } from "../../../kernel/paths.js";
import { stampOf } from "../../../kernel/storage/watched-file.js";
import type { TaskParts } from "../../parts.js";
import { knowledgeFiles } from "./knowledge.js";
import { type Role, readRole } from "./role-file.js";

export type { Role };

const FILES_MAX = 64;

/** By path. Only files that are in order are here. */
const cache = new Map<string, { stamp: string; role: Role }>();

function roleAt(path: string): Role {
  const stamp = stampOf(path);
  const known = cache.get(path);
  const role = known?.stamp === stamp ? known.role : readRole(path);
  if (cache.size > 2 * FILES_MAX) cache.clear();
  cache.set(path, { stamp, role });
  knowledgeFiles(role);
  return role;
}

function rolesIn(folder: string, problems: string[]): Role[] {
  const roles: Role[] = [];
  const tolerate = (work: () => void): void => {
    try {
      work();
    } catch (error) {
      problems.push(messageOf(error));
    }
  };
  const add = (path: string): void => {
    const role = roleAt(path);
    const twin = roles.find(({ name }) => name === role.name);
    if (twin) throw new MoteError("setting", `${path}: ${twin.path} is named "${role.name}" too. Rename one.`);
    roles.push(role);
  };
  tolerate(() => {
    const names = existsSync(folder) ? readdirSync(folder).filter((name) => /^[^.].*\.json$/i.test(name)) : [];
    for (const name of names.sort().slice(0, FILES_MAX)) tolerate(() => add(join(folder, name)));
    if (names.length > FILES_MAX) problems.push(`${folder}: only the first ${FILES_MAX} agents are read.`);
  });
  return roles;
}

/**
 * The shipped agents as the owner has replaced them, then the owner's others, as their files are now.
 * Synchronous, because a plan's agents are checked while its call is assessed.
 */
export function loadRoles({ folder, warn }: Pick<TaskParts, "folder" | "warn">): Role[] {
  const problems: string[] = [];
  const all = [packagePath("agents"), join(folder, "agents")].flatMap((each) => rolesIn(each, problems));
  warn("agent files", problems.join(" ") || undefined);
  return [...new Map(all.map((role) => [role.name, role])).values()];
}

export const isWorker = ({ type }: Role): boolean => type !== "planner" && type !== "critic";

/** The capability card: all that a planner or a chat's model knows of an agent. */
export function cardOf({ name, type, description, tools }: Role): string {
  const uses = tools.map((tool) => ({ "*": "all", "@read": "all that only read" })[tool] ?? tool).join(", ");
  return `${name}${type === name ? "" : ` (${type})`}: ${description} Tools: ${uses || "none"}.`;
}
