import * as z from "zod/mini";
import { DAYS, defineTool, MoteError, type Tool, type Web } from "../../src/api/index.js";
import { findPlace } from "./place.js";
import { askService } from "./service.js";

/** WMO weather codes. */
const SKIES: Record<number, string> = {
  0: "clear",
  1: "mainly clear",
  2: "partly cloudy",
  3: "overcast",
  45: "fog",
  48: "freezing fog",
  51: "light drizzle",
  53: "drizzle",
  55: "heavy drizzle",
  56: "light freezing drizzle",
  57: "freezing drizzle",
  61: "light rain",
  63: "rain",
  65: "heavy rain",
  66: "light freezing rain",
  67: "freezing rain",
  71: "light snow",
  73: "snow",
  75: "heavy snow",
  77: "snow grains",
  80: "light showers",
  81: "showers",
  82: "violent showers",
  85: "light snow showers",
  86: "heavy snow showers",
  95: "thunderstorms",
  96: "thunderstorms with hail",
  99: "thunderstorms with heavy hail",
};
/** What a model writes when the user has named no place. */
const NO_PLACE = /^(here|home|outside|local|now|today|tomorrow|(my |current )(location|area|city|town))?$/i;

const reading = z.nullish(z.number());
const series = z.optional(z.array(reading));
const CURRENT = {
  temperature_2m: z.number(),
  apparent_temperature: reading,
  relative_humidity_2m: reading,
  weather_code: reading,
  wind_speed_10m: reading,
};
const DAILY = {
  weather_code: series,
  temperature_2m_min: series,
  temperature_2m_max: series,
  precipitation_probability_max: series,
};
const schema = z.object({
  current: z.object(CURRENT),
  daily: z.optional(z.object({ time: z.array(z.iso.date()), ...DAILY })),
});
type Forecast = z.infer<typeof schema>;

/** A reading that is missing is left unsaid. */
function say(value: number | null | undefined, phrase: string): string | undefined {
  return typeof value === "number" ? phrase.replace("#", String(Math.round(value))) : undefined;
}

function sentence(subject: string, facts: (string | undefined)[]): string {
  return `${subject}: ${facts.filter(Boolean).join(", ") || "no forecast"}.`;
}

function describeNow(place: string, now: Forecast["current"]): string {
  return sentence(`Now in ${place}`, [
    SKIES[now.weather_code ?? -1],
    `${now.temperature_2m} °C`,
    say(now.apparent_temperature, "feels like # °C"),
    say(now.wind_speed_10m, "wind # km/h"),
    say(now.relative_humidity_2m, "humidity #%"),
  ]);
}

function describeDays(daily: Forecast["daily"]): string[] {
  return (daily?.time ?? []).map((date, n) => {
    const day = new Date(date);
    const weekday = `${DAYS[day.getUTCDay()]}${n < 7 ? "" : ` ${date}`}`;
    const code = daily?.weather_code?.[n] ?? -1;
    const fall = SKIES[code]?.includes("snow") ? "snow" : "rain";
    return sentence(["Today", "Tomorrow"][n] ?? weekday, [
      SKIES[code],
      say(daily?.temperature_2m_max?.[n], "high # °C"),
      say(daily?.temperature_2m_min?.[n], "low # °C"),
      say(daily?.precipitation_probability_max?.[n], `#% chance of ${fall}`),
    ]);
  });
}

export function weatherTool(web: Web): Tool {
  return defineTool({
    name: "get_weather",
    description: "Get the weather now and the forecast.",
    input: z.strictObject({
      location: z.optional(z.string().check(z.trim(), z.maxLength(100))),
      days: z.optional(z.int().check(z.minimum(1), z.maximum(16))),
    }),
    effect: "read",
    role: "guest",
    speaks: true,
    keywords: ["weather", "forecast", "rain", "raining", "snow", "snowing", "umbrella", "sunny", "windy"],
    async run({ location = "", days = 3 }, context) {
      const { config, signal } = context;
      const isHome = NO_PLACE.test(location);
      const wanted = isHome ? config.WEATHER_PLACE.trim() : location;
      if (!wanted) throw new MoteError("setting", "Name a town, or set WEATHER_PLACE to your own.");
      const place = await findPlace(web, wanted, context);
      const query = {
        latitude: String(place.latitude),
        longitude: String(place.longitude),
        current: Object.keys(CURRENT).join(),
        daily: Object.keys(DAILY).join(),
        timezone: "auto",
        forecast_days: String(days),
      };
      const question = { setting: "WEATHER_URL", base: config.WEATHER_URL, path: "/v1/forecast", query, schema };
      const { current, daily } = await askService(web, signal, question);
      // A guest has no need of the home's coordinates.
      const name = isHome && !/\p{L}/u.test(place.name) ? "your area" : place.name;
      return [describeNow(name, current), ...describeDays(daily).slice(0, days)].join("\n");
    },
  });
}
