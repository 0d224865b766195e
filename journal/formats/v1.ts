/** Format 1, frozen: what its records must hold. Keys that it does not name are ignored. */

import { isSha256 } from "../../src/base/digest.js";
import { isNotifierName, isTransactionId, isUnitName } from "../../src/base/names.js";
import { isFileName, isResolvedPath, ROOT, type RootedPath } from "../../src/base/path.js";
import type { RetiredUnit, RunningUnit } from "../../src/base/units.js";
import type { Mtime } from "../../src/disk/disk.js";
import type { Facts, Member } from "../../src/disk/fingerprint.js";
import type { Claim, JournalRecord } from "../claim.js";
import type { EmptiedDirectory, Manifest, ParkEntry } from "../manifest.js";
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

const isNanoseconds = upTo(999_999_999);
const isMtime: Shape<Mtime> = (value): value is Mtime =>
  Array.isArray(value) && value.length === 2 && isInteger(value[0]) && isNanoseconds(value[1]);
const isTarget: Shape<string> = (value): value is string => isText(value) && value !== "" && !value.includes("\0");
const isRelative: Shape<string> = (value): value is string => isText(value) && value.split("/").every(isFileName);
export const isEntryPath: Shape<RootedPath> = (value): value is RootedPath => isResolvedPath(value) && value !== ROOT;
export const isManager = either(oneOf("system"), isUserId);
export const isAudience = either(oneOf("users"), isManager);

export const FACTS: Fields<Facts> = {
  type: oneOf("file", "link", "directory", "special"),
  sha256: isSha256,
  mode: isMode,
  uid: isUserId,
  gid: isUserId,
  size: isCount,
  mtime: isMtime,
  target: optional(isTarget),
};

const hasEntryFields = objectOf<ParkEntry>({
  ...FACTS,
  path: isEntryPath,
  kind: oneOf("unit", "script", "symlink", "directory"),
  pinned: isFlag,
  members: optional(listOf(objectOf<Member>({ ...FACTS, path: isRelative }))),
  pinnedMembers: optional(listOf(isRelative)),
});

export const isParkEntry: Shape<ParkEntry> = (value): value is ParkEntry =>
  hasEntryFields(value) &&
  value.type !== "special" &&
  (value.type === "link") === (value.target !== undefined) &&
  (value.type === "directory") === (value.members !== undefined);

type Head = Pick<
  Manifest,
  | "id"
  | "name"
  | "sequence"
  | "oldVersion"
  | "otherTargets"
  | "audiences"
  | "units"
  | "running"
  | "emptied"
  | "journalRecords"
>;

/** All of a manifest but its entries. */
export const isManifestHead = objectOf<Head>({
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
});

export const isJournalRecord = objectOf<JournalRecord>({
  id: isTransactionId,
  number: isCount,
  owner: isUserId,
  claims: listOf(
    objectOf<Claim>({
      directory: isResolvedPath,
      mountPoint: isResolvedPath,
      mode: isMode,
      uid: isUserId,
      gid: isUserId,
    }),
  ),
});
