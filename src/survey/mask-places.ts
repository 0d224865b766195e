/** Where a unit's mask goes, and what is in its way. */
import { ownPlace } from "../base/domain.js";
import type { UnitName } from "../base/names.js";
import { join, type RootedPath, rooted } from "../base/path.js";
import { type Outcome, ok, tryMap } from "../base/result.js";
import type { Root } from "../disk/root.js";
import { type Target, unpinned } from "../plan/target.js";
import { linkDirectoryOf } from "../units/directories.js";
import { chainOf, isMask } from "../units/links.js";

export const maskDirectoryIn = ({ domain }: Root): RootedPath => linkDirectoryOf(ownPlace(domain));

export type MaskPlace = { readonly path: RootedPath; readonly holds: "nothing" | "mask" | "other" };

/** Null if there is no such directory. */
function placeIn(root: Root, directory: RootedPath, name: UnitName): Outcome<MaskPlace | null> {
  return root.withParent(join(directory, name), (parent): Outcome<MaskPlace> => {
    const path = join(parent.path, name);
    const stat = parent.stat(name);
    if (!stat.ok || stat.value === null) return stat.ok ? ok({ path, holds: "nothing" }) : stat;
    const chain = chainOf(root, path);
    return chain.ok ? ok({ path, holds: isMask(chain.value) ? "mask" : "other" }) : chain;
  });
}

export function maskPlace(root: Root, name: UnitName): Outcome<MaskPlace | null> {
  return placeIn(root, maskDirectoryIn(root), name);
}

/** The files that must be parked before these units can be masked. */
export function inTheWayOfMasks(root: Root, names: readonly UnitName[]): Outcome<Target[]> {
  // The first is the one lasting directory whose files systemd would prefer to the mask.
  const directories = [rooted(`${maskDirectoryIn(root)}.control`), maskDirectoryIn(root)];
  const sought = names.flatMap((name) => directories.map((directory) => ({ directory, name })));
  const places = tryMap(sought, ({ directory, name }) => placeIn(root, directory, name));
  return places.ok
    ? ok(places.value.flatMap((place) => (place?.holds === "other" ? [unpinned(place.path)] : [])))
    : places;
}
