import * as z from "zod/mini";
import {
  type Config,
  clip,
  defineTool,
  MoteError,
  messageOf,
  squeeze,
  type Tool,
  type ToolContext,
  type Web,
} from "../../src/api/index.js";
import { askService, type Question } from "./service.js";

const HITS_MAX = 5;

const optionalText = z.catch(z.string(), "");
const hitSchema = z.object({
  url: optionalText,
  title: optionalText,
  content: optionalText,
  publishedDate: optionalText,
  published_date: optionalText,
});
const schema = z.object({
  results: z.array(z.catch(z.optional(hitSchema), undefined)),
  unresponsive_engines: z.catch(z.array(z.unknown()), []),
});

interface Search {
  query: string;
  isNews?: boolean;
  isToday?: boolean;
}

/** The servers that are set up, in the order to try them. */
function questionsFor({ query, isNews, isToday }: Search, config: Config): Question<z.infer<typeof schema>>[] {
  const recent = isToday && { time_range: "day" };
  const searxng = {
    setting: "SEARXNG_URL",
    base: config.SEARXNG_URL,
    query: { q: query, format: "json", categories: isNews ? "news" : "general", ...recent },
    fixes: { 403: "Add json to search.formats in its settings.yml.", 429: "Its limiter is holding this device back." },
  };
  const tavily = {
    setting: "TAVILY_URL",
    base: config.TAVILY_URL,
    post: {
      headers: { authorization: `Bearer ${config.TAVILY_KEY}` },
      json: { query, topic: isNews ? "news" : "general", max_results: HITS_MAX, ...recent },
    },
    fixes: { 401: "Check TAVILY_KEY.", 429: "Try again later.", 432: "The plan's limit is reached." },
  };
  const servers = [...(config.SEARXNG_URL ? [searxng] : []), ...(config.TAVILY_KEY ? [tavily] : [])];
  return servers.map((server) => ({ ...server, path: "/search", schema }));
}

function describeHit(hit: z.infer<typeof hitSchema>, n: number): string {
  const line = (text: string, charsMax: number): string => clip(squeeze(text), charsMax);
  const time = hit.publishedDate || hit.published_date;
  const date = /\d{4}-\d\d-\d\d|\d+ \w{3} \d{4}/.exec(line(time, 40))?.[0];
  const heading = `${n + 1}. ${line(hit.title, 150) || "Untitled"}${date ? ` (${date})` : ""}`;
  return [heading, line(hit.content, 300), line(hit.url, 500)].filter(Boolean).join("\n");
}

async function search(web: Web, wanted: Search, { config, signal }: ToolContext): Promise<string> {
  const questions = questionsFor(wanted, config);
  if (questions.length === 0) throw new MoteError("setting", "Search is not set up. Set SEARXNG_URL or TAVILY_KEY.");
  const faults: string[] = [];
  for (const question of questions) {
    // A server that hangs must leave time for the next.
    const share = AbortSignal.timeout(Math.floor((config.TOOL_TIMEOUT_S * 1000) / questions.length));
    try {
      const isLast = question === questions.at(-1);
      const reply = await askService(web, isLast ? signal : AbortSignal.any([signal, share]), question);
      const hits = reply.results.flatMap((hit) => (hit?.url ? hit : [])).slice(0, HITS_MAX);
      if (hits.length > 0) return hits.map(describeHit).join("\n\n");
      if (reply.unresponsive_engines.length > 0) faults.push("SearXNG found nothing, and some of its engines failed.");
    } catch (error) {
      signal.throwIfAborted();
      faults.push(share.aborted ? `${question.setting} did not answer in time.` : messageOf(error));
    }
  }
  if (faults.length === questions.length) throw new MoteError("unavailable", faults.join(" "));
  return `Nothing was found for "${wanted.query}".`;
}

export function searchTools(web: Web): Tool[] {
  const query = z.string().check(z.trim(), z.maxLength(400));
  const traits = { effect: "read", role: "member", untrusted: true } as const;
  return [
    defineTool({
      name: "web_search",
      description: "Search the web.",
      input: z.strictObject({ query: query.check(z.minLength(1)) }),
      ...traits,
      keywords: ["search the web", "web search", "search online", "search the internet", "look up", "google"],
      run: (input, context) => search(web, input, context),
    }),
    defineTool({
      name: "news_search",
      description: "Get the news on a topic, or today's headlines.",
      input: z.strictObject({ query: z.optional(query), top_headlines: z.optional(z.boolean()) }),
      ...traits,
      keywords: ["news", "headline", "headlines"],
      run: ({ query, top_headlines }, context) =>
        search(web, { query: query || "top news", isNews: true, isToday: top_headlines || !query }, context),
    }),
  ];
}
