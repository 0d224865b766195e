/** What a seal changes on the disk. It is durable before the first change, and the changes are undone from it. */

import type { Sha256 } from "../src/base/digest.js";
import type { TransactionId } from "../src/base/names.js";
import type { RootedPath } from "../src/base/path.js";
import type { Predecessor, UnitLink } from "../src/base/units.js";
import type { Mtime } from "../src/disk/disk.js";

/** The place where one audience's units are enabled. */
export type LinkPlace = Pick<Predecessor, "audience" | "home">;

export type LinkChange = LinkPlace & {
  readonly add: readonly UnitLink[];
  readonly remove: readonly UnitLink[];
  /** Those that are made for the new links, outermost first. */
  readonly directories: readonly RootedPath[];
};

/** A drop-in or a preset. Nothing was at its path. */
export type GivenFile = LinkPlace & {
  readonly path: RootedPath;
  readonly sha256: Sha256;
  /** Those that are made for it, outermost first. */
  readonly directories: readonly RootedPath[];
};

/** A timer's stamp, which is given the time of the earliest of those that it comes `from`. */
export type GivenStamp = LinkPlace & {
  readonly path: RootedPath;
  readonly from: readonly RootedPath[];
  readonly mtime: Mtime;
  /** Null if there was none. */
  readonly before: Mtime | null;
};

export type InheritedRecord = { readonly files: readonly GivenFile[]; readonly stamps: readonly GivenStamp[] };

/** Each try at a seal that has something to change adds one. */
export type HandoverRecord = InheritedRecord & { readonly id: TransactionId; readonly changes: readonly LinkChange[] };
