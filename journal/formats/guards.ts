/** The shapes of what a `run` records about its guards. */

import { isSha256 } from "../../src/base/digest.js";
import { isTransactionId, isUnitName } from "../../src/base/names.js";
import { isResolvedPath } from "../../src/base/path.js";
import {
  COVERS,
  type Guard,
  type GuardedFile,
  type GuardedTree,
  type InMirror,
  type InstallRecord,
  type InventoryRecord,
  type LeftFile,
  type OnlyCopy,
} from "../guard.js";
import { FACTS, isEntryPath } from "./entries.js";
import { isCount, isFlag, isText, listOf, objectOf, oneOf, optional, orNull } from "./shape.js";

export const isGuard = objectOf<Guard>({
  path: isEntryPath,
  cover: oneOf(...COVERS),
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
  twinOf: orNull(isEntryPath),
});

export const isInventoryRecord = objectOf<InventoryRecord>({
  id: isTransactionId,
  packages: isText,
  trees: listOf(
    objectOf<GuardedTree>({ claim: isResolvedPath, files: listOf(isGuardedFile), skipped: listOf(isEntryPath) }),
  ),
});

const IN_MIRROR = { claim: isResolvedPath, path: isEntryPath };

export const isInstallRecord = objectOf<InstallRecord>({
  id: isTransactionId,
  left: listOf(objectOf<LeftFile>({ path: isEntryPath, sha256: isSha256 })),
  copies: listOf(objectOf<OnlyCopy>({ ...IN_MIRROR, sha256: isSha256, size: isCount })),
  withheld: listOf(objectOf<InMirror>(IN_MIRROR)),
});
