/** Looking for claims where no record puts them. Only names are read. */

import { type Claim, idOfClaim } from "../../journal/claim.js";
import { MAX_SEARCHED_DIRECTORIES, MAX_TREE_DEPTH, MAX_TREE_MEMBERS } from "../base/limits.js";
import { type FileName, join, parentOf, type RootedPath } from "../base/path.js";
import { type Outcome, ok } from "../base/result.js";
import type { Directory } from "../disk/directory.js";
import type { Stat } from "../disk/disk.js";
import { isOtherMount } from "../disk/fingerprint.js";
import { isMissing } from "../disk/root.js";
import type { Sites } from "./sites.js";

/** The names in a directory that are directories themselves. What cannot be examined may be one. */
function directoriesIn(directory: Directory, names: readonly FileName[], { mount, links }: Stat): FileName[] {
  // Where a file system counts a directory's links, two means that it has no subdirectory.
  return (links === 2 ? [] : names).filter((name) => {
    const stat = directory.stat(name);
    return !stat.ok || (stat.value?.type === "directory" && !isOtherMount(stat.value, mount));
  });
}

/** The subdirectories of a directory that are on its own file system. One that has gone has none. */
function subdirectoriesOf(opened: Outcome<Directory>): Outcome<FileName[]> {
  if (!opened.ok) return isMissing(opened.error) ? ok([]) : opened;
  using directory = opened.value;
  const stat = directory.describe();
  if (!stat.ok) return stat;
  const names = directory.list();
  return names.ok ? ok(directoriesIn(directory, names.value.sort(), stat.value)) : names;
}

/**
 * A claim somewhere inside `name`, which must then be neither moved nor deleted. A tree too large to
 * search may hold one, so it gives its own path.
 */
export function claimInside(parent: Directory, name: FileName): Outcome<RootedPath | null> {
  const waiting = [[name]];
  for (const route of waiting) {
    if (waiting.length > MAX_TREE_MEMBERS || route.length > MAX_TREE_DEPTH + 1) return ok(join(parent.path, name));
    const names = subdirectoriesOf(parent.descend(route));
    if (!names.ok) return names;
    const claim = names.value.find((one) => idOfClaim(one) !== null);
    if (claim !== undefined) return ok([...route, claim].reduce(join, parent.path));
    for (const below of names.value) waiting.push([...route, below]);
  }
  return ok(null);
}

/** The subdirectories that searches have listed. Several may share it, for as long as no claim is moved. */
export type Listings = Map<RootedPath, readonly FileName[]>;

/** Directories of the claims' name, nearest first to where the `missing` ones were, on the same file system. */
export function claimsNear(
  { root, claimNames, intent }: Sites,
  missing: readonly Claim[],
  listings: Listings,
): RootedPath[] {
  const recorded = new Set(intent.claims.map(({ directory }) => directory));
  const mountPoints = new Set(missing.map(({ mountPoint }) => mountPoint));
  const waiting = new Set(missing.map(({ directory }) => directory));
  const found: RootedPath[] = [];
  let searched = 0;
  for (const path of waiting) {
    if (++searched > MAX_SEARCHED_DIRECTORIES) break;
    if (!mountPoints.has(path)) waiting.add(parentOf(path));
    if (!listings.has(path)) {
      const names = subdirectoriesOf(root.openResolved(path));
      listings.set(path, names.ok ? names.value : []);
    }
    for (const name of listings.get(path) ?? []) {
      if (!claimNames.includes(name)) waiting.add(join(path, name));
      else if (!recorded.has(path)) found.push(join(path, name));
    }
  }
  return found;
}
