/** The unit directories of a home, as far as they can be trusted. */
import { OK, type Outcome, ok, type Warnings } from "../../base/result.js";
import type { Root } from "../../disk/root.js";
import { homeScope, type Scope } from "../units/directories.js";
import { listUnits, type UnitListing } from "../units/listing.js";
import { checkWithin, type Home, type Homes } from "./homes.js";

export function checkUnitDirectories(root: Root, home: Home, { admin }: Scope): Outcome<void> {
  for (const path of admin) {
    const opened = root.openDirectory(path);
    if (!opened.ok) return opened;
    using directory = opened.value;
    const within = directory === null ? OK : checkWithin(home, directory, path);
    if (!within.ok) return within;
  }
  return OK;
}

/** Null if the home has no units of its own, which spares most homes a reading of the shared directories. */
function listHome(root: Root, home: Home): Outcome<UnitListing | null> {
  const scope = homeScope(home.uid, home.path);
  const within = checkUnitDirectories(root, home, scope);
  const own = within.ok ? listUnits(root, { ...scope, runtime: [] }) : within;
  return own.ok ? (own.value.items.length === 0 ? ok(null) : listUnits(root, scope)) : own;
}

/** Each user may have enabled a shared user unit at home. A home that cannot be searched stops nothing. */
export function searchHomes(
  { root, homes, warnings }: { readonly root: Root; readonly homes: Homes; readonly warnings: Warnings },
  search: (home: Home, listing: UnitListing) => Outcome<unknown>,
): Outcome<void> {
  const all = homes.all();
  if (!all.ok) return all;
  for (const home of all.value) {
    const listing = listHome(root, home);
    const searched = listing.ok && listing.value !== null ? search(home, listing.value) : listing;
    if (!searched.ok) warnings.warn({ is: "links-not-searched", path: home.path, cause: searched.error });
  }
  return OK;
}
