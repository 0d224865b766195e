/** What is recorded of the paths that stay in service while a `run` works, and come back if it fails. */

import type { Sha256 } from "../src/base/digest.js";
import type { TransactionId, UnitName } from "../src/base/names.js";
import { fileName, type RootedPath } from "../src/base/path.js";
import type { Facts } from "../src/disk/fingerprint.js";
import { RESERVED_PREFIX } from "./claim.js";

/** Why a path is guarded, strongest first. Of several guards at or above a path, the strongest counts. */
export const GUARD_REASONS = ["kept", "named", "target", "unit", "program", "shared", "place"] as const;
export type GuardReason = (typeof GUARD_REASONS)[number];

export type Guard = {
  readonly path: RootedPath;
  readonly reason: GuardReason;
  /** The directory whose claim has the copy. It is on the same file system, but out of the installer's way. */
  readonly claim: RootedPath;
  /** The unit that it is a file of. */
  readonly unit: UnitName | null;
  /** It is in a home that nobody named, so trouble there holds nothing up. */
  readonly optional: boolean;
};

/** In a claim: the copies, each at its original's path below this. An installer's version takes its copy's place. */
export const MIRROR = fileName(`${RESERVED_PREFIX}guarded`);

/** Among the copies: second names of some originals, by which such a file is found again whatever becomes of its path. */
export const ANCHORS = fileName(`${RESERVED_PREFIX}anchors`);

/** Something at, below or on the way to a guard, before COMMAND. Only a `copied` file has its content digest. */
export type GuardedFile = Facts & {
  readonly path: RootedPath;
  readonly copied: boolean;
  /** The digest of its extended attributes, if it has any. */
  readonly attributes: Sha256 | null;
  /** Its inode and ctime. While those are the same it need not be read. Null if it had only just changed. */
  readonly stamp: string | null;
  /** As `Stat` has them. Format 3 did not say. */
  readonly flags?: number;
  /** It has names besides those that were copied with it. */
  readonly isLinkedOutside?: true;
  /** An earlier name of the same file. */
  readonly sameFileAs: RootedPath | null;
};

/** One claim's part, parents first. Nothing is known of what is `skipped`. */
export type GuardedTree = {
  readonly claim: RootedPath;
  readonly files: readonly GuardedFile[];
  readonly skipped: readonly RootedPath[];
  /** Each distinct set of extended attributes, as it is hashed. Format 3 did not say. */
  readonly attributes?: readonly string[];
};

/** It is durable, with every copy, before the commit. `packages` changes whenever a package does. */
export type InventoryRecord = {
  readonly id: TransactionId;
  readonly packages: string;
  readonly trees: readonly GuardedTree[];
};

/** Whether a copy holds its bytes. */
export const isCopiedFile = ({ type, copied }: GuardedFile): boolean => type === "file" && copied;
