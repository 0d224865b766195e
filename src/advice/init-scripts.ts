/** What System V's init scripts do to a retirement: their links stay behind, or they stand in for a retired unit. */

import type { UnitName } from "../base/names.js";
import { parentOf, type RootedPath } from "../base/path.js";
import type { Warnings } from "../base/result.js";
import type { Machine } from "../jobs/machine.js";
import type { RemovedPaths } from "../jobs/removal.js";
import type { UnitSet } from "../jobs/units/unit-sets.js";
import { isInitScript, RUNLEVEL_DIRECTORIES, runlevelLinks, startsAtBoot } from "../units/runlevels.js";

/** The script that systemd makes a service from when no file provides one of this name. */
export function initScriptOf({ reader, resolver, isGone }: Machine, unit: UnitName): RootedPath | undefined {
  const stem = /^([^@]*)\.service$/.exec(unit)?.[1];
  const candidates =
    stem === undefined ? [] : [`/etc/init.d/${stem}`, `/etc/init.d/${stem}.sh`, `/etc/rc.d/init.d/${stem}`];
  for (const candidate of candidates.filter((path) => reader.has(path as RootedPath))) {
    const { hops, end } = resolver.trail(candidate);
    const last = hops.at(-1);
    if (last !== undefined && end === "file" && !hops.some(isGone) && (reader.stat(last)?.mode ?? 0) & 0o100)
      return hops[0];
  }
  return undefined;
}

export function warnOfInitScripts(
  machine: Machine,
  { removal }: RemovedPaths,
  system: UnitSet,
  warnings: Warnings,
): void {
  const { reader, isGone } = machine;
  const linksTo = (script: RootedPath): RootedPath[] =>
    (reader.take(runlevelLinks(reader.root, script)) ?? []).filter((link) => !isGone(link));
  for (const { path } of removal.entries.filter(({ path }) => path.startsWith("/etc/") && isInitScript(path))) {
    const links = linksTo(path);
    if (links.length > 0) warnings.warn({ is: "still-needed/runlevels", path, links });
  }
  for (const { name, audience, files = [] } of removal.units) {
    const isReplaced = system.has(name) || removal.masks?.includes(name);
    const path = audience !== "system" || files.length === 0 || isReplaced ? undefined : initScriptOf(machine, name);
    if (path !== undefined)
      warnings.warn({ is: "unit-takes-over/init-script", path, unit: name, atBoot: linksTo(path).some(startsAtBoot) });
  }
}

export function isRunlevelLink(path: RootedPath): boolean {
  return RUNLEVEL_DIRECTORIES.includes(parentOf(path));
}
