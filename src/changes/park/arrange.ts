/** From a set of chosen files to a manifest's entries. */

import type { EmptiedDirectory, ParkEntry } from "../../../journal/manifest.js";
import { groupBy, groupByParent } from "../../base/group.js";
import { isTrigger } from "../../base/names.js";
import { ancestorsOf, isResolvedPath, lastPart } from "../../base/path.js";
import { fail, type Outcome, ok } from "../../base/result.js";
import { compareText } from "../../base/text.js";
import type { Surveying } from "../survey.js";

const SCHEDULING = /^(?:cron\.\w+|apt\.conf\.d|update-motd\.d|autostart|post(?:inst|rm)\.d)$/;

/** What starts things moves first, and what gets run last. */
function rankOf({ kind, path }: ParkEntry, scheduled: boolean): number {
  if (kind === "symlink") return 0;
  if (kind === "unit") return isTrigger(path) ? 1 : 2;
  return kind === "directory" ? 4 : scheduled ? 1 : 3;
}

/** Entries of one rank are kept together by directory, so that few claims need be open at a time. */
export function inMovingOrder(entries: readonly ParkEntry[]): ParkEntry[] {
  const ranks: ParkEntry[][] = [[], [], [], [], []];
  for (const [directory, inside] of [...groupByParent(entries)].sort((a, b) => compareText(a[0], b[0]))) {
    const scheduled = SCHEDULING.test(lastPart(directory));
    inside.sort((a, b) => compareText(a.path, b.path));
    for (const entry of inside) ranks[rankOf(entry, scheduled)]?.push(entry);
  }
  return ([] as ParkEntry[]).concat(...ranks);
}

/** An entry inside a retired directory moves with it. Its pin is remembered there. */
export function absorbNested(entries: readonly ParkEntry[]): readonly ParkEntry[] {
  const directories = new Set(entries.filter(({ type }) => type === "directory").map(({ path }) => path));
  if (directories.size === 0) return entries;
  const inside = groupBy(entries, ({ path }) => ancestorsOf(path).findLast((above) => directories.has(above)));
  return (inside.get(undefined) ?? []).map((entry) => {
    const pinned = (inside.get(entry.path) ?? [])
      .filter(({ pinned }) => pinned)
      .map(({ path }) => path.slice(entry.path.length + 1));
    return pinned.length === 0 ? entry : { ...entry, pinnedMembers: pinned };
  });
}

export type Expanded = { readonly entries: readonly ParkEntry[]; readonly emptied: readonly EmptiedDirectory[] };

/** Replaces each directory that cannot be renamed by the files and links in it. */
export function expand(entries: readonly ParkEntry[], { immovable, warnings }: Surveying): Outcome<Expanded> {
  if (immovable.length === 0) return ok({ entries, emptied: [] });
  const expanded = { entries: [] as ParkEntry[], emptied: [] as EmptiedDirectory[] };
  for (const entry of entries) {
    if (entry.members === undefined || !immovable.includes(entry.path)) {
      expanded.entries.push(entry);
      continue;
    }
    warnings.note({ is: "directory-stays", path: entry.path });
    expanded.emptied.push({ path: entry.path, mtime: entry.mtime });
    const pinned = new Set(entry.pinnedMembers);
    for (const member of entry.members) {
      const path = `${entry.path}/${member.path}`;
      if (!isResolvedPath(path)) return fail({ is: "limit-exceeded/path", path });
      if (member.type === "directory") expanded.emptied.push({ path, mtime: member.mtime });
      else if (member.type === "special") warnings.note({ is: "directory-stays/special", path });
      else
        expanded.entries.push({
          ...member,
          path,
          kind: member.type === "link" ? "symlink" : "script",
          pinned: entry.pinned || pinned.has(member.path),
        });
    }
  }
  return ok(expanded);
}
