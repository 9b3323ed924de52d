import type { Client } from "../../../src/cli/client.js";
import { messageOf } from "../../../src/kernel/errors.js";
import type { Random } from "../../../train/random.js";
import { type Call, ERRANDS, type Errand, KEEPSAKES, type Keepsake } from "./chores.js";
import { type Dose, type House, type Mote, until } from "./house.js";

const KEPT_MAX = 4;
const WORDS = /zq\d+x/g;
const CUT_OFF = /Mote stopped before it answered|Mote is stopping/;

/** What Mote has said of a request. With no answer, either may be true. */
type Answer = "done" | "refused" | "none";

interface Order {
  kind: string;
  word?: string;
  dose?: Dose;
  answer: Answer;
}

export function shuffled<T>(items: readonly T[], random: Random): T[] {
  const drawn = items.map((item) => ({ item, lot: random.next() }));
  return drawn.sort((a, b) => a.lot - b.lot).map(({ item }) => item);
}

/** Asks things of Mote, keeps its own record of the answers, and holds Mote to them. */
export class User {
  readonly counts = { acknowledged: 0, refused: 0, unknown: 0, noticesTwice: 0 };
  /** What a refusal has to say. Undefined while there is no reason for one. */
  excuse: RegExp | undefined;
  /** Each has a chat or a store to itself, so they can run side by side. */
  readonly chores: Record<string, (client: Client) => Promise<void>> = {
    command: (client) => this.#command(client),
    approval: (client) => this.#approve(client),
    setting: (client) => this.#configure(client),
  };
  readonly #kept = new Map<string, { kind: string; state: "there" | "gone" | "doubtful" }>();
  readonly #orders: Order[] = [];
  readonly #heard = new Map<string, string[]>();
  readonly #setting = { least: 0, most: 0, next: 100_000 };
  #door = { question: "closed" as "closed" | "open" | "doubtful", unlocks: 0 };
  #serial = 0;

  constructor(
    private readonly house: House,
    private readonly random: Random,
    private readonly fault: (what: string) => void,
  ) {
    for (const [kind, each] of Object.entries(KEEPSAKES))
      this.chores[kind] = (client) => this.#keep(client, kind, each);
    for (const [kind, each] of Object.entries(ERRANDS)) this.chores[kind] = (client) => this.#order(client, kind, each);
  }

  /** Notices wait on the disk until this is called. */
  async listen(mote: Mote): Promise<void> {
    const client = await mote.connect();
    if (!client) return;
    client.onFrame = ({ content }) => {
      for (const word of new Set(content.match(WORDS))) {
        const earlier = this.#heard.get(word) ?? [];
        if (earlier.includes(content)) this.counts.noticesTwice++;
        this.#heard.set(word, [...earlier, content]);
      }
    };
    await client.listen({ chat_id: "chat" });
  }

  /** Compares what Mote has with what it has said. */
  async audit(client: Client): Promise<void> {
    try {
      for (const [kind, { list }] of Object.entries(KEEPSAKES)) {
        this.#compare(kind, new Set(JSON.stringify(await list(client)).match(WORDS)));
      }
      const { value } = (await client.request("settings", {})).find(({ name }) => name === "NOTES_MAX") ?? {};
      const { least, most } = this.#setting;
      if (Number(value) < least || Number(value) > Math.max(most, 99_999))
        this.fault(`A setting is ${value}, and was set to ${least}.`);
    } catch (error) {
      if (!CUT_OFF.test(messageOf(error))) this.fault(`Mote cannot list what it keeps: ${messageOf(error)}`);
    }
  }

  /** Resolves once every errand that was acknowledged has been reported, or should have been. */
  async awaitNotices(): Promise<void> {
    const untold = (): Order[] =>
      this.#orders.filter(({ word, answer }) => word && answer === "done" && !this.#heard.has(word));
    await until(() => untold().length === 0);
    for (const { kind, word } of untold()) this.fault(`The ${kind} ${word} was acknowledged, and never reported.`);
  }

  /** Holds every order to what the devices saw. Gives the number of commands that they got. */
  judge(): number {
    let seen = this.house.unlocks;
    for (const { kind, word = "", dose, answer } of this.#orders) {
      const [count, told] = [dose ? this.house.countOf(dose) : 0, this.#heard.get(word)?.join(" ") ?? ""];
      const what = `The ${kind} ${word} ${dose ? `(${dose.name} to ${dose.value})` : ""}`;
      const isUnknown = /unknown|not know/.test(told);
      seen += count;
      if (isUnknown) this.counts.unknown++;
      if (count > 1) this.fault(`${what} was carried out ${count} times.`);
      if (answer === "refused" && (count > 0 || told)) this.fault(`${what} was refused, and then carried out.`);
      const isOwned = isUnknown || /disk is full|read-only/.test(told);
      if (answer === "done" && dose && count === 0 && !isOwned) this.fault(`${what} never reached the device: ${told}`);
    }
    return seen;
  }

  #compare(kind: string, listed: Set<string>): void {
    for (const [word, { kind: its, state }] of this.#kept) {
      if (its !== kind || listed.has(word) !== (state === "gone")) continue;
      if (state === "there") this.fault(`The ${kind} ${word} was acknowledged, and is lost.`);
      if (state === "gone") this.fault(`The ${kind} ${word} was refused or removed, and is there.`);
      this.#kept.delete(word);
    }
  }

  #weigh(what: string, isDone: boolean, text: string): Answer {
    if (CUT_OFF.test(text)) return "none";
    if (!isDone && !this.excuse?.test(text)) this.fault(`${what} failed, and not for the state of the disk: ${text}`);
    this.counts[isDone ? "acknowledged" : "refused"]++;
    if (isDone && /not stored/.test(text)) return "none";
    return isDone ? "done" : "refused";
  }

  /** `mayBeDone` is for a removal that an earlier try may have made. */
  async #call(client: Client, [name, args]: Call, mayBeDone = false): Promise<Answer> {
    const { outcome, text } = await client
      .request("callTool", { name, args: JSON.stringify(args), approve: true })
      .catch((error) => ({ outcome: "failed", text: messageOf(error) }));
    if (mayBeDone && /is already cancelled/.test(text)) return "none";
    return this.#weigh(name, outcome === "done", text);
  }

  async #keep(client: Client, kind: string, { add, remove }: Keepsake): Promise<void> {
    const held = [...this.#kept].filter(([, each]) => each.kind === kind && each.state !== "gone");
    const [old, before] = this.random.next() * KEPT_MAX < held.length - 1 ? this.random.pick(held) : [];
    const word = old ?? `zq${this.#serial++}x`;
    const answer = await this.#call(client, old ? remove(word) : add(word), before?.state === "doubtful");
    const states = { done: old ? "gone" : "there", refused: before?.state ?? "gone", none: "doubtful" } as const;
    this.#kept.set(word, { kind, state: states[answer] });
  }

  async #order(client: Client, kind: string, errand: Errand): Promise<void> {
    const [word, dose] = [`zq${this.#serial++}x`, this.house.newDose()];
    const answer = await this.#call(client, errand(word, dose));
    this.#orders.push({ kind, word, dose: kind === "reminder" ? undefined : dose, answer });
  }

  async #command(client: Client): Promise<void> {
    const dose = this.house.newDose();
    const reply = await client.ask(`set ${dose.name} to ${dose.value}%`, { chat_id: "doses" });
    const isDone = reply.type === "response" && reply.actions?.[0]?.outcome === "confirmed";
    if (!isDone && !CUT_OFF.test(reply.content)) this.fault(`A plain command failed: ${reply.content}`);
    if (isDone) this.counts.acknowledged++;
    this.#orders.push({ kind: "command", dose, answer: isDone ? "done" : "none" });
  }

  /** Asks to unlock the door, or says yes to that. A yes that got no answer is said again, as a person would. */
  async #approve(client: Client): Promise<void> {
    const { question, unlocks } = this.#door;
    const hadUnlocked = this.house.unlocks > unlocks;
    const reply = await client.ask(question === "closed" ? "unlock the door" : "yes", { chat_id: "door" });
    const isCutOff = CUT_OFF.test(reply.content);
    const { expects, actions = [] } = reply.type === "response" ? reply : {};
    const hasActed = actions.some(({ outcome }) => outcome !== "refused");
    if (question === "closed") {
      const answer = this.#weigh("Asking to unlock", expects === "approval", reply.content);
      this.#door = { question: answer === "done" ? "open" : "closed", unlocks: this.house.unlocks };
      return;
    }
    this.#door.question = isCutOff ? "doubtful" : "closed";
    if (question === "open") this.#weigh("The yes to an open question", hasActed, reply.content);
    if (hasActed && hadUnlocked) this.fault("One approval has unlocked the door twice.");
    if (hasActed) await until(() => this.house.unlocks > unlocks);
  }

  async #configure(client: Client): Promise<void> {
    const value = this.#setting.next++;
    const problem = await client.request("configure", { NOTES_MAX: value }).then(() => "", messageOf);
    const answer = this.#weigh("A setting", problem === "", problem);
    if (answer === "done") this.#setting.least = value;
    if (answer !== "refused") this.#setting.most = value;
  }
}
