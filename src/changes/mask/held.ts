/** A mask that several transactions want stays until the last of them is restored. */

import type { Identity } from "../../../journal/layout.js";
import { isParked, type Manifest } from "../../../journal/manifest.js";
import { outstandingOf } from "../../../journal/marker.js";
import type { MaskEntry } from "../../../journal/mask.js";
import type { Store } from "../../../journal/store.js";
import { isUnreadable } from "../../../journal/store.js";
import { isUnitName, type UnitName } from "../../base/names.js";
import { nameOf, parentOf, type RootedPath } from "../../base/path.js";
import { type Outcome, ok } from "../../base/result.js";
import type { StoppedUnit } from "../../base/units.js";
import type { Root } from "../../disk/root.js";
import { maskPlace } from "../../survey/mask-places.js";

export type MaskHolder = Identity & {
  readonly manifest: Manifest;
  /** An earlier release recorded none for a mask that it found there. */
  readonly entry: MaskEntry | undefined;
  /** It can still be restored. Otherwise its mask is there for good. */
  readonly retired: boolean;
};

/** By the path of each entry whose undoing would unmask the unit. */
export type HeldMasks = ReadonlyMap<RootedPath, MaskHolder>;

/** The transactions that asked for a mask on a unit, and have not been put back. Oldest first. */
export function holdersOfMask(store: Store, unit: UnitName): Outcome<MaskHolder[]> {
  const identities = store.identities();
  if (!identities.ok) return identities;
  const holders: MaskHolder[] = [];
  for (const identity of identities.value) {
    const marker = store.markerOf(identity.id, identity);
    if (!marker.ok && !isUnreadable(marker.error)) return marker;
    const phase = marker.ok ? marker.value.phase : null;
    const isForGood =
      phase === "abandoned" || (phase === "discarded" && marker.ok && !outstandingOf(marker.value).wasBack);
    if (phase !== "retired" && !isForGood) continue;
    const manifest = store.manifest(identity);
    if (!manifest.ok && !isUnreadable(manifest.error)) return manifest;
    if (!manifest.ok || !manifest.value.otherTargets.includes(`mask:${unit}`)) continue;
    const entry = manifest.value.entries.find(
      (one): one is MaskEntry => one.kind === "mask" && nameOf(one.path) === unit,
    );
    holders.push({ ...identity, manifest: manifest.value, entry, retired: phase === "retired" });
  }
  return ok(holders);
}

const MASKS_OR_ABOVE = /\/systemd\/(?:system|user)(?:\.control)?$/;

/** A later transaction holds any mask that it asked for. An earlier one holds only the mask that this one joined. */
export function masksHeldAgainst(root: Root, store: Store, { sequence, entries }: Manifest): Outcome<HeldMasks> {
  const held = new Map<RootedPath, MaskHolder>();
  for (const entry of entries.filter(({ kind }) => kind === "mask" || kind === "unit")) {
    const unit = nameOf(entry.path);
    if (!isUnitName(unit) || (isParked(entry) && !MASKS_OR_ABOVE.test(parentOf(entry.path)))) continue;
    const place = maskPlace(root, unit);
    if (!place.ok) return place;
    if (place.value?.holds !== "mask" || !entry.path.startsWith(parentOf(place.value.path))) continue;
    const holders = holdersOfMask(store, unit);
    if (!holders.ok) return holders;
    const joined = (entry.kind === "mask" && entry.joins) || [];
    const others = holders.value.filter((one) => one.sequence > sequence || joined.includes(one.id));
    const holder = others.find(({ retired }) => retired) ?? others[0];
    if (holder !== undefined) held.set(entry.path, holder);
  }
  return ok(held);
}

/** The masked unit, if it ran until another transaction masked it. Whichever is restored last has to start it again. */
export function stoppedForMask(store: Store, mask: RootedPath): Outcome<StoppedUnit[]> {
  const unit = nameOf(mask) as UnitName;
  const holders = holdersOfMask(store, unit);
  if (!holders.ok) return holders;
  const running = holders.value.flatMap(({ retired, manifest }) =>
    manifest.running.filter(({ name, manager }) => retired && name === unit && manager === manifest.ownManager),
  );
  return ok(running.slice(0, 1));
}
