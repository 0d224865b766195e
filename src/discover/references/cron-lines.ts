/** The jobs that `--cron-lines` takes: those whose only work is to run a retired file or to start a retired unit. */
import type { Piece } from "../../../journal/lines.js";
import type { RootedPath } from "../../base/path.js";
import { err, type Outcome, ok } from "../../base/result.js";
import type { Root } from "../../disk/root.js";
import { ansibleLabels, isCrontab } from "./crontab.js";
import { Departing, type Departure } from "./departure.js";
import { jobsOf, readHooks } from "./hooks.js";
import { doesOnly } from "./job.js";
import { machineOf } from "./machine.js";
import { namesRetired } from "./needles.js";
import { PLACES } from "./places.js";

export type CronLines = {
  /** Resolved: never a link. */
  readonly path: RootedPath;
  /** The lines to take from that file, given its text. A job's `#Ansible:` line is part of its piece. */
  readonly pick: (text: string) => Piece[];
};

/** Each crontab that stays and has such a job. It fails if one cannot be read, since that one might have too. */
export function cronLinesOf(root: Root, departure: Departure): Outcome<CronLines[]> {
  const departing = new Departing({ ...departure, lines: [] });
  const machine = machineOf(root, departing);
  const isRetired = departing.startedBy(machine);
  const known = machine.reader.gaps.length;
  const hooks = readHooks(
    machine,
    PLACES.filter(({ syntax }) => isCrontab(syntax)),
  );
  const gap = machine.reader.gaps[known];
  if (gap !== undefined) return err(gap.problem);
  const matters = namesRetired(machine.reader, departing);
  const found = new Map<RootedPath, CronLines>();
  for (const hook of hooks) {
    const pick = (text: string): Piece[] => {
      const labels = ansibleLabels(text);
      const pieces: Piece[] = [];
      for (const job of jobsOf(machine, { ...hook, text }, matters)) {
        const count = labels.has(job.line) ? 2 : 1;
        if (job.removable && doesOnly(job, isRetired)) pieces.push({ line: job.line - count, count });
      }
      return pieces;
    };
    const pieces = pick(hook.text);
    if (pieces.length > 0)
      found.set(hook.source, { path: hook.source, pick: (text) => (text === hook.text ? pieces : pick(text)) });
  }
  const failure = machine.reader.gaps.find(({ is }) => is === "error");
  return failure === undefined ? ok([...found.values()]) : err(failure.problem);
}
