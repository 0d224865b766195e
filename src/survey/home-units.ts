/** The unit directories of a home, as far as they can be trusted. */
import { OK, type Outcome, ok, tryEach, type Warnings } from "../base/result.js";
import type { Root } from "../disk/root.js";
import { homeScope } from "../units/directories.js";
import { listUnits, type UnitListing } from "../units/listing.js";
import { checkWithin, type Home, type Homes } from "./homes.js";

type Visiting = { readonly root: Root; readonly homes: Homes; readonly warnings: Warnings };

/** `optional` is false for a home that was named. */
export function checkUnitDirectories({ root, homes }: Visiting, home: Home, optional: boolean): Outcome<void> {
  return tryEach(homeScope(home.uid, home.path).admin, (path) => {
    const opened = root.openDirectory(path);
    if (!opened.ok || opened.value === null) return opened;
    using directory = opened.value;
    return optional ? homes.enter(home, directory, path) : checkWithin(home, directory, path);
  });
}

/** Null if the home has no units of its own, which spares most homes a reading of the shared directories. */
function listHome(visiting: Visiting, home: Home): Outcome<UnitListing | null> {
  const { root } = visiting;
  const scope = homeScope(home.uid, home.path);
  const within = checkUnitDirectories(visiting, home, true);
  const own = within.ok ? listUnits(root, { ...scope, runtime: [] }) : within;
  return own.ok ? (own.value.items.length === 0 ? ok(null) : listUnits(root, scope)) : own;
}

/** Each user may have enabled a shared user unit at home. A home that cannot be searched stops nothing. */
export function searchHomes(
  visiting: Visiting,
  search: (home: Home, listing: UnitListing) => Outcome<unknown>,
): Outcome<void> {
  const { homes, warnings } = visiting;
  const all = homes.all();
  if (!all.ok) return all;
  for (const home of all.value) {
    const listing = listHome(visiting, home);
    const searched = listing.ok && listing.value !== null ? search(home, listing.value) : listing;
    if (!searched.ok) warnings.warn({ is: "links-not-searched", path: home.path, cause: searched.error });
  }
  return OK;
}
