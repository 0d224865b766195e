/** Everything in a root that may be part of a notifier, whoever owns it. */

import { isTrigger } from "../../base/names.js";
import type { RootedPath } from "../../base/path.js";
import { type Effect, isCommonTool, onlyServes } from "../../jobs/effects.js";
import { isNotifiersOwn } from "../../jobs/hooks/places.js";
import { isScript } from "../../jobs/hooks/syntax.js";
import type { Job } from "../../jobs/job.js";
import { isLauncher } from "../../jobs/shell/launchers.js";
import type { UnitSet } from "../../jobs/units/unit-sets.js";
import { isSharedDirectory } from "../../survey/shared-directories.js";
import type { UnitItem } from "../../units/listing.js";
import { isRunlevelLink } from "../init-scripts.js";
import type { ReadHook, Surroundings } from "./surroundings.js";
import type { Seed } from "./trace.js";

/** `seed` is what to scan, and `path` is where that is, or would be. */
export type Lead = { readonly seed: Seed; readonly path: RootedPath };

const OWN_UNIT = "mothball-recover.service";
const STARTS_PROGRAMS = /\.(?:service|timer|path|socket)$/;
const TESTS = /(?:\[|\btest|command -v)\s/;

/** A user's unit is named by its path, and so is one whose name would pass for an option. */
function unitLead({ scope }: UnitSet, { name, path }: UnitItem): Lead {
  return { path, seed: scope.audience === "system" && !name.startsWith("-") ? name : path };
}

/** Services come first, since a named service leads to all its triggers. */
function unitLeads({ units }: Surroundings): Lead[] {
  return units
    .filter(({ name, file }) => STARTS_PROGRAMS.test(name) && file.tier !== "runtime" && name !== OWN_UNIT)
    .sort((a, b) => Number(isTrigger(a.name)) - Number(isTrigger(b.name)))
    .map(({ set, file }) => unitLead(set, file));
}

/** Links to a unit, or to an init script, that is no longer there. */
function danglingLeads({ sets, links, machine: { resolver } }: Surroundings): Lead[] {
  const isLeftOver = (set: UnitSet, { name, path, tier, target }: UnitItem): boolean => {
    if (tier !== "admin" || target === null || target === "/dev/null" || !STARTS_PROGRAMS.test(name)) return false;
    // systemd goes by the name of a link in `.wants`, wherever that leads.
    return resolver.trail(path).end === null && set.unit(set.realName(name)) === null;
  };
  const ofUnits = sets.flatMap((set) =>
    set.items.filter((item) => isLeftOver(set, item)).map((item) => unitLead(set, item)),
  );
  const ofScripts = [...links].filter(isRunlevelLink).flatMap((path) => {
    const { hops, end } = resolver.trail(path);
    return end === null ? { path, seed: hops.at(-1) ?? path } : [];
  });
  return [...ofUnits, ...ofScripts];
}

function hookLeads({ place, path, jobs }: ReadHook): Lead[] {
  const startsSomething = place.syntax === "program" || jobs.some(({ effects }) => !effects.every(onlyServes));
  return isNotifiersOwn(place) && startsSomething ? [{ path, seed: path }] : [];
}

/** The programs that a shared file's lines run. */
function lineLeads({ machine, hooks }: Surroundings, { place, jobs }: ReadHook): Lead[] {
  if (place.files !== "shared") return [];
  // A start-up file tests for many a program that it can do without.
  const optional = new Set(
    isScript(place.syntax) ? jobs.flatMap((job) => (TESTS.test(job.text) ? job.mentions : [])) : [],
  );
  const leadOf = (effect: Effect, { searchPath }: Job): Lead | [] => {
    if (
      !("program" in effect) ||
      isCommonTool(effect.program) ||
      isLauncher(effect.program) ||
      /[$*?]/.test(effect.program)
    )
      return [];
    const { hops, end } = machine.resolver.trail(effect.program, searchPath);
    const [path] = hops;
    if (path === undefined || (end === null ? optional.has(effect.program) || isSharedDirectory(path) : end !== "file"))
      return [];
    const isSettings =
      hooks.get(path)?.place.files === "shared" || (effect.is === "sources" && path.startsWith("/etc/"));
    return isSettings ? [] : { path, seed: path };
  };
  return jobs.flatMap((job) => job.effects.flatMap((effect) => leadOf(effect, job)));
}

/** Those that lead to the most come first. */
export function leadsIn(around: Surroundings): Lead[] {
  const hooks = [...around.hooks.values()];
  return [
    ...unitLeads(around),
    ...danglingLeads(around),
    ...hooks.flatMap(hookLeads),
    ...hooks.flatMap((hook) => lineLeads(around, hook)),
  ];
}
