/** Each peer vanishes, hangs and returns in mid-turn, alone and with another. */
import { messageOf } from "../../src/kernel/errors.js";
import { Random } from "../../train/random.js";
import { type Peer, type PeerName, Rig } from "./peers/rig.js";
import { type Point, type Round, Scene } from "./peers/scene.js";
import { User } from "./peers/user.js";
import type { Trial, TrialRun } from "./trial.js";

/** The interpreter stands for the model process in the short form: it is the same worker, and loads in a second. */
const BRIEF: PeerName[][] = [["broker"], ["assistant"], ["remote"], ["hub"], ["interpreter"]];
const FURTHER: PeerName[][] = [
  ["model"],
  ["node"],
  ["broker", "assistant"],
  ["broker", "remote"],
  ["assistant", "remote"],
  ["broker", "hub"],
  ["remote", "hub"],
  ["remote", "model"],
];
const PAIR_ROUNDS = 5;
/** A node takes a shorter link for a failed try, and its waits would grow to half a minute. */
const HUB_REST_MS = 5000;

function roundsOf(names: PeerName[], peers: Peer[], random: Random, isShort: boolean): Round[] {
  const isModel = names.includes("model") || names.includes("interpreter");
  const points: Point[] = isModel ? ["before", "midway"] : ["before", "midway", "acted"];
  const early = (): number => random.between(20, 1500);
  if (peers.length > 1) {
    return Array.from({ length: PAIR_ROUNDS }, () => ({
      kinds: peers.map(({ kinds }) => random.pick(kinds)),
      point: random.pick(points),
      earlyMs: random.chance(0.3) ? early() : undefined,
    }));
  }
  return (peers[0]?.kinds ?? []).flatMap((kind): Round[] => {
    // Silence after the action takes a heartbeat to notice, which is most of the short form's time.
    if (isShort) return [{ kinds: [kind], point: kind === "hang" ? "midway" : random.pick(points) }];
    const late = points.map((point) => ({ kinds: [kind], point }));
    // A process that has been killed cannot return.
    if (isModel && kind !== "freeze") return late;
    const midTurn = { kinds: [kind], point: random.pick(points), earlyMs: early() };
    return [...late, midTurn];
  });
}

async function stage(names: PeerName[], random: Random, run: TrialRun): Promise<void> {
  const [rig, startedAt] = [new Rig(), performance.now()];
  let user: User | undefined;
  try {
    user = await User.connect(await rig.build(names));
    const rounds = roundsOf(names, rig.peers, random, run.isShort);
    await new Scene(names, rig, user, random, run).play(
      rounds,
      rig.services.length > 1 && !run.isShort ? HUB_REST_MS : 0,
    );
    const seconds = Math.round((performance.now() - startedAt) / 1000);
    run.report(`${names.join("+")}: ${rounds.length} rounds and ${user.exchanges.length} messages in ${seconds} s`);
  } catch (error) {
    run.fault(`${names.join("+")}: ${messageOf(error)}`);
  } finally {
    user?.close();
    await rig.close();
  }
}

const peers: Trial = async (run) => {
  // Each process has a listener that ends it along with the trial.
  process.setMaxListeners(0);
  const staged = (run.isShort ? BRIEF : [...BRIEF, ...FURTHER]).map((names, n) =>
    names.join("+").includes(run.only ?? "") ? stage(names, new Random(run.seed * 100 + n), run) : undefined,
  );
  await Promise.all(staged);
};

export default peers;
