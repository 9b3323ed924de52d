import * as z from "zod/mini";
import { VERBS } from "../../home/device.js";
import type { Home } from "../../home/home.js";
import { KIND_NAMES } from "../../home/kinds.js";
import { DEVICE_GET, DEVICE_SET, select } from "../../home/select.js";
import { MoteError, messageOf } from "../../kernel/errors.js";
import type { MeshParts } from "../parts.js";
import type { Offer } from "./offer.js";

const FIX = "This node offers only the devices in its NODE_DEVICES.";

const selectorSchema = z.object({
  name: z.optional(z.union([z.string(), z.array(z.string())])),
  area: z.optional(z.string()),
  kind: z.optional(z.enum(KIND_NAMES)),
  action: z._default(z.enum([...VERBS, "toggle"]), "set"),
});

/** The home as a hub sees it: the lent devices only, and those with no room in the board's own. */
function lentHome(home: Home, offer: Offer, ownArea: string): Home {
  const ownKey = home.areaKeyOf(ownArea);
  const devices = home.devices
    .filter((device) => offer.lends(device))
    .map((device) => (device.area || !ownArea ? device : { ...device, area: ownArea, areaKey: ownKey }));
  const areas = new Map(devices.flatMap(({ areaKey, area }) => (area ? [[areaKey, area] as const] : [])));
  const own: Partial<Home> = {
    devices,
    areas,
    places: new Map([...[...areas.keys()].map((key) => [key, [key]] as const), ...home.places]),
    get: (id) => devices.find((device) => device.id === id),
    named: (key) => devices.filter(({ keys }) => keys.includes(key)),
  };
  return new Proxy(home, {
    get(_, key) {
      const value: unknown = Reflect.get(key in own ? own : home, key);
      return typeof value === "function" ? value.bind(home) : value;
    },
  });
}

/**
 * Turns the selection of a device tool into the ids of lent devices, so that "all" means all that are lent and no hint
 * names another. The guard still holds the call to the offer.
 */
export function narrow(
  { name: tool, args }: { name: string; args: Record<string, unknown> },
  { home, config }: Pick<MeshParts, "home" | "config">,
  offer: Offer,
): Record<string, unknown> {
  const lendsAll = config.NODE_DEVICES.includes("*");
  if ((tool !== DEVICE_GET && tool !== DEVICE_SET) || (lendsAll && !(args.area && config.NODE_AREA))) return args;
  const selector = selectorSchema.safeParse(args).data;
  // The tool refuses these itself, before it looks at any device.
  if (!selector || (tool === DEVICE_SET && !selector.name?.length && !selector.area && !selector.kind)) return args;
  const verb = selector.action === "toggle" ? "on" : selector.action;
  const lent = lentHome(home, offer, config.NODE_AREA);
  try {
    const found = select(lent, selector, tool === DEVICE_SET ? verb : undefined, config.NODE_AREA);
    if (found.length === 0) throw new MoteError("not_found", "No device fits.");
    const { area: _, ...rest } = args;
    return { ...rest, name: found.map(({ id }) => id) };
  } catch (error) {
    throw lendsAll ? error : new MoteError("refused", `${messageOf(error)} ${FIX}`);
  }
}
