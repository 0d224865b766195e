/** Cron jobs that stay, and run what an OLD ran. They would do the work a second time, beside its successor. */

import { piecesOf } from "../../journal/lines.js";
import { isParked } from "../../journal/manifest.js";
import type { UnitName } from "../base/names.js";
import { coveredBy, type RootedPath } from "../base/path.js";
import type { CronTarget } from "../base/units.js";
import type { Changes, Surveying } from "../changes/survey.js";
import { CronCommands, callOf, commandText, targetOfCall } from "../jobs/cron/commands.js";
import { isCommonTool } from "../jobs/effects.js";
import type { Job } from "../jobs/job.js";
import type { OldUnits } from "./old-unit.js";

/** A common tool is the same job only with the same arguments. Any other program is, whatever its options. */
function targetOf(words: readonly string[]): CronTarget | null {
  const call = callOf(commandText(words));
  if (call === null || "unit" in call) return null;
  const firstOption = isCommonTool(call.program) ? -1 : call.args.findIndex((word) => /^[-$]/.test(word));
  return targetOfCall({ ...call, args: firstOption < 0 ? call.args : call.args.slice(0, firstOption) });
}

export function warnOfDoubles(
  { wouldRun, warnings }: Surveying,
  { entries }: Changes,
  ran: OldUnits["commands"],
): void {
  const successors = new Map<CronTarget | null, UnitName>(
    ran.map(({ words, successor }) => [targetOf(words), successor]),
  );
  const targets = [...successors.keys()].filter((target) => target !== null);
  if (targets.length === 0) return;
  const { runs } = wouldRun();
  const commands = new CronCommands(runs.machine, targets);
  const parked = new Set(entries.filter(isParked).map(({ path }) => path));
  const isGone = (path: RootedPath): boolean => coveredBy(parked, path) !== undefined;
  const isCut = (source: RootedPath, { line }: Job): boolean =>
    entries.some(
      (entry) =>
        entry.kind === "lines" &&
        entry.path === source &&
        piecesOf(entry).some((one) => one.line < line && line <= one.line + one.count),
    );
  // A job whose program is parked cannot run, and has a warning of its own.
  const isBroken = ({ programs, searchPath }: Job): boolean =>
    programs.some((word) => runs.machine.resolver.trail(word, searchPath).hops.some(isGone));
  const isMeant = (job: Job): boolean => commands.matters(job.text) && commands.runBy(job).length > 0;
  const say = (job: Job, path: RootedPath, isLine: boolean): void => {
    const [target] = commands.runBy(job);
    const successor = successors.get(target ?? null);
    if (target !== undefined && successor !== undefined && !isGone(path) && !isBroken(job))
      warnings.warn({ is: "still-running/beside", path, line: job.line, successor, target: isLine ? target : path });
  };
  for (const { job, hook, off } of runs.everywhere(isMeant, commands.matters))
    if (off === null && !isCut(hook.source, job)) say(job, hook.path, true);
  for (const job of wouldRun().periodicJobs(isMeant, commands.matters)) say(job, job.file, false);
}
