/** Output without Node's streams, which take milliseconds to load and turn a closed pipe into an exception. */
import { fstatSync, writeSync } from "node:fs";

const DEV_NULL = 0x103;
const PROGRESS_AFTER_MS = 300;
const PROGRESS_EVERY_MS = 100;
/** Hashing this much takes long enough to announce beforehand. */
const LARGE_BYTES = 256 * 1024 * 1024;

export function sleep(milliseconds: number): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, milliseconds);
}

/** Gives up quietly if nobody is reading: the work is done either way. False if output was lost for another reason. */
export function write(fd: 1 | 2, text: string): boolean {
  const bytes = Buffer.from(text);
  for (let at = 0; at < bytes.length; ) {
    try {
      at += writeSync(fd, bytes, at);
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      if (code !== "EAGAIN" && code !== "EINTR") return code === "EPIPE";
      sleep(1);
    }
  }
  return true;
}

export function isTerminal(fd: 1 | 2): boolean {
  try {
    const stat = fstatSync(fd);
    // node:tty is slow to load, so it is asked only about a device that could be a terminal.
    const possible = stat.isCharacterDevice() && stat.rdev !== DEV_NULL && process.env.TERM !== "dumb";
    return possible && process.getBuiltinModule("node:tty").isatty(fd);
  } catch {
    return false;
  }
}

export function wantsColour(fd: 1 | 2): boolean {
  return !process.env.NO_COLOR && isTerminal(fd);
}

/** One line on standard error, redrawn in place, and only once the work has turned out to be long. */
export class ProgressLine {
  #due = process.uptime() * 1000 + PROGRESS_AFTER_MS;
  #terminal: boolean | undefined;
  #drawn = false;

  constructor(enabled: boolean) {
    if (!enabled) this.#terminal = false;
  }

  show(doing: string, done: number, total: number, bytes: number): void {
    if (this.#terminal === false) return;
    const now = process.uptime() * 1000;
    if (now < this.#due && bytes < LARGE_BYTES) return;
    this.#due = now + PROGRESS_EVERY_MS;
    this.#terminal ??= isTerminal(2);
    if (this.#terminal) this.#drawn = write(2, `\r\x1b[K${doing}: ${done} of ${total}`);
  }

  clear(): void {
    if (this.#drawn) write(2, "\r\x1b[K");
  }
}
