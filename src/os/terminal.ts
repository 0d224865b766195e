/** Output without Node's streams, which take milliseconds to load and turn a closed pipe into an exception. */

import { writeSync } from "node:fs";
import type { Addon } from "../disk/addon/addon.js";

const PROGRESS_AFTER_MS = 300;
const PROGRESS_EVERY_MS = 100;
/** Hashing this much takes long enough to announce beforehand. */
const LARGE_BYTES = 256 * 1024 * 1024;

export function sleep(milliseconds: number): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, milliseconds);
}

/** Gives up quietly if nobody is reading: the work is done either way. False if output was lost for another reason. */
export function write(fd: 1 | 2, text: string | Uint8Array): boolean {
  const bytes = typeof text === "string" ? Buffer.from(text) : text;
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

/** A terminal that can show colour and redraw a line. */
export function isTerminal(addon: Addon, fd: 1 | 2): boolean {
  return addon.isTerminal(fd) === 1 && process.env.TERM !== "dumb";
}

/** One line on standard error, redrawn in place, and only once the work has turned out to be long. */
export class ProgressLine {
  #due: number | undefined;
  #drawn = false;

  constructor(private readonly enabled: boolean) {}

  show(doing: string, done: number, total: number, bytes: number): void {
    if (!this.enabled) return;
    const now = process.uptime() * 1000;
    this.#due ??= now + PROGRESS_AFTER_MS;
    if (now < this.#due && bytes < LARGE_BYTES) return;
    this.#due = now + PROGRESS_EVERY_MS;
    this.#drawn = write(2, `\r\x1b[K${doing}: ${done} of ${total}`);
  }

  clear(): void {
    if (this.#drawn) write(2, "\r\x1b[K");
  }
}
