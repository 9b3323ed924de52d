import { basename } from "node:path";
import * as z from "zod/mini";
import type { Cancel } from "../../kernel/clock.js";
import { parseJson } from "../../kernel/json.js";
import type { MqttMessage } from "../../kernel/net/mqtt.js";
import { slotsOf } from "../../llm/remote/slots.js";
import { isOn } from "../../llm/store/settings.js";
import { MOTE } from "../../toolbox/mcp/implementation.js";
import { ownName } from "../parts.js";
import { plain } from "../protocol.js";
import { type FleetParts, ID, tell } from "./parts.js";

const AGENTS_MAX = 256;
const LABELS_MAX = 128;
const LABEL_CHARS_MAX = 64;
const INFO_BYTES_MAX = 64 * 1024;
const REVIEW_MS = 5000;

const label = z.pipe(
  z.string(),
  z.transform((text) => plain(text, LABEL_CHARS_MAX)),
);
const labels = z.pipe(
  z.array(label),
  z.transform((all) => all.slice(0, LABELS_MAX)),
);
const infoSchema = z.object({
  name: label,
  version: label,
  board: label,
  models: labels,
  tools: labels,
  devices: z.int().check(z.gte(0)),
  rooms: labels,
  lendsVectors: z.optional(z.boolean()),
});

type Info = z.infer<typeof infoSchema>;
export type FleetAgent = Info & { id: string; online: boolean; isSelf: boolean };

/** Says what this agent can do, and keeps what the others say. */
export class Presence {
  readonly #others = new Map<string, { online: boolean; info?: Info }>();
  readonly #leaveWatchers = new Set<(id: string) => void>();
  readonly #cancels: Cancel[];
  #cancelReview: Cancel | undefined;
  #published: string | undefined;
  #hearsItself = false;

  constructor(
    private readonly parts: FleetParts,
    private readonly isInFleet: boolean,
  ) {
    const { side, base, registry } = parts;
    const filters = isInFleet ? [`${base}/+/status`, `${base}/+/info`] : [];
    this.#cancels = filters.map((filter) => side.subscribe(filter, (message) => this.#hear(message)));
    this.#cancels.push(
      side.onConnection((connected) => {
        // The broker may have restarted, and lost what was retained.
        this.#published = undefined;
        for (const id of [...this.#others.keys()]) this.#drop(id);
        if (connected) void registry.update().then(() => this.#review());
      }),
    );
  }

  get info(): Info {
    const { config, home, registry } = this.parts;
    const local = config.LLM_LOCAL_MODEL === "none" ? [] : [config.LLM_LOCAL_MODEL, config.INTERPRETER_MODEL];
    const models = [
      ...local.map((model) => basename(model)),
      ...slotsOf(config).map(({ name, model }) => model || name),
    ];
    return infoSchema.parse({
      name: ownName(config),
      version: MOTE.version,
      board: config.BOARD,
      models: models.filter((model) => model && model !== "none"),
      tools: registry
        .all()
        .flatMap((tool) => (registry.isEnabled(tool) ? tool.name : []))
        .sort(),
      devices: home.devices.length,
      rooms: [...new Set(home.devices.flatMap(({ area }) => area ?? []))].sort(),
      ...(config.FLEET_VECTORS && { lendsVectors: isOn("EMBEDDING_MODEL", config) }),
    });
  }

  /** The ids of the other agents that are online. */
  get peers(): string[] {
    return [...this.#others].flatMap(([id, { online }]) => (online ? id : []));
  }

  /** Those of them that offer their embedder, in an order that does not depend on who came first. */
  get lenders(): string[] {
    return this.peers.filter((id) => this.#others.get(id)?.info?.lendsVectors).sort();
  }

  agents(): FleetAgent[] {
    const { id, side } = this.parts;
    const others = [...this.#others].flatMap(([id, { online, info }]) =>
      info ? { id, ...info, online, isSelf: false } : [],
    );
    return [{ id, ...this.info, online: side.connected, isSelf: true }, ...others];
  }

  onLeave(watcher: (id: string) => void): Cancel {
    this.#leaveWatchers.add(watcher);
    return () => this.#leaveWatchers.delete(watcher);
  }

  stop(): void {
    for (const cancel of this.#cancels.splice(0)) cancel();
    this.#cancelReview?.();
  }

  #review(): void {
    const { clock, base, id, side } = this.parts;
    this.#cancelReview?.();
    if (this.#cancels.length === 0 || !side.connected) return;
    this.#cancelReview = clock.after(REVIEW_MS, () => this.#review());
    const body = { id, ...this.info };
    if (JSON.stringify(body) === this.#published) return;
    this.#published = JSON.stringify(body);
    void tell(this.parts, `${base}/${id}/info`, body, { retain: true }).then((isSent) =>
      isSent ? this.#checkEcho() : undefined,
    );
  }

  /** Mosquitto grants every subscription and then withholds the messages, so only silence shows a denied reading. */
  async #checkEcho(): Promise<void> {
    const { side, base, health } = this.parts;
    for (let n = 0; n < 2; n++) await side.roundTrip();
    const problem = `The broker withholds ${base}/#, so no follow-up is handed over. Let Mote read it in its access rules.`;
    if (this.isInFleet && side.connected) health.warning("fleet list")(this.#hearsItself ? undefined : problem);
  }

  #hear({ topic, payload }: MqttMessage): void {
    const [id = "", kind] = topic.split("/").slice(-2);
    this.#hearsItself ||= id === this.parts.id;
    if (!ID.test(id) || id === this.parts.id || payload.length > INFO_BYTES_MAX) return;
    if (payload.length === 0) {
      this.#drop(id);
      return;
    }
    const agent = this.#others.get(id) ?? this.#admit(id);
    if (!agent) return;
    if (kind === "info") agent.info = infoSchema.safeParse(parseJson(payload.toString())).data;
    else agent.online = payload.toString() === "online";
    if (kind === "status" && !agent.online) this.#left(id);
  }

  /** Where the list is full, an agent that has left makes room. */
  #admit(id: string): { online: boolean; info?: Info } | undefined {
    if (this.#others.size >= AGENTS_MAX) {
      const [gone] = [...this.#others].find(([, { online }]) => !online) ?? [];
      if (!gone) return undefined;
      this.#others.delete(gone);
    }
    return this.#others.set(id, { online: false }).get(id);
  }

  #drop(id: string): void {
    this.#others.delete(id);
    this.#left(id);
  }

  #left(id: string): void {
    for (const watcher of [...this.#leaveWatchers]) watcher(id);
  }
}
