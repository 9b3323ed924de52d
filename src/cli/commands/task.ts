import { logQuerySchema, type Params, type Result } from "../../control/methods.js";
import { check } from "../../kernel/zod.js";
import { calling, listing, objectIn } from "../agenda.js";
import { consented, report } from "../call.js";
import { type Client, withClient } from "../client.js";
import { type Command, expectArgs, print, printJson, remark, subcommands } from "../command.js";

type Reading = Result<"readTask">;

/** Shows entries as they come, until the task is over. */
async function follow(
  client: Client,
  { name, query }: Params<"readTask">,
  show: (reading: Reading) => void,
): Promise<Reading> {
  for (let after = query?.after; ; ) {
    const reading = await client.request("readTask", { name, query: { ...query, after }, waits: true });
    show(reading);
    if (reading.isFinished) return reading;
    after = reading.entries.at(-1)?.id;
  }
}

const submit: Command = async ({ args: words, flags, inputs }) => {
  expectArgs(words, 1, 1, "mote task submit GOAL|JSON|FILE [--wait] [--yes] [--json]");
  const args = JSON.stringify(await objectIn(words[0] ?? "", "goal"));
  const work = async (client: Client): Promise<number> => {
    const ending = await consented(flags, (approve) => client.request("submitTask", { args, approve }));
    if (!ending.id) return report(ending, flags);
    const name = ending.id;
    const { view } = await (flags.wait
      ? follow(client, { name }, ({ lines }) => lines.forEach(remark))
      : client.request("readTask", { name }));
    if (flags.json) printJson(view);
    else print(view.result ?? name);
    if (!flags.wait && client.isOwn) remark("No service is running, so the task waits for mote run. Or add --wait.");
    return flags.wait && view.status !== "completed" ? 1 : 0;
  };
  return withClient(inputs, work, undefined, flags.wait);
};

const told = calling("task_show", "mote task show [ID]", ([name]) => ({ name }));

const show: Command = async (invocation) => {
  const { args, flags, inputs } = invocation;
  if (!flags.json || args.length > 1) return told(invocation);
  printJson((await withClient(inputs, (client) => client.request("readTask", { name: args[0] }))).view);
  return 0;
};

const logs: Command = async ({ args: [name, ...filters], flags, inputs }) => {
  const pairs = filters.map((filter) => filter.split(/=(.*)/s, 2));
  const form = "Usage: mote task logs ID [id=N] [after=N] [since=TIME] [until=TIME] [kind=KIND] [step=STEP] [--wait]";
  const asked = { name, query: check(logQuerySchema, Object.fromEntries(pairs), "usage", form) };
  const show = ({ entries, lines }: Reading): void => {
    if (!flags.json) lines.forEach(print);
    else if (flags.wait) entries.forEach(printJson);
    else printJson(entries);
  };
  const work = async (client: Client): Promise<unknown> =>
    flags.wait ? follow(client, asked, show) : show(await client.request("readTask", asked));
  await withClient(inputs, work, undefined, flags.wait);
  return 0;
};

const steering = (verb: string): Command =>
  calling(`task_${verb}`, `mote task ${verb} ID...|all`, (id) => (id[0] === "all" ? { all: true } : { id }));

export default subcommands("task", {
  submit,
  list: listing(
    "tasks",
    calling("task_list", "mote task list [STATUS]", ([status]) => ({ status })),
  ),
  show,
  pause: steering("pause"),
  resume: steering("resume"),
  cancel: steering("cancel"),
  rollback: calling("task_rollback", "mote task rollback ID [TO]", ([id, to]) => ({ id, to })),
  logs,
});
