import { sleep } from "./terminal.js";

/** Often enough that nobody notices the wait, and seldom enough to leave the processor to what is waited for. */
const POLL_MS = 25;

/** Milliseconds on a clock that nobody can set. */
export function elapsed(): number {
  return process.uptime() * 1000;
}

/** Asks until the answer is yes, or the time is up. */
export function waitUntil(deadlineMs: number, isDone: () => boolean): void {
  for (const end = elapsed() + deadlineMs; !isDone() && elapsed() < end; ) sleep(POLL_MS);
}
