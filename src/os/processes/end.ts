/** Ending the notifier's processes, and no others. */

import type { Addon } from "../../disk/addon/addon.js";
import { waitUntil } from "../clock.js";
import { KILL_GRACE_MS, TERM_GRACE_MS } from "../limits.js";
import { isStill, type Survivor } from "./find.js";
import type { RetiredFiles } from "./retired-files.js";
import { SIGKILL, SIGTERM, signalIf } from "./signal.js";
import { ancestorsOfProcess, isAlive } from "./table.js";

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
    left = left.filter((survivor) => signalIf(addon, survivor.pid, number, () => isStill(files, survivor)));
    waitUntil(graceMs, () => !left.some(isAlive));
  }
}
