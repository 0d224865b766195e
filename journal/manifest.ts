/** The manifest: a transaction's intent, written once before anything moves. */
import { isSha256 } from "../src/base/digest.js";
import {
  isNotifierName,
  isTransactionId,
  isUnitName,
  type NotifierName,
  type TransactionId,
  type UnitName,
} from "../src/base/names.js";
import { isFileName, isResolvedPath, ROOT, type RootedPath } from "../src/base/path.js";
import type { Mtime } from "../src/disk/disk.js";
import type { Facts, Fingerprint, Member } from "../src/disk/fingerprint.js";
import {
  either,
  type Fields,
  isCount,
  isFlag,
  isInteger,
  isMode,
  isText,
  isUserId,
  listOf,
  objectOf,
  oneOf,
  optional,
  type Shape,
  upTo,
} from "./shape.js";

export type Kind = "unit" | "script" | "symlink" | "directory";

export type Entry = Fingerprint & {
  readonly path: RootedPath;
  readonly kind: Kind;
  /** It matched a pin, so whoever wrote the plan has a copy. */
  readonly pinned: boolean;
  /** The members of a directory that matched a pin of their own. */
  readonly pinnedMembers?: readonly string[];
};

/** A systemd manager: the system's, or the one of the user with this ID. */
export type Manager = "system" | number;
/** The managers that read a unit directory. `users` is every user's. */
export type Audience = Manager | "users";

export type RetiredUnit = {
  readonly name: UnitName;
  readonly audience: Audience;
  /** The retired files that systemd may have loaded it from. Empty if only its links were left. */
  readonly files: readonly RootedPath[];
};

export type RunningUnit = { readonly name: UnitName; readonly manager: Manager };

/** A directory that could not be moved whole, and so stays, without its files. */
export type EmptiedDirectory = { readonly path: RootedPath; readonly mtime: Mtime };

export type Manifest = {
  readonly id: TransactionId;
  readonly name: NotifierName;
  readonly sequence: number;
  /** The old-version argument of the preinst that made it; null if no preinst did. */
  readonly oldVersion: string | null;
  /** Targets that are not the path of an entry: unit names, other routes, and what was absent. */
  readonly otherTargets: readonly string[];
  /** Who must reload once the entries have moved. */
  readonly audiences: readonly Audience[];
  readonly units: readonly RetiredUnit[];
  /** What to start again when the entries go back. */
  readonly running: readonly RunningUnit[];
  readonly emptied: readonly EmptiedDirectory[];
  readonly journalRecords: number;
  /** In the order they move. */
  readonly entries: readonly Entry[];
};

const isNanoseconds = upTo(999_999_999);
const isMtime: Shape<Mtime> = (value): value is Mtime =>
  Array.isArray(value) && value.length === 2 && isInteger(value[0]) && isNanoseconds(value[1]);
const isTarget: Shape<string> = (value): value is string => isText(value) && value !== "" && !value.includes("\0");
const isRelative: Shape<string> = (value): value is string => isText(value) && value.split("/").every(isFileName);
const isEntryPath: Shape<RootedPath> = (value): value is RootedPath => isResolvedPath(value) && value !== ROOT;
const isManager = either(oneOf("system"), isUserId);
const isAudience = either(oneOf("users"), isManager);

const FACTS: Fields<Facts> = {
  type: oneOf("file", "link", "directory", "special"),
  sha256: isSha256,
  mode: isMode,
  uid: isUserId,
  gid: isUserId,
  size: isCount,
  mtime: isMtime,
  target: optional(isTarget),
};

const hasEntryFields = objectOf<Entry>({
  ...FACTS,
  path: isEntryPath,
  kind: oneOf("unit", "script", "symlink", "directory"),
  pinned: isFlag,
  members: optional(listOf(objectOf<Member>({ ...FACTS, path: isRelative }))),
  pinnedMembers: optional(listOf(isRelative)),
});

const isEntry: Shape<Entry> = (value): value is Entry =>
  hasEntryFields(value) &&
  value.type !== "special" &&
  (value.type === "link") === (value.target !== undefined) &&
  (value.type === "directory") === (value.members !== undefined);

export const isManifest = objectOf<Manifest>({
  id: isTransactionId,
  name: isNotifierName,
  sequence: isCount,
  oldVersion: either(isText, oneOf(null)),
  otherTargets: listOf(isText),
  audiences: listOf(isAudience),
  units: listOf(objectOf<RetiredUnit>({ name: isUnitName, audience: isAudience, files: listOf(isEntryPath) })),
  running: listOf(objectOf<RunningUnit>({ name: isUnitName, manager: isManager })),
  emptied: listOf(objectOf<EmptiedDirectory>({ path: isEntryPath, mtime: isMtime })),
  journalRecords: upTo(999_999),
  entries: listOf(isEntry),
});
