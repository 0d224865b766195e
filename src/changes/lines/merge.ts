/**
 * Puts retired lines back into a file that has been edited since. A merge only adds: every line of the edited file
 * stays, in its order, and each piece returns whole, unless the file has it already.
 */

import type { Absentee, Piece } from "../../../journal/lines.js";
import { align, NONE, Numbering } from "./align.js";
import { copiesOf, type Wording, wordingOf } from "./copies.js";
import { digestOfKey } from "./select.js";
import { goesOn } from "./shell.js";
import type { Lines } from "./text.js";

/** A version of the file that has the retired lines. */
export type Source = {
  readonly lines: Lines;
  readonly pieces: readonly Piece[];
  readonly absentees: readonly Absentee[];
};

/** Lines `from` to `to` of the source go above line `at` of the edited file. */
type Insertion = { readonly at: number; readonly from: number; readonly to: number };

/** Absentees only settle the order of adjacent lines, so a manifest need not grow with them. */
const MAX_ABSENTEES = 1000;

/**
 * The lines that only `earlier` has. If another name has retired them, they may be back before this name's lines are,
 * and nothing else says which of two adjacent lines came first.
 */
export function absenteesOf(earlier: Lines, lines: Lines): Absentee[] {
  const numbering = new Numbering();
  const places = align(numbering.addAll(earlier), numbering.lookUp(lines), numbering.size);
  const absentees: Absentee[] = [];
  let above = 0;
  for (let line = 0; line < earlier.count && absentees.length < MAX_ABSENTEES; line++) {
    const place = places[line] ?? NONE;
    if (place === NONE) absentees.push({ above, sha256: digestOfKey(earlier.key(line)) });
    else above = Math.max(above, place + 1);
  }
  return absentees;
}

/** The numbers of the absentees that `edited` has, by the line of the source that they stood above. */
function returnedAbsentees({ absentees }: Source, edited: Lines, numbering: Numbering): Map<number, number[]> {
  const returned = new Map<number, number[]>();
  const numbers = new Map(absentees.map(({ sha256 }) => [sha256, NONE]));
  for (let line = 0; line < edited.count && numbers.size > 0; line++) {
    const digest = digestOfKey(edited.key(line));
    if (numbers.has(digest)) numbers.set(digest, numbering.add(edited.key(line)));
  }
  for (const { above, sha256 } of absentees) {
    const number = numbers.get(sha256) ?? NONE;
    if (number !== NONE) returned.set(above, [...(returned.get(above) ?? []), number]);
  }
  return returned;
}

function linesOutside(pieces: readonly Piece[], count: number): Int32Array {
  const lines = new Int32Array(count);
  let [kept, next] = [0, 0];
  for (const piece of [...pieces, { line: count, count: 0 }]) {
    while (next < piece.line) lines[kept++] = next++;
    next += piece.count;
  }
  return lines.subarray(0, kept);
}

/** For a piece, where the line above it now ends, and where the next old line below it now starts. */
type Surroundings = { readonly after: number | null; readonly before: number; readonly floor: number };

/** Both versions as numbers, and where the lines that stayed have gone. */
class Comparison {
  readonly old: Int32Array;
  readonly now: Int32Array;
  readonly copies: readonly Piece[];
  readonly returned: Map<number, number[]>;
  /** For each piece, how many of the lines that stayed are above it. */
  readonly #ranks: number[] = [];
  readonly #places: Int32Array;

  constructor(source: Source, edited: Lines) {
    const numbering = new Numbering();
    this.old = numbering.addAll(source.lines);
    this.returned = returnedAbsentees(source, edited, numbering);
    this.now = numbering.lookUp(edited);
    this.copies = copiesOf(this.old, source.pieces, this.now);
    const others = linesOutside(this.copies, edited.count);
    const theirs = others.map((line) => this.now[line] ?? NONE);
    this.#places = align(this.#stayed(source), theirs, numbering.size).map((place) => others[place] ?? NONE);
  }

  #stayed({ pieces, absentees }: Source): Int32Array {
    const stayed = new Int32Array(this.old.length + absentees.length);
    let count = 0;
    for (let line = 0; line <= this.old.length; ) {
      for (const number of this.returned.get(line) ?? []) stayed[count++] = number;
      const piece = pieces[this.#ranks.length];
      if (piece?.line === line) this.#ranks.push(count);
      else if (line < this.old.length) stayed[count++] = this.old[line] ?? NONE;
      line += piece?.line === line ? piece.count : 1;
    }
    return stayed.subarray(0, count);
  }

  /** `floor` is the end of the nearest old line above that is still there. */
  surroundings(): Surroundings[] {
    const places = this.#places;
    let [passed, below, floor] = [0, 0, 0];
    return this.#ranks.map((rank) => {
      for (; passed < rank; passed++) floor = (places[passed] ?? NONE) + 1 || floor;
      for (below = Math.max(below, rank); places[below] === NONE; ) below++;
      const after = (places[rank - 1] ?? NONE) === NONE ? null : floor;
      return { after, before: places[below] ?? this.now.length, floor };
    });
  }
}

/** The last command, if it is `exit`: nothing below it would run. Else the end of the file. */
function lastLiveLine(edited: Lines): number {
  for (let line = edited.count - 1; line >= 0; line--) {
    const key = edited.key(line);
    if (key !== "" && !key.startsWith("#")) return /^exit(?:$|[ \t;])/.test(key) ? line : edited.count;
  }
  return edited.count;
}

/**
 * Where pieces go when the line above them is gone: not below a new `exit`, not inside a new command that is continued
 * over several lines, not between a job and Ansible's name for it, and in among those of them that are back already.
 */
function placesAbove(edited: Lines, copies: readonly Piece[], end: number): (around: Surroundings) => number {
  const copyAbove = new Map(copies.map(({ line, count }) => [line + count, line]));
  const bindsNext = (line: number): boolean => goesOn(edited, line) || edited.key(line).startsWith("#Ansible:");
  const settled = new Map<number, number>();
  return ({ before, floor }) => {
    const start = floor <= end ? Math.min(before, end) : before;
    let at = settled.get(start) ?? start;
    while (copyAbove.has(at) || (at > floor && bindsNext(at - 1))) at = copyAbove.get(at) ?? at - 1;
    settled.set(start, at);
    return at;
  };
}

/** A block closes again around any line that another name took out of it, and has put back where the block was. */
function insertBlock({ line, count }: Piece, place: number, { now, returned }: Comparison, into: Insertion[]): number {
  let [at, from] = [place, line];
  for (let to = line + 1; to < line + count && returned.size > 0; to++) {
    for (const number of returned.get(to) ?? []) {
      if (now[at] !== number) continue;
      into.push({ at: at++, from, to });
      from = to;
    }
  }
  into.push({ at, from, to: line + count });
  return at;
}

function insertionsFor(source: Source, edited: Lines, where: Placement): Insertion[] {
  const comparison = new Comparison(source, edited);
  const { old, now, copies } = comparison;
  const surroundings = comparison.surroundings();
  const end = lastLiveLine(edited);
  const placeAbove = placesAbove(edited, copies, end);
  const copyAt = new Map(copies.map((copy) => [copy.line, wordingOf(now, copy)]));
  const spare = new Map<Wording, number>();
  for (const wording of copyAt.values()) spare.set(wording, (spare.get(wording) ?? 0) + 1);

  // Of several equal pieces, a copy stands for the one whose place it is in.
  const missing: { piece: Piece; wording: Wording; at: number }[] = [];
  let [previous, at]: [Surroundings | undefined, number] = [undefined, 0];
  source.pieces.forEach((piece, index) => {
    const around = surroundings[index] ?? { after: null, before: end, floor: 0 };
    const sharesGap = around.before === previous?.before && around.floor === previous.floor;
    if (!sharesGap) at = around.after ?? placeAbove(around);
    previous = around;
    const wording = wordingOf(old, piece);
    if (copyAt.get(at) !== wording) missing.push({ piece, wording, at });
    else {
      copyAt.delete(at);
      spare.set(wording, (spare.get(wording) ?? 0) - 1);
      at += piece.count;
    }
  });

  const insertions: Insertion[] = [];
  for (const { piece, wording, at } of missing) {
    const elsewhere = spare.get(wording) ?? 0;
    if (elsewhere > 0) spare.set(wording, elsewhere - 1);
    else insertBlock(piece, where === "at-the-end" ? end : at, comparison, insertions);
  }
  return insertions.sort((a, b) => a.at - b.at);
}

export type Placement = "beside-neighbours" | "at-the-end";

/** The text of `edited` with the pieces back. A last line that had no end gains one if anything now follows it. */
export function merge(source: Source, edited: Lines, where: Placement = "beside-neighbours"): string {
  const sample = edited.text.includes("\n") ? edited : source.lines;
  const lineEnd = sample.slice(0, 1).endsWith("\r\n") ? "\r\n" : "\n";
  const parts: string[] = [];
  const add = (text: string): void => {
    if (text === "") return;
    if (parts.at(-1)?.endsWith("\n") === false) parts.push(lineEnd);
    parts.push(text);
  };
  let next = 0;
  for (const { at, from, to } of insertionsFor(source, edited, where)) {
    add(edited.slice(next, at));
    add(source.lines.slice(from, to));
    next = at;
  }
  add(edited.slice(next, edited.count));
  return parts.join("");
}
