import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { packagePath } from "../../src/kernel/paths.js";
import { type Call, messageSchema } from "../../src/llm/model.js";
import { calculate } from "../../tools/arithmetic/evaluate.js";
import { loadSuites } from "./cases.js";
import { type Contender, withTrial } from "./trial.js";

/** Every call waits for an approval that never comes, so nothing is fetched, run or written. */
const POLICY = JSON.stringify({ rules: [{ decision: "ask" }] });
/** Arguments that change what a call does, so they are wrong unless the case has them. */
const TELLING = [
  "append",
  "path",
  "location",
  "query",
  "unit",
  "password",
  "id",
  "image_path",
  "start_line",
  "end_line",
];

/** With no query, the news is the headlines anyway. */
const IMPLIED = "top_headlines";

const caseSchema = z.object({
  say: z.string(),
  tool: z.nullable(z.union([z.string(), z.array(z.string())])),
  args: z._default(z.record(z.string(), z.unknown()), {}),
  /** For a sum, which can be written in many ways. */
  result: z.optional(z.string()),
});
export type ErrandCase = z.infer<typeof caseSchema>;

export interface ErrandResult {
  played: ErrandCase;
  calls: Call[];
  reply: string;
  hasTool: boolean;
  isRight: boolean;
  ms: number;
}

function plain(value: unknown): string {
  const text = String(value ?? "")
    .trim()
    .toLowerCase();
  return text
    .replace(/^https?:\/\/|^\*\*\/|^\.\//, "")
    .replace(/^["'“]|["'”]$/g, "")
    .replace(/[.!?/]$/, "");
}

function hasArguments({ args: wanted, result, tool }: ErrandCase, { args }: Call): boolean {
  const made = z.record(z.string(), z.unknown()).safeParse(args).data ?? {};
  if (result !== undefined) {
    try {
      return calculate(String(made.expression)).endsWith(` = ${result}`);
    } catch {
      return false;
    }
  }
  const fits = (name: string): boolean => {
    const { any = [wanted[name]] } = z.object({ any: z.array(z.unknown()) }).safeParse(wanted[name]).data ?? {};
    return any.some((value) => plain(value || undefined) === plain(made[name] || undefined));
  };
  return Array.isArray(tool) || [...Object.keys(wanted), ...TELLING].filter((name) => name !== IMPLIED).every(fits);
}

function callsIn(folder: string, chat: string): Call[] {
  const chats = join(folder, "sessions", "websocket");
  const file = readdirSync(chats).find((name) => name.startsWith(`${chat}-`)) ?? "";
  const entries = readFileSync(join(chats, file), "utf8").trim().split("\n");
  const messages = entries.flatMap(
    (line) => z.object({ message: messageSchema }).safeParse(JSON.parse(line)).data?.message ?? [],
  );
  return messages.flatMap((message) => (message.role === "assistant" ? (message.calls ?? []) : []));
}

/** Plays requests in a whole home, whose devices compete for the words. It has no player and no weather station. */
export async function playErrands(file: string, settings: Contender["settings"] = {}): Promise<ErrandResult[]> {
  const cases = readFileSync(file, "utf8")
    .trim()
    .split("\n")
    .map((line) => caseSchema.parse(JSON.parse(line)));
  const [suite] = loadSuites([packagePath("bench/cases/held-out.jsonl")], { english: true });
  if (!suite) throw new Error("There is no English home in bench/cases/held-out.jsonl.");
  const home = {
    ...suite.home,
    entities: suite.home.entities.filter(({ id }) => !/^(media_player|weather)\./.test(id)),
  };
  const prepare = (folder: string): void => writeFileSync(join(folder, "policy.json"), POLICY);
  return withTrial(
    home,
    { prepare, settings: { LLM_REMOTE_URL: "", MPD_URL: "mpd://127.0.0.1:1", ...settings } },
    async (trial) => {
      const results: ErrandResult[] = [];
      for (const [n, played] of cases.entries()) {
        const { content: reply, ms } = await trial.say({ chat_id: `case${n}`, content: played.say });
        const calls = callsIn(trial.folder, `case${n}`);
        const [call] = calls;
        const hasTool =
          played.tool === null ? !call : calls.length === 1 && [played.tool].flat().includes(call?.name ?? "");
        results.push({ played, calls, reply, ms, hasTool, isRight: hasTool && (!call || hasArguments(played, call)) });
      }
      return results;
    },
  );
}

export function describeErrand({ played: { say, ...wanted }, calls, reply }: ErrandResult): string {
  const made =
    calls.map(({ name, args }) => `${name} ${JSON.stringify(args)}`).join(", ") || JSON.stringify(reply.slice(0, 100));
  return `${say}\n    wanted ${JSON.stringify(wanted)}\n    got    ${made}`;
}

export function shareOf(results: ErrandResult[], isCounted: (result: ErrandResult) => boolean): number {
  return Number(((100 * results.filter(isCounted).length) / results.length).toFixed(1));
}
