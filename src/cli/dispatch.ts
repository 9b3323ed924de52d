import { existsSync } from "node:fs";
import { parseArgs } from "node:util";
import { MoteError, messageOf } from "../kernel/errors.js";
import { dataFolder, moteVersion, SYSTEM } from "../kernel/paths.js";
import { clip, nearest } from "../kernel/text.js";
import { MODEL_CHECKS } from "../llm/backends.js";
import { type Command, type Flags, print, printTable, remark, usageError } from "./command.js";

interface Entry {
  /** A line for each row of the help. */
  args: string;
  help: string;
  flags: (keyof Flags)[];
  load(): Promise<{ default: Command }>;
}

const entry = (args: string, help: string, flags: Entry["flags"], load: Entry["load"]): Entry => ({
  args,
  help,
  flags,
  load,
});

const COMMANDS: Map<string, Entry> = new Map(
  Object.entries({
    init: entry(
      "",
      "set Mote up on this board",
      ["yes", "lan", "json", "mqtt-url", "ha-url", "ha-token", "model", "board"],
      () => import("./commands/init.js"),
    ),
    demo: entry("", "chat with a simulated home", ["chat", "area"], () => import("./commands/demo.js")),
    run: entry("", "run as a service", [], () => import("./commands/run.js")),
    chat: entry("", "chat with your home", ["chat", "area"], () => import("./commands/chat.js")),
    ask: entry("TEXT", "one turn", ["json", "chat", "area"], () => import("./commands/ask.js")),
    voice: entry(
      "ask IN.wav | say TEXT | listen | setup",
      "speak and listen",
      ["json", "chat", "area", "out"],
      () => import("./commands/voice.js"),
    ),
    devices: entry("[hidden]", "list devices, and what was skipped", ["json"], () => import("./commands/devices.js")),
    tools: entry(
      "list | call NAME JSON\nenable NAME | disable NAME",
      "tools",
      ["json", "yes"],
      () => import("./commands/tools.js"),
    ),
    nodes: entry(
      "list | pending | code | fleet\napprove REF [NAME] | revoke REF\ninvoke NODE COMMAND [JSON] | say NODE TEXT",
      "pair and use other boards",
      ["json", "yes", "area"],
      () => import("./commands/nodes.js"),
    ),
    jobs: entry(
      "list | add WHEN [REQUEST]\nchange NAME WHEN\npause | resume | cancel NAME",
      "timers, reminders and schedules",
      ["json", "yes"],
      () => import("./commands/jobs.js"),
    ),
    rules: entry(
      "list | add RULE | edit NAME RULE\ndry-run | enable | disable | remove NAME",
      "rules",
      ["json", "yes"],
      () => import("./commands/rules.js"),
    ),
    task: entry(
      "submit GOAL | list | show | logs ID\npause | resume | cancel | rollback ID",
      "tasks of several steps",
      ["json", "yes", "wait"],
      () => import("./commands/task.js"),
    ),
    memory: entry(
      "list | add TEXT | share TEXT\nsearch WORDS | forget WORDS|ID|all",
      "notes",
      ["json", "yes"],
      () => import("./commands/memory.js"),
    ),
    knowledge: entry(
      "list | add PATH...\nsearch WORDS | remove NAME",
      "manuals and other documents",
      ["json", "yes"],
      () => import("./commands/knowledge.js"),
    ),
    experience: entry(
      "list | delete ID|WORDS|all",
      "what Mote has learned or been taught",
      ["json", "yes"],
      () => import("./commands/experience.js"),
    ),
    skill: entry("list | add SOURCE [NAME] | remove NAME", "skills", ["json"], () => import("./commands/skill.js")),
    mcp: entry(
      "[list | add NAME URL | remove NAME]\nadd NAME -- PROGRAM ARGS",
      "serve tools on stdio, or manage MCP servers",
      ["json", "header", "env"],
      () => import("./commands/mcp.js"),
    ),
    openapi: entry(
      "list | remove NAME\nadd NAME SOURCE [BASE_URL]",
      "make tools of an OpenAPI document",
      ["json", "header"],
      () => import("./commands/openapi.js"),
    ),
    router: entry("", "show the back ends, their health and cost", ["json"], () => import("./commands/router.js")),
    model: entry(
      "list | pull [NAME] | rm NAME | use NAME",
      "local models",
      ["json"],
      () => import("./commands/model.js"),
    ),
    config: entry(
      "list | get SYMBOL\nset SYMBOL VALUE | unset SYMBOL",
      "settings",
      ["json"],
      () => import("./commands/config.js"),
    ),
    menuconfig: entry("", "change settings from menus", [], () => import("./commands/menuconfig.js")),
    service: entry(
      "install | status | logs\nuninstall | unit",
      "run it under systemd",
      ["json", "yes", "follow", "root"],
      () => import("./commands/service.js"),
    ),
    access: entry(
      "list | add NAME | revoke NAME",
      "give a phone its own token",
      ["json", "role"],
      () => import("./commands/access.js"),
    ),
    chats: entry(
      "list | code | login wechat\napprove SENDER | revoke SENDER",
      "who may write by Telegram, Feishu and WeChat",
      ["json", "role"],
      () => import("./commands/chats.js"),
    ),
    backup: entry("[FILE]", "save the data folder", ["json", "out"], () => import("./commands/backup.js")),
    restore: entry("FILE", "bring a backup back", ["yes"], () => import("./commands/restore.js")),
    reset: entry("", "start afresh", ["yes"], () => import("./commands/reset.js")),
    bundle: entry(
      "[FILE]",
      "pack Mote and its models for an offline board",
      ["json", "out", "arch"],
      () => import("./commands/bundle.js"),
    ),
    completions: entry("bash | zsh | fish", "print shell completions", [], async () =>
      (await import("./commands/completions.js")).completing(COMMANDS, FLAG_HELP),
    ),
    doctor: entry("", "find what is wrong, and the fix", ["json"], () => import("./commands/doctor.js")),
    trace: entry("[COUNT]", "show how the last turns went", ["json"], () => import("./commands/trace.js")),
    explain: entry("TEXT", "show what it would do, and why", ["json", "area"], () => import("./commands/explain.js")),
    eval: entry("FILE", "grade lines such as: lights out => Lamp: off", ["json"], () => import("./commands/eval.js")),
    bench: entry("", "measure this board's speed", ["json"], () => import("./commands/bench.js")),
  }),
);

const OPTIONS = {
  set: { type: "string", multiple: true },
  json: { type: "boolean" },
  wait: { type: "boolean" },
  yes: { type: "boolean", short: "y" },
  lan: { type: "boolean" },
  "mqtt-url": { type: "string" },
  "ha-url": { type: "string" },
  "ha-token": { type: "string" },
  model: { type: "string" },
  board: { type: "string" },
  follow: { type: "boolean", short: "f" },
  role: { type: "string" },
  root: { type: "string" },
  arch: { type: "string" },
  chat: { type: "string" },
  out: { type: "string" },
  area: { type: "string" },
  header: { type: "string", multiple: true },
  env: { type: "string", multiple: true },
  help: { type: "boolean", short: "h" },
  version: { type: "boolean", short: "v" },
} as const;

const FLAG_HELP: Record<keyof Flags, string[]> = {
  json: ["--json", "print the result as JSON"],
  yes: ["--yes", "answer yes, and ask nothing"],
  lan: ["--lan", "let phones on your network reach the console"],
  "mqtt-url": ["--mqtt-url URL", "the broker, or embedded"],
  "ha-url": ["--ha-url URL", "Home Assistant"],
  "ha-token": ["--ha-token TOKEN", "its long-lived access token"],
  model: ["--model NAME", "the local model, or none"],
  board: ["--board NAME", "the board, if it is not detected"],
  follow: ["--follow", "keep printing new lines"],
  role: ["--role ROLE", "owner, member or guest"],
  root: ["--root FOLDER", "write into this image, and start nothing"],
  arch: ["--arch ARCH", "arm64 or amd64, if not this machine's"],
  wait: ["--wait", "follow a task until it ends"],
  chat: ["--chat ID", "use this chat and its history"],
  out: ["--out FILE", "the file to write"],
  area: ["--area ROOM", "the room that you are in, or that a node is in"],
  header: ["--header 'NAME: VALUE'", "send this to the server, such as a token"],
  env: ["--env NAME=VALUE", "give the server this variable"],
};

function showHelp(topic = ""): void {
  const entries = [...COMMANDS].filter(([name]) => name === topic || !COMMANDS.has(topic));
  const flags = [...new Set(entries.flatMap(([, { flags }]) => flags))].map((flag) => FLAG_HELP[flag]);
  printTable(
    entries.flatMap(([name, { args, help }]) =>
      args.split("\n").map((line, n) => [`mote ${name} ${line}`, n === 0 ? help : ""]),
    ),
  );
  print("");
  printTable([
    ...flags,
    ["--set SYMBOL=VALUE", topic === "init" ? "store a setting" : "override a setting for this run"],
  ]);
}

function readArguments(
  argv: string[],
): ReturnType<typeof parseArgs<{ options: typeof OPTIONS; allowPositionals: true }>> {
  // "-5" is a value, however much it looks like a flag.
  const args = argv.map((arg) => (/^-\d/.test(arg) ? ` ${arg}` : arg));
  try {
    return parseArgs({ args, options: OPTIONS, allowPositionals: true });
  } catch (error) {
    throw usageError(
      `${messageOf(error).split(/\. To specify|\n/)[0]}. See mote --help. Put -- before a value that starts with a dash.`,
    );
  }
}

function readOverrides(assignments: string[] = []): Record<string, string> {
  return Object.fromEntries(
    assignments.map((assignment) => {
      const at = assignment.indexOf("=");
      if (at < 1) throw usageError("--set takes SYMBOL=VALUE.");
      return [assignment.slice(0, at), assignment.slice(at + 1)];
    }),
  );
}

async function runCommand(argv: string[]): Promise<number> {
  const { values, positionals } = readArguments(argv);
  const { set, help, version, ...flags } = values;
  const [name = "help", ...args] = positionals;
  const command = COMMANDS.get(name);
  if (version) print(moteVersion());
  else if (name === "help" || (help && command)) showHelp(command ? name : args[0]);
  else if (!command) {
    throw usageError(`mote has no command "${clip(name, 40)}"; the closest is ${nearest(name, COMMANDS.keys())[0]}.`);
  } else {
    const stray = Object.keys(flags).find((flag) => !command.flags.some((known) => known === flag));
    if (stray) throw usageError(`mote ${name} does not take --${stray}.`);
    const { env } = process;
    const inputs = { folder: dataFolder(env), env, overrides: readOverrides(set), checks: MODEL_CHECKS };
    const run = (await command.load()).default;
    const isOnService = env.MOTE_HOME ? inputs.folder === SYSTEM.data : existsSync(SYSTEM.usersFile);
    if (isOnService) return (await import("./service/access.js")).runOnService(name, run, { args, flags, inputs });
    return run({ args, flags, inputs });
  }
  return 0;
}

/** Runs a command line, and resolves to its exit status. */
export async function dispatch(argv: string[]): Promise<number> {
  try {
    return await runCommand(argv);
  } catch (error) {
    if (!(error instanceof MoteError)) throw error;
    remark(error.message);
    return error.code === "usage" || error.code === "setting" ? 2 : 1;
  }
}
