import { isSha256 } from "../../src/base/digest.js";
import type { Absentee, LinesEntry, Mark } from "../lines.js";
import type { Entry } from "../manifest.js";
import { MASK_TARGET, type MaskEntry } from "../mask.js";
import { either, isCount, isFlag, listOf, objectOf, oneOf, optional, type Shape } from "./shape.js";
import { FACTS, isEntryPath, isParkEntry } from "./v1.js";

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
});

/** Format 2: format 1, with more kinds of entry. */
export const isEntry: Shape<Entry> = either(isParkEntry, either(isMaskEntry, isLinesEntry));
