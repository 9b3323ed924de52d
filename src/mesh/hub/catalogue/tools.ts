import * as z from "zod/mini";
import { DEVICE_GET, DEVICE_SET } from "../../../home/select.js";
import { MoteError } from "../../../kernel/errors.js";
import { roleSchema } from "../../../kernel/trust.js";
import { nameOf, toolsOf } from "../../../toolbox/mcp/tools.js";
import type { Tool, ToolResult } from "../../../toolbox/tool.js";
import type { Member, MeshParts, Peer } from "../../parts.js";
import { maybe, plain } from "../../protocol.js";
import { COMMANDS_MAX } from "../handshake.js";
import { Allowance } from "../limits.js";
import { offline } from "./devices.js";

const UPDATES = { burst: 20, perS: 1 };
const DESCRIPTION_CHARS_MAX = 400;
const SCHEMA_CHARS_MAX = 8 * 1024;
/** Of all the schemas of one node. A tool whose own does not fit takes any arguments, and the node checks them. */
const SCHEMAS_CHARS_MAX = 48 * 1024;

export const entrySchema = z.object({
  command: z.string(),
  description: maybe(z.string().check(z.overwrite((text) => plain(text, DESCRIPTION_CHARS_MAX)))),
  parameters: maybe(z.record(z.string(), z.unknown())),
  effect: maybe(z.enum(["read", "act", "risky"])),
  role: maybe(roleSchema),
});
type Entry = z.infer<typeof entrySchema>;

const updateSchema = z.object({ tools: z.array(z.unknown()) });
/** Shared by the tools that require nothing, since each schema of its own takes kilobytes. */
const anyArguments = z.record(z.string(), z.unknown());

/** With the underscore that `nameOf` adds, it ends in two. No node's name has one, so no two nodes share a tool's name. */
const prefixOf = ({ name }: Member): string => `${name}_`;

/** All but a Mote's device tools, for which the hub's own stand. */
function toolCommandsOf({ commands, member }: Peer): string[] {
  return commands.filter((command) => member.dialect !== "mote" || (command !== DEVICE_SET && command !== DEVICE_GET));
}

/** The hub's name for a command of this node. Undefined for one that is reached through the node's devices. */
export function toolNameOf(peer: Peer, command: string): string | undefined {
  const commands = toolCommandsOf(peer);
  return commands.includes(command) ? nameOf(prefixOf(peer.member), command, commands) : undefined;
}

/** One node's commands in the hub's registry. */
export class NodeTools {
  entries: readonly Entry[] = [];
  #peer: Peer | undefined;
  #withdraw: (() => void) | undefined;

  constructor(
    private readonly parts: Pick<MeshParts, "config" | "clock" | "registry">,
    private readonly member: Member,
    known: readonly Entry[],
    private readonly onChange: () => void,
  ) {
    this.#lend(known);
  }

  join(peer: Peer): void {
    this.#peer = peer;
    // What it said last time stands until it says otherwise, so that a reconnection changes nothing.
    this.#declare(peer, this.entries);
    const updates = new Allowance(this.parts.clock, UPDATES);
    peer.link.on("node.pluginTools.update", updateSchema, ({ tools }) => {
      if (!updates.spend(1)) throw new MoteError("busy", "The tools are updated too often. Wait a minute.");
      const said = tools.slice(0, COMMANDS_MAX).flatMap((tool) => entrySchema.safeParse(tool).data ?? []);
      if (this.#peer === peer) this.#declare(peer, said);
    });
    peer.link.onEnd(() => {
      if (this.#peer === peer) this.#peer = undefined;
    });
  }

  forget(): void {
    this.#peer = undefined;
    this.#lend([]);
  }

  #declare(peer: Peer, said: readonly Entry[]): void {
    const isMote = peer.member.dialect === "mote";
    let charsLeft = SCHEMAS_CHARS_MAX;
    const entries = toolCommandsOf(peer).map((command): Entry => {
      // OpenClaw's node puts many tools behind one command, and then none of them describes it.
      const [entry, another] = said.filter((each) => each.command === command);
      const { description, parameters, effect, role } = entry && !another ? entry : ({} as Partial<Entry>);
      const chars = JSON.stringify(parameters ?? {}).length;
      const fits = chars <= Math.min(SCHEMA_CHARS_MAX, charsLeft);
      if (fits) charsLeft -= chars;
      return { command, description, parameters: fits ? parameters : undefined, ...(isMote && { effect, role }) };
    });
    if (JSON.stringify(entries) === JSON.stringify(this.entries)) return;
    this.#lend(entries);
    this.onChange();
  }

  #lend(entries: readonly Entry[]): void {
    const { name: node } = this.member;
    const tools = entries.map(({ command, description, parameters = {}, effect }) => ({
      name: command,
      description: description ? `On the node ${node}: ${description}` : `The command ${command} of the node ${node}.`,
      inputSchema: parameters,
      annotations: { readOnlyHint: effect === "read" },
    }));
    const made = toolsOf(prefixOf(this.member), { tools, omitted: [] }, (...call) => this.#call(...call));
    const named = new Map(made.map(({ mcpServer: _, ...tool }, n) => [tool.name, this.#finish(tool, entries[n])]));
    this.entries = entries;
    this.#withdraw?.();
    this.#withdraw = this.parts.registry.lend([...named.values()]);
  }

  #finish({ input, description, ...tool }: Tool, { effect = "risky", role }: Partial<Entry> = {}): Tool {
    const isAway = (): boolean => !this.#peer;
    return {
      ...tool,
      input: tool.parameters?.required ? input : anyArguments,
      effect,
      role,
      // A small model is offered it only when the request names the node.
      keywords: [this.member.name],
      get description() {
        return isAway() ? `(offline) ${description}` : description;
      },
      assess: (args) => {
        // Nobody is asked to approve what cannot be done.
        if (effect === "risky" && isAway()) throw new MoteError("unavailable", offline(this.member));
        return { summary: `call ${tool.name} with ${JSON.stringify(args)}` };
      },
    };
  }

  async #call(command: string, args: unknown, signal: AbortSignal): Promise<ToolResult> {
    if (!this.#peer) return { outcome: "failed", text: offline(this.member) };
    const timeoutMs = this.parts.config.TOOL_TIMEOUT_S * 1000;
    const { outcome, text } = await this.#peer.invoke(command, args, { signal, timeoutMs });
    return { outcome: outcome === "refused" ? "failed" : outcome, text };
  }
}
