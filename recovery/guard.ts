/**
 * The table for a guarded path that is no longer as it was before COMMAND. Every step is one atomic call, after which the path
 * no longer differs. So the answer is as right after a crash as before it.
 */

import type { GuardReason } from "../journal/guard.js";
import type { Obstacle } from "./decision.js";

/**
 * Who else has a say over a path. A `mount` cannot be moved, and a `claim` inside it must not be. A `writer` has it open. With
 * `others`, nothing shows that the change is the product's.
 */
export type Holder = "package" | "other-name" | "mount" | "claim" | "writer" | "others";

export type GuardObservation = {
  readonly reason: GuardReason;
  readonly optional: boolean;
  /** What was at the path. An `uncopied` thing was a package's, or a directory that held nothing else. */
  readonly was: "nothing" | "directory" | "other" | "uncopied";
  /** `drifted` has the same content, but other metadata. `made` is a new directory, whose members are judged one by one. */
  readonly now: "absent" | "drifted" | "different" | "made";
  /** `stale` has the content, but could not be given the metadata. */
  readonly copy: "intact" | "stale" | "altered" | "absent";

  readonly heldBy: Holder | null;
  /** Both the product and somebody else have changed it. */
  readonly isMixed: boolean;
};

export type GuardAction =
  /** Move the copy to the path. */
  | "move"
  /** Exchange the two, which leaves the installer's version among the copies. */
  | "exchange"
  | "set-aside"
  /** Exchange it for a version that has the others' changes, and not the product's. */
  | "merge"
  | "remove-if-empty"
  /** Give a directory its metadata again. */
  | "mend"
  /** It stays as it is, and is reported. */
  | "leave"
  | "none";

export const isPlace = (reason: GuardReason): boolean => reason === "place" || reason === "shared";

/** A boot empties it, so a copy there is as passing as its original. */
export const isVolatile = (path: string): boolean => path === "/run" || path.startsWith("/run/");

/** What was named is put back whoever owns it. Anywhere else, what a package owns stays. */
export const sparesPackages = (reason: GuardReason): boolean =>
  reason === "unit" || reason === "program" || isPlace(reason);

export function decideGuard({
  reason,
  optional,
  was,
  now,
  copy,
  heldBy,
  isMixed,
}: GuardObservation): { readonly action: GuardAction } | { readonly obstacle: Obstacle } {
  const stays = heldBy !== null || was === "uncopied";
  if (stays) return { action: now === "drifted" || now === "made" ? "none" : "leave" };
  if (now === "made") return { action: "remove-if-empty" };
  if (isMixed) return { action: "merge" };
  if (was === "nothing") return { action: "set-aside" };
  if (now === "drifted") return { action: was === "directory" ? "mend" : copy === "intact" ? "exchange" : "none" };
  if (copy === "intact" || copy === "stale") return { action: now === "absent" ? "move" : "exchange" };
  return isPlace(reason) || optional
    ? { action: "leave" }
    : { obstacle: copy === "absent" ? "parked-missing" : "parked-altered" };
}

/** A regular file that an install has changed, by its digests. Each is null where there is no such file. */
export type InstalledFile = {
  readonly reason: GuardReason;
  /** A unit file, a drop-in or a cron file. */
  readonly isConffile: boolean;
  /** A drop-in of the product's units, in an upgrade. If no install wrote it, the administrator did. */
  readonly isDropIn: boolean;
  readonly before: string | null;
  readonly lastInstalled: string | null;
  /** What has been done there. */
  readonly change: "written" | "deleted" | "touched";
};

/** After a good install: whether what was there before stays in force, and the installer's version is kept aside. */
export function staysInForce(
  { reason, isConffile, isDropIn, before, lastInstalled, change }: InstalledFile,
  editsWin: boolean,
): boolean {
  if (reason === "kept") return true;
  // A deleted unit or cron file has moved or ended, and its return could double the job. A drop-in starts nothing.
  const isContested = change === "written" || (change === "deleted" && isDropIn);
  return editsWin && isConffile && isContested && (lastInstalled !== null || isDropIn) && before !== lastInstalled;
}

/** Whether the copy of a file that the install has replaced holds anything that no installer would write again. */
export function isOnlyCopy({ before, lastInstalled }: Pick<InstalledFile, "before" | "lastInstalled">): boolean {
  return before !== null && before !== lastInstalled;
}
