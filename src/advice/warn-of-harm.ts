/** The warnings of a retirement, and of its preview. They are advice: failing to look does not stop the retirement. */

import type { PackageNote } from "../../journal/notes.js";
import { isUnitName } from "../base/names.js";
import { nameOf, parentOf, type RootedPath } from "../base/path.js";
import type { PackageAdvice } from "../base/problems/references.js";
import type { Warnings } from "../base/result.js";
import type { Root } from "../disk/root.js";
import { machineOf } from "../jobs/machine.js";
import { type Removal, RemovedPaths, type Retiring, removalOf } from "../jobs/removal.js";
import { readUnitSets } from "../jobs/units/unit-sets.js";
import type { Environment } from "../os/host.js";
import type { Owners, Ownership } from "../packages/owners.js";
import { warnOfInitScripts } from "./init-scripts.js";
import { runningInstallers, warnOfRunningHooks } from "./running-hooks.js";
import { StillNeeded } from "./still-needed.js";

export type Harm = {
  readonly root: Root;
  readonly owners: Owners;
  readonly environment: Environment;
  readonly changes: Retiring;
  /** A signal ends the search, though it cannot end the retirement any more. */
  readonly signalled?: () => boolean;
};

/** The package that a retired file belonged to. */
export type OwningPackage = { readonly path: RootedPath; readonly name: string; readonly version: string | null };

function adviceFor(
  path: RootedPath,
  owner: Ownership,
  { environment, changes }: Harm,
  masks: readonly string[],
  isAlias: boolean,
): PackageAdvice {
  if (owner.name === environment.DPKG_MAINTSCRIPT_PACKAGE) return "own";
  if (!owner.installed) return "purge";
  const name = nameOf(path);
  if (masks.includes(name) || changes.predecessors.some(({ old }) => old === name || old === path)) return "none";
  if (!owner.conffile && isUnitName(name) && !isAlias && parentOf(path).endsWith("/systemd/system")) return "mask";
  // Whoever masks a unit, or hands it over, means its package to stay.
  return masks.length + changes.predecessors.length > 0 ? "none" : "remove";
}

function warnPackaged(harm: Harm, { entries, masks = [] }: Removal, warnings: Warnings): OwningPackage[] {
  const owners = harm.owners.of(entries.map(({ path }) => path));
  const links = new Set(entries.filter(({ type }) => type === "link").map(({ path }) => path));
  return [...owners].map(([path, owner]) => {
    const { manager, name, version, conffile } = owner;
    const advice = adviceFor(path, owner, harm, masks, links.has(path));
    warnings.warn(
      conffile ? { is: "package-conffile", path, name, advice } : { is: "package-owned", path, manager, name, advice },
    );
    return { path, name, version };
  });
}

function warnOfWhatStays(harm: Harm, removed: RemovedPaths, warnings: Warnings): OwningPackage[] {
  const machine = machineOf(harm.root, removed, harm.signalled);
  const sets = readUnitSets(machine);
  new StillNeeded(machine, removed, sets, warnings).check();
  sets[0].charge();
  warnOfInitScripts(machine, removed, sets[0], warnings);
  const owners = warnPackaged(harm, removed.removal, warnings);
  for (const { is, problem } of [...machine.reader.gaps, ...harm.owners.reader.gaps]) {
    if (is === "limit") warnings.warn(problem);
    else if (is === "error") warnings.warn({ is: "check-failed/references", cause: problem });
  }
  return owners;
}

/**
 * Warns of what cannot wait until the files have moved, and gives the search for the rest. That says the same
 * whether or not they have `moved`. It gives the owners that it found.
 */
export function warnOfHarm(
  harm: Harm,
  warnings: Warnings,
): (moved: boolean, later: Warnings) => readonly PackageNote[] {
  const removal = removalOf(harm.changes);
  warnOfRunningHooks(harm.root, removal, runningInstallers(harm.environment), warnings);
  return (moved, later) => warnOfWhatStays(harm, new RemovedPaths(removal, moved), later);
}
