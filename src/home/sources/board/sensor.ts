import { within } from "../../../kernel/clock.js";
import { messageOf } from "../../../kernel/errors.js";
import { identityOf, idOf, type Part, type PartContext, repeating } from "./part.js";
import type { Wiring } from "./wiring.js";

const READ_MS = 4000;
/** Nobody asks a device that is offline for a reading, so it has to come back by itself. */
const RETRY_S = 5;

type SensorWiring = Wiring<"gpio_in" | "w1" | "iio" | "hwmon" | "i2c" | "serial_sensor">;

export interface SensorDriver {
  unit?: string;
  deviceClass?: string;
  /** Resolves to nothing if the sensor speaks only by itself. */
  read(): Promise<number | undefined>;
}

/** A device that is read when somebody asks, and slowly in between. A failed reading is never replaced by an old one. */
export class Sensor implements Part {
  readonly #polls: Part;
  #reading: Promise<boolean> | undefined;

  constructor(
    private readonly wiring: SensorWiring,
    private readonly driver: SensorDriver,
    private readonly context: PartContext,
  ) {
    const { poll_s: pollS } = wiring;
    const unit = ("unit" in wiring ? wiring.unit : undefined) ?? driver.unit;
    this.#polls = repeating(context.clock, async () => ((await this.#read()) ? pollS : Math.min(pollS, RETRY_S)));
    context.sink.put({
      ...identityOf(wiring),
      kind: wiring.type === "gpio_in" ? "binary_sensor" : "sensor",
      deviceClass:
        wiring.device_class ?? driver.deviceClass ?? (/^°[CF]$/.test(unit ?? "") ? "temperature" : undefined),
      unit,
      verbs: [],
      reports: ["value"],
      send: async () => {},
      refresh: async () => void (await this.#read()),
    });
  }

  start(): Promise<void> {
    return this.#polls.start();
  }

  stop(): void {
    this.#polls.stop();
  }

  take(raw: number): void {
    const { wiring, context } = this;
    const id = idOf(wiring.name);
    const value =
      wiring.type === "gpio_in"
        ? ["off", "on"][wiring.active_low ? 1 - raw : raw]
        : rounded(raw * wiring.scale + wiring.offset);
    context.sink.setAvailable(id, true);
    context.sink.report(id, { value }, true);
    context.fault();
  }

  fail(problem: string): false {
    this.context.sink.setAvailable(idOf(this.wiring.name), false, problem.replace(/[^.?]$/, "$&."));
    this.context.fault(problem);
    return false;
  }

  /** A read that is stuck in the kernel holds a thread, so no second one starts beside it. */
  async #read(): Promise<boolean> {
    this.#reading ??= this.driver
      .read()
      .then((raw) => {
        if (raw !== undefined) this.take(raw);
        return true;
      })
      .catch((error) => this.fail(messageOf(error)))
      .finally(() => {
        this.#reading = undefined;
      });
    return (await within(this.context.clock, READ_MS, this.#reading)) ?? this.fail("The sensor does not answer.");
  }
}

/** Two decimals, or three digits of what is smaller than 1. */
function rounded(value: number): string {
  return String(Number(Math.abs(value) < 1 ? value.toPrecision(3) : value.toFixed(2)));
}
