/** Which links go with a retired unit, and which files of its name stay. */

import { isTemplate, templateOf, type UnitName } from "../base/names.js";
import { isResolvedPath, lastPart, nameOf, type RootedPath } from "../base/path.js";
import { type Outcome, ok } from "../base/result.js";
import { isClosed, type Root } from "../disk/root.js";
import type { UnitItem, UnitListing } from "./listing.js";

/** Where a path leads: every location after its own, and whether the last holds a file, and an empty one. */
export type Chain = { readonly hops: readonly RootedPath[]; readonly reachesFile: boolean; readonly isEmpty: boolean };

const NOWHERE: Outcome<Chain> = ok({ hops: [], reachesFile: false, isEmpty: false });

export function chainOf(root: Root, path: RootedPath): Outcome<Chain> {
  const followed = root.follow(path);
  // A route that cannot be trusted or entered leads to nothing of ours, and nor does one that is too long to record.
  if (!followed.ok) return isClosed(followed.error) ? NOWHERE : followed;
  const { hops, end } = followed.value;
  const reachesFile = end?.type === "file" && isResolvedPath(hops.at(-1));
  return ok({ hops: hops.slice(1), reachesFile, isEmpty: reachesFile && end.size === 0 });
}

/** To systemd an empty file is a mask, just as a link to /dev/null is. */
export function isMask({ hops, isEmpty }: Chain): boolean {
  return isEmpty || hops.at(-1) === "/dev/null";
}

export type LeavingUnits = {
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

export function findLinks(root: Root, { items }: UnitListing, { names, files, isTaken }: LeavingUnits): Outcome<Links> {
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
    const chain = chainOf(root, item.path);
    if (!chain.ok) return chain;
    if (chain.value.hops.some((hop) => files.has(hop))) {
      if (item.tier !== "runtime") leading.push(item);
    } else if (isMask(chain.value)) {
      if (isNamed(item.name)) masks.push(item);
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
