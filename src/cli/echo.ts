import { Writable } from "node:stream";

/** The way from readline to the screen. While it is muted, keys still count but do not show. */
export class Echo extends Writable {
  isMuted = false;

  get columns(): number | undefined {
    return process.stdout.columns;
  }

  override _write(chunk: Buffer, _encoding: string, done: () => void): void {
    if (!this.isMuted) process.stdout.write(chunk);
    done();
  }
}
