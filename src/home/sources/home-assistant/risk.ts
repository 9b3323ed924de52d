import { isRecord, isTooDeep } from "../../../kernel/json.js";
import { isEntrance } from "../../kinds/moving.js";
import { DOMAINS } from "./domains.js";
import { domainOf, type Entity } from "./entity.js";

/** The entities that something acts on, and whether those are all of them. */
export interface Reach {
  members: string[];
  isWhole: boolean;
}

const words = (text: string): Set<string> => new Set(text.split(" "));

/** Domains that open nothing, whatever they are aimed at. */
const HARMLESS = words("light fan climate humidifier media_player vacuum todo notify tts persistent_notification");
const PLAIN_ACTIONS = /^(\w+\.(turn_on|turn_off|toggle|press)|(cover|valve|lock)\.\w+)$/;
const IDLE_STEPS = words("delay wait_template wait_for_trigger condition variables stop set_conversation_response");
const BRANCHES = words("sequence parallel repeat choose default then else");
/** Domains that can let someone in, or set off what cannot be seen. */
const GUARDED = words("lock valve alarm_control_panel script automation button");
const ENTITY_ID = /^\w+\.\w+$/;

/** Reads a script's steps. Any that is not understood leaves the reach open. */
export function reachOfScript(config: unknown): Reach {
  if (!isRecord(config) || isTooDeep(config)) return { members: [], isWhole: false };
  const members = new Set<string>();
  const follow = (step: unknown): boolean => {
    if (Array.isArray(step)) return !step.map(follow).includes(false);
    if (!isRecord(step)) return false;
    const action = step.action ?? step.service;
    if (typeof action === "string") return followAction(action, step, members);
    if (typeof step.scene === "string") return followAction("scene.turn_on", { entity_id: step.scene }, members);
    const keys = Object.keys(step);
    const branches = keys.filter((key) => BRANCHES.has(key)).map((key) => step[key]);
    if (branches.length > 0) return follow(branches);
    // Variables can accompany any step, such as an event, which may set off anything.
    return (
      keys.some((key) => IDLE_STEPS.has(key)) && !("event" in step || "type" in step || "service_template" in step)
    );
  };
  const isWhole = follow(config.sequence);
  return { members: [...members], isWhole };
}

function followAction(action: string, step: Record<string, unknown>, members: Set<string>): boolean {
  if (!ENTITY_ID.test(action)) return false;
  const isPlain = PLAIN_ACTIONS.test(action);
  if (domainOf(action) === "script" && !isPlain) return Boolean(members.add(action));
  const places = [step, step.target, step.data, step.data_template].filter((place) => place !== undefined);
  const targets = places.filter(isRecord).flatMap(({ entity_id: ids = [] }) => ids);
  const named = targets.filter((id): id is string => typeof id === "string" && ENTITY_ID.test(id));
  for (const id of named) members.add(id);
  const isVague = (place: unknown): boolean =>
    !isRecord(place) || ["area_id", "device_id", "floor_id", "label_id"].some((key) => key in place);
  const isNamed = named.length > 0 && named.length === targets.length && !places.some(isVague);
  return HARMLESS.has(domainOf(action)) || (isPlain && isNamed);
}

export function membersOf({ attributes }: Entity): string[] | undefined {
  return attributes.entity_id ?? attributes.group_entities;
}

/** Whether any member could open the home without Mote's having a device by which to judge that. */
export function hidesRisk(
  members: readonly string[],
  entities: ReadonlyMap<string, Entity>,
  isExposed: (id: string) => boolean,
): boolean {
  // The set grows while it is walked, and takes no id twice, so a circle of groups ends.
  const reached = new Set(members);
  for (const id of reached) {
    const domain = domainOf(id);
    const entity = entities.get(id);
    if (HARMLESS.has(domain) || (entity && isExposed(id) && DOMAINS.has(domain))) continue;
    if (!entity || GUARDED.has(domain)) return true;
    const { device_class: deviceClass, friendly_name: name = id } = entity.attributes;
    if (domain === "cover" && isEntrance({ deviceClass, name })) return true;
    const inner = membersOf(entity);
    if (domain === "scene" && !inner) return true;
    for (const member of inner ?? []) reached.add(member);
  }
  return false;
}
