/** A home of the usual size and one of ten times that. CPU time and memory grow no faster than the job. */
import * as z from "zod/mini";
import { resolveConfig } from "../../src/kernel/config/layers.js";
import { Random } from "../../train/random.js";
import { quantile } from "../harness/summary.js";
import type { Service } from "../processes.js";
import { cpuMsOf } from "../processes.js";
import { multiplyChats, multiplyJournal, multiplyState, type Retarget } from "./growth/seed.js";
import { type HttpDoor, httpDoor, messageOf } from "./load/doors.js";
import { lampName, type Stage, until, withStage } from "./load/stage.js";
import type { Trial, TrialRun } from "./trial.js";

/** The usual number of devices, and likewise of jobs, rules and chats. */
const FORMS = { full: { size: 200, repeats: 7 }, short: { size: 40, repeats: 3 } };
const ACTIONS_A_DEVICE = 5;
const BUSY_DAY_ACTIONS = 10_000;
/** For a job that stays the same and one that is ten times as large, with room for noise. A square would give 100. */
const RATIO_MAX = { same: 4, tenfold: 15 };
/** Less than this is noise, in milliseconds or MiB. */
const FLOOR = 2;
const SETTINGS = { LLM_LOCAL_MODEL: "none", LLM_REMOTE_URL: "", SCHEDULE_MAX: 2048, SESSIONS_MAX: 2048 };

type Costs = Map<string, { amount: number; job: keyof typeof RATIO_MAX }>;

const listSchema = z.array(z.object({ id: z.optional(z.string()), name: z.optional(z.string()) }));
const endingSchema = z.object({ outcome: z.string(), text: z.string(), needsApprovalTo: z.optional(z.string()) });

/** The owner's requests. Each throws unless it was really done, since a refusal is cheap at any size. */
class Owner {
  readonly door: HttpDoor;

  constructor(mote: Service) {
    this.door = httpDoor(mote.port, 1);
  }

  async say(text: string, reply: RegExp, chat = "main"): Promise<void> {
    const { content } = await this.door.send(messageOf(text, chat, ""));
    if (!reply.test(content)) throw new Error(`"${text}" was answered with: ${content}`);
  }

  async list(path: string, least: number): Promise<z.infer<typeof listSchema>> {
    const items = listSchema.parse(JSON.parse(await this.door.call(path)));
    if (items.length < least) throw new Error(`${path} lists ${items.length} of ${least}.`);
    return items;
  }

  async post(path: string, body: object): Promise<void> {
    const { outcome, text, needsApprovalTo } = endingSchema.parse(
      JSON.parse(await this.door.call(path, JSON.stringify(body))),
    );
    if (needsApprovalTo && !("approve" in body)) return this.post(path, { ...body, approve: needsApprovalTo });
    if (outcome !== "done" && outcome !== "confirmed") throw new Error(`${path} ended as ${outcome}: ${text}`);
  }
}

/** Has Mote discover the devices and store one of everything, and multiplies that. Gives the bytes of one action. */
async function furnish(stage: Stage, size: number, journalBytes: number, costs: Costs): Promise<[number, number]> {
  const mote = await stage.start(SETTINGS);
  const [owner, emptyMb] = [new Owner(mote), mote.residentMb()];
  await owner.list("/api/devices", 0);
  const beforeMs = cpuMsOf(mote);
  await stage.house.announce(size);
  await until(async () => {
    const reply = await owner.door.send(messageOf(`is the ${lampName(size - 1)} on?`, "main", ""));
    return reply.content.includes(`${lampName(size - 1)} is off`);
  });
  costs.set("discovery", { amount: cpuMsOf(mote) - beforeMs, job: "tenfold" });
  const ids = new Map((await owner.list("/api/devices", size)).map(({ id = "", name }) => [name, id]));
  const idOf = (n: number): string => ids.get(lampName(n % size)) ?? "";
  const steps = [{ do: `turn on the ${lampName(0)}` }];
  await owner.post("/api/tools/schedule_add", { args: { when: { in_s: 86_400 }, steps } });
  const trigger = { device: lampName(0), is: "on", for_s: 3600 };
  await owner.post("/api/tools/rule_add", { args: { trigger, steps: [{ say: "It is still on." }] } });
  await owner.say(`turn on the ${lampName(0)}`, /^Turned on/);
  await owner.door.close();
  await mote.stop();
  const vary: Retarget = (item, n) => JSON.parse(JSON.stringify(item).replaceAll(idOf(0), idOf(n)));
  // As after a reboot, when every job has to be set against the new clock.
  const rebooted: Retarget = (job, n) => ({ ...vary(job, n), due: { ...Object(job.due), boot: "the one before" } });
  multiplyState(stage.folder, "jobs", size, rebooted);
  multiplyState(stage.folder, "rules", size, (rule, n) => ({ ...vary(rule, n), epoch: `seed${n}` }));
  multiplyChats(stage.folder, size);
  return [emptyMb, multiplyJournal(stage.folder, size * ACTIONS_A_DEVICE, journalBytes, vary)];
}

async function exercise(mote: Service, size: number, run: TrialRun, costs: Costs): Promise<void> {
  const [owner, random] = [new Owner(mote), new Random(run.seed)];
  const lamp = lampName(random.between(1, FORMS.short.size - 1));
  const verb = (n: number): string => (n % 2 ? "off" : "on");
  /** A low one of several, since a collection can fall into any. The first only loads the code. */
  async function time(name: string, job: "same" | "tenfold", work: (n: number) => unknown, prepare?: typeof work) {
    if (!name.includes(run.only ?? "")) return;
    const times: number[] = [];
    for (let n = 0; n <= FORMS[run.isShort ? "short" : "full"].repeats; n++) {
      await prepare?.(n);
      const beforeMs = cpuMsOf(mote);
      await work(n);
      times.push(cpuMsOf(mote) - beforeMs);
    }
    costs.set(name, { amount: quantile(times.slice(1), 0.25), job });
  }
  const switchOn = (): Promise<void> => owner.say(`turn on the ${lamp}`, /^Turned on/);
  await time("a command", "same", (n) => owner.say(`turn ${verb(n)} the ${lamp}`, /^Turned/));
  await time("undo in a chat", "same", () => owner.say("/undo", /Turned off/i), switchOn);
  await time("a new chat", "same", (n) => owner.say(`is the ${lamp} on?`, / is o/, `new-${n}`));
  await time("a group command", "tenfold", (n) => owner.say(`turn ${verb(n)} the kitchen lights`, /^Turned/));
  await time("which lights are off", "tenfold", () => owner.say("which lights are off?", /is off/));
  await time("why is it off", "tenfold", () => owner.say(`why is the ${lamp} off?`, /off/));
  await time("/sessions", "tenfold", () => owner.say("/sessions", /old-/));
  let last = "";
  const act = async (): Promise<void> => {
    await switchOn();
    last = (await owner.list("/api/journal?limit=1", 1))[0]?.id ?? "";
  };
  await time("undo from the journal", "tenfold", () => owner.post(`/api/journal/${last}/undo`, {}), act);
  await time("GET /api/journal", "tenfold", () => owner.list("/api/journal?limit=200", 200));
  for (const list of ["devices", "jobs", "rules", "chats"]) {
    await time(`GET /api/${list}`, "tenfold", () => owner.list(`/api/${list}`, size));
  }
  await owner.door.close();
}

const measure = (size: number, run: TrialRun): Promise<Costs> =>
  withStage(async (stage) => {
    const costs: Costs = new Map();
    const journalBytes = (await resolveConfig({ folder: stage.folder, env: {} })).config.JOURNAL_MAX_KB * 1024;
    const [emptyMb, actionBytes] = await furnish(stage, size, journalBytes, costs);
    // Just after a rotation there is only the older file.
    const hours = Math.floor((24 * journalBytes) / actionBytes / BUSY_DAY_ACTIONS);
    run.report(`${size} of each: at ${BUSY_DAY_ACTIONS} actions a day the journal keeps at least ${hours} hours`);
    if (hours < 24) run.fault("the default JOURNAL_MAX_KB keeps less than a busy day");
    const mote = await stage.start(SETTINGS);
    costs.set("start", { amount: cpuMsOf(mote), job: "tenfold" });
    costs.set("memory at start, MiB over empty", { amount: mote.residentMb() - emptyMb, job: "tenfold" });
    await exercise(mote, size, run, costs);
    return costs.set("memory at the end, MiB over empty", { amount: mote.residentMb() - emptyMb, job: "tenfold" });
  });

const growth: Trial = async (run) => {
  const { size } = FORMS[run.isShort ? "short" : "full"];
  const [usual, large] = [await measure(size, run), await measure(10 * size, run)];
  // The short form's times are so small that one garbage collection can double them.
  const slack = run.isShort ? 2.5 : 1;
  run.report("milliseconds of CPU:");
  for (const [name, { amount, job }] of large) {
    const before = usual.get(name)?.amount ?? Number.NaN;
    const ratio = amount / Math.max(FLOOR, before);
    const ratioMax = slack * RATIO_MAX[job];
    const figures = `${name}: ${before.toFixed(1)} to ${amount.toFixed(1)}, ${ratio.toFixed(1)}x of ${ratioMax}x`;
    if (ratio <= ratioMax) run.report(figures);
    else run.fault(figures);
  }
};

export default growth;
