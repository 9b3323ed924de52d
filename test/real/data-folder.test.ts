import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { packagePath } from "../../src/kernel/paths.js";
import { copyOf, open, PASSING, READINGS, RELEASES } from "../compatibility/stored.js";
import { filesIn, tempFolder } from "../support/basics.js";
import { cli } from "../support/cli.js";

const YEAR_MS = 365 * 86_400_000;

describe.each(RELEASES)("the data folder of %s", (release) => {
  it.each([
    ["on the same day", 0],
    ["twenty years later", 20 * YEAR_MS],
    ["on a board whose clock is far behind", -50 * YEAR_MS],
  ])("opens whole %s", async (_, laterMs) => {
    const made = copyOf(release);
    const mote = await open(made, made.at + laterMs);
    for (const [what, read, expected] of [...(laterMs === 0 ? PASSING : []), ...READINGS]) {
      expect.soft(JSON.stringify(await read(mote)), what).toMatch(expected);
    }
    await mote.runtime.stop();
    expect(mote.log.filter((line) => /damaged|good copy|Upgrade|^error/.test(line))).toEqual([]);
  });

  it("comes back from its backup", async () => {
    const mote = cli({}, { home: tempFolder() });
    const restored = await mote.run(["restore", join(copyOf(release).hub, "backups", "by-hand.tar.gz"), "--yes"]);
    expect(restored).toMatchObject({ status: 0 });
    expect((await mote.run("memory list")).stdout).toContain("under the blue pot");
  });
});

/** Text that is the owner's or anyone's, and has no format of Mote's. */
const PLAIN = /\.(md|js|txt|pem)$|\/results\/|garden\.json$|made\.json$/;

function newer(path) {
  const bytes = readFileSync(path);
  const isPacked = path.endsWith(".gz");
  const text = (isPacked ? gunzipSync(bytes) : bytes).toString("latin1");
  const raised = isPacked
    ? text.replace(/("mote-backup",\s+"version": )\d/, "$19")
    : text.replace(/^(mote-vectors |\{(?:"format":"[^"]+",|\s+)"version": ?)\d+|^\{/, (_, head) =>
        head ? `${head}9` : '{"version": 9,',
      );
  if (raised === text) throw new Error(`${path} has no format version.`);
  return (isPacked ? gzipSync : Buffer.from)(Buffer.from(raised, "latin1"));
}

/** Whatever writes, rotates, prunes or deletes. */
const USES = [
  ({ tell }) => tell("turn on the desk lamp", "busy"),
  ({ tell }) => tell("/new", "notes"),
  ({ tell }) => tell("remember that the spare key is in the car"),
  ({ tell }) => tell("call the kettle the urn"),
  ({ use }) => use("memory_forget", { query: "the plumber came" }),
  ({ use }) => use("schedule_add", { when: "in 10 minutes" }),
  ({ use }) => use("rule_change", { name: "Tea", enabled: false }),
  ({ use }) => use("task_submit", { goal: "Speak", agent_config: { plan: [{ say: "Hello." }] } }),
  ({ ask }) => ask("switchTool", { name: "run_code", enabled: true }),
  ({ ask }) => ask("addPhone", { name: "Another", role: "guest" }),
  ({ ask }) => ask("chats", { do: "approve", ref: "telegram:8", role: "guest" }),
  ({ ask }) => ask("removeKnowledge", { name: "dishwasher.md", path: "dishwasher.md" }),
  ({ ask }) => ask("revokeNode", { ref: "shed" }),
  ({ ask }) => ask("configure", { LOG_LEVEL: "info" }),
  async ({ tell }) => {
    for (const chat of "abcdefghij") await tell("turn off the desk lamp", chat);
  },
];
const CRAMPED = { JOURNAL_MAX_KB: 4, TRACE_MAX_KB: 4, SESSIONS_MAX: 2, TASKS_MAX: 1, BACKUPS_MAX: 1 };

/** All that Mote says in one run. */
async function useOnce(made) {
  const mote = await open(made, made.at, CRAMPED).catch(String);
  if (typeof mote === "string") return mote;
  const said = [];
  const chats = ["busy", "notes", "tea", "door", "song", "cli", "typed"].map(
    (chat) => () => mote.tell("/rewind 0", chat),
  );
  for (const use of [...READINGS.map(([, read]) => read), ...chats, ...USES]) {
    said.push(JSON.stringify(await Promise.resolve(mote).then(use).catch(String)));
  }
  await mote.runtime.stop();
  return [...said, ...mote.log].join("\n");
}

const NEWEST = RELEASES.at(-1);
const SAMPLE = packagePath("test", "fixtures", "data", NEWEST);
const FORMATTED = filesIn(SAMPLE)
  .filter((path) => !PLAIN.test(path))
  .map((path) => relative(SAMPLE, path));

/** Uses a folder in which these files are from a newer version, and gives those of them that Mote refused. */
async function refusedOf(names) {
  const made = copyOf(NEWEST);
  const planted = names.map((name) => ({ name, path: join(made.root, name), bytes: newer(join(made.root, name)) }));
  for (const { path, bytes } of planted) writeFileSync(path, bytes);
  const refusals = (await useOnce(made)).split("\n").filter((line) => line.includes("Upgrade Mote"));
  const touched = planted.filter(({ path, bytes }) => !existsSync(path) || !readFileSync(path).equals(bytes));
  expect
    .soft(
      touched.map(({ name }) => name),
      "changed or deleted",
    )
    .toEqual([]);
  const isNamed = ({ path }) => refusals.some((line) => line.includes(`${path} `) || line.includes(`${path}:`));
  return planted.filter(isNamed).map(({ name }) => name);
}

/** Some files keep Mote, or a part of it, from starting. So each run leaves out those that the one before refused. */
async function neverRefusedOf(names) {
  const refused = await refusedOf(names);
  const left = names.filter((name) => !refused.includes(name.replace(/\.bak$/, "")) && !refused.includes(name));
  return left.length === 0 || refused.length === 0 ? left : neverRefusedOf(left);
}

it("refuses every file from a newer version, and leaves it as it is", async () => {
  expect(await neverRefusedOf(FORMATTED)).toEqual([]);
});

it("leaves a newer second copy or older log as it is, beside a file that it can read", async () => {
  const copies = FORMATTED.filter((name) => /\.(bak|1)$/.test(name));
  // A copy is looked at only when it is about to be replaced, and some files never change.
  expect((await neverRefusedOf(copies)).length).toBeLessThan(copies.length);
});
