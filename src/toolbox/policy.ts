import { join } from "node:path";
import { type WatchOptions, watchUserFile } from "../kernel/storage/watched-file.js";
import type { Caller } from "../kernel/trust.js";
import type { Tool } from "./tool.js";

type Decision = "allow" | "ask" | "deny";

/** Whether a name is one of those that a rule lists. */
export type Matcher = (name: string) => boolean;

/** It fits a call when each part that it has does. */
export interface Rule {
  tool?: Matcher;
  device?: Matcher;
  channel?: Matcher;
  decision: Decision;
  /** Its place in the file, from 1. */
  number: number;
}

/** Stands in for rules that cannot be read, since any of them may have been a denial. */
export const STAND_IN: Rule = { decision: "ask", number: 0 };

interface Named {
  name: string;
  kind?: string;
  aliases?: readonly string[];
  /** The ids of what a group or a scene changes. */
  members?: readonly string[];
}

/** The owner's rules for tools, devices and channels. The first that fits decides. */
export class Policy {
  #rules: Rule[] = [];
  #isLost = false;

  constructor(private readonly deviceOf: (id: string) => Named | undefined) {}

  /** Follows `policy.json`, and resolves after the first read. */
  watch(folder: string, options: Pick<WatchOptions, "clock" | "log" | "warn">): Promise<{ stop(): void }> {
    const path = join(folder, "policy.json");
    const prepare = async (text: string | undefined): Promise<() => void> => {
      const rules = text ? await (await import("./policy-format.js")).readRules(text, path) : [];
      return () => {
        this.#rules = rules;
        this.#isLost = false;
      };
    };
    const onLost = (): string => {
      this.#isLost = true;
      return "Until it is corrected or deleted, owners' tools and changes to any device but a light need an owner's approval.";
    };
    return watchUserFile({ ...options, path, prepare, onLost });
  }

  /** While the rules are lost, what members may do goes on, unless it changes a device that is no light. */
  standIn({ role = "owner", effect }: Tool, ids: readonly string[] = []): Rule | undefined {
    if (!this.#isLost) return undefined;
    const isHarmless = effect === "read" || this.#reached(ids).every((id) => this.deviceOf(id)?.kind === "light");
    return role !== "owner" && isHarmless ? undefined : STAND_IN;
  }

  /** The strictest of the rules for a call's devices and their members. It is allowed only if it is for every device. */
  ruleFor(tool: Tool, caller: Caller, ids: readonly string[] = []): Rule | undefined {
    if (this.#rules.length === 0) return undefined;
    if (ids.length === 0) return this.#first(tool, caller, []);
    const rules = this.#reached(ids).map((id) => {
      const { name = id, aliases = [] } = this.deviceOf(id) ?? {};
      const rule = this.#first(tool, caller, [id, name, ...aliases]);
      return ids.includes(id) || rule?.device ? rule : undefined;
    });
    const deciding = (decision: Decision): Rule | undefined => rules.find((rule) => rule?.decision === decision);
    return deciding("deny") ?? deciding("ask") ?? (rules.slice(0, ids.length).every(Boolean) ? rules[0] : undefined);
  }

  /** The rule that rules out every call of a tool, whichever device it is for. */
  ban(tool: Tool, caller: Caller): Rule | undefined {
    const rule = this.#fitting(tool, caller).find(({ device, decision }) => !device || decision !== "deny");
    return rule?.decision === "deny" ? rule : undefined;
  }

  /** Only a rule that names both the tool and the channel lends the tool to a sender whose role is too low. */
  lends(tool: Tool, caller: Caller): boolean {
    const rule = this.#first(tool, caller, []);
    return rule?.decision === "allow" && rule.tool !== undefined && rule.channel !== undefined;
  }

  #reached(ids: readonly string[]): string[] {
    const reached = new Set(ids);
    for (const id of reached) for (const member of this.deviceOf(id)?.members ?? []) reached.add(member);
    return [...reached];
  }

  #first(tool: Tool, caller: Caller, names: string[]): Rule | undefined {
    return this.#fitting(tool, caller).find(({ device }) => !device || names.some(device));
  }

  /** A rule for a device is about changing it, unless it names a tool that reads. */
  #fitting({ name, effect }: Tool, caller: Caller): Rule[] {
    return this.#rules.filter(
      ({ tool, device, channel }) =>
        (tool?.(name) ?? !(device && effect === "read")) && (channel?.(caller.channel) ?? true),
    );
  }
}
