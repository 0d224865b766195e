/** When the jobs and timers that a scan has found run, and whether they are on. */

import { groupBy } from "../../base/group.js";
import { nameOf, type RootedPath } from "../../base/path.js";
import type { CronTarget } from "../../base/units.js";
import { CRON_PREFIX, CronCommands, callOf, targetOfCall } from "../../jobs/cron/commands.js";
import type { CronRun } from "../../jobs/cron/runs.js";
import { WouldRun } from "../../jobs/hooks/would-run.js";
import type { Job } from "../../jobs/job.js";
import type { Unit } from "../../jobs/units/unit-sets.js";
import type { Finding, Notifier, ScannedRun } from "../../plan/scan-report.js";
import { scheduleOfTimer } from "../../schedules/schedule.js";
import { linkDirectoryOf } from "../../units/directories.js";
import { InstalledUnits } from "../../units/installation.js";
import { parseUnitFile } from "../../units/unit-file.js";
import type { Surroundings } from "./surroundings.js";

const PERIODIC = /^\/etc\/(?:cron\.|periodic\/)\w+\/?$/;

/** As far as its words are the same at every run. */
function targetsOf({ form }: Job): CronTarget[] {
  const targets = form.calls.map((call) => {
    const known = "unit" in call ? -1 : call.args.findIndex((word) => /[$%]/.test(word));
    return targetOfCall("unit" in call || known < 0 ? call : { ...call, args: call.args.slice(0, known) });
  });
  return form.doubt === null && targets.every((one) => callOf(one.slice(CRON_PREFIX.length)))
    ? [...new Set(targets)]
    : [];
}

function runOf({ job, hook, off, schedule }: CronRun): ScannedRun {
  const [target = null, further] = targetsOf(job);
  return {
    path: hook.source,
    line: job.line,
    schedule: schedule?.text ?? null,
    on: off === null,
    target: further ? null : target,
  };
}

export class Runs {
  readonly #wouldRun: WouldRun;
  readonly #jobs: ReadonlyMap<string, readonly CronRun[]>;
  readonly #jobAt: ReadonlyMap<string, CronRun>;
  readonly #installed = new Map<string, InstalledUnits | null>();

  constructor(private readonly around: Surroundings) {
    this.#wouldRun = new WouldRun(around.machine.reader.root);
    const { runs } = this.#wouldRun;
    // A crontab that was too large for the scan is too large for this.
    const all = runs.crontabs().flatMap((hook) => {
      const lines = new Set(around.hooks.get(hook.path)?.jobs.map(({ line }) => line));
      const found: CronRun[] = [];
      for (const run of lines.size === 0 ? [] : runs.runsIn(hook, ({ line }) => lines.has(line)))
        if (found.push(run) === lines.size) break;
      return found;
    });
    this.#jobs = groupBy(all, ({ hook }) => hook.path);
    this.#jobAt = new Map(all.map((run) => [`${run.job.line} ${run.hook.source}`, run]));
  }

  #timer({ name, set: { scope }, file, triggers }: Unit): ScannedRun[] {
    const { reader } = this.around.machine;
    const key = linkDirectoryOf(scope);
    if (!this.#installed.has(key)) this.#installed.set(key, reader.take(InstalledUnits.read(reader.root, scope)));
    const units = this.#installed.get(key);
    const [timer, ...services] = [name, ...triggers].map((one) => units && reader.take(units.installationOf(one)));
    if (!units || !timer) return [];
    const { text } = scheduleOfTimer(
      (reader.take(units.textsOf(timer)) ?? []).flatMap((one) => parseUnitFile(one.text)),
    );
    const on = units.isEnabled(name) && [timer, ...services].every((one) => one && one.is !== "masked");
    return [{ path: file.path, line: null, schedule: text || null, on, target: null }];
  }

  #inFile(path: RootedPath): ScannedRun[] {
    const place = this.around.hooks.get(path)?.place;
    const stands = place?.is === "a cron entry" && place.syntax === "program" ? this.#wouldRun.file(path) : null;
    if (stands?.ok)
      return [
        {
          path,
          line: null,
          schedule: stands.value.schedule?.text ?? null,
          on: stands.value.standing === "enabled",
          target: null,
        },
      ];
    const timers = nameOf(path).endsWith(".timer") ? (this.around.unitsOfFile.get(path) ?? []) : [];
    return [...(this.#jobs.get(path) ?? []).map(runOf), ...timers.slice(0, 1).flatMap((unit) => this.#timer(unit))];
  }

  of({ paths, lines }: Pick<Notifier, "paths" | "lines">): ScannedRun[] {
    const inLines = lines.flatMap(({ path, line }) => this.#jobAt.get(`${line} ${path}`) ?? []);
    return [...paths.flatMap((path) => this.#inFile(path as RootedPath)), ...inLines.map(runOf)];
  }

  /** The jobs of shared crontabs that are no part of any of these, since they call no script of their own. */
  besides(known: readonly Notifier[]): Notifier[] {
    const listed = new Set(known.flatMap(({ lines }) => lines.map(({ path, line }) => `${line} ${path}`)));
    const isPeriodic = ({ job }: CronRun): boolean => job.mentions.some((word) => PERIODIC.test(word));
    const left = [...this.#jobAt].flatMap(([key, run]) =>
      run.hook.place.files !== "shared" || listed.has(key) || isPeriodic(run) ? [] : run,
    );
    return [...groupBy(left, ({ job }) => targetsOf(job).join("\0") || job.text).values()].map((same) => {
      const lines = same.map(({ job, hook }) => ({ path: hook.source, line: job.line }));
      return {
        targets: same[0] ? targetsOf(same[0].job) : [],
        paths: [],
        lines,
        missing: [],
        dangling: false,
        runs: same.map(runOf),
      };
    });
  }
}

/** Those of `targets` that some job has, and a finding for each job. */
export function scanJobs(
  wouldRun: WouldRun,
  targets: readonly CronTarget[],
): { jobs: CronTarget[]; findings: Finding[] } {
  const commands = new CronCommands(wouldRun.runs.machine, targets);
  const runs =
    targets.length === 0 ? [] : wouldRun.runs.everywhere((job) => commands.runBy(job).length > 0, commands.matters);
  const found = new Set(runs.flatMap(({ job }) => commands.runBy(job)));
  const findings = runs.map(({ job, hook, schedule, isComment }): Finding => {
    const objection = isComment ? "it is commented out" : commands.otherWorkOf(job);
    const reason = `line ${job.line} runs ${commands.runBy(job)[0]} at "${schedule?.text ?? "no time"}"`;
    return {
      path: hook.source,
      included: objection === null,
      reason: objection === null ? reason : `${reason}, but ${objection}`,
    };
  });
  const absent = targets.filter((target) => !found.has(target));
  return {
    jobs: [...found],
    findings: [
      ...findings,
      ...absent.map((path) => ({ path, included: false, reason: "it was named, but no crontab has such a job" })),
    ],
  };
}
