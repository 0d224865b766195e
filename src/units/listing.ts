/** What is in a scope's unit directories, by name and link target. No file's content is read here. */

import { MAX_HOME_FILES } from "../base/limits.js";
import { isEnablingDirectory, isUnitName, type UnitName } from "../base/names.js";
import { join, type RootedPath } from "../base/path.js";
import { fail, OK, type Outcome, ok } from "../base/result.js";
import type { Directory } from "../disk/directory.js";
import { isMissing, type Root } from "../disk/root.js";
import { inPrecedence, type Scope } from "./directories.js";

export type Tier = "admin" | "runtime" | "vendor";

export type UnitItem = {
  readonly name: UnitName;
  readonly path: RootedPath;
  readonly tier: Tier;
  /** In a `.wants`, `.requires` or `.upholds` directory. */
  readonly enables: boolean;
  /** Null if it is not a link. */
  readonly target: string | null;
};

export type DropInDirectory = { readonly unit: UnitName; readonly path: RootedPath; readonly tier: Tier };

/** Both in order of precedence. */
export type UnitListing = { readonly items: readonly UnitItem[]; readonly dropIns: readonly DropInDirectory[] };

type Growing = { items: UnitItem[]; dropIns: DropInDirectory[]; room: number };

function listInto(listing: Growing, directory: Directory, tier: Tier, enables: boolean): Outcome<void> {
  const names = directory.list();
  if (!names.ok) return names;
  if (tier === "admin") listing.room -= names.value.length;
  if (listing.room < 0) return fail({ is: "limit-exceeded/home", path: directory.path, of: "files" });
  for (const name of names.value.sort()) {
    const path = join(directory.path, name);
    const unit = name.slice(0, -".d".length);
    if (isUnitName(name)) {
      const target = directory.linkTarget(name);
      if (!target.ok) return target;
      listing.items.push({ name, path, tier, enables, target: target.value });
    } else if (!enables && name.endsWith(".d") && isUnitName(unit)) {
      listing.dropIns.push({ unit, path, tier });
    } else if (!enables && isEnablingDirectory(name)) {
      const opened = directory.openDirectory(name);
      if (!opened.ok && isMissing(opened.error)) continue;
      if (!opened.ok) return opened;
      using links = opened.value;
      const listed = listInto(listing, links, tier, true);
      if (!listed.ok) return listed;
    }
  }
  return OK;
}

/** Fails for a home whose own directories hold more names than its user may have looked at. */
export function listUnits(root: Root, scope: Scope): Outcome<UnitListing> {
  const listing: Growing = { items: [], dropIns: [], room: scope.home === null ? Infinity : MAX_HOME_FILES };
  const seen = new Set<RootedPath>();
  for (const { path, tier } of inPrecedence(scope)) {
    const opened = root.openDirectory(path);
    if (!opened.ok) return opened;
    using directory = opened.value;
    if (directory === null || seen.has(directory.path)) continue;
    seen.add(directory.path);
    const listed = listInto(listing, directory, tier, false);
    if (!listed.ok) return listed;
  }
  return ok(listing);
}
