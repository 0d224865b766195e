/** Two texts as the hunks of a unified diff. There is no I/O here. */

import { MAX_DIFF_EDITS } from "../../base/limits.js";

const CONTEXT = 3;

type DiffLine = { readonly sign: " " | "-" | "+"; readonly line: string };

/** Myers's shortest edit. Null if it is longer than the limit. */
function editsBetween(a: readonly string[], b: readonly string[]): DiffLine[] | null {
  /** After `edits` of them, how far into `a` each diagonal has got. Diagonal k is at k + edits. */
  const rows: Int32Array[] = [];
  const reach = (edits: number, k: number): number => (Math.abs(k) > edits ? -1 : (rows[edits]?.[k + edits] ?? -1));
  const isInsertion = (edits: number, k: number): boolean => reach(edits - 1, k - 1) < reach(edits - 1, k + 1);
  const start = (edits: number, k: number): number =>
    edits === 0 ? 0 : isInsertion(edits, k) ? reach(edits - 1, k + 1) : reach(edits - 1, k - 1) + 1;
  while (reach(rows.length - 1, a.length - b.length) < a.length) {
    const edits = rows.length;
    if (edits > MAX_DIFF_EDITS) return null;
    const row = new Int32Array(2 * edits + 1);
    for (let k = -edits; k <= edits; k++) {
      let x = (k + edits) % 2 === 0 ? start(edits, k) : -1;
      while (x >= 0 && x < a.length && a[x] === b[x - k]) x++;
      row[k + edits] = x;
    }
    rows.push(row);
  }
  const backwards: DiffLine[] = [];
  for (let [edits, k] = [rows.length - 1, a.length - b.length]; edits >= 0; k += isInsertion(edits--, k) ? 1 : -1) {
    const from = start(edits, k);
    for (let x = Math.min(reach(edits, k), a.length); x > from; x--)
      backwards.push({ sign: " ", line: a[x - 1] ?? "" });
    if (edits > 0)
      backwards.push(
        isInsertion(edits, k) ? { sign: "+", line: b[from - k - 1] ?? "" } : { sign: "-", line: a[from - 1] ?? "" },
      );
  }
  return backwards.reverse();
}

const linesIn = (text: string): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? [];

/** Null if too many lines differ. */
export function unifiedDiff(before: string, after: string): string | null {
  const edits = editsBetween(linesIn(before), linesIn(after));
  if (edits === null) return null;
  const isShown = (at: number): boolean =>
    edits.slice(Math.max(0, at - CONTEXT), at + CONTEXT + 1).some(({ sign }) => sign !== " ");
  const hunks: { old: number; now: number; edits: DiffLine[] }[] = [];
  let [old, now] = [0, 0];
  for (const [at, edit] of edits.entries()) {
    if (isShown(at) && (at === 0 || !isShown(at - 1))) hunks.push({ old, now, edits: [] });
    if (isShown(at)) hunks.at(-1)?.edits.push(edit);
    old += Number(edit.sign !== "+");
    now += Number(edit.sign !== "-");
  }
  const range = (before: number, count: number): string => `${before + Math.min(count, 1)},${count}`;
  return hunks
    .flatMap((hunk) => {
      const without = (other: string): number => hunk.edits.filter(({ sign }) => sign !== other).length;
      return [
        `@@ -${range(hunk.old, without("+"))} +${range(hunk.now, without("-"))} @@\n`,
        ...hunk.edits.map(
          ({ sign, line }) => sign + (line.endsWith("\n") ? line : `${line}\n\\ No newline at end of file\n`),
        ),
      ];
    })
    .join("");
}
