/** What `deb-systemd-helper` remembers of a packaged unit, also after its package has been removed. */

import type { UnitName } from "../base/names.js";
import { parsePath, type RootedPath } from "../base/path.js";
import type { Audience } from "../base/units.js";
import type { Stat } from "../disk/disk.js";
import type { Root } from "../disk/root.js";
import { ALL_USERS, SYSTEM } from "../units/directories.js";

function directoryOf(audience: Audience, of: "enabled" | "masked"): string {
  return `/var/lib/systemd/deb-systemd-${audience === "system" ? "" : "user-"}helper-${of}`;
}

/** It lists the links that enable the unit. */
export function helperRecordOf(unit: UnitName, audience: Audience): RootedPath {
  return `${directoryOf(audience, "enabled")}/${unit}.dsh-also` as RootedPath;
}

/** No package has units in a home. */
function statOf(root: Root, audience: Audience, text: string): Stat | null {
  const path = parsePath(text);
  const found = path.ok && typeof audience !== "number" ? root.follow(path.value) : null;
  return found?.ok ? found.value.end : null;
}

export function helperKnows(root: Root, unit: UnitName, audience: Audience): boolean {
  return (statOf(root, audience, helperRecordOf(unit, audience))?.size ?? 0) > 0;
}

/** Packages built with an older debhelper mask their units when they are removed. That is no choice of the administrator's. */
export function helperHasMasked(root: Root, unit: UnitName, audience: Audience): boolean {
  return statOf(root, audience, `${directoryOf(audience, "masked")}/${unit}`) !== null;
}

export function hasVendorFile(root: Root, unit: UnitName, audience: Audience): boolean {
  const { vendor } = audience === "system" ? SYSTEM : ALL_USERS;
  return vendor.some((directory) => statOf(root, "system", `${directory}/${unit}`)?.type === "file");
}
