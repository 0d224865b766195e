/** The manifest: a transaction's intent, written once before anything moves. */

import type { NotifierName, TransactionId } from "../src/base/names.js";
import { type FileName, nameOf, type RootedPath } from "../src/base/path.js";
import type { Audience, Handover, LinkListing, RetiredUnit, ServiceRecord } from "../src/base/units.js";
import type { Mtime } from "../src/disk/disk.js";
import type { Fingerprint } from "../src/disk/fingerprint.js";
import type { DataPath } from "./data.js";
import type { Guard } from "./guard.js";
import type { LinesEntry } from "./lines.js";
import type { MaskEntry } from "./mask.js";
import type { RunRecord } from "./version.js";

export type Kind = "unit" | "script" | "symlink" | "directory";

/** Something that is renamed into a claim, whole. */
export type ParkEntry = Fingerprint & {
  readonly path: RootedPath;
  readonly kind: Kind;
  /** It matched a pin, so whoever wrote the plan has a copy. */
  readonly pinned: boolean;
  /** The members of a directory that matched a pin of their own. */
  readonly pinnedMembers?: readonly string[];
  /** Its name in the claim, if that is not its own. */
  readonly parkedAs?: FileName;
  /** The data in a directory, which stays at its path and is no member. `flags` are as `Stat` has them. */
  readonly staying?: readonly { readonly path: RootedPath; readonly flags: number }[];
};

/** One change of a transaction. Its `kind` says which kind of change it is. */
export type Entry = ParkEntry | MaskEntry | LinesEntry;

const KINDS: ReadonlySet<string> = new Set<Kind>(["unit", "script", "symlink", "directory"]);

export function isParked(entry: Entry): entry is ParkEntry {
  return KINDS.has(entry.kind);
}

export function nameInClaim({ path, parkedAs }: ParkEntry): FileName {
  return parkedAs ?? nameOf(path);
}

/** A directory that could not be moved whole, and so stays, without its files. */
export type EmptiedDirectory = { readonly path: RootedPath; readonly mtime: Mtime };

export type By = { readonly uid: number | null; readonly sudoUser: string | null; readonly package: string | null };

/**
 * A `retirement` takes something old out of service, and `restore` can bring that back. An `install` is a first `run` with nothing
 * to retire, and an `upgrade` any later one, or a rollback. An `uninstall` parks what the versions have put in place.
 */
export const OPERATIONS = ["retirement", "install", "upgrade", "uninstall"] as const;
export type Operation = (typeof OPERATIONS)[number];

export type Manifest = ServiceRecord & {
  readonly id: TransactionId;
  readonly name: NotifierName;
  readonly sequence: number;
  /** In milliseconds since 1970. This and `by` are null where an earlier format did not say. */
  readonly retiredAt: number | null;
  readonly by: By | null;
  readonly kind: Operation;
  /** The product's version that a `run` brings, counted from 1. Null where no `run` made it. */
  readonly version: number | null;
  /** Null there too, and where an earlier format did not say. */
  readonly run: RunRecord | null;
  /** The old-version argument of the preinst that made it; null if no preinst did. */
  readonly oldVersion: string | null;
  /** `PACKAGE:ARCHITECTURE`, of that preinst. */
  readonly instance: string | null;
  /** Targets that are not the path of an entry: unit names, other routes, and what was absent. */
  readonly otherTargets: readonly string[];
  /** Who must reload once the entries have moved. */
  readonly audiences: readonly Audience[];
  readonly units: readonly RetiredUnit[];
  /** Where a successor could be enabled, so that a restore can tell the installer's links from the administrator's. */
  readonly linksBefore: readonly LinkListing[];
  readonly emptied: readonly EmptiedDirectory[];
  readonly guards: readonly Guard[];
  readonly data: readonly DataPath[];
  /** The users that the product's services run as. */
  readonly accounts: readonly number[];
  readonly journalRecords: number;
  /** In the order they move. */
  readonly entries: readonly Entry[];
};

/** `run` made it, so recovery restores it unless it is sealed. */
export function isRun({ version }: Pick<Manifest, "version">): boolean {
  return version !== null;
}

/** Decided once, from the survey. `follows` says that an earlier version is in service. */
export function kindOfRun(
  { entries, handovers, currentUnits }: Pick<Manifest, "entries" | "handovers" | "currentUnits">,
  follows: boolean,
): Operation {
  if (entries.length > 0) return "retirement";
  if (follows) return "upgrade";
  // A unit that follows itself, and is still there, has replaced nothing.
  const stays = ({ old, successor }: Handover): boolean =>
    old === successor && currentUnits.some(({ managed }) => managed);
  const switchesOff = handovers.some((one) => one.standing !== "absent" && !stays(one));
  return switchesOff ? "retirement" : "install";
}

/** The directories whose claims have the copies of a `run`. */
export function guardedClaims({ guards, data }: Manifest): RootedPath[] {
  return [...new Set([...guards, ...data].flatMap(({ claim }) => claim ?? []))];
}

/** Whether a `run` replaces a version that can be kept, so that its copies share their content with a pool. */
export const hasPool = ({ run }: Manifest): boolean => typeof run?.replaces === "number";
