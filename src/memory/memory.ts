import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { MoteError } from "../kernel/errors.js";
import { once } from "../kernel/once.js";
import { hasCue } from "../understand/cues.js";
import type { Plan } from "../understand/plan.js";
import { reflex } from "../understand/reflex.js";
import { TEXT_CHARS_MAX } from "../understand/words/reading.js";
import type { Heard, MemoryParts, MemoryUnit } from "./parts.js";

/** Each unit's symbol, the names of its tools, and what it keeps in the data folder. */
const UNITS = {
  notes: { symbol: "NOTES", tools: /^memory_/, stores: ["memory", "config/USER.md"] },
  knowledge: { symbol: "KNOWLEDGE", tools: /^knowledge_/, stores: ["knowledge"] },
  experience: { symbol: "EXPERIENCE", tools: /^experience_/, stores: ["experience.json", "experience.json.bak"] },
} as const;
type Name = keyof typeof UNITS;

export const isMemorys = (tool: string): boolean => Object.values(UNITS).some(({ tools }) => tools.test(tool));

/** All that Mote has been told or has worked out. A unit is loaded when a request may bear on what it has stored. */
export class Memory {
  readonly notes = once(async () => this.#adopt(new (await import("./notes/notes.js")).Notes(this.parts)));
  readonly knowledge = once(async () =>
    this.#adopt(new (await import("./knowledge/knowledge.js")).Knowledge(this.parts)),
  );
  readonly experience = once(async () => {
    this.#hasExperience = this.#isExperienceLoaded = true;
    return this.#adopt(new (await import("./experience/experience.js")).Experience(this.parts));
  });
  readonly #units: MemoryUnit[] = [];
  /** Asked in every turn, and only this process writes that store. */
  #hasExperience: boolean | undefined;
  #isExperienceLoaded = false;

  constructor(readonly parts: MemoryParts) {}

  isOn(name: Name): boolean {
    const setting = this.parts.config[UNITS[name].symbol];
    return setting !== false && setting !== "off";
  }

  /** Whether the unit is on, and may have something stored. */
  has(name: Name): boolean {
    if (!this.isOn(name)) return false;
    const isStored = (): boolean => UNITS[name].stores.some((store) => existsSync(join(this.parts.folder, store)));
    if (name !== "experience") return isStored();
    this.#hasExperience ??= isStored();
    return this.#hasExperience;
  }

  /** Whether a lesson may have been learned or replayed since that time. It reads none of them. */
  mayHaveUsedLesson(sinceMs = Number.POSITIVE_INFINITY): boolean {
    if (!this.has("experience") || this.#isExperienceLoaded) return this.has("experience");
    return (statSync(join(this.parts.folder, "experience.json"), { throwIfNoEntry: false })?.mtimeMs ?? 0) >= sinceMs;
  }

  /** Throws if the unit is switched off. */
  require<Unit extends Name>(name: Unit): ReturnType<Memory[Unit]> {
    if (!this.isOn(name)) throw new MoteError("setting", `Mote keeps no ${name} while ${UNITS[name].symbol} is off.`);
    return this[name]() as ReturnType<Memory[Unit]>;
  }

  offerTools(): void {
    const { registry, warn } = this.parts;
    for (const name of Object.keys(UNITS) as Name[]) {
      registry.addSupplier({
        name,
        open: () => (this.isOn(name) ? this[name]().then(({ tools }) => tools) : undefined),
        mayHave: (tool) => UNITS[name].tools.test(tool),
        warn: (problem) => warn(name, problem),
      });
    }
  }

  /** The plan for a request that is about memory, or that memory can serve. It changes nothing. */
  async read(heard: Heard): Promise<Plan | undefined> {
    const head = heard.text.slice(0, TEXT_CHARS_MAX);
    const readOrder = async (): Promise<Plan | undefined> =>
      hasCue("memoryCue", head, heard.scene, heard.plain)
        ? (await import("./words/orders.js")).readOrder(heard, this)
        : undefined;
    const answer = async (): Promise<Plan | undefined> =>
      heard.text.length <= TEXT_CHARS_MAX && (this.has("notes") || this.has("knowledge"))
        ? (await import("./words/answer.js")).answer(heard, this)
        : undefined;
    if (heard.isLast) return answer();
    let plan: Plan | undefined;
    // Even with experience off, so that what is only being taught is never carried out.
    if (hasCue("teachingCue", head, heard.scene, heard.plain))
      plan = await (await import("./teaching/words.js")).readTeaching(heard, this);
    // Only that, or a note, may be longer than a plain request.
    if (heard.text.length > TEXT_CHARS_MAX) return plan ?? readOrder();
    if (this.has("experience") && !isPlainCommand(heard)) plan ??= await (await this.experience()).replay(heard);
    plan ??= await readOrder();
    return plan || heard.plain?.calls.length ? plan : answer();
  }

  async stop(): Promise<void> {
    await Promise.allSettled(this.#units.splice(0).map(async (unit) => unit.stop()));
  }

  #adopt<Unit extends MemoryUnit>(unit: Unit): Unit {
    this.#units.push(unit);
    return unit;
  }
}

/** One that needs no earlier turn. No lesson overrules it, even if a new device has made it of a taught phrase. */
function isPlainCommand({ text, scene, plain }: Heard): boolean {
  if (!plain?.calls.length) return false;
  const alone = scene.recent?.length || scene.wish ? reflex(text, { ...scene, recent: [], wish: undefined }) : plain;
  return alone?.wish !== undefined;
}
