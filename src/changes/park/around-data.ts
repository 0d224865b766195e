/**
 * A directory that holds data is parked around it. It moves into the claim whole, and the data comes straight back to its path.
 * So each set is at its path or at its own place in the parked directory, and a rename carries it either way.
 */

import { companionsOf, databaseOf, pathsOfData } from "../../../journal/data.js";
import type { Entry, ParkEntry } from "../../../journal/manifest.js";
import { isParked } from "../../../journal/manifest.js";
import { totalSize } from "../../base/group.js";
import type { FileName, RootedPath } from "../../base/path.js";
import { coveredBy, isInside, nameOf, parentOf } from "../../base/path.js";
import type { Outcome } from "../../base/result.js";
import { OK, ok, tryEach, tryMap } from "../../base/result.js";
import type { Directory } from "../../disk/directory.js";
import { treeDigest } from "../../disk/fingerprint.js";
import { setFlagsAt, THAWED, thawing } from "../../disk/flags.js";
import { componentsOf, unlessMissing } from "../../disk/root.js";
import { copyMetadata } from "../../disk/tree.js";
import type { WriteRoot } from "../../disk/write-root.js";
import { listData, membersIn, OpenFiles } from "../data/listing.js";
import { enterMade } from "../guard/mirror.js";
import type { Work } from "../kind.js";

/** What a directory's fingerprint leaves out. */
export function stayingIn({ path, staying = [] }: ParkEntry): ReadonlySet<string> {
  return new Set(pathsOfData(staying).map((one) => one.slice(path.length + 1)));
}

/** Without what is data, or has nothing but data in it. `sets` have the flags of what is at their paths. */
export function aroundData(entries: readonly Entry[], sets: readonly StayingSet[]): readonly Entry[] {
  if (sets.length === 0) return entries;
  const data = new Set(pathsOfData(sets));
  return entries.flatMap((entry): Entry[] => {
    if (!isParked(entry)) return [entry];
    if (coveredBy(data, entry.path) !== undefined) return [];
    const staying = entry.members === undefined ? [] : sets.filter(({ path }) => isInside(path, entry.path));
    if (entry.members === undefined || staying.length === 0) return [entry];
    const members = entry.members.filter(
      ({ path }) => coveredBy(data, `${entry.path}/${path}` as RootedPath) === undefined,
    );
    if (members.every(({ type }) => type === "directory")) return [];
    return [{ ...entry, sha256: treeDigest(members), size: totalSize(members), members, staying }];
  });
}

type StayingSet = NonNullable<ParkEntry["staying"]>[number];

/** One side of a carry: the directory that has the entry, and its name there. */
type Side = readonly [Directory, FileName];

const open = ([parent, name]: Side, route: readonly FileName[]): Outcome<Directory | null> =>
  unlessMissing(parent.descend([name, ...route]));

/** Makes the directories on the way to a set, each like its counterpart. */
function makeWayLike(root: WriteRoot, from: Side, to: Side, route: readonly FileName[]): Outcome<void> {
  const [original, existing] = [from[0].openDirectory(from[1]), to[0].stat(to[1])];
  if (!original.ok) return original;
  using model = original.value;
  const made = existing.ok ? enterMade(root, ...to) : existing;
  if (!existing.ok || !made.ok) return made as Outcome<never>;
  using own = made.value;
  let step = existing.value === null ? copyMetadata(root, model, own) : OK;
  if (step.ok) step = root.sync("a directory that data stays in", own, to[0]);
  const [next, ...rest] = route;
  return step.ok && next !== undefined ? makeWayLike(root, [model, next], [own, next], rest) : step;
}

function carrySet(
  root: WriteRoot,
  entry: ParkEntry,
  from: Side,
  to: Side,
  { path, flags }: StayingSet,
): Outcome<unknown> {
  const [route, name] = [componentsOf(parentOf(path).slice(entry.path.length)), nameOf(path)];
  const source = open(from, route);
  if (!source.ok) return source;
  using above = source.value;
  const there = tryMap([...companionsOf(path), path].map(nameOf), (one) => {
    const stat = above?.stat(one) ?? ok(null);
    return stat.ok ? ok(stat.value === null ? [] : [one]) : stat;
  });
  if (!there.ok) return there;
  const names = there.value.flat();
  const made = names.length === 0 ? OK : makeWayLike(root, from, to, route);
  const target = made.ok ? open(to, route) : made;
  if (!target.ok) return target;
  using own = target.value;
  if (own === null) return OK;
  const occupant = own.stat(name);
  if (!occupant.ok) return occupant;
  // Somebody has begun it anew while it was away. The two must not mix.
  if (occupant.value !== null && names.includes(name)) return ok("both");
  const moved =
    above === null ? OK : tryEach(names, (one) => thawing(root, above, one, () => root.move(above, one, own)));
  const synced = moved.ok ? root.sync("data that is carried", own, above) : moved;
  return synced.ok && flags !== THAWED ? setFlagsAt(root, own, name, flags) : synced;
}

/** Whoever writes into the directory at an entry's path, and what they have open there besides its data. */
export function writingIn(
  { sites, host }: Work,
  parent: Directory,
  entry: ParkEntry,
): { readonly pids: number[]; readonly late: StayingSet[] } {
  const home = parent.describe();
  const listing = home.ok ? listData(sites.root, entry.path, home.value) : home;
  const open = new OpenFiles(host.writers);
  const files = listing.ok ? membersIn(listing.value).filter(({ stat }) => open.of(stat).length > 0) : [];
  const data = new Set(pathsOfData(entry.staying ?? []));
  const late = files.filter(
    ({ path }) => isInside(path, entry.path) && coveredBy(data, path) === undefined && databaseOf(path) === null,
  );
  return { pids: open.writersOf(files), late: late.map(({ path, stat }) => ({ path, flags: stat.flags })) };
}

/** It can be repeated. Gives the first set that is on both sides, and so has not moved. */
export function carryData(
  root: WriteRoot,
  entry: ParkEntry,
  from: Side,
  to: Side,
  sets = entry.staying ?? [],
): Outcome<RootedPath | null> {
  const carried = tryMap(sets, (set) => carrySet(root, entry, from, to, set));
  return carried.ok ? ok(sets[carried.value.indexOf("both")]?.path ?? null) : carried;
}
