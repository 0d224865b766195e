/** What the named units cover besides their own files, and what they leave to the administrator. */

import { groupBy } from "../../base/group.js";
import { isUnitDirectory, templateOf, type UnitName } from "../../base/names.js";
import { coveredBy, join, parentOf, type RootedPath } from "../../base/path.js";
import { OK, type Outcome, ok, type Warnings } from "../../base/result.js";
import type { RetiredUnit } from "../../base/units.js";
import { isClosed, isMissing, type Root } from "../../disk/root.js";
import { homeScope, homesIn, type Scope } from "../units/directories.js";
import { type Departure, findLinks } from "../units/links.js";
import { listUnits, type UnitItem, type UnitListing } from "../units/listing.js";
import type { Candidate, NamedUnit } from "./candidates.js";

export type UnitCover = {
  readonly leading: UnitItem[];
  readonly orphaned: UnitItem[];
  readonly units: RetiredUnit[];
};

type Search = { readonly root: Root; readonly warnings: Warnings; readonly cover: UnitCover };

function noteDropIns({ root, warnings }: Search, listing: UnitListing, { names, isTaken }: Departure): Outcome<void> {
  for (const { unit, path, tier } of listing.dropIns) {
    if (tier === "vendor" || !(names.has(unit) || names.has(templateOf(unit)))) continue;
    const files = root.withParent(path, (parent, name) => parent.list(name));
    if (!files.ok && !isMissing(files.error)) return files;
    for (const file of ((files.ok && files.value) || []).sort().map((name) => join(path, name))) {
      if (file.endsWith(".conf") && !isTaken(file)) warnings.note({ is: "drop-in-stays", path: file });
    }
  }
  return OK;
}

/** Gives the files that stay. */
function searchScope(search: Search, scope: Scope, departure: Departure): Outcome<readonly UnitItem[]> {
  const listing = listUnits(search.root, scope);
  if (!listing.ok) return listing;
  const links = findLinks(search.root, listing.value, departure);
  if (!links.ok) return links;
  for (const item of links.value.leading) search.cover.leading.push(item);
  for (const item of links.value.orphaned) search.cover.orphaned.push(item);
  for (const { path } of links.value.masks) search.warnings.note({ is: "mask-stays", path });
  const noted = noteDropIns(search, listing.value, departure);
  return noted.ok ? ok(links.value.staying) : noted;
}

/** Each user may have enabled a shared user unit at home. A home that cannot be searched stops nothing. */
function searchHomes(search: Search, departure: Departure): Outcome<void> {
  const homes = homesIn(search.root);
  if (!homes.ok) return homes;
  for (const { uid, path } of homes.value) {
    const scope = homeScope(uid, path);
    const own = listUnits(search.root, { ...scope, runtime: [] });
    const searched = own.ok && own.value.items.length > 0 ? searchScope(search, scope, departure) : own;
    if (searched.ok) continue;
    if (!isClosed(searched.error)) return searched;
    search.warnings.warn({ is: "links-not-searched", path, cause: searched.error });
  }
  return OK;
}

/** A link into a unit directory is only an alias: the file at its end is a unit in its own right. */
function filesOf(candidate: Candidate | undefined): RootedPath[] {
  if (candidate === undefined) return [];
  const { path, linkedFile } = candidate;
  return linkedFile === null || isUnitDirectory(parentOf(linkedFile)) ? [path] : [path, linkedFile];
}

export function coverUnits(
  root: Root,
  named: readonly NamedUnit[],
  taken: ReadonlyMap<RootedPath, Candidate>,
  warnings: Warnings,
): Outcome<UnitCover> {
  const search: Search = { root, warnings, cover: { leading: [], orphaned: [], units: [] } };
  const isTaken = (path: RootedPath): boolean => coveredBy(taken, path) !== undefined;
  for (const inScope of groupBy(named, ({ scope }) => scope.admin.join("\0")).values()) {
    const scope = inScope[0]?.scope;
    if (scope === undefined) continue;
    const files = new Map<UnitName, RootedPath[]>();
    for (const { name, path } of inScope)
      files.set(name, [...new Set([...(files.get(name) ?? []), ...filesOf(taken.get(path))])]);
    const departure = { names: new Set(files.keys()), files: new Set([...files.values()].flat()), isTaken };
    const staying = searchScope(search, scope, departure);
    if (!staying.ok) return staying;
    const homes = scope.audience === "users" ? searchHomes(search, departure) : OK;
    if (!homes.ok) return homes;
    for (const { name, path } of staying.value.filter(({ name, tier }) => tier === "vendor" && files.has(name))) {
      warnings.note({ is: "vendor-unit-stays", path, unit: name });
    }
    const stays = new Set(staying.value.map(({ name }) => name));
    for (const [name, paths] of files) {
      if (paths.length > 0 || !stays.has(name))
        search.cover.units.push({ name, audience: scope.audience, files: paths });
    }
  }
  return ok(search.cover);
}
