/** Where a file holds whole copies of retired pieces: someone has put them back already. */
import type { Piece } from "../../../journal/lines.js";
import { NONE } from "./align.js";

/** Equal exactly for pieces with equal lines. */
export type Wording = number | string;

export function wordingOf(numbers: Int32Array, { line, count }: Piece): Wording {
  return count === 1 ? (numbers[line] ?? NONE) : numbers.subarray(line, line + count).join();
}

/** Running sums of scrambled line numbers. A run of lines with another sum is not a copy, which one subtraction shows. */
function sumsOf(numbers: Int32Array): (piece: Piece) => number {
  const sums = new Int32Array(numbers.length + 1);
  numbers.forEach((number, line) => {
    const mixed = Math.imul(number + 2, 0x9e3779b1);
    sums[line + 1] = (sums[line] ?? 0) + Math.imul(mixed ^ (mixed >>> 15), 0x85ebca6b);
  });
  return ({ line, count }) => ((sums[line + count] ?? 0) - (sums[line] ?? 0)) | 0;
}

/** The copies in `now` of pieces of `old`, in order. None overlaps another, and a block is tried before its first line. */
export function copiesOf(old: Int32Array, pieces: readonly Piece[], now: Int32Array): Piece[] {
  const [oldSum, nowSum] = [sumsOf(old), sumsOf(now)];
  const wordings = new Set(pieces.map((piece) => wordingOf(old, piece)));
  const blocks = pieces.filter(({ count }) => count > 1);
  const sums = new Set(blocks.map(oldSum));
  const lengths = new Map<number | undefined, Set<number>>();
  for (const { line, count } of blocks.sort((a, b) => b.count - a.count))
    lengths.set(old[line], (lengths.get(old[line]) ?? new Set<number>()).add(count));

  const lengthAt = (line: number): number => {
    for (const count of lengths.get(now[line]) ?? []) {
      const run = { line, count };
      if (line + count <= now.length && sums.has(nowSum(run)) && wordings.has(wordingOf(now, run))) return count;
    }
    return wordings.has(now[line] ?? NONE) ? 1 : 0;
  };
  const copies: Piece[] = [];
  for (let line = 0; line < now.length; ) {
    const count = lengthAt(line);
    if (count > 0) copies.push({ line, count });
    line += Math.max(count, 1);
  }
  return copies;
}
