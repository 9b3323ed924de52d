import { startMote } from "../../support/mote.js";

const lit = (level: number) => ({ value: "on", level });

/** A running Mote with a small home. `sent()` is every command so far, as "id verb value". */
export async function startHome(settings = {}, options = {}) {
  const mote = await startMote({ LANGUAGES: ["en", "de", "es", "zh"], ...settings }, options);
  const add = (id: string, kind: string, name: string, area: string, more = {}) =>
    mote.add(kind, name, { id, area, ...more });
  const devices = {
    floor: add("floor", "light", "Floor Lamp", "Lounge", {
      state: lit(80),
      aliases: ["Stehlampe", "Lámpara de pie", "落地灯"],
    }),
    ceiling: add("ceiling", "light", "Ceiling Light", "Lounge"),
    blinds: add("blinds", "cover", "Blinds", "Lounge", { state: { value: "open", level: 100 } }),
    kitchen: add("kitchen", "light", "Kitchen Light", "Kitchen"),
    heater: add("heater", "switch", "Heater", "Study", { state: { value: "on" } }),
    door: add("door", "lock", "Front Door", "Hall"),
  };
  const sent = (): string[] =>
    Object.values(devices).flatMap(({ id, sent }) =>
      sent.splice(0).map(({ verb, value }) => `${id} ${verb} ${value ?? ""}`.trim()),
    );
  const lessons = async () => (await mote.runtime.memory.experience()).lessons;
  return { ...mote, ...devices, sent, lessons };
}
