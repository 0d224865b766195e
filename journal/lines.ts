/** What is recorded of lines taken from a shared file: numbers and digests, never text. */

import { bytesOf } from "../src/base/bytes.js";
import { isSha256, type Sha256, sha256 } from "../src/base/digest.js";
import { type FileName, fileName, nameOf, type RootedPath } from "../src/base/path.js";
import type { Facts } from "../src/disk/fingerprint.js";
import { RESERVED_PREFIX } from "./claim.js";

/** A line, or a block of lines that goes and returns as one. Lines are numbered from 0. */
export type Piece = { readonly line: number; readonly count: number };

/** The digests of a piece's first line and, for a block, its last. */
export type Mark = { readonly first: Sha256; readonly last?: Sha256 };

/** A line that another name had taken already, from above this line of the original. */
export type Absentee = { readonly above: number; readonly sha256: Sha256 };

/** Its facts are those of the whole original, which is what is parked. */
export type LinesEntry = Facts & {
  readonly path: RootedPath;
  readonly kind: "lines";
  readonly type: "file";
  readonly pinned: false;
  /** The digest of the file without the lines. */
  readonly left: Sha256;
  /** Each piece's line and count in turn. A file can have millions. */
  readonly cuts: readonly number[];
  readonly marks: readonly Mark[];
  readonly absentees: readonly Absentee[];
};

export function piecesOf({ cuts }: LinesEntry): Piece[] {
  return Array.from({ length: cuts.length / 2 }, (_, at) => ({
    line: cuts[2 * at] ?? 0,
    count: cuts[2 * at + 1] ?? 0,
  }));
}

/**
 * The name in a claim that is exchanged with the path. It says what mothball put under it, and what it expects in
 * return, so that its content alone tells whether the exchange has happened, and whether anyone wrote in between.
 */
export type Swap = { readonly name: FileName; readonly ours: Sha256; readonly theirs: Sha256 };

/** A file's own name may be too long to be part of another. */
function prefixOf(role: "swap" | "rival", { path }: LinesEntry): string {
  return `${RESERVED_PREFIX}${role}-${sha256(bytesOf(nameOf(path))).slice(0, 16)}`;
}

export function swapFor(entry: LinesEntry, ours: Sha256, theirs: Sha256): Swap {
  return { name: fileName(`${prefixOf("swap", entry)}-${ours}-${theirs}`), ours, theirs };
}

export function swapAmong(entry: LinesEntry, names: readonly FileName[]): Swap | null {
  const prefix = `${prefixOf("swap", entry)}-`;
  for (const name of names.filter((name) => name.startsWith(prefix)).sort()) {
    const [ours, theirs] = name.slice(prefix.length).split("-");
    if (isSha256(ours) && isSha256(theirs)) return { name, ours, theirs };
  }
  return null;
}

/** In a claim: someone's version of the file that stands in for the original, which their write has changed. */
export function concurrentName(entry: LinesEntry): FileName {
  return fileName(prefixOf("rival", entry));
}
