import type { Config } from "../kernel/config/symbols.gen.js";
import { isRecord } from "../kernel/json.js";
import type { HelperOptions, Helpers } from "../llm/helpers.js";
import { ModelError } from "../llm/model.js";
import { LOCAL, orderOf } from "../llm/order.js";
import type { Skill } from "../toolbox/skills/library.js";
import type { ToolCall } from "../toolbox/tool.js";
import { errandModel, readErrands, STEPS } from "../understand/errands/errands.js";
import { type Offerable, scorer } from "../understand/errands/relevance.js";
import { isSure } from "../understand/errands/settle.js";
import { bare, clausesOf } from "../understand/prose/language.js";

const TOOLS_MAX = 3;
const REQUEST_CHARS_MAX = 2000;
const SCORE_MIN = 0.7;
/** Below this, a description is only on the same subject as the request. */
const COSINE_MIN = 0.42;

/** What a small model is to see of the tools beyond the home, however many there are. */
export interface Shortlist {
  /** Calls that the words spell out. */
  calls: ToolCall[];
  /** Failing those, the likeliest tool for each clause. It calls almost any tool that it is offered. */
  tools: Offerable[];
}

interface ShortlistOptions extends HelperOptions {
  config: Config;
  route?: string;
  helpers: Helpers;
  skills: Skill[];
}

/** The tool whose description is close to the words in meaning, if there is one. */
async function nearestTool(
  text: string,
  tools: Offerable[],
  helpers: Helpers,
  options: HelperOptions,
): Promise<Offerable | undefined> {
  if (tools.length === 0) return undefined;
  const labels = tools.map(({ name, description }) => `${name.replace(/[_-]/g, " ")}: ${description}`);
  const [index = -1] =
    (await helpers.nearest(text, labels, 1, { ...options, cosineMin: COSINE_MIN }).catch((error: unknown) => {
      if (!(error instanceof ModelError)) throw error;
    })) ?? [];
  return tools[index];
}

/** A small model makes up a value for any argument that it is shown. */
function essentialsOf(tool: Offerable): Offerable {
  const { properties, required } = tool.parameters;
  if (!Array.isArray(required)) return tool;
  const needed = Object.entries(properties ?? {}).filter(([name]) => required.includes(name));
  return { ...tool, parameters: { ...tool.parameters, properties: Object.fromEntries(needed) } };
}

export async function shortlist(request: string, all: Offerable[], options: ShortlistOptions): Promise<Shortlist> {
  const { config, route, skills, signal, onStatus } = options;
  // A remote model's turn does not wait for the encoder on the chance that it will fail.
  const helpers = orderOf(config, { route })[0] === LOCAL ? options.helpers : undefined;
  const errands = await readErrands(request, { tools: all, skills, helpers, signal, onStatus });
  const sure = errands.filter((errand) => isSure(errand) && !errand.lacks && !errand.hitch);
  if (sure.length > 0) return { calls: sure.flatMap(({ calls }) => calls), tools: [] };

  const [errand] = errands;
  const isOpen = !errand || errand.name === STEPS;
  const tools = all.filter(
    ({ name, keywords }) => keywords?.length !== 0 && (isOpen || name === errand.name || !errandModel().knows(name)),
  );
  const unworded = tools.filter(({ name, keywords }) => !keywords && !errandModel().knows(name));
  // The tools that are ruled out still take their share of a word, or "read" would seem to single out whatever is left.
  const scoresOf = scorer([...tools, ...all.filter((tool) => !tools.includes(tool))]);
  const chosen = new Map<string, Offerable>();
  for (const clause of clausesOf(request.slice(0, REQUEST_CHARS_MAX)).slice(0, TOOLS_MAX)) {
    const near = helpers && (await nearestTool(clause, unworded, helpers, { signal, onStatus }));
    const byWords = scoresOf(bare(clause).text);
    const scores = tools.map((tool, n) => (byWords[n] ?? 0) + (tool === near ? SCORE_MIN : 0));
    const most = Math.max(SCORE_MIN, ...scores);
    const best = tools[scores.indexOf(most)];
    if (best) chosen.set(best.name, errandModel().knows(best.name) ? essentialsOf(best) : best);
  }
  return { calls: [], tools: [...chosen.values()] };
}

/** For a request that comes with material: "save the summary" does not mean to save the words "the summary". */
export function withOpenContent(list: Shortlist, all: readonly Offerable[]): Shortlist {
  const writers = list.calls.filter(({ args }) => isRecord(args) && "content" in args).map(({ name }) => name);
  if (writers.length === 0) return list;
  return { calls: [], tools: all.filter(({ name }) => writers.includes(name)).map(essentialsOf) };
}
