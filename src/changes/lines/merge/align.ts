/** Which line of one version of a file is which line of another, in linear time and bounded memory. */

import type { Piece } from "../../../../journal/lines.js";
import type { Lines } from "../text.js";

/** A line that has no partner, or that is in neither version. */
export const NONE = -1;
const BLANK = 0;
/** So many lines are compared at a time. A line that has moved further than this has no partner. */
const WINDOW = 250_000;

/** The lines of a version that are outside some pieces, a window at a time. They are compared by their hashes. */
export class Window {
  readonly lines: Int32Array;
  readonly hashes: Int32Array;
  size = 0;
  /** For each piece that has been passed, how many lines came before it. */
  readonly ranks: number[] = [];
  #next = 0;
  #given = 0;

  /** `added` are the hashes of further lines, by the line that they go above. */
  constructor(
    private readonly version: Lines,
    private readonly pieces: readonly Piece[] = [],
    private readonly added: ReadonlyMap<number, readonly number[]> = new Map(),
  ) {
    const most = Math.min(version.count, WINDOW) + [...added.values()].flat().length + 1;
    [this.lines, this.hashes] = [new Int32Array(most), new Int32Array(most)];
  }

  /** About how many lines are still to come into it. */
  get beyond(): number {
    return this.version.count + 1 - this.#next;
  }

  #push(line: number, hash: number): void {
    this.lines[this.size] = line;
    this.hashes[this.size++] = hash;
    this.#given++;
  }

  drop(count: number): void {
    this.lines.copyWithin(0, count, this.size);
    this.hashes.copyWithin(0, count, this.size);
    this.size -= count;
  }

  get #plainAhead(): boolean {
    const end = this.pieces[this.ranks.length]?.line ?? this.version.count;
    return (
      this.size === 0 &&
      this.#next + WINDOW <= end &&
      ![...this.added.keys()].some((line) => line >= this.#next && line < this.#next + WINDOW)
    );
  }

  /** Most of a large file is unchanged. Whole windows of that are paired without a look at their lines. */
  skipSame(now: Window, pairing: Pairing): void {
    while (this.#plainAhead && now.#plainAhead && this.version.hasSame(this.#next, now.version, now.#next, WINDOW)) {
      pairing.old(this.#next, now.#next, WINDOW);
      for (const window of [this, now]) {
        window.#next += WINDOW;
        window.#given += WINDOW;
      }
    }
  }

  fill(): void {
    while (this.size < WINDOW && this.beyond > 0) {
      const line = this.#next;
      const piece = this.ranks.length < this.pieces.length ? this.pieces[this.ranks.length] : undefined;
      if (this.added.size > 0) for (const hash of this.added.get(line) ?? []) this.#push(NONE, hash);
      if (piece?.line === line) this.ranks.push(this.#given);
      else if (line < this.version.count) this.#push(line, this.version.hash(line));
      this.#next += piece?.line === line ? piece.count : 1;
    }
  }
}

/**
 * For each line of `old`, its place in `now`, or NONE. The common start and end are paired first. A line that both have
 * equally often is the same line, even if it has moved. Any other is paired only beside a line that already is.
 */
function align(first: Window, second: Window): Int32Array {
  const numbering = new Map([[BLANK, BLANK]]);
  const old = first.hashes.slice(0, first.size).map((hash) => {
    if (!numbering.has(hash)) numbering.set(hash, numbering.size);
    return numbering.get(hash) ?? NONE;
  });
  const now = second.hashes.slice(0, second.size).map((hash) => numbering.get(hash) ?? NONE);
  const numbers = numbering.size;
  const places = new Int32Array(old.length).fill(NONE);
  const paired = new Uint8Array(now.length);
  const pair = (line: number, place: number): boolean => {
    if (places[line] !== NONE || paired[place] !== 0 || old[line] !== now[place]) return false;
    places[line] = place;
    paired[place] = 1;
    return true;
  };
  for (let line = 0; pair(line, line); line++);
  for (let back = 1; pair(old.length - back, now.length - back); back++);

  const surplus = new Int32Array(numbers);
  const firstPlace = new Int32Array(numbers).fill(NONE);
  const nextPlace = new Int32Array(now.length);
  for (let place = now.length - 1; place >= 0; place--) {
    const number = now[place] ?? NONE;
    if (number === NONE || paired[place] === 1) continue;
    surplus[number] = (surplus[number] ?? 0) + 1;
    nextPlace[place] = firstPlace[number] ?? NONE;
    firstPlace[number] = place;
  }
  old.forEach((number, line) => {
    if (places[line] === NONE) surplus[number] = (surplus[number] ?? 0) - 1;
  });
  old.forEach((number, line) => {
    const place = firstPlace[number] ?? NONE;
    if (number !== BLANK && surplus[number] === 0 && pair(line, place)) firstPlace[number] = nextPlace[place] ?? NONE;
  });

  const spread = (line: number, step: number): void => {
    const place = places[line] ?? NONE;
    if (place !== NONE) pair(line + step, place + step);
  };
  for (let line = 0; line < old.length; line++) spread(line, 1);
  for (let line = old.length - 1; line > 0; line--) spread(line, -1);
  return places;
}

/** How many lines of each window are settled. Those after the last pair may still find their partners. */
function settledIn(old: Window, now: Window, places: Int32Array): [number, number] {
  if (old.beyond + now.beyond === 0) return [old.size, now.size];
  const ofOld = places.findLastIndex((place) => place !== NONE) + 1;
  const ofNow = places.reduce((most, place) => Math.max(most, place + 1), 0);
  if (Math.max(ofOld, ofNow) >= WINDOW / 2) return [ofOld, ofNow];
  return old.beyond > now.beyond ? [WINDOW / 2, ofNow] : [ofOld, WINDOW / 2];
}

export type Pairing = {
  /** Called for the lines of the old version, in order. `place` is where these `count` begin in the new one. */
  old(line: number, place: number, count: number): void;
  added?(line: number): void;
};

export function pairUp(old: Window, now: Window, pairing: Pairing): void {
  for (let [ofOld, ofNow] = [0, 0]; ; ) {
    old.drop(ofOld);
    now.drop(ofNow);
    old.skipSame(now, pairing);
    old.fill();
    now.fill();
    if (old.size + now.size === 0) return;
    let same = 0;
    while (same < Math.min(old.size, now.size) && old.hashes[same] === now.hashes[same]) same++;
    const places = same >= WINDOW / 2 ? new Int32Array(same).map((_, at) => at) : align(old, now);
    [ofOld, ofNow] = same >= WINDOW / 2 ? [same, same] : settledIn(old, now, places);
    const paired = new Uint8Array(ofNow);
    for (let at = 0; at < ofOld; at++) {
      const place = places[at] ?? NONE;
      if (place !== NONE) paired[place] = 1;
      pairing.old(old.lines[at] ?? NONE, place === NONE ? NONE : (now.lines[place] ?? NONE), 1);
    }
    for (let at = 0; at < ofNow; at++) if (paired[at] === 0) pairing.added?.(now.lines[at] ?? NONE);
  }
}
