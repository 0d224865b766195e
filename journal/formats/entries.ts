/** The shapes of a manifest's entries. Format 1 has only those that are parked whole. Keys that are not named are ignored. */

import { isSha256 } from "../../src/base/digest.js";
import { isTransactionId } from "../../src/base/names.js";
import { isFileName, isResolvedPath, ROOT, type RootedPath } from "../../src/base/path.js";
import type { Mtime } from "../../src/disk/disk.js";
import type { Facts, Member } from "../../src/disk/fingerprint.js";
import type { Absentee, LinesEntry, Mark } from "../lines.js";
import type { Entry, ParkEntry } from "../manifest.js";
import { MASK_TARGET, type MaskEntry } from "../mask.js";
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
export const isMtime: Shape<Mtime> = (value): value is Mtime =>
  Array.isArray(value) && value.length === 2 && isInteger(value[0]) && isNanoseconds(value[1]);
export const isTarget: Shape<string> = (value): value is string =>
  isText(value) && value !== "" && !value.includes("\0");
const isRelative: Shape<string> = (value): value is string => isText(value) && value.split("/").every(isFileName);
export const isEntryPath: Shape<RootedPath> = (value): value is RootedPath => isResolvedPath(value) && value !== ROOT;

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
  parkedAs: optional(isFileName),
  staying: optional(listOf(objectOf<{ path: RootedPath; flags: number }>({ path: isEntryPath, flags: isCount }))),
});

const isParkEntry: Shape<ParkEntry> = (value): value is ParkEntry =>
  hasEntryFields(value) &&
  value.type !== "special" &&
  (value.type === "link") === (value.target !== undefined) &&
  (value.type === "directory") === (value.members !== undefined);

/** Pairs, in order, of which none is empty or overlaps the next. */
const isCuts: Shape<readonly number[]> = (value): value is number[] =>
  listOf(isCount)(value) &&
  value.length % 2 === 0 &&
  value.every((number, at) => (at % 2 === 1 ? number > 0 : number >= (value[at - 2] ?? 0) + (value[at - 1] ?? 0)));

const isLinesEntry = objectOf<LinesEntry>({
  ...FACTS,
  path: isEntryPath,
  kind: oneOf("lines"),
  type: oneOf("file"),
  pinned: oneOf(false),
  left: isSha256,
  cuts: isCuts,
  marks: listOf(objectOf<Mark>({ first: isSha256, last: optional(isSha256) })),
  absentees: listOf(objectOf<Absentee>({ above: isCount, sha256: isSha256 })),
});

const isMaskEntry = objectOf<MaskEntry>({
  path: isEntryPath,
  kind: oneOf("mask"),
  type: oneOf("link"),
  target: oneOf(MASK_TARGET),
  sha256: isSha256,
  size: oneOf(0),
  displaces: isFlag,
  joins: optional(listOf(isTransactionId)),
});

export const isEntry: Shape<Entry> = either(isParkEntry, either(isMaskEntry, isLinesEntry));
