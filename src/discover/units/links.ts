/** Which links go with a retired unit, and which files of its name stay. */

import { isTemplate, templateOf, type UnitName } from "../../base/names.js";
import { lastPart, nameOf, type RootedPath } from "../../base/path.js";
import { type Outcome, ok } from "../../base/result.js";
import { isClosed, type Root } from "../../disk/root.js";
import type { UnitItem, UnitListing } from "./listing.js";

/** Where a link leads: every location after its own, and whether the last holds a file. */
export type Chain = { readonly hops: readonly RootedPath[]; readonly reachesFile: boolean };

export function chainOf(root: Root, path: RootedPath): Outcome<Chain> {
  const followed = root.follow(path);
  if (followed.ok) return ok({ hops: followed.value.hops.slice(1), reachesFile: followed.value.end?.type === "file" });
  // A route that cannot be trusted or entered leads to nothing of ours.
  return isClosed(followed.error) ? ok({ hops: [], reachesFile: false }) : followed;
}

export function isMask({ hops }: Chain): boolean {
  return hops.at(-1) === "/dev/null";
}

export type Departure = {
  readonly names: ReadonlySet<UnitName>;
  /** Retired unit files, and the files outside unit directories that retired links brought in. */
  readonly files: ReadonlySet<RootedPath>;
  readonly isTaken: (path: RootedPath) => boolean;
};

export type Links = {
  /** They lead to a retired file. */
  readonly leading: readonly UnitItem[];
  /** They only bear the name of a unit that will have no file. */
  readonly orphaned: readonly UnitItem[];
  /** Files of those names that are not retired, in order of precedence. */
  readonly staying: readonly UnitItem[];
  readonly masks: readonly UnitItem[];
};

export function findLinks(root: Root, { items }: UnitListing, { names, files, isTaken }: Departure): Outcome<Links> {
  const fileNames = new Set<string>([...files].map(nameOf));
  const isNamed = (name: UnitName): boolean => names.has(name) || names.has(templateOf(name));
  const leading: UnitItem[] = [];
  const staying: UnitItem[] = [];
  const masks: UnitItem[] = [];
  const others: (UnitItem & Chain)[] = [];
  for (const item of items) {
    const related =
      isNamed(item.name) || (item.target !== null && (item.tier === "admin" || fileNames.has(lastPart(item.target))));
    if (!related || isTaken(item.path)) continue;
    const chain = item.target === null ? ok({ hops: [], reachesFile: true }) : chainOf(root, item.path);
    if (!chain.ok) return chain;
    if (isMask(chain.value)) {
      if (isNamed(item.name)) masks.push(item);
    } else if (chain.value.hops.some((hop) => files.has(hop))) {
      if (item.tier !== "runtime") leading.push(item);
    } else if (!item.enables && chain.value.reachesFile) {
      if (isNamed(item.name)) staying.push(item);
    } else if (item.tier === "admin") {
      others.push({ ...item, ...chain.value });
    }
  }
  const stays = new Set(staying.map(({ name }) => name));
  const isGone = (name: UnitName): boolean => names.has(name) && !stays.has(name);
  const orphaned = others.filter(({ name, target, hops, reachesFile }) => {
    if (isGone(name) || (isTemplate(templateOf(name)) && isGone(templateOf(name)) && !stays.has(name))) return true;
    // A plain file in `.wants` is a copy of the retired file, whatever else of that name stays.
    if (target === null) return names.has(name) && fileNames.has(name);
    return !reachesFile && hops.some((hop) => isGone(nameOf(hop) as UnitName));
  });
  return ok({ leading, orphaned, staying, masks });
}
