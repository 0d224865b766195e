/** The lines that `--cron-lines` and `cron:COMMAND` take from crontabs. */

import type { Piece } from "../../../journal/lines.js";
import type { RootedPath } from "../../base/path.js";
import { err, type Outcome, ok } from "../../base/result.js";
import { type Gap, ROOT_PAYS } from "../budget.js";
import { jobsOf, readHooks } from "../hooks/hooks.js";
import { PLACES } from "../hooks/places.js";
import { type Job, reasonToLeave } from "../job.js";
import type { Machine } from "../machine.js";
import { namesRetired } from "../name-filter.js";
import type { RemovedPaths } from "../removal.js";
import { ansibleLabels, isCrontab } from "./crontab.js";

export type CronLines = {
  /** Resolved: never a link. */
  readonly path: RootedPath;
  /** The lines to take from that file, given its text. A job's `#Ansible:` line is part of its piece. */
  readonly pick: (text: string) => Piece[];
};

/** The jobs that are the notifier's. `matters` is false of text that cannot be one. */
export type JobTest = { readonly isOurs: (job: Job) => boolean; readonly matters: (text: string) => boolean };

/** Those whose only work is to run a retired file or to start a retired unit. */
export function jobsOfRetired(machine: Machine, removed: RemovedPaths): JobTest {
  const isRetired = removed.startedBy(machine);
  return { isOurs: (job) => reasonToLeave(job, isRetired) === null, matters: namesRetired(machine.reader, removed) };
}

/**
 * Each crontab that stays and has such a job. It fails if one cannot be read, since that one might have too. A user's own
 * that is past a limit holds nothing up: the search for warnings reports it.
 */
export function cronLinesOf(machine: Machine, tests: readonly JobTest[]): Outcome<CronLines[]> {
  const known = machine.reader.gaps.length;
  const hooks = readHooks(
    machine,
    PLACES.filter(({ syntax }) => isCrontab(syntax)),
  );
  const isRoots = ({ payer = ROOT_PAYS }: Gap): boolean => payer === ROOT_PAYS;
  const gap = machine.reader.gaps.slice(known).find(isRoots);
  if (gap !== undefined) return err(gap.problem);
  const matters = (text: string): boolean => tests.some((test) => test.matters(text));
  const found = new Map<RootedPath, CronLines>();
  for (const hook of hooks) {
    const pick = (text: string): Piece[] => {
      const labels = ansibleLabels(text);
      const pieces: Piece[] = [];
      for (const job of jobsOf(machine, { ...hook, text }, matters)) {
        const count = labels.has(job.line) ? 2 : 1;
        if (tests.some(({ isOurs }) => isOurs(job))) pieces.push({ line: job.line - count, count });
      }
      return pieces;
    };
    const pieces = pick(hook.text);
    if (pieces.length > 0)
      found.set(hook.source, { path: hook.source, pick: (text) => (text === hook.text ? pieces : pick(text)) });
  }
  const failure = machine.reader.gaps.find(
    (one) => one.is === "error" || (one.problem.is === "limit-exceeded/work" && isRoots(one)),
  );
  return failure === undefined ? ok([...found.values()]) : err(failure.problem);
}
