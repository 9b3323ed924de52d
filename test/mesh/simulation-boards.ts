/** The processes of the simulation: the product's own parts, put together as the runtime does, on a given clock. */
import { mkdirSync, readFileSync, truncateSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { Control } from "../../src/home/control.js";
import { Home } from "../../src/home/home.js";
import { sleep } from "../../src/kernel/clock.js";
import { Pool } from "../../src/kernel/pool.js";
import { catalogue } from "../../src/mesh/hub/catalogue.js";
import { Hub } from "../../src/mesh/hub/hub.js";
import { lendDevices } from "../../src/mesh/node/devices.js";
import { MeshNode } from "../../src/mesh/node/node.js";
import { Journal } from "../../src/toolbox/journal.js";
import { Policy } from "../../src/toolbox/policy.js";
import { Registry } from "../../src/toolbox/registry.js";
import { Toolbox } from "../../src/toolbox/toolbox.js";
import deviceTools from "../../tools/devices.js";
import { Route } from "./simulation-net.js";

export const DIALS = ["a", "b", "c", "d"];

const nothing = () => {};
const log = { debug: nothing, info: nothing, warn: nothing, error: nothing };
const pumpInput = z.object({ call: z.number() });

/** A data folder, and the process that has it now. */
class Board {
  life = { isDead: true };

  constructor(world, folder, config) {
    Object.assign(this, { world, folder, config, journalPath: join(folder, "journal.jsonl") });
    mkdirSync(folder);
  }

  boot() {
    const { world, folder, config } = this;
    this.life = { isDead: false };
    const clock = world.time.clockOf(this.life);
    const base = { config, clock, log, folder, redact: (text) => text, warn: nothing, hide: nothing };
    const home = new Home(config.DEVICES_MAX, { config, clock });
    const registry = new Registry(folder, log);
    const journal = new Journal({ ...base, bytesMax: config.JOURNAL_MAX_KB * 1024 });
    const begin = journal.begin.bind(journal);
    // A sync takes time, so a process can die with its intent on the disk and nothing done.
    journal.begin = (...intent) => begin(...intent).finally(() => sleep(clock, world.dice.between(1, 40)));
    const [pool, policy] = [new Pool(1, 16 * 1024), new Policy((id) => home.get(id))];
    const toolbox = new Toolbox({ ...base, registry, journal, pool, policy });
    toolbox.start();
    const tools = deviceTools({ home, control: new Control(home, config, clock) });
    registry.addSupplier({ name: "devices", open: async () => tools, warn: nothing });
    this.parts = { ...base, home, registry, journal, toolbox };
  }

  /** Abandons the process where it stands. The kernel closes its files, and writes nothing. */
  kill() {
    this.life.isDead = true;
    void this.parts?.journal.close();
  }
}

export class HubBoard extends Board {
  boot() {
    super.boot();
    this.mesh = new Hub(this.parts);
    this.mesh.start([catalogue(this.parts, this.mesh.members())]);
  }
}

/** Its pump and its dials tell `world.ran` the number of each call that reaches them. A dial is set to that number. */
export class NodeBoard extends Board {
  route = new Route(this.world);
  #settings = new Map();

  boot() {
    super.boot();
    const { world, parts, life } = this;
    parts.registry.add({ name: "pump", description: "Pumps.", effect: "act", input: pumpInput, run: this.#pump() });
    for (const id of DIALS) this.#addDial(id);
    const dial = async () => {
      await sleep(parts.clock, world.dice.between(1, 20));
      if (world.hub.life.isDead) throw new Error("connect ECONNREFUSED");
      const { hubEnd, nodeEnd } = this.route.connect(world.hub.life, life);
      world.hub.mesh.accept(hubEnd, "10.0.0.2");
      return nodeEnd;
    };
    this.mesh = new MeshNode(parts, { dial, random: world.dice.random });
    this.mesh.start([lendDevices(parts)]);
  }

  /** Only an action's first line is synced at once, so a power cut can take whatever follows the last of those. */
  loseUnsynced() {
    const bytes = readFileSync(this.journalPath);
    truncateSync(this.journalPath, bytes.indexOf("\n", bytes.lastIndexOf('"event":"begin"')) + 1);
  }

  #pump() {
    const { world, parts } = this;
    return async ({ call }, { signal }) => {
      if (world.dice.chance(0.03)) throw new Error("The pump is dry.");
      await sleep(parts.clock, world.dice.between(0, 100), signal);
      world.ran(call);
      // Once it has begun it takes no notice of a cancel, and now and then it outlasts every deadline.
      await sleep(parts.clock, world.dice.chance(0.005) ? 40_000 : world.dice.between(0, 200));
      return `Pumped for call ${call}.`;
    };
  }

  #addDial(id) {
    const { world } = this;
    const { home, clock } = this.parts;
    const report = (isLive) => home.report(id, { value: "heat", target: this.#settings.get(id) ?? 0 }, isLive);
    const send = async ({ value }) => {
      if (world.dice.chance(0.03)) throw new Error("The dial is stuck.");
      world.ran(value);
      this.#settings.set(id, value);
      if (!world.dice.chance(0.03)) clock.after(world.dice.between(1, 100), () => report(true));
    };
    const abilities = { verbs: ["temperature"], reports: ["value", "target"], range: [0, 1e6] };
    home.put({ id, source: "test", kind: "climate", name: `Dial ${id}`, ...abilities, send });
    report(false);
  }
}
