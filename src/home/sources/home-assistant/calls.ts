import * as z from "zod/mini";
import { type Clock, within } from "../../../kernel/clock.js";
import { MoteError } from "../../../kernel/errors.js";
import type { Command, State } from "../../device.js";
import type { Connection } from "./connection.js";
import type { Domain } from "./domains.js";
import { domainOf, lenient } from "./entity.js";

const FORECAST_DAYS_MAX = 7;
const AGE_WAIT_MS = 1000;
const [DAILY, TWICE_DAILY] = [1, 4];

const number = lenient(z.number());
const itemsSchema = z.object({
  items: z.array(z.object({ summary: lenient(z.string()), uid: lenient(z.string()), status: lenient(z.string()) })),
});
const periodSchema = z.object({
  condition: lenient(z.string()),
  temperature: number,
  templow: number,
  is_daytime: lenient(z.boolean()),
});
const forecastSchema = z.object({ response: z.record(z.string(), z.object({ forecast: z.array(periodSchema) })) });
const ageSchema = z.object({ result: z.number() });

export async function callService(connection: Connection, id: string, domain: Domain, command: Command): Promise<void> {
  const [service, , data] = domain.services?.[command.verb] ?? [];
  if (!service) throw new MoteError("invalid", `Home Assistant has no action to ${command.verb} ${id}.`);
  const isOnItem = command.verb === "complete" || command.verb === "remove";
  const text = isOnItem ? await handleOf(connection, id, command.text) : command.text;
  await connection.send({
    type: "call_service",
    domain: domain.servedBy ?? domainOf(id),
    service,
    target: { entity_id: id },
    service_data: data?.({ ...command, text }),
  });
}

/** Given a summary, Home Assistant takes the first item that has it, even one that was completed long ago. */
async function handleOf(connection: Connection, id: string, summary?: string): Promise<string | undefined> {
  return (await loadOpenItems(connection, id)).find((item) => item.summary === summary)?.uid ?? summary;
}

async function loadOpenItems(connection: Connection, id: string): Promise<{ summary?: string; uid?: string }[]> {
  const { items } = await connection.ask({ type: "todo/item/list", entity_id: id }, itemsSchema);
  return items.filter(({ status }) => status !== "completed");
}

export async function loadList(connection: Connection, id: string): Promise<State> {
  const items = (await loadOpenItems(connection, id)).flatMap(({ summary }) => summary ?? []);
  return { value: String(items.length), items };
}

export async function loadForecast(connection: Connection, id: string, features = 0): Promise<State> {
  if (!(features & (DAILY | TWICE_DAILY))) return {};
  const service_data = { type: features & DAILY ? "daily" : "twice_daily" };
  const call = { domain: "weather", service: "get_forecasts", target: { entity_id: id }, service_data };
  const reply = await connection.askIfAble({ type: "call_service", ...call, return_response: true }, forecastSchema);
  // A night belongs to the day before it, unless it is all that is left of today.
  const days = reply?.response[id]?.forecast.filter(({ is_daytime }, n) => n === 0 || is_daytime !== false);
  const forecast = days
    ?.slice(0, FORECAST_DAYS_MAX)
    .map((day) => ({ condition: day.condition, high: day.temperature, low: day.templow }));
  return { forecast };
}

/** How long ago an entity last reported. A repeated value fires no event, and only a template can read this alone. */
export async function loadAgeMs(connection: Connection, id: string, clock: Clock): Promise<number | undefined> {
  const template = "{{ (now() - states[id].last_reported).total_seconds() | round }}";
  const rendered = new Promise<unknown>((resolve) => {
    const subscribed = connection.subscribe({ type: "render_template", template, variables: { id } }, resolve);
    subscribed.then((cancel) => within(clock, AGE_WAIT_MS, rendered).then(cancel), resolve);
  });
  const seconds = ageSchema.safeParse(await within(clock, AGE_WAIT_MS, rendered)).data?.result;
  return seconds && Math.max(0, seconds * 1000);
}
