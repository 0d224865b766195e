/** How one unit stands in a listing: which file is its own, whether it is masked, and what enables it. */
import { groupBy } from "../base/group.js";
import { isUnitDirectory, isUnitName, templateOf, type UnitName } from "../base/names.js";
import { lastPart, nameOf, parentOf, type RootedPath } from "../base/path.js";
import { type Outcome, ok } from "../base/result.js";
import type { Root } from "../disk/root.js";
import { chainOf, isMask } from "./links.js";
import type { UnitItem, UnitListing } from "./listing.js";

export type UnitStanding = {
  /** Its files, or its template's, in order of precedence. One may be a link to the real file. */
  readonly files: readonly UnitItem[];
  /** The mask that hides them all. */
  readonly mask: UnitItem | null;
  /** What `systemctl enable` makes, in any tier: links in `.wants` and the like, and aliases. */
  readonly links: readonly UnitItem[];
};

const indexes = new WeakMap<UnitListing, ReadonlyMap<string, readonly { readonly item: UnitItem }[]>>();

/** Those that bear a name, or are a link to a file that does, in order of precedence. */
export function itemsAbout(listing: UnitListing, name: string): UnitItem[] {
  const keysOf = (item: UnitItem): { key: string; item: UnitItem }[] =>
    [...new Set([item.name, lastPart(item.target ?? item.name)])].map((key) => ({ key, item }));
  const index = indexes.get(listing) ?? groupBy(listing.items.flatMap(keysOf), ({ key }) => key);
  indexes.set(listing, index);
  return index.get(name)?.map(({ item }) => item) ?? [];
}

export function standingOf(root: Root, listing: UnitListing, name: UnitName): Outcome<UnitStanding> {
  const files: UnitItem[] = [];
  let mask: UnitItem | null = null;
  for (const wanted of new Set([name, templateOf(name)])) {
    for (const item of itemsAbout(listing, wanted).filter((one) => one.name === wanted && !one.enables)) {
      const chain = chainOf(root, item.path);
      if (!chain.ok) return chain;
      if (isMask(chain.value)) mask ??= files.length === 0 ? item : null;
      else if (chain.value.reachesFile) files.push(item);
    }
  }
  const own = new Set<RootedPath>(files.map(({ path }) => path));
  const links: UnitItem[] = [];
  for (const item of itemsAbout(listing, name)) {
    const bearsName = item.enables && item.name === name;
    if (!bearsName && (item.name === name || item.target === null || lastPart(item.target) !== name)) continue;
    const chain = chainOf(root, item.path);
    if (!chain.ok) return chain;
    // An enabling link may lead to the unit's file by way of its mask, and is no mask for that.
    const isOwnMask = chain.value.hops.length <= 1 && item.target !== mask?.path && isMask(chain.value);
    if (bearsName ? !isOwnMask : chain.value.hops.some((hop) => own.has(hop))) links.push(item);
  }
  return ok({ files, mask, links });
}

/** The unit that `name` is only an alias of, if `file`, the first of its files, says so. */
export function aliasedBy(root: Root, name: UnitName, file: UnitItem): Outcome<UnitName | null> {
  const chain = chainOf(root, file.path);
  if (!chain.ok) return chain;
  const aliased = chain.value.hops.findLast((hop) => isUnitDirectory(parentOf(hop)));
  const real = aliased === undefined ? name : nameOf(aliased);
  return ok(isUnitName(real) && real !== name && real !== templateOf(name) ? real : null);
}
