/** Ending the notifier's processes, and no others. */

import type { Addon } from "../../disk/addon/addon.js";
import { waitUntil } from "../clock.js";
import { KILL_GRACE_MS, TERM_GRACE_MS } from "../limits.js";
import type { RetiredFiles } from "../retired-files.js";
import { isStill, type Survivor } from "./find.js";
import { ancestorsOfProcess, isAlive } from "./table.js";

const SIGKILL = 9;
const SIGTERM = 15;

/** The check comes after the pidfd is open, so it is of the process that the signal will reach. */
function signal(addon: Addon, files: RetiredFiles, survivor: Survivor, number: number): boolean {
  const fd = addon.openProcess(survivor.pid);
  if (fd < 0) return false;
  const sent = isStill(files, survivor) && addon.signalProcess(fd, number) === 0;
  addon.close(fd);
  return sent;
}

/** Init, whatever called mothball, and, where that is itself retired, its subshells: the other end of a pipe, say. */
export function callersAmong(survivors: readonly Survivor[]): Survivor[] {
  if (survivors.length === 0) return [];
  const ancestors = ancestorsOfProcess(process.pid);
  const callers = survivors.filter(({ pid }) => pid === 1 || ancestors.includes(pid));
  const retired = callers.map(({ pid }) => pid).filter((pid) => pid !== 1);
  if (retired.length === 0) return callers;
  return survivors.filter(
    (one) => callers.includes(one) || ancestorsOfProcess(one.pid).some((pid) => retired.includes(pid)),
  );
}

export function endProcesses(addon: Addon, files: RetiredFiles, survivors: readonly Survivor[]): void {
  let left = survivors;
  for (const [number, graceMs] of [
    [SIGTERM, TERM_GRACE_MS],
    [SIGKILL, KILL_GRACE_MS],
  ] as const) {
    left = left.filter((survivor) => signal(addon, files, survivor, number));
    waitUntil(graceMs, () => !left.some(isAlive));
  }
}
