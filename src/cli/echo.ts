import { Writable } from "node:stream";

/** The way from readline to the screen. While it is muted, keys still count but do not show. */
export class Echo extends Writable {
  isMuted = false;

  constructor(private readonly screen: NodeJS.WriteStream = process.stdout) {
    super();
  }

  get columns(): number | undefined {
    return this.screen.columns;
  }

  override _write(chunk: Buffer, _encoding: string, done: () => void): void {
    if (!this.isMuted) this.screen.write(chunk);
    done();
  }
}
