/** What two writers have made of one crontab, as one text. Null stands for no crontab. There is no I/O here. */

import { groupBy } from "../base/group.js";

/** `key` has the count of equal lines before it, which names a line in every version. */
type KeyedLine = { readonly text: string; readonly key: string };

function keyedLines(bytes: Buffer | null): KeyedLine[] {
  const counts = new Map<string, number>();
  return (bytes?.toString("latin1").match(/[^\n]*\n|[^\n]+$/g) ?? []).map((text) => {
    counts.set(text, (counts.get(text) ?? 0) + 1);
    return { text, key: `${counts.get(text)} ${text}` };
  });
}

export const isSameText = (a: Buffer | null, b: Buffer | null): boolean => (a && b ? a.equals(b) : a === b);

/** `theirs`, without the lines that `ours` has taken from `base`, and with those that it has added. Doing it twice changes nothing. */
export function mergeCrontabs(base: Buffer | null, ours: Buffer | null, theirs: Buffer | null): Buffer | null {
  if (isSameText(base, ours)) return theirs;
  if (isSameText(base, theirs)) return ours;
  const [ourLines, theirLines] = [keyedLines(ours), keyedLines(theirs)];
  const keysOf = (lines: readonly KeyedLine[]): Set<string> => new Set(lines.map(({ key }) => key));
  const [inBase, inOurs, inTheirs] = [keysOf(keyedLines(base)), keysOf(ourLines), keysOf(theirLines)];
  // A line goes below the nearest one above it that is still there, and so keeps the variables that it had.
  let above = "";
  const added = ourLines.flatMap(({ text, key }) => {
    if (inTheirs.has(key)) above = key;
    return inTheirs.has(key) || inBase.has(key) ? [] : [{ text, above }];
  });
  const byAbove = groupBy(added, (line) => line.above);
  const below = (key: string): string[] => byAbove.get(key)?.map(({ text }) => text) ?? [];
  const kept = theirLines.flatMap(({ text, key }) => [inBase.has(key) && !inOurs.has(key) ? "" : text, ...below(key)]);
  const text = [...below(""), ...kept].join("");
  return text === "" && (ours === null || theirs === null) ? null : Buffer.from(text, "latin1");
}
