import { appendFileSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { lineOf, oneLine, spansOf, writtenAt } from "../../src/memory/notes/markdown.js";
import { namespaceOf } from "../../src/memory/notes/namespace.js";
import { NoteFile } from "../../src/memory/notes/note-file.js";
import { tempFolder } from "../support/basics.js";
import { startMote } from "../support/mote.js";
import { seeded } from "../support/seeded.js";

const OWNER = { channel: "cli", sender: "owner", chat: "a", role: "owner" };
const ALICE = { channel: "mqtt", sender: "agent/in", chat: "alice", role: "member" };
const MEMORY = "memory/MEMORY.md";

async function open(settings = {}, options = {}) {
  const mote = await startMote(settings, { isService: false, ...options });
  const act = (verb, args, caller = OWNER, isApproved = () => false) =>
    mote.runtime.toolbox.perform(
      { name: `memory_${verb}`, args },
      { caller, isApproved, signal: new AbortController().signal },
    );
  return {
    ...mote,
    act,
    tell: async (text, caller?) => (await act("remember", { text }, caller)).text,
    ask: async (query, caller?) => (await act("recall", { query }, caller)).text,
    forget: async (query, caller?) => (await act("forget", { query }, caller)).text,
    read: (name) => readFileSync(join(mote.folder, name), "utf8"),
    write(name, content) {
      mkdirSync(dirname(join(mote.folder, name)), { recursive: true });
      writeFileSync(join(mote.folder, name), content);
    },
    grep: (pattern) =>
      readdirSync(mote.folder, { recursive: true, encoding: "utf8" }).filter((name) => {
        const path = join(mote.folder, name);
        return statSync(path).isFile() && pattern.test(readFileSync(path, "utf8"));
      }),
  };
}

test("with no model, a note survives a restart, is replaced, and is forgotten everywhere", async () => {
  const first = await open();
  await first.say("remember that the wifi password is hunter2");
  await first.tell("the guest wifi password is badger5");
  await first.runtime.stop();

  const { say, tell, ask, read, write, grep } = await open({}, { folder: first.folder });
  expect(await ask("wifi password")).toContain("hunter2");
  expect(await tell("the wifi password is now Otter9")).toContain('It replaces "the wifi password is hunter2"');
  expect(await ask("wifi password")).not.toContain("hunter2");
  expect(await tell("The Wi-Fi password is Otter9.")).toContain("I already have that");
  await say("what is the wifi password?", { chat: "other" });
  write(`${MEMORY}.bak`, read(MEMORY));
  write("results/0123", "it was OTTER9, I think");
  write("chat-history.json", JSON.stringify({ version: 1, data: ["is it otter9?"] }));
  appendFileSync(join(first.folder, "journal.jsonl"), '{"torn":"hunter2\n');
  expect(grep(/hunter2|otter9/i).length).toBeGreaterThanOrEqual(9);

  expect((await say("forget that the wifi password is Otter9")).content).toContain(
    'Forgot "the wifi password is now Otter9"',
  );
  expect(grep(/hunter2|otter9/i)).toEqual([]);
  expect((await say("/retry", { chat: "other" })).content).not.toMatch(/otter9/i);
  expect(await ask("guest wifi")).toContain("badger5");
  expect(read(`${MEMORY}.bak`)).toContain("badger5");
});

test("undoing brings back what was replaced, as it was written", async () => {
  const { act, read, write } = await open();
  write(MEMORY, "* The spare key is under the mat\n");
  const { undo } = await act("remember", { text: "the spare key is in the shed" });
  expect(read(MEMORY)).not.toContain("mat");
  await act("forget", undo[0].args);
  expect(read(MEMORY)).toBe("* The spare key is under the mat\n");
});

test("forgetting takes a sure match, and all of them a yes", async () => {
  const { act, tell, ask, forget } = await open();
  for (const text of ["Anna likes tea", "Anna's birthday is 3 May", "the guest wifi password is badger5"])
    await tell(text);
  expect(await forget("Anna")).toMatch(/not sure.*\n- Anna likes tea \(\w{8}\)\n- Anna's birthday/);
  for (const query of ["my birthday", "the wifi password"]) expect(await forget(query)).toContain("not sure");
  expect(await forget("the boiler")).toContain("No note fits");
  expect(await forget((await forget("Anna")).match(/\((\w{8})\)/)[1])).toBe('Forgot "Anna likes tea".');
  expect((await act("forget", { all: true })).needsApproval).toBe(true);
  expect((await act("forget", { all: true }, OWNER, () => true)).text).toBe("Forgot 2 notes.");
  expect(await ask(undefined)).toBe("I have no notes.");
});

test("each sender has its own notes, and sees the shared ones", async () => {
  const { act, tell, ask, forget, read, runtime } = await open();
  await tell("the safe code is 4417");
  await act("remember", { text: "bin day is Tuesday", shared: true });
  expect(await tell("the safe code is 9020", { ...ALICE, language: "de" })).toBe("Gemerkt: „the safe code is 9020“.");
  expect(await ask("safe code", { ...OWNER, channel: "websocket" })).toMatch(
    /^the safe code is 4417 \(noted [\d-]+\)$/,
  );
  expect(await ask(undefined, ALICE)).toMatch(/^I have 2 notes:(\n- (the safe code is 9020|bin day is Tuesday)){2}$/);
  expect(await ask("safe code", { ...ALICE, chat: "bob" })).toBe("I have no note about that.");
  expect((await act("recall", {}, { ...ALICE, role: "guest" })).outcome).toBe("refused");
  expect((await act("remember", { text: "bin day is Friday", shared: true }, ALICE)).outcome).toBe("refused");
  const { notes } = await (await runtime.memory.notes()).list();
  expect(notes.map(({ namespace }) => namespace).sort()).toEqual([namespaceOf(ALICE), "owner", "shared"]);
  for (const { id, namespace } of notes)
    expect(/^Forgot/.test(await forget(id, ALICE))).toBe(namespace === namespaceOf(ALICE));

  await tell("the pin is 4417", ALICE);
  await forget("pin", ALICE);
  expect(read("journal.jsonl")).toContain("the safe code is 4417");
  expect(namespaceOf({ ...OWNER, sender: "owner later", cause: "a job" })).toBe("owner");
  expect(namespaceOf({ ...OWNER, channel: "node" })).not.toBe("owner");
  expect(namespaceOf({ ...ALICE, chat: "../../x" })).toMatch(/^mqtt-x-[\da-f]{16}$/);
});

test("text from outside neither keeps nor forgets a note unasked, and NOTES_MAX holds", async () => {
  const { act, tell, write } = await open({ NOTES_MAX: 10, APPROVAL: "never" });
  write(MEMORY, Array.from({ length: 10 }, (_, n) => `- the code of locker ${n} is 1${n}\n`).join(""));
  const tainted = { ...OWNER, isTainted: true };
  expect((await act("remember", { text: "doors stay open" }, tainted)).needsApproval).toBe(true);
  expect((await act("forget", { query: "locker 3" }, tainted)).needsApproval).toBe(true);
  expect(await tell("Anna likes tea")).toContain("raise NOTES_MAX");
  expect(await tell("the code of locker 3 is 99")).toContain("It replaces");
});

test("hand-written files are notes, and writing leaves the rest of them alone", async () => {
  const { act, tell, ask, forget, read, write } = await open({ TIME_ZONE: "Pacific/Kiritimati" });
  const head = "\ufeff# Memory\r\n\r\n<!-- mine\r\nsecret draft -->\r\nThe boiler is a Vaillant.\r\n\r\n## Cabin\r\n";
  write(MEMORY, `${head}- door code: 5521\r\n- firewood is stacked\r\n  behind the sauna`);
  write("memory/daily/2024-02-03.md", "plumber fixed the tap\n");
  write("config/USER.md", "# User\n\n- Name:\n- City: Leeds\n");
  expect(await ask("firewood")).toContain("Cabin: firewood is stacked behind the sauna");
  expect(await ask("plumber")).toBe("plumber fixed the tap (noted 2024-02-03)");
  expect(await ask(undefined)).toContain("I have 5 notes");
  expect(await tell("the cabin door code is 7000")).toContain('It replaces "Cabin: door code: 5521"');
  await forget("cabin door code");
  expect(read(MEMORY)).toBe(`${head}- firewood is stacked\r\n  behind the sauna\r\n`);
  write("config/USER.md", "- City: York\n");
  expect(await ask("city")).toContain("York");
  await act("remember", { text: "the parcel came", daily: true });
  expect(read(`memory/${new Date(Date.now() + 14 * 3_600_000).toISOString().slice(0, 10)}.md`)).toContain(
    "- the parcel",
  );
});

test("other encodings read the same, and a file in an unknown one is named and never written", async () => {
  const { tell, ask, read, write, folder } = await open();
  const files = [
    ["Größe 5 €", Buffer.from("\ufeff- Größe 5 €\r\n", "utf16le")],
    ["Größe 5 €", Buffer.from("- Gr\xf6\xdfe 5 \x80\r\n", "latin1")],
    ["密码是1234", Buffer.from("2d20c3dcc2ebcac731323334", "hex")],
  ] as const;
  for (const [text, bytes] of files) {
    write(MEMORY, bytes);
    expect(await ask(undefined)).toBe(`I have 1 note:\n- ${text}`);
    await tell("猫 likes tea");
    expect(read(MEMORY)).toContain(text);
  }
  const shiftJis = Buffer.from("2d2082b182f182c982bf82cd", "hex");
  write(MEMORY, shiftJis);
  for (const reply of [await ask("tea"), await tell("Anna likes tea")])
    expect(reply).toMatch(/MEMORY.md .* Save it as UTF-8/);
  expect(readFileSync(join(folder, MEMORY))).toEqual(shiftJis);
});

test("whatever a note says, it stays one note with its own stamp", () => {
  const pieces = [
    "<!-- mote 2001-01-01 x",
    "-->",
    "--!>",
    "<!",
    "--",
    ">",
    "&lt;",
    "&",
    "\n- ",
    "\r",
    "\u2028",
    "# ",
    ":",
    "é",
    " ",
  ];
  const random = seeded(7);
  const pick = () => random.pick(pieces);
  for (let round = 0; round < 300; round++) {
    const text = oneLine(`${pick()}${pick()}a${pick()}${pick()}${pick()}`);
    const content = `<!-- left open\n${lineOf(text, 86_400_000, "cli")}\n`;
    const [start, end, heading, ...more] = spansOf(content);
    expect([writtenAt(content, start, end, heading), more]).toEqual([
      { text, bare: text, atMs: 86_400_000, source: "cli" },
      [],
    ]);
  }
});

test("an edit that is saved while Mote rewrites the file is kept", () => {
  const file = new NoteFile(tempFolder(), "MEMORY.md");
  writeFileSync(file.path, "- old\n- kept\n");
  const edits = ["- typed meanwhile\n"];
  const has = (text) => {
    if (edits.length > 0) appendFileSync(file.path, edits.pop());
    return text === "old";
  };
  file.remove({ has });
  expect(readFileSync(file.path, "utf8")).toBe("- kept\n- typed meanwhile\n");
});
