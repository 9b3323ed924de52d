/** A hub and its nodes on a bad network, with processes that die at any moment. The seed decides everything. */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { JsonLines } from "../../src/kernel/storage/json-lines.js";
import { tempFolder, testConfig } from "../support/basics.js";
import { DIALS, HubBoard, NodeBoard } from "./simulation-boards.js";
import { diceOf, Timeline } from "./simulation-net.js";

const NODES = ["shed", "loft", "barn"];
/** A node remembers its last 512 actions, and a replay is drawn from within that. */
const REPLAY_DEPTH = 400;
/** Longer than any deadline or back-off. */
const CALM_MS = 120_000;

class World {
  time = new Timeline();
  nodes = [];
  /** Each has its `ends`, and how often it `ran`. */
  calls = [];
  tally = {};
  /** All that happened, in order. */
  history = [];
  #open = new Set();
  #calmSinceMs = 0;

  constructor(seed) {
    this.dice = diceOf(seed);
  }

  isCalm = () => this.#calmSinceMs !== undefined;

  count = (what) => {
    this.history.push(`${this.time.nowMs} ${what}`);
    this.tally[what] = (this.tally[what] ?? 0) + 1;
    return true;
  };

  ran(number) {
    this.history.push(`${this.time.nowMs} ran ${number}`);
    this.calls[number - 1].ran++;
  }

  async pair() {
    const folder = tempFolder();
    const settings = { HUB_TICK_S: 2, HUB_URL: "ws://hub", NODE_TOOLS: "pump,device_set" };
    const config = await testConfig(settings);
    this.hub = new HubBoard(this, join(folder, "hub"), { ...config, JOURNAL_MAX_KB: 2 ** 20 });
    this.hub.boot();
    this.nodes = NODES.map((NODE_NAME) => {
      // The journal is small enough to be rotated several times.
      const own = { NODE_NAME, HUB_TOKEN: this.hub.mesh.newCode().code, JOURNAL_MAX_KB: 256 };
      return new NodeBoard(this, join(folder, NODE_NAME), { ...config, ...own });
    });
    for (const node of this.nodes) node.boot();
    await this.time.runUntil(() => this.time.nowMs > 1000);
  }

  async run(callCount) {
    const { time, dice } = this;
    this.#calmSinceMs = undefined;
    const every = (meanMs, act) =>
      time.after(dice.between(0, 2 * meanMs), () => {
        if (this.isCalm()) return;
        act(dice.pick(this.nodes));
        every(meanMs, act);
      });
    every(100, (node) => {
      this.#call(node);
      if (this.calls.length === callCount) this.#calmSinceMs = time.nowMs;
    });
    every(500, (node) => this.#replay(node));
    every(20_000, (node) => this.#silence(node));
    every(15_000, (node) => this.#reset(node));
    every(8000, (node) => this.#restartNode(node));
    every(25_000, () => this.#restartHub());
    await time.runUntil(() => time.nowMs > this.#calmSinceMs + CALM_MS);
  }

  #call(node) {
    const { dice, hub } = this;
    const name = node.config.NODE_NAME;
    // Most calls to a node that is known to be away are left out, since they try nothing.
    if (hub.life.isDead || (!hub.mesh.peer(node.mesh.state().id) && dice.chance(0.9))) return;
    const call = { number: this.calls.length + 1, to: dice.pick(["tool", "device"]), ran: 0, ends: [] };
    const order =
      call.to === "tool"
        ? { name: `${name}__pump`, args: { call: call.number } }
        : {
            name: "device_set",
            args: { name: `${name}/${dice.pick(DIALS)}`, action: "temperature", value: call.number },
          };
    const stop = new AbortController();
    const cancel = () => call.ends.length === 0 && this.count("cancel") && stop.abort(new Error("Cancelled."));
    if (dice.chance(0.06)) hub.parts.clock.after(dice.between(0, 150), cancel);
    const caller = { channel: "test", sender: "owner", chat: String(call.number), role: "owner" };
    this.calls.push(call);
    this.#open.add(call);
    void hub.parts.toolbox
      .perform(order, { caller, signal: stop.signal, isApproved: () => true })
      .then((action) => this.#end(call, action));
  }

  #end(call, { outcome, text }) {
    this.#open.delete(call);
    call.ends.push({ outcome, text });
    this.history.push(`${call.number}: ${text}`);
    this.count(`${call.to} ${outcome}`);
  }

  /** An old request comes again on the connection of the moment, whichever process or connection it was meant for. */
  #replay({ route, mesh, life }) {
    const depth = this.dice.pick([3, 30, REPLAY_DEPTH]);
    const request = this.dice.pick(route.requests.slice(-depth));
    if (!request || life.isDead || !mesh.state().connected || route.connection.isSilent) return;
    route.connection.hubEnd.carry((far) => {
      this.count(request.life === life ? "replay" : "replay after the node's restart");
      far.listener.frame(request.text);
    });
  }

  #silence({ route }) {
    route.connection.isSilent = this.count("silent link");
  }

  /** One end is told at once that the connection is gone, and the other when the news gets through. */
  #reset({ route: { connection } }) {
    const end = this.dice.pick([connection.hubEnd, connection.nodeEnd]);
    if (end.life.isDead) return;
    this.count("reset");
    end.listener.closed("read ECONNRESET");
    end.carry((far) => far.listener.closed("read ECONNRESET"), this.dice.between(0, 4000));
  }

  #restartNode(node) {
    if (node.life.isDead) return;
    const how = this.dice.pick(["stopped", "killed", "lost power"]);
    this.count(`node ${how}`);
    if (how === "stopped") node.mesh.stop();
    this.#takeDown(node, [node.route.connection.nodeEnd], how, () => {
      if (how === "lost power" && existsSync(node.journalPath)) node.loseUnsynced();
      if (node.parts.journal.read(4096).some(({ end }) => !end)) this.count("node died inside an action");
      node.boot();
    });
  }

  #restartHub() {
    const { hub } = this;
    if (hub.life.isDead) return;
    const how = this.dice.pick(["stopped", "killed", "lost power"]);
    this.count(how === "stopped" ? "hub stopped" : "hub killed");
    if (how === "stopped") hub.mesh.stop();
    const wires = this.nodes.map(({ route }) => route.connection.hubEnd);
    this.#takeDown(hub, wires, how, () => {
      hub.boot();
      // Whoever asked has lost the process too, so the end of such a call is what the next one makes of the journal.
      for (const { chat, end } of hub.parts.journal.read()) {
        const call = this.calls[chat - 1];
        if (end && this.#open.has(call) && this.count("call cut off by the hub's death")) this.#end(call, end);
      }
    });
  }

  #takeDown(board, wires, how, reboot) {
    const die = () => {
      board.kill();
      // With no power there is no kernel to close the sockets.
      if (how !== "lost power") for (const wire of wires) wire.close(1006);
      this.time.after(this.dice.between(50, 1500), reboot);
    };
    if (how === "stopped") this.time.after(0, die);
    else die();
  }
}

/** What the hub's journal says of each call that it began: the outcomes of its closing lines. */
function journalled({ journalPath }) {
  const lines = readFileSync(journalPath, "utf8").trim().split("\n").map(JSON.parse);
  const byId = new Map();
  for (const { event, id, chat, outcome } of lines) {
    if (event === "begin") byId.set(id, { number: Number(chat), outcomes: [] });
    if (event === "end") byId.get(id).outcomes.push(outcome);
  }
  return [...byId.values()];
}

export async function simulate(seed, callCount) {
  // A real sync would end at a moment that no seed decides.
  const sync = JsonLines.prototype.sync;
  JsonLines.prototype.sync = async () => {};
  const world = new World(seed);
  try {
    await world.pair();
    await world.run(callCount);
    const { calls, tally, history, hub } = world;
    return { calls, tally, history, journal: journalled(hub), online: hub.mesh.list().map(({ online }) => online) };
  } finally {
    for (const board of [world.hub, ...world.nodes]) board?.kill();
    JsonLines.prototype.sync = sync;
  }
}

export function expectPromisesKept({ calls, journal, online }) {
  const expectNone = (what, list, isWrong) => expect(list.filter(isWrong).slice(0, 5), what).toEqual([]);
  const endsAs = ({ ends }, ...outcomes) => outcomes.includes(ends[0].outcome);
  expectNone("ran twice", calls, ({ ran }) => ran > 1);
  expectNone("has no end, or several", calls, ({ ends }) => ends.length !== 1);
  expectNone("is said to have run", calls, (call) => endsAs(call, "done", "confirmed") && call.ran === 0);
  expectNone("is said not to have run", calls, (call) => endsAs(call, "failed", "refused") && call.ran > 0);
  expectNone("has another call's answer", calls, ({ number, ends: [{ outcome, text }] }) => {
    return outcome === "done" && text !== `Pumped for call ${number}.`;
  });
  expectNone("ends otherwise in the journal", journal, ({ number, outcomes }) => {
    return outcomes.length !== 1 || !endsAs(calls[number - 1], ...outcomes);
  });
  expect(online, "every node is back").toEqual(NODES.map(() => true));
}
