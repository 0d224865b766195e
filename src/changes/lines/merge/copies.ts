/** Where a file holds whole copies of retired pieces: someone has put them back already. */
import type { Piece } from "../../../../journal/lines.js";
import { mix } from "../../../base/hash.js";
import type { Lines } from "../text.js";

/** `wording` is the position of the first piece that has these lines. */
export type Copy = Piece & { readonly wording: number };

/** Copies beyond one for each piece only help to tell which is whose. Past this many, they pass for other lines. */
const MAX_SPARE_COPIES = 100_000;

/** Only a file that was made for it has so many different pieces with one hash. Copies of the rest go unseen. */
const MAX_COLLISIONS = 16;
const FILTER = 0xfff;

const isPowerOfTwo = (count: number): boolean => (count & (count - 1)) === 0;

export class Wordings {
  /** For each piece, the position of the first with the same lines. */
  readonly of: Int32Array;
  /** By their hash, or the next number that is free. */
  readonly #byHash = new Map<number, number>();
  /** The hashes of the blocks' first 1, 2, 4… lines. A run of lines that is not among them leads to no block. */
  readonly #beginnings = new Set<number>();
  /** By the end of its hash, whether a line may be the first of a piece. Most lines need no other look. */
  readonly #firstLines = new Uint8Array(FILTER + 1);

  constructor(
    private readonly lines: Lines,
    private readonly pieces: readonly Piece[],
  ) {
    this.of = new Int32Array(pieces.length);
    for (const [at, piece] of pieces.entries()) {
      this.#firstLines[lines.hash(piece.line) & FILTER] = 1;
      let hash = 0;
      for (let count = 1; count <= piece.count; count++) {
        hash = mix(hash, lines.hash(piece.line + count - 1));
        if (count < piece.count && isPowerOfTwo(count)) this.#beginnings.add(hash);
      }
      const slot = this.#slotOf(hash, lines, piece);
      if (!this.#byHash.has(slot) && !Number.isNaN(slot)) this.#byHash.set(slot, at);
      this.of[at] = this.#byHash.get(slot) ?? at;
    }
  }

  #slotOf(hash: number, lines: Lines, { line, count }: Piece): number {
    for (let slot = hash; slot < hash + MAX_COLLISIONS; slot++) {
      const known = this.pieces[this.#byHash.get(slot) ?? this.pieces.length];
      let same = 0;
      while (known?.count === count && same < count && this.lines.key(known.line + same) === lines.key(line + same))
        same++;
      if (known === undefined || same === count) return slot;
    }
    return Number.NaN;
  }

  /** The longest that begins at a line. */
  #copyAt(now: Lines, line: number): Copy | null {
    let copy: Copy | null = null;
    for (let [count, hash] = [1, 0]; line + count <= now.count; count++) {
      hash = mix(hash, now.hash(line + count - 1));
      const wording = this.#byHash.has(hash) ? this.#byHash.get(this.#slotOf(hash, now, { line, count })) : undefined;
      if (wording !== undefined) copy = { line, count, wording };
      if (isPowerOfTwo(count) && !this.#beginnings.has(hash)) break;
    }
    return copy;
  }

  /** In order. None overlaps another. */
  copiesIn(now: Lines, counts: (copy: Copy) => boolean): Copy[] {
    const wanted = new Int32Array(this.of.length);
    for (const wording of this.of) wanted[wording] = (wanted[wording] ?? 0) + 1;
    const copies: Copy[] = [];
    for (let [line, spares] = [0, 0]; line < now.count; ) {
      const copy = this.#firstLines[now.hash(line) & FILTER] ? this.#copyAt(now, line) : null;
      line += copy?.count ?? 1;
      if (copy === null || (wanted[copy.wording] === 0 && spares >= MAX_SPARE_COPIES) || !counts(copy)) continue;
      copies.push(copy);
      if (wanted[copy.wording] === 0) spares++;
      else wanted[copy.wording] = (wanted[copy.wording] ?? 0) - 1;
    }
    return copies;
  }
}
