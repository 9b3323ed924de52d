import { isUnder } from "../kernel/net/topics.js";
import type { KnownDevice } from "./device.js";
import { type DeviceSpec, LENT } from "./device.js";
import { hasRisk } from "./kinds.js";
import type { Override } from "./overrides.js";
import { firmMarks } from "./twins.js";

/** Scenes can hold scenes, and scripts can call each other. */
const NESTING_MAX = 4;

/** The part of the owner's say that keeps something safe. */
type Protection = Pick<Override, "risky" | "inAll">;

/** A hardware mark covers every entity of a device, and a plug's meter does not share its relay's protection. */
const tracesOf = (spec: DeviceSpec): string[] => [spec.id, ...firmMarks(spec).map((mark) => `${spec.kind} ${mark}`)];

/**
 * Remembers what each protecting override has matched. It then holds for the same real thing under another name,
 * from another source, or as a member of a group once it is no longer exposed.
 */
export class Protections {
  readonly #byTrace = new Map<string, Protection>();

  /** An override that names an id needs no device to be there. */
  constructor(overrides: readonly Override[]) {
    for (const override of overrides) this.#add(override.device.trim().toLowerCase(), override);
  }

  learn(spec: DeviceSpec, said: Protection): void {
    if (!said.risky && said.inAll !== false) return;
    for (const trace of spec.source === LENT ? [spec.id] : tracesOf(spec)) this.#add(trace, said);
  }

  of(spec: DeviceSpec): Protection {
    return this.#byTrace.size === 0
      ? {}
      : Object.assign({}, ...tracesOf(spec).map((trace) => this.#byTrace.get(trace)));
  }

  ofId(id: string): Protection {
    return this.#byTrace.get(id) ?? {};
  }

  #add(trace: string, { risky, inAll = risky ? false : undefined }: Protection): void {
    if (!risky && inAll !== false) return;
    this.#byTrace.set(trace, {
      ...this.#byTrace.get(trace),
      ...(risky && { risky }),
      ...(inAll === false && { inAll }),
    });
  }
}

/** Risk follows the effect: onto the other ways to reach a risky device, and into whatever holds one. */
export function spreadRisk(byId: ReadonlyMap<string, KnownDevice>, protections: Protections): void {
  const all = [...byId.values()];
  const guarded = all.filter(hasRisk);
  const marks = new Set(guarded.flatMap(firmMarks));
  const topics = guarded.flatMap(({ commandTopics = [] }) => commandTopics);
  for (const device of all) {
    const isTrigger = device.verbs.includes("run");
    if (device.isTwin && device.marks?.some((mark) => marks.has(mark))) device.risky = true;
    if (isTrigger && device.commandTopics?.some((own) => topics.some((topic) => isUnder(own, topic))))
      device.risky ??= true;
  }
  const memberOf = (id: string): Protection => {
    const member = byId.get(id);
    return member ? { risky: hasRisk(member), inAll: member.inAll } : protections.ofId(id);
  };
  const holders = all.filter(({ members }) => members?.length);
  for (let depth = 0; depth < NESTING_MAX; depth++) {
    for (const holder of holders) {
      const members = holder.members?.map(memberOf) ?? [];
      if (members.some(({ risky }) => risky)) holder.risky ??= true;
      if (members.some(({ inAll }) => inAll === false)) holder.inAll = false;
    }
  }
}
