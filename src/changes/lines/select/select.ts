/** Which lines of a file go, and what is left without them. */

import type { Mark, Piece } from "../../../../journal/lines.js";
import { toBinary } from "../../../base/bytes.js";
import { type Sha256, sha256 } from "../../../base/digest.js";
import { groupBy } from "../../../base/group.js";
import type { LineSelector } from "../../../plan/plan.js";
import { encode, type Lines } from "../text.js";
import { Parts } from "./parts.js";

type Block = Extract<LineSelector, { readonly from: string }>;

/** Finding a line again needs its digest in the manifest. Past this many different ones, the rest go unrecorded. */
const MAX_MARKS = 10_000;

const FIRST = 1;
const FURTHER = 2;

/** The lines chosen so far. Pieces that overlap become one. */
export class Choice {
  /** The selectors that have taken any. */
  readonly matched = new Set<LineSelector>();
  readonly #roles: Uint8Array;

  constructor(readonly lines: Lines) {
    this.#roles = new Uint8Array(lines.count);
  }

  take({ line, count }: Piece, by?: LineSelector): void {
    if (by !== undefined) this.matched.add(by);
    this.#roles[line] ||= FIRST;
    if (count > 1) this.#roles.fill(FURTHER, line + 1, line + count);
  }

  /** In the file's order. Null if there are more than `most`. */
  pieces(most = Number.POSITIVE_INFINITY): Piece[] | null {
    const roles = this.#roles;
    const pieces: Piece[] = [];
    for (let line = roles.indexOf(FIRST); line !== -1; line = roles.indexOf(FIRST, line + 1)) {
      let count = 1;
      while (roles[line + count] === FURTHER) count++;
      if (pieces.push({ line, count }) > most) return null;
    }
    return pieces;
  }
}

function takeContaining(choice: Choice, selectors: readonly { readonly contains: string }[]): void {
  if (selectors.length === 0) return;
  const { lines } = choice;
  const parts = new Parts(selectors.map(({ contains }) => toBinary(contains)));
  for (let line = 0; line < lines.count; line++)
    if (parts.areIn(lines.text, lines.start(line), lines.start(line + 1))) choice.take({ line, count: 1 });
  for (const [at, selector] of selectors.entries()) if (parts.wasFound(at)) choice.matched.add(selector);
}

/**
 * Takes every match, comparing whole lines by `keyOf`. Gives the first line of a block with no end, if there is one. A
 * block that starts again before it ends has none: to read on would take whatever someone wrote between two copies of it.
 */
export function select(
  choice: Choice,
  selectors: readonly LineSelector[],
  keyOf = (line: number): string => choice.lines.key(line),
): number | null {
  takeContaining(
    choice,
    selectors.filter((selector) => "contains" in selector),
  );
  const blocks = selectors.filter((selector) => "from" in selector);
  const singles = groupBy(
    selectors.filter((selector) => "equals" in selector),
    ({ equals }) => toBinary(equals),
  );
  const starting = groupBy(blocks, ({ from }) => toBinary(from));
  /** By their last line, the blocks that have begun, each with its first. */
  const open = new Map<string, Map<Block, number>>();
  let endless: number | undefined;
  for (let line = 0; line < choice.lines.count && singles.size + blocks.length > 0; line++) {
    const key = keyOf(line);
    if (key === "") continue;
    for (const single of singles.get(key) ?? []) choice.take({ line, count: 1 }, single);
    const ended = open.get(key);
    if (ended !== undefined) open.delete(key);
    for (const [block, first] of ended ?? []) choice.take({ line: first, count: line + 1 - first }, block);
    for (const block of starting.get(key) ?? []) {
      if (ended?.has(block)) continue;
      const to = toBinary(block.to);
      const waiting = open.get(to) ?? new Map<Block, number>();
      endless ??= waiting.get(block);
      open.set(to, waiting.set(block, line));
    }
  }
  return endless ?? open.values().next().value?.values().next().value ?? null;
}

/** The file's bytes without the pieces. */
export function cut(lines: Lines, pieces: readonly Piece[]): Buffer {
  const kept = Buffer.allocUnsafe(lines.text.length);
  let [next, used] = [0, 0];
  for (const { line, count } of pieces) {
    if (line > next) used += kept.write(lines.slice(next, line), used, "latin1");
    next = line + count;
  }
  used += kept.write(lines.slice(next, lines.count), used, "latin1");
  return encode(kept.subarray(0, used), lines.encoding);
}

/** A file with very many lines has only short ones, of which there are few. */
const SHORT_KEY = 2;
const shortDigests = new Map<string, Sha256>();

export function digestOfKey(key: string): Sha256 {
  const digest = shortDigests.get(key) ?? sha256(Buffer.from(key, "latin1"));
  if (key.length <= SHORT_KEY) shortDigests.set(key, digest);
  return digest;
}

/** What the pieces can be known by in another version of the file, without their text. */
export function marksOf(lines: Lines, pieces: readonly Piece[]): Mark[] {
  const marks = new Map<string, Mark>();
  for (const { line, count } of pieces) {
    const [first, last] = [lines.key(line), count === 1 ? null : lines.key(line + count - 1)];
    const both = last === null ? first : `${first}\n${last}`;
    if (marks.has(both)) continue;
    marks.set(both, { first: digestOfKey(first), ...(last === null ? {} : { last: digestOfKey(last) }) });
    if (marks.size === MAX_MARKS) break;
  }
  return [...marks.values()];
}

/** The first and last line of each piece. */
export function endsOf(lines: Lines, pieces: readonly Piece[]): Set<string> {
  const ends = new Set<string>();
  for (const { line, count } of pieces) ends.add(lines.key(line)).add(lines.key(line + count - 1));
  return ends;
}

/** The pieces of any version of the file that have these marks. Knowing their `ends` spares hashing every other line. */
export function recognise(lines: Lines, marks: readonly Mark[], ends?: ReadonlySet<string>): Piece[] {
  const choice = new Choice(lines);
  const selectors = marks.map(({ first, last }) =>
    last === undefined ? { equals: first } : { from: first, to: last },
  );
  select(choice, selectors, (line) => {
    const key = lines.key(line);
    return key === "" || ends?.has(key) === false ? "" : digestOfKey(key);
  });
  return choice.pieces() ?? [];
}

/** Whether `now` has every line of the pieces, letter for letter. */
export function hasEveryLine(now: Lines, lines: Lines, pieces: readonly Piece[]): boolean {
  const lacking = new Set<string>();
  for (const { line, count } of pieces) for (let at = line; at < line + count; at++) lacking.add(lines.key(at));
  lacking.delete("");
  for (let line = 0; line < now.count && lacking.size > 0; line++) lacking.delete(now.key(line));
  return lacking.size === 0;
}
