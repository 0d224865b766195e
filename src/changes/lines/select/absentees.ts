/**
 * Lines that another name had taken already. They may be back before this name's lines are, and nothing else says which
 * of two adjacent lines came first.
 */

import type { Absentee } from "../../../../journal/lines.js";
import { NONE, pairUp, Window } from "../merge/align.js";
import type { Lines } from "../text.js";
import { digestOfKey } from "./select.js";

/** Absentees only settle the order of adjacent lines, so a manifest need not grow with them. */
const MAX_ABSENTEES = 1000;

/** The lines that only `earlier` has. */
export function absenteesOf(earlier: Lines, lines: Lines): Absentee[] {
  const absentees: Absentee[] = [];
  let above = 0;
  pairUp(new Window(earlier), new Window(lines), {
    old(line, place, count) {
      if (place !== NONE) above = Math.max(above, place + count);
      else if (absentees.length < MAX_ABSENTEES) absentees.push({ above, sha256: digestOfKey(earlier.key(line)) });
    },
  });
  return absentees;
}

/** The hashes of those that `edited` has, by the line of the original that they stood above. */
export function returnedAmong(absentees: readonly Absentee[], edited: Lines): Map<number, number[]> {
  const hashes = new Map<string, number | null>(absentees.map(({ sha256 }) => [sha256, null]));
  for (let line = 0; line < edited.count && hashes.size > 0; line++) {
    const digest = digestOfKey(edited.key(line));
    if (hashes.has(digest)) hashes.set(digest, edited.hash(line));
  }
  const returned = new Map<number, number[]>();
  for (const { above, sha256 } of absentees) {
    const hash = hashes.get(sha256) ?? null;
    if (hash !== null) returned.set(above, [...(returned.get(above) ?? []), hash]);
  }
  return returned;
}
