/** Claims that an administrator's work has taken out of reach: given to others, or moved along with their directory. */

import type { Claim } from "../../../journal/claim.js";
import type { Entry } from "../../../journal/manifest.js";
import { groupByParent } from "../../base/group.js";
import { join, parentOf, type RootedPath } from "../../base/path.js";
import { OK, type Outcome, ok } from "../../base/result.js";
import { claimsNear, type Listings } from "../../changes/claim-search.js";
import type { Sites } from "../../changes/sites.js";
import type { Root } from "../../disk/root.js";
import { kindOf } from "../state/kinds.js";
import { rowFor } from "../state/observe.js";
import { parkedName } from "../state/parked-at.js";

/** A claim that can be taken back, by the directory that it belongs in. `at` is where it is. */
export type Reclaimable = { readonly directory: RootedPath; readonly at: RootedPath };

export type Displaced = {
  readonly reclaimable: readonly Reclaimable[];
  /** Directories of the claims' name that cannot be taken back, with the directory that each belongs in, if known. */
  readonly others: readonly { readonly directory: RootedPath | null; readonly at: RootedPath }[];
};

/**
 * Whether a moved claim is the one for these entries. It must be mothball's own: anyone who could plant one
 * elsewhere could otherwise have a file of theirs, with the right bytes, moved into a directory of root's.
 */
function holdsOneOf(sites: Sites, at: RootedPath, entries: readonly Entry[]): boolean {
  const opened = sites.root.openResolved(at);
  if (!opened.ok) return false;
  using claim = opened.value;
  const stat = claim.describe();
  const own = stat.ok ? sites.isOwn(stat.value) : stat;
  if (!own.ok || !own.value) return false;
  return entries.some((entry) => {
    const present = claim.stat(parkedName(entry));
    if (!present.ok || present.value === null) return false;
    const seen = kindOf(entry).observe(entry, { parent: null, claim, foreign: false }, "present", "hash", sites);
    return seen.ok && "action" in rowFor(seen.value, { go: "inspect" });
  });
}

/** Of a directory, or of the nearest one above it that exists. NaN if that cannot be told. */
function mountOf(root: Root, path: RootedPath): number {
  const opened = root.openDirectory(path);
  if (!opened.ok) return Number.NaN;
  using directory = opened.value;
  const stat = directory?.describe();
  return stat === undefined ? mountOf(root, parentOf(path)) : stat.ok ? stat.value.mount : Number.NaN;
}

/** With `search`, missing claims are looked for near where they were. */
export function findDisplaced(sites: Sites, search: boolean, listings: Listings = new Map()): Outcome<Displaced> {
  const reclaimable: Reclaimable[] = [];
  const missing: (Claim & { readonly blocked: boolean })[] = [];
  const looked = sites.each(({ parent, claim, foreign, blockedAt }, record) => {
    const stat = foreign && parent !== null ? parent.stat(sites.nameIn(record.directory)) : ok(null);
    if (!stat.ok || claim !== null) return stat;
    const { directory } = record;
    if (parent !== null && stat.value?.type === "directory")
      reclaimable.push({ directory, at: join(parent.path, sites.nameIn(directory)) });
    else missing.push({ ...record, blocked: foreign || blockedAt !== undefined });
    return OK;
  });
  if (!looked.ok) return looked;
  const entries = groupByParent(sites.intent.manifest.entries);
  const reached = new Set<string>();
  sites.each(({ parent }, { directory }) => ok(parent && reached.add(join(parent.path, sites.nameIn(directory)))));
  const others: Displaced["others"][number][] = [];
  for (const at of search ? claimsNear(sites, missing, listings).filter((path) => !reached.has(path)) : []) {
    const index = missing.findIndex(({ directory }) => holdsOneOf(sites, at, entries.get(directory) ?? []));
    const [home] = index < 0 ? [] : missing.splice(index, 1);
    if (home === undefined || home.blocked || mountOf(sites.root, at) !== mountOf(sites.root, home.directory))
      others.push({ directory: home?.directory ?? null, at });
    else reclaimable.push({ directory: home.directory, at });
  }
  return ok({ reclaimable, others });
}
