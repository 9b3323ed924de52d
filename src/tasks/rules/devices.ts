import type { Home, Observer } from "../../home/home.js";
import { fold } from "../../home/names.js";
import type { Cancel } from "../../kernel/clock.js";
import { Gauge } from "./gauge.js";
import { type Part, readingIn, readingOf } from "./reading.js";
import { idsOf, type Rule, type Test } from "./rule.js";
import type { Traces } from "./traces.js";
import { type Surroundings, Watch } from "./watch.js";

type Report = Parameters<NonNullable<Observer["reported"]>>[1];

/** A sensor that names what was last done to a button, and says the same at each press. */
function isButton(home: Home, id: string): boolean {
  const device = home.get(id);
  return device?.kind === "sensor" && !device.unit && /\b(action|click|button|event)\b/.test(fold(device.name));
}

/** Hands each report to the rules on its device. */
export class DeviceTriggers {
  readonly #gauges = new Map<string, Map<Part, Gauge>>();

  constructor(
    private readonly around: Surroundings,
    private readonly traces: Traces,
  ) {}

  add(rule: Rule, test: Test): Cancel {
    const { part = "value" } = test;
    const stops = idsOf(test).map((id) => {
      const gauges = this.#gauges.get(id) ?? new Map<Part, Gauge>();
      const gauge = gauges.get(part) ?? new Gauge();
      this.#gauges.set(id, gauges.set(part, gauge));
      const watch = new Watch(rule, test, id, this.around, () => gauge.forget());
      gauge.add(watch, this.#stored(id, part));
      return () => {
        gauge.delete(watch);
        if (gauge.watches.size === 0 && gauges.delete(part) && gauges.size === 0) this.#gauges.delete(id);
      };
    });
    return () => {
      for (const stop of stops) stop();
    };
  }

  reported(id: string, { fresh, now, before, live }: Report): void {
    const trace = this.traces.ofReport(id, before, now);
    for (const [part, gauge] of this.#gauges.get(id) ?? []) {
      const reading = readingIn(now, part);
      const isPress = live && typeof reading === "string" && part in fresh && isButton(this.around.parts.home, id);
      gauge.take({ reading, isLive: live, isPress, trace });
    }
  }

  /** A device that is back counts as it stands, which is no change. */
  availability(id: string, isAvailable: boolean): void {
    for (const [part, gauge] of this.#gauges.get(id) ?? []) {
      gauge.take({ reading: isAvailable ? readingOf(this.around.parts.home, id, part) : undefined, isLive: false });
    }
  }

  #stored(id: string, part: Part): ReturnType<typeof readingIn> {
    return readingIn(this.around.parts.home.get(id)?.state ?? {}, part);
  }
}
