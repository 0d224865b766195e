/** The shapes of what a `run` records about its guards and its data. */

import { isSha256 } from "../../src/base/digest.js";
import { isTransactionId, isUnitName } from "../../src/base/names.js";
import { isResolvedPath } from "../../src/base/path.js";
import type { DataCopy, DataPath, DataRecord, FoundData } from "../data.js";
import { SIGNS, WRITERS } from "../data.js";
import { GUARD_REASONS, type Guard, type GuardedFile, type GuardedTree, type InventoryRecord } from "../guard.js";
import type { InMirror, InstallRecord, LeftFile, OnlyCopy } from "../install.js";
import type { Changed } from "../version.js";
import { FACTS, isEntryPath } from "./entries.js";
import { isCount, isFlag, isInteger, isText, listOf, objectOf, oneOf, optional, orNull } from "./shape.js";

export const isGuard = objectOf<Guard>({
  path: isEntryPath,
  reason: oneOf(...GUARD_REASONS),
  claim: isResolvedPath,
  unit: orNull(isUnitName),
  optional: isFlag,
});

export const isGuardedFile = objectOf<GuardedFile>({
  ...FACTS,
  path: isEntryPath,
  copied: isFlag,
  attributes: orNull(isSha256),
  stamp: orNull(isText),
  flags: optional(isCount),
  isLinkedOutside: optional(oneOf(true)),
  sameFileAs: orNull(isEntryPath),
});

export const isInventoryRecord = objectOf<InventoryRecord>({
  id: isTransactionId,
  packages: isText,
  trees: listOf(
    objectOf<GuardedTree>({
      claim: isResolvedPath,
      files: listOf(isGuardedFile),
      skipped: listOf(isEntryPath),
      attributes: optional(listOf(isText)),
    }),
  ),
});

const FOUND_DATA = { path: isEntryPath, why: oneOf(...SIGNS) };

export const isDataPath = objectOf<DataPath>({ ...FOUND_DATA, claim: orNull(isResolvedPath) });

export const isDataRecord = objectOf<DataRecord>({
  id: isTransactionId,
  sets: listOf(
    objectOf<DataCopy>({
      ...FOUND_DATA,
      claim: isResolvedPath,
      number: isCount,
      writers: oneOf(...WRITERS),
      open: listOf(isEntryPath),
      stoppedAs: orNull(isSha256),
      takenAt: isCount,
      born: objectOf<DataCopy["born"]>({ own: isInteger, above: isInteger }),
      files: listOf(isGuardedFile),
      attributes: listOf(isText),
    }),
  ),
});

const IN_MIRROR = { claim: isResolvedPath, path: isEntryPath };

export const isInstallRecord = objectOf<InstallRecord>({
  id: isTransactionId,
  left: listOf(objectOf<LeftFile>({ path: isEntryPath, sha256: isSha256 })),
  copies: listOf(objectOf<OnlyCopy>({ ...IN_MIRROR, sha256: isSha256, size: isCount })),
  notApplied: listOf(objectOf<InMirror>(IN_MIRROR)),
  data: listOf(objectOf<FoundData>(FOUND_DATA)),
  dataCopies: listOf(isEntryPath),
  touched: listOf(objectOf<Changed>({ path: isEntryPath, sequence: isCount, whole: isFlag })),
  isIdle: isFlag,
});
