/** What is recorded of data: what a service and its users write, which belongs to no version. */

import type { Sha256 } from "../src/base/digest.js";
import type { TransactionId } from "../src/base/names.js";
import type { FileName, RootedPath } from "../src/base/path.js";
import { fileName, isResolvedPath } from "../src/base/path.js";
import { RESERVED_PREFIX } from "./claim.js";
import type { GuardedFile } from "./guard.js";

/** Why something is taken for data, surest first. */
export const SIGNS = ["named", "unit", "cache", "open", "database", "written"] as const;

export type Sign = (typeof SIGNS)[number];

/** A directory with all that is in it, or a file with its companions. Either is one _set_, which only moves whole. */
export type FoundData = { readonly path: RootedPath; readonly why: Sign };

export type DataPath = FoundData & {
  /** The directory whose claim has the copy. Null if none can be made: the data is then never touched. */
  readonly claim: RootedPath | null;
};

/**
 * Who had a set open for writing when it was copied. `old` is a loose process of the old version's, and `others` anybody else.
 * Both were paused, and so was the version in service, which then went on `serving`. `restless` writers could not be, so the copy may be torn.
 */
export const WRITERS = ["none", "old", "serving", "others", "restless"] as const;

export type DataCopy = FoundData & {
  readonly claim: RootedPath;
  /** Its names in the store begin with this. Each further copy of a set has another. */
  readonly number: number;
  readonly writers: (typeof WRITERS)[number];
  /** The files that were open for writing. */
  readonly open: readonly RootedPath[];
  /** If it is still `serving` although that version has stopped: the digest of its files' sizes and times then. */
  readonly stoppedAs: Sha256 | null;
  /** In milliseconds since 1970. */
  readonly takenAt: number;
  /** When the path and its directory were made, as `Stat` has it. */
  readonly born: { readonly own: number; readonly above: number };
  /** Parents first, with the directories on the way. */
  readonly files: readonly GuardedFile[];
  readonly attributes: readonly string[];
};

/** It is durable, with every copy, before the commit. When the version in service stops, a newer one takes its place. */
export type DataRecord = { readonly id: TransactionId; readonly sets: readonly DataCopy[] };

/** In a claim: the copies of data, and whatever is kept of it afterwards. */
export const DATA_STORE = fileName(`${RESERVED_PREFIX}data`);

/**
 * A set's directories in the store. Each step of a rollback renames one, so the names say how far it has come. `copy` becomes
 * `back` when it is to go back, `before` when it is kept, or `gone`. `spare` is empty, and becomes `newer` for the newer state.
 */
export type StoreRole = "copy" | "back" | "before" | "gone" | "spare" | "newer";

export const storeName = ({ number }: Pick<DataCopy, "number">, role: StoreRole): FileName =>
  fileName(`${number}.${role}`);

/** What SQLite keeps beside a database. With another state of that database, each would corrupt it. */
const COMPANION = /-(?:wal|shm|journal)$/;

export function companionsOf(path: RootedPath): RootedPath[] {
  return ["-wal", "-shm", "-journal"].map((ending) => path + ending).filter(isResolvedPath);
}

/** The database that a file would be a companion of, by its name. */
export function databaseOf(path: RootedPath): RootedPath | null {
  return COMPANION.test(path) ? (path.replace(COMPANION, "") as RootedPath) : null;
}

/** Every path that sets are at, there or not. */
export function pathsOfData(sets: readonly { readonly path: RootedPath }[]): RootedPath[] {
  return sets.flatMap(({ path }) => [path, ...companionsOf(path)]);
}
