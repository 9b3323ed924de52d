/** Fills the data folder's disk, or makes it read-only, under a running service and before a start. Then it heals. */
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, mkdtempSync, rmSync, statfsSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Client } from "../../src/cli/client.js";
import { Random } from "../../train/random.js";
import { House, Mote, type Place, until } from "./kills/house.js";
import { shuffled, User } from "./kills/user.js";
import type { Trial, TrialRun } from "./trial.js";

const PAGE = 4096;

/** A small tmpfs in a mount namespace of its own, which ends with the process that holds it. */
interface Card extends Required<Place> {
  sh(script: string): void;
  close(): void;
}

interface Ailment {
  /** The cause and the fix. */
  excuse: RegExp;
  strike(card: Card, pagesLeft: number): void;
  heal(card: Card): void;
}

const AILMENTS: Record<string, Ailment> = {
  full: {
    excuse: /the disk is full\. Free some space/,
    strike({ seenAt }, pagesLeft) {
      const { bavail, bsize } = statfsSync(seenAt);
      try {
        appendFileSync(join(seenAt, "filler"), Buffer.alloc(Math.max(0, bavail * bsize - pagesLeft * PAGE)));
      } catch {
        // The service has taken some of the room meanwhile.
      }
    },
    heal: ({ seenAt }) => rmSync(join(seenAt, "filler")),
  },
  "read-only": {
    excuse: /the file system is read-only\. Remount it/,
    // Linux will not remount one that has files open, so a read-only view is put over it.
    strike: (card) => card.sh('mount --bind -o ro "$0" "$0"'),
    heal: (card) => card.sh('umount -l "$0"'),
  },
};

async function insertCard(): Promise<Card> {
  const flags = ["-rm", "-m"].find((each) => spawnSync("unshare", [each, "true"]).status === 0);
  if (!flags) throw new Error("`unshare -rm` does not work. Allow user namespaces here, or run this as root.");
  const home = mkdtempSync(join(tmpdir(), "mote-disk-"));
  const script = 'mount -t tmpfs -o size=4m,mode=700 card "$0" && echo made && exec cat';
  const holder = spawn("unshare", [flags, "sh", "-c", script, home], { stdio: ["pipe", "pipe", "inherit"] });
  await once(holder.stdout, "readable");
  if (!holder.stdout.read()) throw new Error("A tmpfs cannot be mounted here.");
  const options = [`-t${holder.pid}`, "-m", ...(flags === "-rm" ? ["-U", "--preserve-credentials"] : [])];
  const seenAt = `/proc/${holder.pid}/root${home}`;
  return {
    home,
    seenAt,
    enter: ["nsenter", ...options],
    sh: (line) => void execFileSync("nsenter", [...options, "sh", "-c", line, home]),
    close() {
      // What a service leaves that is killed while the disk will not take its socket.
      const { dev, ino } = statSync(seenAt);
      rmSync(`/dev/shm/mote-${dev}-${ino}`, { recursive: true, force: true });
      holder.stdin.end();
      rmSync(home, { recursive: true });
    },
  };
}

class Course {
  readonly user: User;
  #mote: Mote | undefined;
  #client: Client | undefined;

  constructor(
    private readonly house: House,
    private readonly card: Card,
    private readonly ailment: Ailment,
    private readonly random: Random,
    private readonly fault: TrialRun["fault"],
  ) {
    this.user = new User(house, random, fault);
  }

  /** Jobs and rules that were set up on a sound disk come due on the sick one. */
  async whileRunning(pagesLeft: number): Promise<void> {
    await this.#doAll();
    this.#strike(pagesLeft);
    await this.#doAll();
    await this.user.awaitNotices();
    this.#strike(0);
    await this.#expectDiagnosis();
    await this.#heal();
    // Before any new request, which might write what had been left behind.
    await this.restart();
  }

  async atStart(): Promise<void> {
    await this.#doAll();
    await this.user.awaitNotices();
    await this.stop();
    this.#strike(0);
    const dose = this.house.newDose();
    const command = new Mote(this.house, this.card, ["ask", `set ${dose.name} to ${dose.value}%`]);
    if ((await command.ended) !== 0 || this.house.countOf(dose) !== 1) this.fault(`mote ask failed: ${command.output}`);
    await this.restart();
    await this.#doAll();
    await this.#heal();
    await this.#doAll();
    await this.user.awaitNotices();
    await this.restart();
  }

  /** By a kill, so that nothing is saved on the way out. */
  async restart(): Promise<void> {
    this.#mote?.kill();
    await this.#mote?.ended;
    const mote = new Mote(this.house, this.card, ["run"]);
    this.#mote = mote;
    this.#client = await mote.connect();
    if (!this.#client) throw new Error(`Mote did not start: ${mote.output}`);
    await this.user.audit(this.#client);
    await this.user.listen(mote);
  }

  async stop(): Promise<void> {
    const mote = this.#mote;
    this.#mote = undefined;
    if (mote && (await mote.stop()) !== 0) this.fault(`Mote did not end well: ${mote.output}`);
  }

  #strike(pagesLeft: number): void {
    if (!this.user.excuse || this.ailment === AILMENTS.full) this.ailment.strike(this.card, pagesLeft);
    this.user.excuse = this.ailment.excuse;
  }

  async #heal(): Promise<void> {
    this.ailment.heal(this.card);
    const complaints = async (): Promise<string[]> =>
      ((await this.#client?.request("status", {}))?.warnings ?? [])
        .map(({ detail }) => detail)
        .filter((detail) => this.ailment.excuse.test(detail));
    if (!(await until(async () => (await complaints()).length === 0)))
      this.fault(`It has not recovered: ${await complaints()}`);
    this.user.excuse = undefined;
  }

  /** An approval takes two turns. */
  async #doAll(): Promise<void> {
    for (const kind of shuffled([...Object.keys(this.user.chores), "approval"], this.random)) {
      if (this.#client) await this.user.chores[kind]?.(this.#client);
    }
  }

  async #expectDiagnosis(): Promise<void> {
    const doctor = new Mote(this.house, this.card, ["doctor"]);
    await doctor.ended;
    if (!this.ailment.excuse.test(doctor.output))
      this.fault(`mote doctor does not say what is wrong: ${doctor.output}`);
  }
}

const disk: Trial = async ({ seed, isShort, only = "", report, fault }) => {
  const rounds = isShort ? 1 : 10;
  const parts = Object.entries(AILMENTS).flatMap(([name, ailment]) =>
    ["while running", "at start"].map((when) => ({ name: `${name} ${when}`, ailment })),
  );
  const runs = parts.map(async ({ name, ailment }, n) => {
    if (!name.includes(only)) return;
    const [card, house, random] = [await insertCard(), await House.open(), new Random(seed * parts.length + n)];
    const course = new Course(house, card, ailment, random, (what) => fault(`${name}: ${what}`));
    try {
      await course.restart();
      // With a few pages left, a write fails halfway.
      for (let round = 0; round < rounds; round++)
        await (name.endsWith("start") ? course.atStart() : course.whileRunning((seed + round) % 5));
      await course.stop();
      const commands = course.user.judge();
      const { acknowledged, refused } = course.user.counts;
      report(`${name}, ${rounds} times: ${acknowledged} acknowledged, ${refused} refused, ${commands} commands`);
      if (refused === 0) fault(`${name}: nothing was refused, so the disk was sound.`);
    } catch (error) {
      fault(`${name}: ${error}`);
      await course.stop();
    } finally {
      await house.close();
      card.close();
    }
  });
  await Promise.all(runs);
};

export default disk;
