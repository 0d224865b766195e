/** The warnings of a retirement, and of its preview. They are advice: failing to look does not stop the retirement. */
import { isParked, type Manifest } from "../../../journal/manifest.js";
import { isUnitDirectory, isUnitName } from "../../base/names.js";
import { nameOf, parentOf } from "../../base/path.js";
import type { PackageAdvice } from "../../base/problems/references.js";
import type { Warnings } from "../../base/result.js";
import type { Predecessor } from "../../base/units.js";
import type { Root } from "../../disk/root.js";
import type { Environment } from "../../host/host.js";
import { Departing, type Departure } from "./departure.js";
import { warnOfInitScripts } from "./init-scripts.js";
import { machineOf } from "./machine.js";
import { Packages } from "./packages.js";
import { runningInstallers, warnOfRunningHooks } from "./running-hooks.js";
import { StillNeeded } from "./still-needed.js";
import { readUnitSets } from "./units.js";

export type Harm = {
  readonly root: Root;
  readonly rootPath: string;
  readonly environment: Environment;
  readonly changes: Pick<Manifest, "entries" | "units"> & { readonly predecessors: readonly Predecessor[] };
};

function departureOf({ entries, units, predecessors }: Harm["changes"]): Departure {
  return {
    entries: entries.filter(isParked),
    units,
    succeeded: predecessors.map(({ old }) => old).filter(isUnitName),
  };
}

function warnPackaged(packages: Packages, departure: Departure, caller: string | undefined, warnings: Warnings): void {
  const { entries, masks = [], succeeded = [] } = departure;
  const owners = packages.ownersOf(entries.map(({ path }) => path));
  const settled = new Set<string>([...masks, ...succeeded]);
  // Whoever masks a package's unit, or hands it over, means that package to stay.
  const staying = new Set([...owners].filter(([path]) => settled.has(nameOf(path))).map(([, { name }]) => name));
  for (const [path, { manager, name, conffile }] of owners) {
    const unit = nameOf(path);
    const canMask =
      !conffile && isUnitName(unit) && isUnitDirectory(parentOf(path)) && parentOf(path).endsWith("/system");
    let advice: PackageAdvice = canMask ? "mask" : "remove";
    if (name === caller) advice = "own";
    else if (settled.size > 0 && (staying.has(name) || !canMask)) advice = "none";
    if (conffile) warnings.warn({ is: "package-conffile", path, name, advice });
    else warnings.warn({ is: "package-owned", path, manager, name, advice });
  }
}

function warnOfWhatStays({ root, rootPath, environment }: Harm, departing: Departing, warnings: Warnings): void {
  const { departure } = departing;
  const machine = machineOf(root, departing);
  const sets = readUnitSets(machine);
  const stillNeeded = new StillNeeded(machine, departing, sets, warnings);
  for (const set of sets) stillNeeded.checkUnits(set);
  stillNeeded.checkHooks();
  warnOfInitScripts(machine, departing, sets[0], warnings);
  if (departure.entries.length > 0)
    warnPackaged(new Packages(machine.reader, rootPath), departure, environment.DPKG_MAINTSCRIPT_PACKAGE, warnings);
  for (const { is, problem } of machine.reader.gaps) {
    if (is === "limit") warnings.warn(problem);
    else if (is === "error") warnings.warn({ is: "check-failed/references", cause: problem });
  }
}

/**
 * Warns of what cannot wait until the files have moved, and gives the search for the rest. That says the same
 * whether or not they have `moved`, so it can run while systemd reloads.
 */
export function warnOfHarm(harm: Harm, warnings: Warnings): (moved: boolean, later: Warnings) => void {
  const departure = departureOf(harm.changes);
  warnOfRunningHooks(harm.root, departure, runningInstallers(harm.environment), warnings);
  return (moved, later) => warnOfWhatStays(harm, new Departing(departure, moved), later);
}
