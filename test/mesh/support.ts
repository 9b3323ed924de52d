import { systemClock } from "../../src/kernel/clock.js";
import { Link } from "../../src/mesh/link.js";

/** The two ends of a wire in memory. `sent` keeps each end's frames, and nothing passes while `isMute` is set. */
export function wirePair() {
  const end = (other) => ({
    backlogBytes: 0,
    isMute: false,
    sent: [],
    listen(listener) {
      this.listener = listener;
    },
    send(text) {
      this.sent.push(JSON.parse(text));
      if (!this.isMute) queueMicrotask(() => other().listener.frame(text));
    },
    ping() {
      if (!this.isMute && !other().isMute) for (const { listener } of [this, other()]) listener.alive();
    },
    close(code, reason) {
      if (!this.isMute) queueMicrotask(() => other().listener.closed(`it hung up (${code} ${reason})`));
    },
  });
  const ends = [end(() => ends[1]), end(() => ends[0])];
  return ends;
}

export function linkPair(clock = systemClock) {
  const wires = wirePair();
  return { wires, links: wires.map((wire) => new Link(wire, { clock })) };
}
