/** The table for a set of data, after a failed install and after a good one. There is no I/O here. */

import type { DataCopy } from "../journal/data.js";

/** How a set differs from its copy. One that has `grown` still holds all that it did. */
export type DataChange = "none" | "grown" | "deleted" | "written";

export type DataObservation = Pick<DataCopy, "why" | "writers"> & {
  readonly change: DataChange;
  /** What was at its path has gone from there, whether or not something else has come. */
  readonly isLost: boolean;
  /**
   * What the worst of its changes looks like. A service `works`: it adds files, appends to them, and writes its databases and what it
   * has open. A file that it had closed may be `rewritten` by anybody. One that is `gone` is missing, or is another file than the one
   * that was open. A database is `migrated` if its schema has changed.
   */
  readonly looks: "works" | "rewritten" | "gone" | "migrated";
};

export type DataAction =
  /** It stays as it is. So does its copy, unless it holds all that the copy does. */
  | "leave"
  /** The very files that have gone from it return, with whatever was written to them since the copy. */
  | "return"
  /** What is missing comes from the copy. */
  | "refill"
  /** It is kept aside, whole, and the copy takes its place. */
  | "rewind";

export type FailedInstall = {
  /** With the product stopped, somebody has the set open for writing, or keeps changing it. */
  readonly isInUse: boolean;
  /** The `run` itself rolls back, so a process of the old version's that has gone was ended by it. */
  readonly isFirsthand: boolean;
  /** The version that was serving has stopped, and the set may have been written since. */
  readonly isWrittenSinceStop: boolean;
};

/** Only what COMMAND or the new version has written is rewound. */
export function afterFailure(
  { change, isLost, writers, looks }: DataObservation,
  { isInUse, isFirsthand, isWrittenSinceStop }: FailedInstall,
): DataAction {
  if (change === "none") return "leave";
  if (writers === "serving" && looks !== "migrated" && !isWrittenSinceStop)
    return isLost || looks === "gone" ? "return" : "leave";
  const isShared = isInUse || !(writers === "none" || writers === "serving" || (writers === "old" && isFirsthand));
  if (isShared) return isLost ? "return" : "leave";
  return change === "deleted" ? "refill" : "rewind";
}

/** Once the version that was serving has stopped, a newer copy may take the place of the first if that loses nothing. */
export const mayCopyAgain = ({ isLost, looks }: DataObservation): boolean => !isLost && looks === "works";

export type GoodInstall = {
  /** It has another name now, and the directory around it is still there: the installer meant to move it. */
  readonly isMoved: boolean;
  /** The installer has deleted all of its files, or put a database with no rows in the place of one that had some. */
  readonly isEmptied: boolean;
};

/** An installer that clears the product's directory does not mean the data. What it does within the data, it does mean. */
export function afterSuccess(
  { why, change, isLost }: DataObservation,
  { isMoved, isEmptied }: GoodInstall,
): "leave" | "return" {
  return change !== "none" && why !== "cache" && (isLost || isEmptied) && !isMoved ? "return" : "leave";
}

export const holdsAllOfCopy = (change: DataChange): boolean => change === "none" || change === "grown";

/**
 * After a good install: whether the copy may be the only holder of something, and so stays until it is discarded. What a running
 * service has written over is not missed, and that copy goes with its version.
 */
export function outlivesVersion({ why, change, looks }: DataObservation, hasServiceRun: boolean): boolean {
  return why !== "cache" && !holdsAllOfCopy(change) && !(hasServiceRun && (looks === "works" || looks === "rewritten"));
}
