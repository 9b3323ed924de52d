import * as z from "zod/mini";
import { HUB_CHANNEL } from "../../agent/lender.js";
import { messageOf } from "../../kernel/errors.js";
import { clip, listOf } from "../../kernel/text.js";
import type { Caller } from "../../kernel/trust.js";
import { matcherOf } from "../../toolbox/policy-format.js";
import type { Tool } from "../../toolbox/tool.js";
import { FRAME_BYTES_MAX } from "../link.js";
import type { MeshParts } from "../parts.js";
import { CLOSE } from "../protocol.js";
import { OPENVELA_COMMANDS_MAX, type Welcome } from "./handshake.js";
import { Offer } from "./offer.js";

const TOOLS_MAX = 128;
const DESCRIPTION_CHARS_MAX = 1024;

/** The tools of NODE_TOOLS, and how a hub learns of them. */
export class LentTools {
  readonly offer: Offer;
  /** An owner, because listing a tool lends it whatever its role. No yes is ever taken from it. */
  readonly caller: Caller;

  constructor(private readonly parts: MeshParts) {
    this.offer = new Offer(parts);
    const area = parts.config.NODE_AREA || undefined;
    this.caller = {
      channel: HUB_CHANNEL,
      sender: HUB_CHANNEL,
      chat: HUB_CHANNEL,
      role: "owner",
      area,
      scope: this.offer,
    };
  }

  /** In the owner's order, since a hub may take only the first few. No family is loaded that is not needed. */
  async usable(): Promise<Tool[]> {
    const { config, registry, toolbox, warn } = this.parts;
    for (const pattern of config.NODE_TOOLS) await registry.update(pattern.includes("*") ? undefined : pattern);
    const among = (tools: Tool[], pattern: string): Tool[] => {
      const fits = matcherOf(pattern);
      return tools.filter(({ name }) => fits(name));
    };
    const missing = config.NODE_TOOLS.filter((pattern) => among(registry.all(), pattern).length === 0);
    const problem = `No tool is named ${listOf(missing, "or")}. To see the names, run: mote tools list`;
    warn("NODE_TOOLS", missing.length > 0 ? problem : undefined);
    const allowed = toolbox.usableBy(this.caller);
    const chosen = [...new Set(config.NODE_TOOLS.flatMap((pattern) => among(allowed, pattern)))];
    const advice = `a hub is told of ${TOOLS_MAX} of these ${chosen.length} tools. Choose them with NODE_TOOLS.`;
    warn("lent tools", chosen.length > TOOLS_MAX ? advice : undefined);
    return chosen.slice(0, TOOLS_MAX);
  }

  /** Gives the function that brings this hub up to date, if it is not. */
  publisher(welcome: Welcome, isIdle: () => boolean): () => Promise<void> {
    const { link, dialect, commands } = welcome;
    const { log, warn } = this.parts;
    let published: string | undefined;
    const publish = async (): Promise<void> => {
      const usable = await this.usable();
      const tools = dialect === "openvela" ? usable.slice(0, OPENVELA_COMMANDS_MAX) : usable;
      const problem = `An openvela hub takes only the first ${tools.length} of NODE_TOOLS. List fewer.`;
      warn("lent tools", tools.length < usable.length ? problem : undefined);
      const declared = tools.filter(({ name }) => commands.includes(name));
      // Commands are declared only when a node connects.
      if (declared.length < tools.length && isIdle()) return link.cut("this node has new tools", CLOSE.goingAway);
      if (dialect === "openvela") return;
      const entries = this.#describe(declared, dialect === "mote");
      const text = JSON.stringify(entries);
      if (text === published) return;
      published = text;
      await link.request("node.pluginTools.update", { tools: entries }).catch((error) => {
        published = undefined;
        throw error;
      });
    };
    const tryToPublish = (): Promise<void> =>
      publish().catch((error) => log.debug(`node: the hub did not take the tools' schemas. ${messageOf(error)}`));
    // OpenClaw drops the schemas of commands that its operator has yet to approve.
    link.on("node.pair.resolved", z.unknown(), () => {
      published = undefined;
      return tryToPublish();
    });
    if (dialect === "openclaw") {
      log.info(
        `node: OpenClaw calls ${listOf(commands)} once gateway.nodes.commands.allow lists them and they are approved: openclaw nodes pending, then openclaw nodes approve ID`,
      );
    }
    return tryToPublish;
  }

  /** A schema that would overfill the frame is left out. The node checks the arguments either way. */
  #describe(tools: Tool[], isForMote: boolean): unknown[] {
    let bytesLeft = FRAME_BYTES_MAX / 4;
    return tools.map((tool) => {
      const { name, effect, role = "owner" } = tool;
      const schema = this.parts.registry.parameters(tool);
      const bytes = Buffer.byteLength(JSON.stringify(schema));
      const fits = bytes <= bytesLeft;
      if (fits) bytesLeft -= bytes;
      const description = clip(tool.description, DESCRIPTION_CHARS_MAX);
      const parameters = fits ? schema : { type: "object" };
      return { pluginId: "mote", name, description, parameters, command: name, ...(isForMote && { effect, role }) };
    });
  }
}
