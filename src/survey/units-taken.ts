/** What the named units cover besides their own files, and what they leave to the administrator. */

import { groupBy } from "../base/group.js";
import { isUnitDirectory, stemOf, templateOf, type UnitName } from "../base/names.js";
import { coveredBy, join, parentOf, type RootedPath } from "../base/path.js";
import { OK, type Outcome, ok, type Warnings } from "../base/result.js";
import type { RetiredUnit } from "../base/units.js";
import { isMissing, type Root } from "../disk/root.js";
import type { Scope } from "../units/directories.js";
import { findLinks, type LeavingUnits } from "../units/links.js";
import { listUnits, type UnitItem, type UnitListing } from "../units/listing.js";
import type { Candidate, NamedUnit } from "./candidates.js";
import { checkUnitDirectories, searchHomes } from "./home-units.js";
import type { Homes, Match } from "./homes.js";

export type UnitsTaken = {
  /** They lead to a retired file. */
  readonly leading: Match[];
  /** They only bear the name of a unit that will have no file. */
  readonly orphaned: Match[];
  readonly units: RetiredUnit[];
};

export type UnitQuery = {
  readonly root: Root;
  readonly homes: Homes;
  readonly warnings: Warnings;
  /** Units that are masked or have a successor, so that a packaged file of theirs is meant to stay. */
  readonly silenced: ReadonlySet<string>;
  /** The stems of the units whose drop-ins go to a successor. */
  readonly inherited: ReadonlySet<string>;
};

type TakingUnits = UnitQuery & { readonly takenUnits: UnitsTaken };
type Whose = Omit<Match, "path">;

function noteDropIns(
  { root, warnings, inherited }: TakingUnits,
  listing: UnitListing,
  { names, isTaken }: LeavingUnits,
): Outcome<void> {
  for (const { unit, path, tier } of listing.dropIns) {
    if (tier === "vendor" || inherited.has(stemOf(unit)) || !(names.has(unit) || names.has(templateOf(unit)))) continue;
    const files = root.withParent(path, (parent, name) => parent.list(name));
    if (!files.ok && !isMissing(files.error)) return files;
    for (const file of ((files.ok && files.value) || []).sort().map((name) => join(path, name))) {
      if (file.endsWith(".conf") && !isTaken(file)) warnings.note({ is: "drop-in-stays", path: file });
    }
  }
  return OK;
}

/** Gives the files that stay. After a failure, nothing has been added to the cover. */
function searchListing(
  search: TakingUnits,
  listing: UnitListing,
  removal: LeavingUnits,
  { home, optional }: Whose,
): Outcome<readonly UnitItem[]> {
  const links = findLinks(search.root, listing, removal);
  if (!links.ok) return links;
  for (const { path } of links.value.masks) search.warnings.note({ is: "mask-stays", path });
  const noted = noteDropIns(search, listing, removal);
  if (!noted.ok) return noted;
  for (const { path } of links.value.leading) search.takenUnits.leading.push({ path, home, optional });
  for (const { path } of links.value.orphaned) search.takenUnits.orphaned.push({ path, home, optional });
  return ok(links.value.staying);
}

/** A link into a unit directory is only an alias: the file at its end is a unit in its own right. */
function filesOf(candidate: Candidate | undefined): RootedPath[] {
  if (candidate === undefined) return [];
  const { path, linkedFile } = candidate;
  return linkedFile === null || isUnitDirectory(parentOf(linkedFile)) ? [path] : [path, linkedFile];
}

function searchScope(
  search: TakingUnits,
  scope: Scope,
  removal: LeavingUnits,
  whose: Whose,
): Outcome<readonly UnitItem[]> {
  const within = whose.home === null ? OK : checkUnitDirectories(search, whose.home, whose.optional);
  const listing = within.ok ? listUnits(search.root, scope) : within;
  const staying = listing.ok ? searchListing(search, listing.value, removal, whose) : listing;
  if (!staying.ok || scope.audience !== "users") return staying;
  const homes = searchHomes(search, (home, own) => searchListing(search, own, removal, { home, optional: true }));
  return homes.ok ? staying : homes;
}

export function findUnitsTaken(
  query: UnitQuery,
  named: readonly NamedUnit[],
  taken: ReadonlyMap<RootedPath, Candidate>,
): Outcome<UnitsTaken> {
  const { warnings, silenced } = query;
  const search: TakingUnits = { ...query, takenUnits: { leading: [], orphaned: [], units: [] } };
  const isTaken = (path: RootedPath): boolean => coveredBy(taken, path) !== undefined;
  for (const inScope of groupBy(named, ({ scope }) => scope.admin.join("\0")).values()) {
    if (inScope[0] === undefined) continue;
    const { scope, route } = inScope[0];
    const files = new Map<UnitName, RootedPath[]>();
    for (const { name, path } of inScope)
      files.set(name, [...new Set([...(files.get(name) ?? []), ...filesOf(taken.get(path))])]);
    const removal = { names: new Set(files.keys()), files: new Set([...files.values()].flat()), isTaken };
    const searched = searchScope(search, scope, removal, route);
    if (!searched.ok && !route.optional) return searched;
    if (!searched.ok)
      warnings.warn({ is: "links-not-searched", path: scope.home ?? route.path, cause: searched.error });
    const staying = searched.ok ? searched.value : [];
    for (const { name, path, tier } of staying) {
      if (tier === "vendor" && files.has(name) && !silenced.has(name))
        warnings.note({ is: "vendor-unit-stays", path, unit: name });
    }
    const stays = new Set(staying.map(({ name }) => name));
    for (const [name, paths] of files) {
      if (paths.length > 0 || (searched.ok && !stays.has(name)))
        search.takenUnits.units.push({ name, audience: scope.audience, files: paths });
    }
  }
  return ok(search.takenUnits);
}
