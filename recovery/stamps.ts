/** The time of a timer's last run, as a handover passes it on and a restore gives it back. There is no I/O here. */

import type { GivenStamp } from "../journal/handover.js";
import type { Mtime } from "../src/disk/disk.js";

/** A stamp's time now. Null if there is none. */
export type LastRun = Mtime | null;

const compare = (a: Mtime, b: Mtime): number => a[0] - b[0] || a[1] - b[1];
const isSame = (a: LastRun, b: LastRun): boolean => (a === null || b === null ? a === b : compare(a, b) === 0);

/**
 * Null if NEW's stamp is to stay as it is. The earliest of the OLDs' counts, so that no overdue run is lost. NEW's own counts only if
 * NEW `wasOn`: systemd also makes a stamp when it merely starts a timer. `earlier` is from an earlier try at this seal.
 */
export function timeToGive(
  olds: readonly Mtime[],
  now: LastRun,
  wasOn: boolean,
  earlier: GivenStamp | undefined,
): Mtime | null {
  const [oldest] = olds.toSorted(compare);
  if (oldest === undefined || isSame(oldest, now)) return null;
  if (earlier !== undefined && now !== null && !isSame(earlier.before, now)) return null;
  return wasOn && now !== null && compare(now, oldest) > 0 ? null : oldest;
}

function hasRunSince({ mtime, before }: GivenStamp, now: LastRun): now is Mtime {
  return now !== null && !isSame(now, mtime) && !isSame(now, before);
}

/** Null if OLD's stamp is to stay as it is. Its work counts as done only when every one of its successors has run. */
export function timeToGiveBack(old: LastRun, heirs: readonly (readonly [GivenStamp, LastRun])[]): Mtime | null {
  const runs = heirs.flatMap(([stamp, now]) => (hasRunSince(stamp, now) ? [now] : []));
  const [first] = runs.length === heirs.length ? runs.toSorted(compare) : [];
  return first !== undefined && old !== null && compare(first, old) > 0 ? first : null;
}

/** What becomes of NEW's stamp. One that was there before keeps the time of a real run. */
export function stampTakenBack(stamp: GivenStamp, now: LastRun): "leave" | "remove" | Mtime {
  if (now === null) return "leave";
  return stamp.before === null ? "remove" : hasRunSince(stamp, now) ? "leave" : stamp.before;
}
