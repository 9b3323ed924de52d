import type { Message, ToolSpec } from "../model.js";

/** One worked turn, and the tools that were on offer in it. */
interface Example {
  messages: Message[];
  tools: ToolSpec[];
}

function tool(name: string, description: string, ...keys: string[]): ToolSpec {
  const properties = Object.fromEntries(keys.map((key) => [key, { type: "string" }]));
  return { name, description, parameters: { type: "object", properties, required: keys } };
}

const READ = tool("read_file", "Read a text file.", "path");
const WRITE = tool("write_file", "Create or replace a text file.", "path", "content");

const user = (content: string): Message => ({ role: "user", content });
const answer = (content: string): Message => ({ role: "assistant", content });
const result = (name: string, content: string): Message => ({ role: "tool", callId: "", name, content });
const call = (name: string, args: unknown): Message => ({
  role: "assistant",
  content: "",
  calls: [{ id: "", name, args }],
});
const command = (words: string, args: unknown): Example => ({
  tools: [],
  messages: [user(words), call("device_set", args)],
});

/**
 * A model this small learns the format from examples and not from instructions. They are evaluated once for each load,
 * which takes a slow board seconds, so each has to earn its place in `test/llm/local/trial.ts`.
 */
export const EXAMPLES: Example[] = [
  {
    tools: [READ, WRITE],
    messages: [user("write back at six to diary.md"), call(WRITE.name, { path: "diary.md", content: "back at six" })],
  },
  {
    tools: [READ, WRITE],
    messages: [
      user("what does bins.txt tell us?"),
      call(READ.name, { path: "bins.txt" }),
      result(READ.name, "Glass goes out on Tuesday"),
      answer("It says that glass goes out on Tuesday."),
    ],
  },
  command("loft spots to 65%", { name: "Loft Spots", action: "set", value: 65 }),
  command("shut the skylight", { name: "Skylight", action: "close" }),
  command("I need the sauna hot", { name: "Sauna Heater", action: "on" }),
  command("dim the wall sconce to 20 percent", { name: "Wall Sconce", action: "set", value: 20 }),
  command("lock the side gate", { name: "Side Gate", action: "lock" }),
  command("kill the attic fan", { name: "Attic Fan", action: "off" }),
  command("stop the awning", { name: "Awning", action: "stop" }),
  { tools: [], messages: [user("which ocean is the deepest?"), answer("The Pacific Ocean is the deepest.")] },
];
