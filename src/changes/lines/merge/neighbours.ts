/** Which retired pieces an edited file lacks, and where each would go to stand beside its old neighbours. */

import type { Absentee, Piece } from "../../../../journal/lines.js";
import { returnedAmong } from "../select/absentees.js";
import { goesOn } from "../select/shell.js";
import type { Lines } from "../text.js";
import { NONE, pairUp, Window } from "./align.js";
import { type Contexts, INERT } from "./contexts.js";
import { type Copy, Wordings } from "./copies.js";
import type { Dialect } from "./dialects.js";
import { DuplicateJobs } from "./duplicate-jobs.js";

/** A version of the file that has the retired lines. */
export type OriginalLines = {
  readonly lines: Lines;
  readonly pieces: readonly Piece[];
  readonly absentees: readonly Absentee[];
};

/** The contexts of a version are worked out only if something depends on them. */
export type Versions = {
  readonly source: OriginalLines;
  readonly edited: Lines;
  readonly dialect: Dialect;
  readonly earlier: () => Contexts;
  readonly now: () => Contexts;
};

/** Lines `from` to `to` of the source go above line `at` of the edited file. `follows` says that their anchor is above. */
export type Insertion = { readonly at: number; readonly from: number; readonly to: number; readonly follows: boolean };

export type Lacking = {
  /** In the source's order. */
  readonly insertions: readonly Insertion[];
  /** A job is there again in other words, and so does not return. */
  readonly respelled: boolean;
};

/**
 * For each piece: where the line above it now ends, if it is still there; where the next old line below it now starts;
 * and the end of the nearest old line above that is still there.
 */
type Neighbours = Readonly<Record<"after" | "before" | "floor", Int32Array>>;

function surroundingsOf(
  { source: { lines, pieces }, edited, earlier, now }: Versions,
  copies: readonly Copy[],
  returned: ReadonlyMap<number, readonly number[]>,
  duplicates: DuplicateJobs,
): Neighbours {
  const [after, floors] = [new Int32Array(pieces.length), new Int32Array(pieces.length)];
  const before = new Int32Array(pieces.length).fill(edited.count);
  const stayed = new Window(lines, pieces, returned);
  let [rank, reached, closed, floor, last] = [0, 0, 0, 0, NONE];
  const reach = (): void => {
    for (; stayed.ranks[reached] === rank; reached++)
      [after[reached], floors[reached]] = [last === NONE ? NONE : floor, floor];
  };
  pairUp(stayed, new Window(edited, copies), {
    old(line, place, count) {
      reach();
      rank += count;
      last = place;
      if (place !== NONE) for (floor = place + count; closed < reached; closed++) before[closed] = place;
      else if (line !== NONE) duplicates.count(lines, line, -1, () => (earlier().at(line) & INERT) === 0);
    },
    added: (line) => duplicates.count(edited, line, 1, () => (now().at(line) & INERT) === 0),
  });
  reach();
  return { after, before, floor: floors };
}

/** The last command, if it is `exit`: nothing below it would run. Else the end of the file. */
export function lastLiveLine({ text, count }: Lines): number {
  let [line, end] = [count - 1, text.length - Number(text.endsWith("\n"))];
  for (; line >= 0; line--) {
    const start = end === 0 || text[end - 1] === "\n" ? end : text.lastIndexOf("\n", end - 1) + 1;
    const key = text.slice(start, end).trim();
    if (key !== "" && !key.startsWith("#")) return /^exit(?:$|[ \t;])/.test(key) ? line : count;
    end = start - 1;
  }
  return count;
}

/**
 * Where pieces go when the line above them is gone: not below a new `exit`, not inside a new command that is continued
 * over several lines, not between a job and Ansible's name for it, and in among those of them that are back already.
 */
function placesAbove(edited: Lines, copies: readonly Piece[]): (before: number, floor: number) => number {
  const end = lastLiveLine(edited);
  const copyAbove = new Map(copies.map(({ line, count }) => [line + count, line]));
  const bindsNext = (line: number): boolean => goesOn(edited, line) || edited.key(line).startsWith("#Ansible:");
  const settled = new Map<number, number>();
  return (before, floor) => {
    const start = floor <= end ? Math.min(before, end) : before;
    let at = settled.get(start) ?? start;
    while (copyAbove.has(at) || (at > floor && bindsNext(at - 1))) at = copyAbove.get(at) ?? at - 1;
    settled.set(start, at);
    return at;
  };
}

export function lackingIn(versions: Versions): Lacking {
  const { source, edited, dialect, earlier, now } = versions;
  const { lines, pieces } = source;
  const wordings = new Wordings(lines, pieces);
  const isLive = ({ line, wording }: Copy): boolean =>
    (now().at(line) & INERT) === 0 || (earlier().at(pieces[wording]?.line ?? 0) & INERT) !== 0;
  const copies = wordings.copiesIn(edited, isLive);
  const returned = returnedAmong(source.absentees, edited);
  const duplicates = new DuplicateJobs(dialect, lines, pieces);
  const { after, before, floor } = surroundingsOf(versions, copies, returned, duplicates);
  const placeAbove = placesAbove(edited, copies);
  const copyAt = new Map(copies.map(({ line, wording }) => [line, wording]));
  const spare = new Int32Array(pieces.length);
  for (const { wording } of copies) spare[wording] = (spare[wording] ?? 0) + 1;

  // Of several equal pieces, a copy stands for the one whose place it is in.
  const places = new Int32Array(pieces.length).fill(NONE);
  let at = 0;
  for (const [index, { count }] of pieces.entries()) {
    const [wording = 0, below = 0, above = 0, next = NONE] = [
      wordings.of[index],
      before[index],
      floor[index],
      after[index],
    ];
    if (below !== before[index - 1] || above !== floor[index - 1]) at = next === NONE ? placeAbove(below, above) : next;
    if (copyAt.get(at) !== wording) places[index] = at;
    else {
      copyAt.delete(at);
      spare[wording] = (spare[wording] ?? 0) - 1;
      at += count;
    }
  }

  const insertions: Insertion[] = [];
  const firstPlace = Number(edited.text.startsWith("#!"));
  let respelled = false;
  for (const [index, piece] of pieces.entries()) {
    const [wording = 0, place = NONE] = [wordings.of[index], places[index]];
    if (place === NONE) continue;
    spare[wording] = (spare[wording] ?? 0) - 1;
    if ((spare[wording] ?? 0) >= 0) continue;
    const twinned = duplicates.takeFor(piece);
    respelled ||= twinned.length > 0;
    let [from, at] = [piece.line, Math.max(place, firstPlace)];
    const insertUpTo = (to: number): void => {
      if (to > from) insertions.push({ at, from, to, follows: after[index] !== NONE });
      from = to;
    };
    for (let [line, passed] = [from, 0]; line < piece.line + piece.count; line++) {
      // A block closes again around any line that another name took out of it, and has put back where the block was.
      for (const hash of (line > piece.line && returned.get(line)) || []) {
        if (at === edited.count || edited.hash(at) !== hash) continue;
        insertUpTo(line);
        at++;
      }
      if (twinned[passed] !== line) continue;
      insertUpTo(line);
      [from, passed] = [line + 1, passed + 1];
    }
    insertUpTo(piece.line + piece.count);
  }
  return { insertions, respelled };
}
