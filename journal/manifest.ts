/** The manifest: a transaction's intent, written once before anything moves. */

import type { NotifierName, TransactionId } from "../src/base/names.js";
import type { RootedPath } from "../src/base/path.js";
import type { Audience, RetiredUnit, ServiceRecord } from "../src/base/units.js";
import type { Mtime } from "../src/disk/disk.js";
import type { Fingerprint } from "../src/disk/fingerprint.js";
import type { LinesEntry } from "./lines.js";
import type { MaskEntry } from "./mask.js";
import type { Origin } from "./origin.js";

export type Kind = "unit" | "script" | "symlink" | "directory";

/** Something that is renamed into a claim, whole. */
export type ParkEntry = Fingerprint & {
  readonly path: RootedPath;
  readonly kind: Kind;
  /** It matched a pin, so whoever wrote the plan has a copy. */
  readonly pinned: boolean;
  /** The members of a directory that matched a pin of their own. */
  readonly pinnedMembers?: readonly string[];
};

/** One change of a transaction. Its `kind` says which kind of change it is. */
export type Entry = ParkEntry | MaskEntry | LinesEntry;

const KINDS: ReadonlySet<string> = new Set<Kind>(["unit", "script", "symlink", "directory"]);

export function isParked(entry: Entry): entry is ParkEntry {
  return KINDS.has(entry.kind);
}

/** A directory that could not be moved whole, and so stays, without its files. */
export type EmptiedDirectory = { readonly path: RootedPath; readonly mtime: Mtime };

export type Manifest = ServiceRecord &
  Origin & {
    readonly id: TransactionId;
    readonly name: NotifierName;
    readonly sequence: number;
    /** The old-version argument of the preinst that made it; null if no preinst did. */
    readonly oldVersion: string | null;
    /** `PACKAGE:ARCHITECTURE`, of that preinst. */
    readonly instance?: string | null;
    /** Targets that are not the path of an entry: unit names, other routes, and what was absent. */
    readonly otherTargets: readonly string[];
    /** Who must reload once the entries have moved. */
    readonly audiences: readonly Audience[];
    readonly units: readonly RetiredUnit[];
    readonly emptied: readonly EmptiedDirectory[];
    readonly journalRecords: number;
    /** In the order they move. */
    readonly entries: readonly Entry[];
  };
