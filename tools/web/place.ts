import * as z from "zod/mini";
import { clip, MoteError, type ToolContext, type Web } from "../../src/api/index.js";
import { askService } from "./service.js";

interface Place {
  name: string;
  latitude: number;
  longitude: number;
}

const townSchema = z.object({
  name: z.string(),
  latitude: z.number(),
  longitude: z.number(),
  country: z.optional(z.string()),
  country_code: z.optional(z.string()),
  admin1: z.optional(z.string()),
  admin2: z.optional(z.string()),
});
type Town = z.infer<typeof townSchema>;

const schema = z.object({ results: z.optional(z.array(townSchema)) });
const COORDINATES = /^([+-]?\d+(?:\.\d+)?)\s*[, ]\s*([+-]?\d+(?:\.\d+)?)$/;
const COUNTRY_CODES = new Map(
  Object.entries({ uk: "gb", britain: "gb", "great britain": "gb", usa: "us", america: "us", uae: "ae" }),
);

const fold = (text: string): string =>
  text
    .normalize("NFD")
    .replace(/[\u0300-\u036f.]/g, "")
    .toLowerCase()
    .trim();

function liesIn({ country, country_code, admin1, admin2 }: Town, region: string): boolean {
  if (fold(country_code ?? "") === (COUNTRY_CODES.get(region) ?? region)) return true;
  return [country, admin1, admin2].some((name = "") => ` ${fold(name)} `.includes(` ${region} `));
}

/** TX for Texas, NSW for New South Wales: the first letter, then some of the others in order. */
function abbreviates(region: string, { admin1 = "", country_code = "" }: Town): boolean {
  const isUsual = /^(US|CA|AU)$/.test(country_code) && /^[a-z]{2,3}$/.test(region);
  return isUsual && new RegExp(`^${[...region].join(".*")}`).test(fold(admin1.slice(0, 60)));
}

/** The geocoder takes a bare name, so "Paris, France" and "Paris France" are split into a name and its regions. */
function readingsOf(text: string): string[][] {
  if (text.includes(",")) return [text.split(",").flatMap((part) => part.trim() || [])];
  const words = text.split(/\s+/);
  const cuts = [words.length - 1, words.length - 2].filter((cut) => cut > 0);
  return [[text], ...cuts.map((cut) => [words.slice(0, cut).join(" "), words.slice(cut).join(" ")])];
}

export async function findPlace(web: Web, text: string, { config, signal }: ToolContext): Promise<Place> {
  const [latitude, longitude] = COORDINATES.exec(text)?.slice(1).map(Number) ?? [];
  if (latitude !== undefined && longitude !== undefined) {
    if (Math.abs(latitude) <= 90 && Math.abs(longitude) <= 180) return { name: text, latitude, longitude };
    throw new MoteError("invalid", `${text} is not on Earth. Give the latitude first, then the longitude.`);
  }
  for (const [name = "", ...parts] of readingsOf(text)) {
    const regions = parts.map(fold);
    const { results = [] } = await askService(web, signal, {
      setting: "GEOCODING_URL",
      base: config.GEOCODING_URL,
      path: "/v1/search",
      query: { name, count: regions.length > 0 ? "50" : "1" },
      schema,
    });
    const town =
      results.find((each) => regions.every((region) => liesIn(each, region))) ??
      results.find((each) => regions.every((region) => liesIn(each, region) || abbreviates(region, each)));
    if (!town) continue;
    const names = new Set([town.name, town.admin1, town.country].filter(Boolean));
    return { ...town, name: clip([...names].join(", "), 100) };
  }
  throw new MoteError("not_found", `No place called "${text}" was found. Try a larger town nearby.`);
}
