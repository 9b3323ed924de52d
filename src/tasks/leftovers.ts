/** What jobs, rules and tasks still hold of a person who is revoked, or of words that are forgotten. */
import { type Caller, isSamePerson, type Person } from "../kernel/trust.js";
import { eraserOf } from "../memory/notes/scrub.js";
import type { Holder } from "../memory/parts.js";
import type { Agenda } from "./agenda.js";

/** Removes their jobs and rules, which could only be refused from now on. Their tasks fail at the next call. */
export async function dismiss(agenda: Agenda, person: Person): Promise<void> {
  await agenda.load(["jobs", "rules"]);
  for (const name of ["jobs", "rules"] as const) {
    // A store that cannot be read was reported just now, and must not make the revocation look as if it had failed.
    const unit = agenda.hasStored(name) ? await agenda[name]().catch(() => undefined) : undefined;
    await unit?.dismiss(person);
  }
}

/** Where any of the texts is. Only what the caller may list counts, or the answer would give the rest away. */
export async function holders(agenda: Agenda, texts: readonly string[], caller: Caller): Promise<Holder[]> {
  const erase = eraserOf(texts);
  const holds = (...record: unknown[]): boolean => JSON.stringify(erase(record)) !== JSON.stringify(record);
  const isTheirs = (author: Person): boolean => caller.role === "owner" || isSamePerson(author, caller);
  const searches = {
    jobs: async () => (await agenda.jobs()).list().some((job) => isTheirs(job.author) && holds(job.name, job.steps)),
    rules: async () => (await agenda.rules()).list(caller).some(({ name, steps }) => holds(name, steps)),
    tasks: async () => (await agenda.tasks()).list(caller).some(({ entries }) => holds(entries)),
  };
  const found: Holder[] = [];
  for (const name of ["jobs", "rules", "tasks"] as const) {
    if (agenda.hasStored(name) && (await searches[name]().catch(() => false))) found.push(name);
  }
  return found;
}
