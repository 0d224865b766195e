/** The table for a set of data, after a failed install and after a good one. There is no I/O here. */

import type { DataCopy } from "../journal/data.js";

/** How a set differs from its copy. One that has `grown` still holds all that it did. */
export type DataChange = "none" | "grown" | "deleted" | "written";

export type DataObservation = Pick<DataCopy, "why" | "writers"> & {
  readonly change: DataChange;
  /** What was at its path has gone from there, whether or not something else has come. */
  readonly isLost: boolean;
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
};

/** Only what nobody but COMMAND or the new version can have written is rewound. */
export function afterFailure(
  { change, isLost, writers }: DataObservation,
  { isInUse, isFirsthand }: FailedInstall,
): DataAction {
  if (change === "none") return "leave";
  const isShared = isInUse || !(writers === "none" || (writers === "old" && isFirsthand));
  if (isShared) return isLost ? "return" : "leave";
  return change === "deleted" ? "refill" : "rewind";
}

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
