import { expect, it } from "vitest";
import { choreReply, isQuoting } from "../../src/web/openai/chores.js";
import { Conversations } from "../../src/web/openai/conversations.js";

const lines = (...texts) => texts.map((text, n) => [n % 2 ? "assistant" : "user", text]);
const asking = (text, system = "") => ({ text, system, history: [] });

function holding(history, isAskingApproval) {
  const conversations = new Conversations(() => {});
  conversations.put({ chat: "a", tail: [] }, history, isAskingApproval);
  return conversations;
}

it("lends an open approval to its own history once, and to no change of it", () => {
  const history = lines("hi", "Hello.", "lamp on", "It is on.", "unlock", "Unlock?");
  const conversations = holding(history, true);
  conversations.put({ chat: "b", tail: [] }, history, true);
  for (const [n, [role, text]] of history.entries()) {
    const changes = [history.with(n, [role, `${text}!`]), history.with(n, ["tool", text]), history.toSpliced(n, 1)];
    for (const changed of [...changes, history.slice(n + 1), history.slice(0, n)])
      expect(conversations.take(changed)).toBeUndefined();
  }
  expect([conversations.take(history)?.chat, conversations.take(history)]).toEqual(["b", undefined]);
});

it("follows a client that sends only its last messages, through an approval", () => {
  const conversations = holding(lines("hi", "Hello.", "lamp on", "It is on."));
  conversations.put(
    conversations.take(lines("lamp on", "It is on.")),
    lines("lamp on", "It is on.", "unlock", "Sure?"),
    true,
  );
  expect(conversations.take(lines("unlock", "Sure?"))?.chat).toBe("a");
});

it("forgets the oldest conversations", () => {
  const forgotten = [];
  const conversations = new Conversations((chat) => forgotten.push(chat));
  for (let n = 0; n < 34; n++) conversations.put({ chat: n, tail: [] }, lines(`${n}`, "OK."));
  expect([forgotten, conversations.take(lines("1", "OK."))]).toEqual([[0, 1], undefined]);
});

it.each([
  [
    'Generate 1-3 broad tags for the chat history.\nJSON format: { "tags": [] }\nUSER: lamp on',
    "",
    '{"tags":["Home"]}',
  ],
  ["Provide a concise, 5-word-or-less title for the conversation.\n\nUser: lamp on\nAI: It is on.", "", "lamp on"],
  ["lamp on", "You will generate a short title based on the first message.", "lamp on"],
  ["write a note with the title Holiday", "", undefined],
  ["lamp on", "You are in a conversation with Ann. Give song titles in quotes.", undefined],
])("answers %j by itself only if it asks for a label", (text, system, reply) => {
  expect(choreReply(asking(text, system))).toBe(reply);
});

it.each([
  ["User: lamp on\nAssistant: It is on.\nSum that up", true],
  ['[{"role":"user","content":"lamp on"},{"role":"assistant","content":"On."}]', true],
  ["### Task:\nComplete the text: lamp on", true],
  ["tell the user: dinner is ready", false],
])("knows whether %j quotes a conversation", (text, quotes) => {
  expect(isQuoting(asking(text))).toBe(quotes);
});
