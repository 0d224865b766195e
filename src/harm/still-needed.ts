/** What stays behind and would break: a unit or hook that runs a retired file, or a unit that needs a retired one. */
import { templateOf } from "../base/names.js";
import { coveredBy, lastPart, nameOf, type RootedPath } from "../base/path.js";
import type { Outcome, Warnings } from "../base/problem.js";
import { OK } from "../base/result.js";
import type { Root } from "../disk/root.js";
import { readHooks } from "../references/hooks.js";
import { type Job, Resolver } from "../references/job.js";
import { UnitSet } from "../references/units.js";
import type { Survey } from "../survey/survey.js";
import { ALL_USERS, homeScope, homesIn, type Scope, SYSTEM } from "../units/directories.js";

/** Above this many names, every file is parsed rather than first searched for each name. */
const FEW = 64;
const ADVICE = "Retire that too, or make sure that the replacement provides it";

function scopesOf(root: Root, { audiences }: Survey): Scope[] {
  const homes = audiences.some((audience) => typeof audience === "number") ? homesIn(root) : null;
  const own = (homes?.ok ? homes.value : []).filter(({ uid }) => audiences.includes(uid));
  return [SYSTEM, ALL_USERS, ...own.map(({ uid, path }) => homeScope(uid, path))];
}

export function warnStillNeeded(root: Root, survey: Survey, warnings: Warnings): Outcome<void> {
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
  const say = (path: string, message: string): void => {
    if (!said.has(message)) warnings.warn({ code: "still-needed", path, message, advice: ADVICE });
    said.add(message);
  };
  const checkJobs = (who: string, jobs: readonly Job[]): void => {
    for (const { file, line, mentions } of jobs) {
      for (const retired of mentions.flatMap((word) => resolver.locations(word)).filter(gone)) {
        say(retired, `${who} stays and still uses ${retired} (${file}, line ${line}).`);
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
      if (end !== undefined) say(end, `The unit ${name} stays, and is a link to ${end}.`);
    }
    for (const unit of units.value.all(wanted)) {
      checkJobs(`The unit ${unit.name}`, unit.jobs);
      for (const needed of [...unit.triggers, ...unit.needs].filter((name) => !units.value.has(name))) {
        const old = retired.get(needed) ?? retired.get(templateOf(needed));
        if (old !== undefined)
          say(
            old.files[0] ?? unit.file.path,
            `The unit ${unit.name} (${unit.file.path}) stays and still needs ${needed}.`,
          );
      }
    }
  }
  const hooks = readHooks(root, [], wanted);
  if (!hooks.ok) return hooks;
  for (const { path, is, jobs } of hooks.value) if (!gone(path)) checkJobs(`${nameOf(path)}, ${is},`, jobs);
  return OK;
}
