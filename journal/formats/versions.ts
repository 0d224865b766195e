/** The shapes of what is recorded of versions. */

import { isTransactionId } from "../../src/base/names.js";
import { isResolvedPath } from "../../src/base/path.js";
import { GUARD_REASONS } from "../guard.js";
import type { KeptTree, KeptVersion, PastRun, RunRecord, Spare } from "../version.js";
import { RESULTS } from "../version.js";
import { isEntryPath } from "./entries.js";
import { isGuardedFile } from "./guards.js";
import { END_OF_TIME, isCount, isText, listOf, objectOf, oneOf, orNull, upTo } from "./shape.js";

export const isRunRecord = objectOf<RunRecord>({
  command: listOf(isText),
  plan: isText,
  replaces: orNull(isCount),
  highest: isCount,
  keep: isCount,
  rollsBack: oneOf("files", "data", null),
});

const KEPT_TREE = { claim: isResolvedPath, files: listOf(isGuardedFile), attributes: listOf(isText) };

export const isKeptVersion = objectOf<KeptVersion>({
  id: isTransactionId,
  version: isCount,
  plan: isText,
  guards: listOf(objectOf<KeptVersion["guards"][number]>({ path: isEntryPath, reason: oneOf(...GUARD_REASONS) })),
  unknown: listOf(isEntryPath),
  trees: listOf(objectOf<KeptTree>(KEPT_TREE)),
  data: listOf(objectOf<KeptVersion["data"][number]>({ ...KEPT_TREE, path: isEntryPath })),
});

export const isHistoryNote = listOf(
  objectOf<PastRun>({
    id: isTransactionId,
    sequence: isCount,
    version: orNull(isCount),
    time: orNull(upTo(END_OF_TIME)),
    command: listOf(isText),
    result: oneOf(...RESULTS),
  }),
);

export const isSpareNote = listOf(objectOf<Spare>({ at: isResolvedPath, staying: listOf(isText) }));
