/** The OLDs that are off only because of a handover, and that installing their own package would not switch on again. */

import { isParked, type Manifest } from "../../journal/manifest.js";
import { isUnitName } from "../base/names.js";
import { nameOf } from "../base/path.js";
import { type Outcome, ok, tryMap } from "../base/result.js";
import type { Handover } from "../base/units.js";
import type { Root } from "../disk/root.js";
import { conffilesAmong } from "../packages/conffiles.js";
import { hasVendorFile, helperKnows } from "../packages/helper-records.js";
import { InstalledUnits } from "../units/installation.js";

/** `removed` says that its package is not installed now. */
export type StrandedOld = { readonly path: string; readonly owner: string; readonly removed: boolean };

/** A successor that the administrator has switched off since speaks for its OLD. Its links outlast its package. */
function isStillWanted(root: Root, { standing, successor, audience, home }: Handover): Outcome<boolean> {
  const units = standing === "enabled" ? InstalledUnits.read(root, { audience, home }) : ok(null);
  return units.ok ? ok(units.value?.isEnabled(successor) ?? standing === "disabled") : units;
}

/** debhelper forgets a unit only when its package is purged. */
function isOfRemovedPackage(root: Root, { old, successor, audience, standing }: Handover): boolean {
  if (!isUnitName(old) || old === successor || standing !== "enabled") return false;
  return helperKnows(root, old, audience) && !hasVendorFile(root, old, audience);
}

/** To dpkg a parked conffile was deleted on purpose, and to debhelper a unit without its links was disabled. */
export function oldsOfOtherPackages(
  root: Root,
  { handovers, entries }: Manifest,
  caller: string,
): Outcome<StrandedOld[]> {
  const parked = new Set<string>(entries.filter(isParked).map(({ path }) => path));
  const names = new Set<string>(entries.filter(({ kind }) => kind === "unit").map(({ path }) => nameOf(path)));
  const packaged = handovers.filter(({ home }) => home === null);
  const conffiles = conffilesAmong(root, new Set(packaged.map(({ old }) => old).filter((old) => parked.has(old))));
  if (!conffiles.ok) return conffiles;
  const found = tryMap(packaged, (handover): Outcome<StrandedOld[]> => {
    const { old } = handover;
    const owner = conffiles.value.get(old)?.owner;
    const isLeftOver = !names.has(old) && isOfRemovedPackage(root, handover);
    if (!isLeftOver && (!owner || owner.name === caller)) return ok([]);
    const wanted = isStillWanted(root, handover);
    return wanted.ok
      ? ok(wanted.value ? [{ path: old, owner: owner?.name ?? "", removed: owner?.removed ?? true }] : [])
      : wanted;
  });
  return found.ok ? ok(found.value.flat()) : found;
}
