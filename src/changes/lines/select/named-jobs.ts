/** The jobs that `cron:COMMAND` names: which of them go, and how each such OLD stands. */

import { ownPlace } from "../../../base/domain.js";
import { groupBy } from "../../../base/group.js";
import { coveredBy, type RootedPath } from "../../../base/path.js";
import type { Outcome } from "../../../base/result.js";
import { type CronTarget, isCronTarget, NO_OLD_SETTINGS, type Predecessor } from "../../../base/units.js";
import { CronCommands } from "../../../jobs/cron/commands.js";
import type { JobTest } from "../../../jobs/cron/lines.js";
import type { CronRun } from "../../../jobs/cron/runs.js";
import { type JobStanding, standingOfRuns } from "../../../jobs/hooks/would-run.js";
import { cronTargetsOf } from "../../../survey/targets.js";
import type { Changes, Surveying } from "../../survey.js";

export type NamedJobs = {
  /** Null if no job is to go. */
  readonly test: JobTest | null;
  /** `left` are the crontabs whose lines could not be taken. */
  readonly predecessors: (left: (path: RootedPath) => boolean) => Predecessor[];
  /** A job that stays in force runs something that would be parked. */
  readonly needsTheRest: boolean;
};

export const NO_NAMED_JOBS: NamedJobs = { test: null, predecessors: () => [], needsTheRest: false };

export function findNamedJobs(surveying: Surveying, earlier: Changes): Outcome<NamedJobs> {
  const { plan, warnings, recognised } = surveying;
  const [targets, wouldRun] = [cronTargetsOf(plan), surveying.wouldRun()];
  const { machine } = wouldRun.runs;
  const commands = new CronCommands(machine, targets);
  const found = wouldRun.runs.everywhere((job) => commands.runBy(job).length > 0, commands.matters);
  const byTarget = groupBy(
    found.flatMap((run) => commands.runBy(run.job).map((target) => ({ target, run }))),
    ({ target }) => target,
  );
  const runsOf = (target: CronTarget): CronRun[] => byTarget.get(target)?.map(({ run }) => run) ?? [];
  const parked = new Set(earlier.entries.map(({ path }) => path));
  const isParked = (path: RootedPath): boolean => coveredBy(parked, path) !== undefined;
  const olds = new Set<string>(plan.successors.map(({ old }) => old));

  // An OLD with a job that cannot go stays whole. So may another, if a job runs both.
  const kept = new Set<CronTarget>();
  const otherWorkOf = ({ job, hook }: CronRun): string | null =>
    isParked(hook.path) ? null : commands.otherWorkOf(job, (target) => !kept.has(target));
  const holdsBack = (run: CronRun): boolean => run.off === null && otherWorkOf(run) !== null;
  const said = new Set<CronRun>();
  for (let known = -1; known < kept.size; ) {
    known = kept.size;
    for (const target of targets.filter((one) => !kept.has(one))) {
      const staying = runsOf(target).filter(holdsBack);
      for (const run of staying.filter((one) => !said.has(one) && said.add(one))) {
        const { file: path, line } = run.job;
        warnings.warn({ is: "still-running/mixed-job", path, line, target, why: otherWorkOf(run) ?? "" });
      }
      if (staying.length > 0 && olds.has(target)) kept.add(target);
    }
  }
  for (const target of targets) if (runsOf(target).length === 0) warnings.note({ is: "target-absent/job", target });

  const standingOf = (target: CronTarget, left: (path: RootedPath) => boolean): JobStanding => {
    const runs = runsOf(target);
    const stands: JobStanding = runs.length === 0 ? { ...NO_OLD_SETTINGS, standing: "absent" } : standingOfRuns(runs);
    if (kept.has(target)) return { ...stands, standing: "kept", why: "other-work" };
    const stays = runs.some(({ off, hook }) => off === null && (earlier.kept || left(hook.source)));
    return stays ? { ...stands, standing: "kept" } : stands;
  };
  const predecessors: NamedJobs["predecessors"] = (left) =>
    plan.successors.flatMap(({ old, new: successor }) => {
      if (!isCronTarget(old)) return [];
      const one = {
        ...NO_OLD_SETTINGS,
        ...standingOf(old, left),
        old,
        successor,
        ...ownPlace(surveying.root.domain),
      } as const;
      // Once NAME has handed over, only an OLD that has come back does so again.
      return recognised === null || one.standing === "enabled" ? [one] : [];
    });
  const needsTheRest = [...kept]
    .flatMap(runsOf)
    .some(
      ({ off, hook, job }) =>
        off === null &&
        (isParked(hook.path) ||
          job.mentions.some((word) => machine.resolver.trail(word, job.searchPath).hops.some(isParked))),
    );
  const isOurs: JobTest["isOurs"] = (job) => commands.otherWorkOf(job, (target) => !kept.has(target)) === null;
  return wouldRun.checked({ test: { isOurs, matters: commands.matters }, predecessors, needsTheRest });
}
