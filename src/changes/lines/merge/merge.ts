/**
 * Puts retired lines back into a file that has been edited since. A merge only adds: every line of the edited file stays,
 * in its order and with its meaning, and a piece returns only to a place where it means what it meant.
 */

import { mix } from "../../../base/hash.js";
import { once } from "../../../base/once.js";
import { firstWhere } from "../../../base/search.js";
import { Lines } from "../text.js";
import { ATTACHED, type Contexts, INERT, isSame, type Stretch, UNKNOWN } from "./contexts.js";
import type { Dialect } from "./dialects.js";
import { type Insertion, lackingIn, lastLiveLine, type OriginalLines, type Versions } from "./neighbours.js";

export type Merged = {
  /** The text of the lines, not yet encoded. */
  readonly plain: Buffer;
  /** A job is there again in other words, and so has not returned. */
  readonly respelled: boolean;
  /** Each piece is whole commands, and has gone between whole commands. Then no shell has to be asked. */
  readonly isWhole: boolean;
};

/** A last line that had no end gains one if anything now follows it. */
function spliced({ source, edited }: Versions, insertions: readonly Insertion[]): Buffer {
  const sample = edited.text.includes("\n") ? edited : source.lines;
  const lineEnd = sample.slice(0, 1).endsWith("\r\n") ? "\r\n" : "\n";
  const size = insertions.reduce((sum, { from, to }) => sum + source.lines.slice(from, to).length, edited.text.length);
  const plain = Buffer.allocUnsafe(size + 2 * lineEnd.length);
  let [next, used] = [0, 0];
  const add = (text: string): void => {
    if (text !== "" && used > 0 && plain[used - 1] !== 0x0a) used += plain.write(lineEnd, used, "latin1");
    used += plain.write(text, used, "latin1");
  };
  for (const { at, from, to } of insertions) {
    add(edited.slice(next, at));
    add(source.lines.slice(from, to));
    next = at;
  }
  add(edited.slice(next, edited.count));
  return plain.subarray(0, used);
}

function fits(now: number, earlier: number): boolean {
  return earlier === UNKNOWN || (isSame(now, earlier) && (now & ATTACHED) <= (earlier & ATTACHED));
}

/** `insertions` are in the merged file's order. */
function misfitsAmong({ earlier }: Versions, insertions: readonly Insertion[], merged: Contexts): Set<Insertion> {
  let added = 0;
  return new Set(
    insertions.filter(({ at, from, to }) => {
      const start = at + added;
      added += to - from;
      return !fits(merged.at(start), earlier().at(from)) || !fits(merged.at(at + added), earlier().at(to));
    }),
  );
}

/** A number for each line of work, that stands for its text in its context. */
function meaningsIn({ isWork }: Dialect, lines: Lines, contexts: Contexts, visit: (meaning: number) => void): void {
  for (const { first, last, context } of contexts.stretches()) {
    for (let line = first; line <= last && line < lines.count; line++)
      if (isWork(lines.key(line))) visit(mix(context | ATTACHED, lines.hash(line)));
  }
}

/** For pieces that change the context below them: whether each line means what it does now, or did before the retirement. */
function keepsMeanings(
  { source, edited, dialect, earlier, now }: Versions,
  merged: Lines,
  contexts: Contexts,
): boolean {
  const known = new Int32Array(source.lines.count + edited.count);
  let count = 0;
  const add = (meaning: number): void => {
    known[count++] = meaning;
  };
  meaningsIn(dialect, source.lines, earlier(), add);
  meaningsIn(dialect, edited, now(), add);
  known.subarray(0, count).sort();
  let kept = true;
  meaningsIn(dialect, merged, contexts, (meaning) => {
    kept &&= known[firstWhere(count, (at) => (known[at] ?? 0) >= meaning)] === meaning;
  });
  return kept;
}

/**
 * Moves each misfit to a place of its own context: the nearest, or the last. Pieces that were adjacent move together, since
 * one may be the other's context. Null if there is no such place.
 */
function relocated(
  { edited, earlier, now }: Versions,
  insertions: readonly Insertion[],
  isMisfit: (insertion: Insertion) => boolean,
  where: "nearest" | "last",
): Insertion[] | null {
  const runs: Insertion[][] = [];
  for (const insertion of insertions) {
    if (runs.at(-1)?.at(-1)?.to === insertion.from) runs.at(-1)?.push(insertion);
    else runs.push([insertion]);
  }
  const wantedBy = ([first]: readonly Insertion[]): number => earlier().at(first?.from ?? 0) & ~ATTACHED;
  const free = new Map<number, Stretch[]>(runs.filter((run) => run.some(isMisfit)).map((run) => [wantedBy(run), []]));
  for (const stretch of now().stretches()) free.get(stretch.context)?.push(stretch);
  const end = lastLiveLine(edited);
  const placeOf = (run: readonly Insertion[]): number | undefined => {
    const [{ at, follows }, stretches] = [run[0] as Insertion, free.get(wantedBy(run)) ?? []];
    if (wantedBy(run) === UNKNOWN) return end;
    if (where === "last") return stretches.at(-1)?.last;
    const index = firstWhere(stretches.length, (one) => (stretches[one]?.last ?? 0) >= at);
    const [above, next] = [stretches[index - 1]?.last, stretches[index]?.first];
    if (next !== undefined && next <= at) return at;
    return follows ? (next ?? above) : (above ?? next);
  };
  const moved: Insertion[] = [];
  for (const run of runs) {
    const at = run.some(isMisfit) ? placeOf(run) : null;
    if (at === undefined) return null;
    for (const insertion of run) moved.push(at === null ? insertion : { ...insertion, at });
  }
  return moved;
}

/** The ways to put the pieces back, best first. There may be none. */
export function* merges(source: OriginalLines, edited: Lines, dialect: Dialect): Generator<Merged> {
  const [earlier, now] = [once(() => dialect.contextsOf(source.lines)), once(() => dialect.contextsOf(edited))];
  const versions = { source, edited, dialect, earlier, now };
  const { insertions: beside, respelled } = lackingIn(versions);
  const steers = beside.some(({ from, to }) => !isSame(earlier().at(from), earlier().at(to)));
  const isWhole = !steers && beside.every(({ from }) => (earlier().at(from) & (INERT | UNKNOWN)) === 0);
  let misfits = new Set<Insertion>();
  for (const where of ["beside", "nearest", "last"] as const) {
    if (where === "nearest" && misfits.size === 0) continue;
    const placed =
      where === "beside" ? beside : relocated(versions, beside, (one) => where === "last" || misfits.has(one), where);
    if (placed === null) return;
    const insertions = placed.toSorted((a, b) => a.at - b.at);
    const plain = spliced(versions, insertions);
    if (insertions.length === 0) return yield { plain, respelled, isWhole };
    const merged = new Lines(plain, edited.encoding);
    const contexts = dialect.contextsOf(merged);
    misfits = misfitsAmong(versions, insertions, contexts);
    if (misfits.size === 0 && (!steers || keepsMeanings(versions, merged, contexts)))
      yield { plain, respelled, isWhole: isWhole && contexts.at(merged.count) !== UNKNOWN };
  }
}
