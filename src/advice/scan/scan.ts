/** From a few targets to a plan for the whole notifier, with digests. It reads, and never runs anything. */

import { isUnitName } from "../../base/names.js";
import { coveredBy, type RootedPath } from "../../base/path.js";
import type { Progress } from "../../base/progress.js";
import { err, OK, type Outcome, ok, tryMap, type Warnings } from "../../base/result.js";
import type { Root } from "../../disk/root.js";
import { WouldRun } from "../../jobs/hooks/would-run.js";
import { EMPTY_PLAN, type Plan } from "../../plan/plan.js";
import type { Finding, Notifier } from "../../plan/scan-report.js";
import { NO_PINS, type Target } from "../../plan/target.js";
import { KIND_OF_TYPE } from "../../survey/candidates.js";
import { Homes } from "../../survey/homes.js";
import { locateAll } from "../../survey/locate.js";
import type { Footprint } from "./footprint.js";
import { inventory } from "./inventory.js";
import { scanJobs } from "./runs.js";
import { Surroundings } from "./surroundings.js";
import { type Seed, trace } from "./trace.js";

export type Scanned = { readonly plan: Plan; readonly findings: readonly Finding[] };

function planOf(root: Root, footprint: Footprint, progress: Progress): Outcome<Plan> {
  const targets: Target[] = [];
  const items = [...footprint.included.values()];
  const located = locateAll(root, items, progress, ({ path, kind, byName }, { found }) => {
    if (found === null) return OK;
    const byTarget = found.target !== undefined && kind !== "unit";
    const pins = byTarget
      ? { digests: NO_PINS, linkTargets: [found.target] }
      : { digests: [found.sha256], linkTargets: NO_PINS };
    targets.push({ what: byName ?? path, kind: kind ?? KIND_OF_TYPE[found.type], ...pins });
    return OK;
  });
  if (!located.ok) return located;
  return ok({
    ...EMPTY_PLAN,
    targets,
    lines: footprint.lines.map(({ path, selector }) => ({ path, selector })),
    // Installers pick a minute at random, so on another machine the same job is a different line.
    cronLines: footprint.lines.some(({ isCronJob }) => isCronJob),
    masks: [...footprint.masks],
  });
}

/** A failed read fails the scan, unless it is in a home. That, and whatever is closed or too large, is warned of. */
function reportGaps({ machine, packages }: Surroundings, warnings: Warnings): Outcome<void> {
  const homes = new Set(machine.homes.map(({ home }) => home));
  for (const { is, problem } of machine.reader.gaps) {
    const isInHome = problem.is === "io-error" && coveredBy(homes, problem.path as RootedPath) !== undefined;
    if (is === "error" && !isInHome) return err(problem);
    warnings.warn(is === "limit" ? problem : { is: "check-failed/scan", cause: problem, closed: is === "closed" });
  }
  if (packages.rpmIsSilent) warnings.warn({ is: "check-failed/rpm" });
  return OK;
}

/** Refuses what could not be retired. Under `~/`, only the homes that have the path count. */
function seedsOf(root: Root, named: readonly Target[], progress: Progress, warnings: Warnings): Outcome<Seed[]> {
  const homes = new Homes(root, warnings);
  const matches = tryMap(named, ({ what }) => (isUnitName(what) ? ok([]) : homes.expand(what)));
  if (!matches.ok) return matches;
  const seeds: Seed[] = named.flatMap(({ what }) => (isUnitName(what) ? what : []));
  const allowed = locateAll(
    root,
    matches.value.flat(),
    progress,
    ({ home }, { path, found }) => {
      if (home === null || found !== null) seeds.push(path);
      return OK;
    },
    homes,
  );
  return allowed.ok ? ok(seeds) : allowed;
}

export function scan(
  root: Root,
  rootPath: string,
  { targets: named, jobs }: Pick<Plan, "targets" | "jobs">,
  progress: Progress,
  warnings: Warnings,
): Outcome<Scanned> {
  const seeds = seedsOf(root, named, progress, warnings);
  if (!seeds.ok) return seeds;
  const around = new Surroundings(root, rootPath);
  const footprint = trace(around, seeds.value);
  const reported = reportGaps(around, warnings);
  const plan = reported.ok ? planOf(root, footprint, progress) : reported;
  if (!plan.ok) return plan;
  const wouldRun = new WouldRun(root);
  const ofJobs = scanJobs(wouldRun, jobs);
  return wouldRun.checked({
    plan: { ...plan.value, jobs: ofJobs.jobs },
    findings: [...footprint.findings(), ...ofJobs.findings],
  });
}

export function listUnowned(root: Root, rootPath: string, warnings: Warnings): Outcome<Notifier[]> {
  const around = new Surroundings(root, rootPath);
  const notifiers = inventory(around);
  const reported = reportGaps(around, warnings);
  return reported.ok ? ok(notifiers) : reported;
}
