/** Which line of one version of a file is which line of another, in linear time. */
import type { Lines } from "./text.js";

/** A line that the first version does not have, or that has no partner. */
export const NONE = -1;
const BLANK = 0;

/** Gives equal lines equal numbers, so that everything after compares numbers. */
export class Numbering {
  readonly #numbers = new Map<string, number>([["", BLANK]]);

  get size(): number {
    return this.#numbers.size;
  }

  add(key: string): number {
    const known = this.#numbers.get(key);
    if (known !== undefined) return known;
    this.#numbers.set(key, this.size);
    return this.size - 1;
  }

  addAll(lines: Lines): Int32Array {
    return new Int32Array(lines.count).map((_, line) => this.add(lines.key(line)));
  }

  lookUp(lines: Lines): Int32Array {
    return new Int32Array(lines.count).map((_, line) => this.#numbers.get(lines.key(line)) ?? NONE);
  }
}

/**
 * For each line of `old`, its place in `now`, or NONE. The common start and end are paired first. A line that both have
 * equally often is the same line, even if it has moved. Any other is paired only beside a line that already is.
 */
export function align(old: Int32Array, now: Int32Array, numbers: number): Int32Array {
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
