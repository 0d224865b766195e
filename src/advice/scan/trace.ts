/** From a few targets to the footprint of their notifier. */
import type { UnitName } from "../../base/names.js";
import type { RootedPath } from "../../base/path.js";
import { Footprint } from "./footprint.js";
import { ProgramSearch } from "./programs.js";
import { ReferrerSearch } from "./referrers.js";
import type { Surroundings } from "./surroundings.js";
import { UnitSearch } from "./units.js";

export type Seed = RootedPath | UnitName;

const isUnit = (seed: Seed): seed is UnitName => !seed.startsWith("/");

export function trace(around: Surroundings, seeds: readonly Seed[]): Footprint {
  const footprint = new Footprint();
  const units = new UnitSearch(around, footprint);
  const programs = new ProgramSearch(around, footprint);
  const others = new Map<RootedPath, boolean>();
  for (const seed of seeds) {
    if (isUnit(seed)) units.addName(seed);
    else {
      const { hops, end } = around.machine.resolver.trail(seed);
      const [path = seed] = hops;
      if (!units.addPath(path)) others.set(path, end !== null || hops.length > 1);
    }
  }
  units.addRelated();
  for (const [path, isThere] of others) {
    if (isThere) programs.addNamed(path);
    else programs.addMissing(path, "it was named, but it is not there");
  }
  const namedUnits = units.units.length;
  // Only for what was named: a script reached from one unit does not pull in another that runs it.
  for (const path of others.keys())
    for (const file of programs.unitsRunningOnly(path)) units.addPath(file, `it runs ${path}`);
  units.addRelated();
  units.addLinksAndDropIns();
  // Anyone can write a unit in a home that runs the named script, and must not choose what else goes that way.
  for (const [at, unit] of units.units.entries())
    if (at < namedUnits || unit.set.scope.home === null) programs.addRunBy(unit);
  new ReferrerSearch(around, footprint, programs, units).addAll();
  return footprint;
}
