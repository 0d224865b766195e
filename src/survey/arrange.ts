/** From a set of chosen files to a manifest's entries and claims. */
import type { Claim } from "../../journal/claim.js";
import type { Audience, EmptiedDirectory, Entry } from "../../journal/manifest.js";
import { groupBy, groupByParent } from "../base/group.js";
import { isTrigger } from "../base/names.js";
import { ancestorsOf, isResolvedPath, lastPart, parentOf, type RootedPath } from "../base/path.js";
import { type Outcome, refused, type Warnings } from "../base/problem.js";
import { ok } from "../base/result.js";
import { compareText } from "../base/text.js";
import type { Root } from "../disk/root.js";
import { scopeOf } from "../units/directories.js";
import { frozenFailure } from "./locate.js";

const SCHEDULING = /^(?:cron\.\w+|apt\.conf\.d|update-motd\.d|autostart|post(?:inst|rm)\.d)$/;

/** What starts things moves first, and what gets run last. */
function rankOf({ kind, path }: Entry, scheduled: boolean): number {
  if (kind === "symlink") return 0;
  if (kind === "unit") return isTrigger(path) ? 1 : 2;
  return kind === "directory" ? 4 : scheduled ? 1 : 3;
}

/** Entries of one rank are kept together by directory, so that few claims need be open at a time. */
export function inMovingOrder(entries: readonly Entry[]): Entry[] {
  const ranks: Entry[][] = [[], [], [], [], []];
  for (const [directory, inside] of [...groupByParent(entries)].sort((a, b) => compareText(a[0], b[0]))) {
    const scheduled = SCHEDULING.test(lastPart(directory));
    inside.sort((a, b) => compareText(a.path, b.path));
    for (const entry of inside) ranks[rankOf(entry, scheduled)]?.push(entry);
  }
  return ([] as Entry[]).concat(...ranks);
}

/** An entry inside a retired directory moves with it. Its pin is remembered there. */
export function absorbNested(entries: readonly Entry[]): readonly Entry[] {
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

export type Expanded = { readonly entries: readonly Entry[]; readonly emptied: readonly EmptiedDirectory[] };

/** Replaces each directory that cannot be renamed by the files and links in it. */
export function expand(
  entries: readonly Entry[],
  immovable: readonly RootedPath[],
  warnings: Warnings,
): Outcome<Expanded> {
  if (immovable.length === 0) return ok({ entries, emptied: [] });
  const expanded = { entries: [] as Entry[], emptied: [] as EmptiedDirectory[] };
  for (const entry of entries) {
    if (entry.members === undefined || !immovable.includes(entry.path)) {
      expanded.entries.push(entry);
      continue;
    }
    const message = `${entry.path} cannot be renamed on this file system, so its files are parked one by one and the empty directories stay.`;
    warnings.note({ code: "directory-stays", path: entry.path, message });
    expanded.emptied.push({ path: entry.path, mtime: entry.mtime });
    const pinned = new Set(entry.pinnedMembers);
    for (const member of entry.members) {
      const path = `${entry.path}/${member.path}`;
      if (!isResolvedPath(path))
        return refused({
          code: "limit-exceeded",
          path,
          message: `The path ${path} is too long.`,
          advice: "Leave its directory out of the plan",
        });
      if (member.type === "directory") expanded.emptied.push({ path, mtime: member.mtime });
      else if (member.type === "special")
        warnings.note({ code: "directory-stays", path, message: `The special file ${path} stays.` });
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

/** Also finds out now, before anything is written, whether a directory is read-only. */
export function claimsFor(root: Root, entries: readonly Entry[]): Outcome<Claim[]> {
  const claims: Claim[] = [];
  for (const directory of groupByParent(entries).keys()) {
    const opened = root.openResolved(directory);
    if (!opened.ok) return opened;
    using parent = opened.value;
    const stat = parent.describe();
    if (!stat.ok) return stat;
    const writable = stat.value.frozen ? frozenFailure(directory) : parent.checkWritable();
    if (!writable.ok) return writable;
    const mountPoint = root.mountPointOf(directory);
    if (!mountPoint.ok) return mountPoint;
    const { mode, uid, gid } = stat.value;
    claims.push({ directory, mountPoint: mountPoint.value, mode, uid, gid });
  }
  return ok(claims);
}

/** The managers that read any of these directories, as a unit directory or as one directly in it. */
export function audiencesOf(root: Root, claims: readonly Claim[]): Outcome<Audience[]> {
  const audiences: Audience[] = [];
  for (const directory of new Set(claims.flatMap(({ directory }) => [directory, parentOf(directory)]))) {
    const scope = scopeOf(root, directory, directory);
    if (!scope.ok) return scope;
    if (scope.value !== null) audiences.push(scope.value.audience);
  }
  return ok(audiences);
}
