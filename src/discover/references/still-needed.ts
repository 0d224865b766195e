/** What stays behind and would break: a unit or hook that runs a retired file, or a unit that needs a retired one. */

import type { Manifest } from "../../../journal/manifest.js";
import { templateOf } from "../../base/names.js";
import { coveredBy, lastPart, nameOf, type RootedPath } from "../../base/path.js";
import { OK, type Outcome, type Problem, type Warnings } from "../../base/result.js";
import type { Root } from "../../disk/root.js";
import { ALL_USERS, homeScope, homesIn, type Scope, SYSTEM } from "../units/directories.js";
import { readHooks } from "./hooks.js";
import { type Job, Resolver } from "./job.js";
import { UnitSet } from "./units.js";

/** Above this many names, every file is parsed rather than first searched for each name. */
const FEW = 64;

/** What a retirement takes. */
export type Departing = Pick<Manifest, "audiences" | "units"> & { readonly paths: ReadonlySet<string> };

function scopesOf(root: Root, { audiences }: Departing): Scope[] {
  const homes = audiences.some((audience) => typeof audience === "number") ? homesIn(root) : null;
  const own = (homes?.ok ? homes.value : []).filter(({ uid }) => audiences.includes(uid));
  return [SYSTEM, ALL_USERS, ...own.map(({ uid, path }) => homeScope(uid, path))];
}

export function warnStillNeeded(root: Root, survey: Departing, warnings: Warnings): Outcome<void> {
  const { paths } = survey;
  const gone = (path: RootedPath): boolean => coveredBy(paths, path) !== undefined;
  // A template is looked for by its prefix, which its instances share.
  const needles =
    paths.size > FEW
      ? null
      : [...paths, ...survey.units.map(({ name }) => name)].map((what) => lastPart(what).replace(/@\..*/, "@"));
  const wanted = (text: string): boolean => needles?.some((needle) => text.includes(needle)) ?? true;
  const resolver = new Resolver(root);
  const said = new Set<string>();
  const say = (problem: Problem): void => {
    const key = JSON.stringify(problem);
    if (!said.has(key)) warnings.warn(problem);
    said.add(key);
  };
  const checkJobs = (who: string, jobs: readonly Job[]): void => {
    for (const { file, line, mentions } of jobs) {
      for (const retired of mentions.flatMap((word) => resolver.locations(word)).filter(gone)) {
        say({ is: "still-needed/job", path: retired, who, file, line });
      }
    }
  };

  for (const scope of scopesOf(root, survey)) {
    const units = UnitSet.read(root, scope, gone);
    if (!units.ok) return units;
    const retired = new Map(
      survey.units.filter(({ audience }) => audience === scope.audience).map((unit) => [unit.name, unit]),
    );
    for (const { name, path, target, enables } of units.value.items) {
      const end = target === null || enables || !wanted(target) ? undefined : resolver.locations(path).find(gone);
      if (end !== undefined) say({ is: "still-needed/link", path: end, unit: name });
    }
    for (const unit of units.value.all(wanted)) {
      checkJobs(`The unit ${unit.name}`, unit.jobs);
      for (const needed of [...unit.triggers, ...unit.needs].filter((name) => !units.value.has(name))) {
        const old = retired.get(needed) ?? retired.get(templateOf(needed));
        const file = unit.file.path;
        if (old !== undefined)
          say({ is: "still-needed/unit", path: old.files[0] ?? file, unit: unit.name, file, needed });
      }
    }
  }
  const hooks = readHooks(root, [], wanted);
  if (!hooks.ok) return hooks;
  for (const { path, is, jobs } of hooks.value) if (!gone(path)) checkJobs(`${nameOf(path)}, ${is},`, jobs);
  return OK;
}
