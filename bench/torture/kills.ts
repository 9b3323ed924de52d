/** Kills the service at random points under load, and cuts its power. It must lose nothing and repeat nothing. */
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Random } from "../../train/random.js";
import { House, Mote } from "./kills/house.js";
import { PowerCut } from "./kills/power-cut.js";
import { shuffled, User } from "./kills/user.js";
import type { Trial, TrialRun } from "./trial.js";

const BOARDS = 2;
const HANDS = 3;
const CHORES_A_HAND = 4;
/** A kill under load comes after some number of answers, and up to this much later. */
const LAG_MS_MAX = 20;
const DISK_CALLS_MAX = 200;
const CUT_SHARE = 0.4;

const MOMENTS = ["start", "load", "load", "disk call", "disk call"] as const;

/** One data folder through all its lives. */
class Board {
  readonly kills = { start: 0, load: 0, "disk call": 0 };
  readonly user: User;
  readonly power: PowerCut;
  readonly #home: string;
  /** How long the last start took, up to the end of its audit. */
  #startMs = 500;

  constructor(
    folder: string,
    private readonly house: House,
    private readonly random: Random,
    private readonly fault: TrialRun["fault"],
  ) {
    this.#home = join(folder, "home");
    mkdirSync(this.#home);
    this.user = new User(house, new Random(random.between(0, 2 ** 30)), fault);
    this.power = new PowerCut(this.#home, join(folder, "records"), new Random(random.between(0, 2 ** 30)));
  }

  async liveAndDie(): Promise<void> {
    const { random } = this;
    const [moment, share, listens, isCut] = [
      random.pick(MOMENTS),
      random.next(),
      random.chance(0.6),
      random.chance(CUT_SHARE),
    ];
    const lagMs = random.next() * LAG_MS_MAX;
    const hands = this.#deal();
    const mote = this.#start(moment === "disk call" ? Math.ceil(share * DISK_CALLS_MAX) : 0);
    const timer = moment === "start" ? setTimeout(mote.kill, share * this.#startMs) : undefined;
    if (await this.#audit(mote)) {
      let answersLeft = moment === "load" ? Math.ceil(share * (HANDS * CHORES_A_HAND - 1)) : -1;
      const onAnswer = (): void => void (--answersLeft === 0 && setTimeout(mote.kill, lagMs));
      const listening = listens && this.user.listen(mote);
      const isDown = (await Promise.all(hands.map((hand) => this.#work(mote, hand, onAnswer)))).includes(false);
      await listening;
      this.kills[moment === "disk call" && isDown ? moment : "load"]++;
    } else this.kills.start++;
    clearTimeout(timer);
    mote.kill();
    const ending = await mote.ended;
    if (ending !== "SIGKILL" || /bug:|internal error/.test(mote.output))
      this.fault(`Mote broke (${ending}): ${mote.output}`);
    if (isCut) this.power.strike();
    this.#checkJournal();
  }

  /** A last life, in which all that is left can finish. Gives the number of commands that the devices got. */
  async finish(): Promise<number> {
    const mote = this.#start(0);
    await this.#audit(mote);
    await this.user.listen(mote);
    await this.user.awaitNotices();
    if ((await mote.stop()) !== 0) this.fault(`The last run did not end well: ${mote.output}`);
    const drafts = readdirSync(this.#home, { recursive: true, encoding: "utf8" }).filter((name) =>
      name.endsWith(".tmp"),
    );
    if (drafts.length > 6) this.fault(`${drafts.length} drafts have piled up, such as ${drafts[0]}.`);
    return this.user.judge();
  }

  #start(diesAt: number): Mote {
    const probe = { PROBE_RECORDS: this.power.records, PROBE_DIES_AT: String(diesAt) };
    return new Mote(this.house, { home: this.#home }, ["run"], probe);
  }

  /** False if it died first. */
  async #audit(mote: Mote): Promise<boolean> {
    const startedAt = performance.now();
    const client = await mote.connect();
    if (!client && !mote.isOver) this.fault(`Mote did not start: ${mote.output}`);
    if (client) await this.user.audit(client);
    if (client?.isOpen) this.#startMs = performance.now() - startedAt;
    return client?.isOpen === true;
  }

  /** The chores of one life. No kind is in two hands. */
  #deal(): string[][] {
    const kinds = shuffled(Object.keys(this.user.chores), this.random);
    return Array.from({ length: HANDS }, (_, hand) => {
      const own = kinds.filter((_, n) => n % HANDS === hand);
      return Array.from({ length: CHORES_A_HAND }, () => this.random.pick(own));
    });
  }

  /** False if Mote died meanwhile. */
  async #work(mote: Mote, kinds: string[], onAnswer: () => void): Promise<boolean> {
    const client = await mote.connect();
    for (const kind of kinds) if (client?.isOpen) await this.user.chores[kind]?.(client).then(onAnswer);
    return client?.isOpen === true;
  }

  /** The intent has to be on the disk before a device hears of it. */
  #checkJournal(): void {
    const { lastDose } = this.house;
    this.house.lastDose = undefined;
    const paths = ["journal.jsonl", "journal.jsonl.1"].map((name) => join(this.#home, name)).filter(existsSync);
    const summary = `"summary":"set the ${lastDose?.name} to ${lastDose?.value}%"`;
    if (lastDose && !paths.some((path) => readFileSync(path).includes(summary)))
      this.fault(`The journal lacks ${summary}.`);
  }
}

function totals(all: readonly Record<string, number>[]): string {
  const sumOf = (key: string): number => all.reduce((sum, each) => sum + (each[key] ?? 0), 0);
  return Object.keys(all[0] ?? {})
    .map((key) => `${key} ${sumOf(key)}`)
    .join(", ");
}

const kills: Trial = async ({ seed, isShort, report, fault }) => {
  const lives = (isShort ? 20 : 1000) / BOARDS;
  const runs = Array.from({ length: BOARDS }, async (_, n) => {
    const folder = realpathSync(mkdtempSync(join(tmpdir(), "mote-kills-")));
    const house = await House.open();
    try {
      let life = 0;
      const board = new Board(folder, house, new Random(seed * BOARDS + n), (what) =>
        fault(`board ${n}, life ${life}: ${what}`),
      );
      for (; life < lives; life++) await board.liveAndDie();
      const commands = await board.finish();
      return { kills: board.kills, power: board.power.counts, load: { ...board.user.counts, commands } };
    } finally {
      await house.close();
      rmSync(folder, { recursive: true });
    }
  });
  const boards = await Promise.all(runs);
  report(`${lives * BOARDS} kills, by moment: ${totals(boards.map((board) => board.kills))}`);
  report(`power cuts, and the unsynced tails and names that they took: ${totals(boards.map(({ power }) => power))}`);
  report(`requests: ${totals(boards.map(({ load }) => load))}`);
  if (boards.every(({ load }) => load.acknowledged === 0)) fault("Nothing was acknowledged, so nothing was tried.");
};

export default kills;
