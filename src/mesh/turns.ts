/** Runs so many things at once, and the rest in the order of their coming. Its caller bounds how many can wait. */
export class Turns {
  readonly #waiting: (() => void)[] = [];

  constructor(private free: number) {}

  async take<T>(work: (hasWaited: boolean) => Promise<T>): Promise<T> {
    const waits = this.free === 0;
    if (waits) await new Promise<void>((turn) => this.#waiting.push(turn));
    else this.free--;
    try {
      return await work(waits);
    } finally {
      const next = this.#waiting.shift();
      if (next) next();
      else this.free++;
    }
  }
}
