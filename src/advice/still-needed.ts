/** What stays behind and would break: a unit or hook that uses a retired file, or needs or starts a retired unit. */

import { groupBy } from "../base/group.js";
import type { UnitName } from "../base/names.js";
import { once } from "../base/once.js";
import type { RootedPath } from "../base/path.js";
import type { Remedy, Staying } from "../base/problems/references.js";
import type { Problem, Warnings } from "../base/result.js";
import type { Audience } from "../base/units.js";
import { ROOT_PAYS } from "../jobs/budget.js";
import { isCrontab } from "../jobs/cron/crontab.js";
import { isKeyOf } from "../jobs/hooks/apt.js";
import { type Hook, jobsOf, payerOf, readHooks } from "../jobs/hooks/hooks.js";
import { givesUpLines, PLACES } from "../jobs/hooks/places.js";
import { isScript } from "../jobs/hooks/syntax.js";
import { type Job, otherWorkOf, reasonToLeave, servesOnly } from "../jobs/job.js";
import { MAX_JOBS_PER_FILE } from "../jobs/limits.js";
import type { Machine } from "../jobs/machine.js";
import { namesRetired } from "../jobs/name-filter.js";
import type { RemovedPaths } from "../jobs/removal.js";
import type { Behaviour } from "../jobs/units/unit-jobs.js";
import type { UnitSet } from "../jobs/units/unit-sets.js";

/** A retired path that a job uses, or a retired unit that it names. */
type Dependency = { readonly path: string; readonly unit: UnitName | null };

export class StillNeeded {
  readonly #said = new Set<string>();
  readonly #matters: (text: string) => boolean;

  constructor(
    private readonly machine: Machine,
    private readonly removed: RemovedPaths,
    private readonly sets: readonly UnitSet[],
    private readonly warnings: Warnings,
  ) {
    const test = once(() => namesRetired(machine.reader, removed));
    this.#matters = (text) => test()(text);
  }

  /** A shared unit is read for each home, and says the same each time. */
  #say(problem: Problem): void {
    const key = JSON.stringify(problem);
    if (!this.#said.has(key)) this.warnings.warn(problem);
    this.#said.add(key);
  }

  #isMasked(name: UnitName, manager: Audience | null): boolean {
    return manager === "system" && (this.removed.removal.masks?.includes(name) ?? false);
  }

  /** The path to report for a retired unit. Null if it is not retired, or another file will provide it. */
  #lost(name: UnitName, manager: Audience | null, otherwise: string): string | null {
    const retired = this.removed.unit(name, manager);
    if (retired === undefined) return null;
    const set = this.sets.find(({ scope }) => scope.audience === manager) ?? this.sets[1];
    return set?.has(name) && !this.#isMasked(name, manager) ? null : (retired.files?.[0] ?? otherwise);
  }

  #needsOf({ mentions, searchPath, effects, uid, file }: Job): Dependency[] {
    const paths = mentions.flatMap((word) => this.removed.goneOn(this.machine.resolver.trail(word, searchPath)));
    const units = effects.flatMap((effect) => {
      if (!("unit" in effect)) return [];
      const path = this.#lost(effect.unit, effect.ofUser ? uid : "system", file);
      return path === null ? [] : { path, unit: effect.unit };
    });
    return [...paths.map((path) => ({ path, unit: null })), ...units];
  }

  #sayOf(
    who: Staying,
    { file, line }: Pick<Job, "file" | "line">,
    needs: readonly Dependency[],
    remedy: Remedy,
    why: string | null = null,
  ): void {
    for (const { path, unit } of needs) this.#say({ is: "still-needed/job", path, unit, who, file, line, remedy, why });
  }

  /** `own` is its file, if retiring that is a way out. */
  #checkUnit(name: UnitName, unit: Behaviour, { scope }: UnitSet, file: RootedPath, own: RootedPath | null): void {
    for (const job of unit.jobs)
      this.#sayOf({ unit: name }, job, this.#needsOf(job), job.file === own ? "retire" : "edit");
    for (const needed of [...unit.triggers, ...unit.needs]) {
      const path = this.#lost(needed, scope.audience, file);
      if (path !== null)
        this.#say({ is: "still-needed/unit", path, unit: name, file, needed, remedy: own ? "retire" : "edit" });
    }
  }

  #checkUnits(set: UnitSet): void {
    const { audience } = set.scope;
    set.charge();
    const { succeeded = [] } = this.removed.removal;
    const isStopped = (name: UnitName): boolean =>
      this.#isMasked(name, audience) || succeeded.some((old) => old.name === name);
    for (const { name, path, target, enables, tier } of set.items) {
      if (target === null || enables || (tier === "vendor" && !this.#matters(target))) continue;
      const [end] = this.removed.goneOn(this.machine.resolver.trail(path));
      if (end !== undefined) this.#say({ is: "still-needed/link", path: end, unit: name });
    }
    for (const unit of set.all(this.#matters)) {
      const { name, file } = unit;
      if (!isStopped(name)) this.#checkUnit(name, unit, set, file.path, file.tier === "admin" ? file.path : null);
    }
    for (const added of set.additions()) {
      const file = set.dropIns.get(added.name)?.[0]?.path;
      if (file !== undefined && !this.removed.unit(added.name, audience))
        this.#checkUnit(added.name, added, set, file, null);
    }
  }

  #checkHook(hook: Hook): void {
    const { syntax, files, is: kind } = hook.place;
    const isRetired = this.removed.startedBy(this.machine);
    const needy: { readonly line: number; readonly needs: Dependency[]; readonly why: string | null }[] = [];
    const settings: string[] = [];
    let hasOtherWork = files === "shared";
    for (const job of jobsOf(this.machine, hook, this.#matters)) {
      const needs = this.#needsOf(job);
      if (
        needs.length > 0 &&
        needy.push({ line: job.line, needs, why: reasonToLeave(job, isRetired) }) > MAX_JOBS_PER_FILE
      ) {
        this.machine.reader.budget.report({ is: "limit-exceeded/jobs", path: hook.source, limit: MAX_JOBS_PER_FILE });
        hasOtherWork = true;
        break;
      }
      if (syntax === "apt" && job.effects.length === 0) settings.push(job.key ?? "");
      else if (isCrontab(syntax)) hasOtherWork ||= otherWorkOf(job, isRetired) !== null;
      else
        hasOtherWork ||=
          !servesOnly(job, isRetired) || !(isScript(syntax) || job.effects.some((effect) => isRetired(effect, job)));
    }
    const programs = [...new Set(needy.flatMap(({ needs }) => needs.map(({ path }) => path)))];
    hasOtherWork ||= !settings.every((key) => programs.some((program) => isKeyOf(key, program)));
    const byLine = isCrontab(syntax) ? "cron-lines" : givesUpLines(hook.place) ? "lines" : "edit";
    for (const { line, needs, why } of needy) {
      const remedy = !hasOtherWork ? "retire" : why === null ? byLine : "edit";
      this.#sayOf({ hook: hook.path, kind }, { file: hook.path, line }, needs, remedy, byLine === "edit" ? null : why);
    }
  }

  /** Only so many warnings are listed, so users' own files come last. */
  check(): void {
    const hooks = groupBy(readHooks(this.machine, PLACES), (hook) => payerOf(this.machine, hook) === ROOT_PAYS);
    const sets = groupBy(this.sets, ({ scope }) => typeof scope.audience !== "number" || scope.audience === 0);
    for (const isRoots of [true, false]) {
      for (const set of sets.get(isRoots) ?? []) this.#checkUnits(set);
      for (const hook of hooks.get(isRoots) ?? []) this.#checkHook(hook);
    }
  }
}
