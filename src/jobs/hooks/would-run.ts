/** Whether a cron entry, a hook or a program is in force, and when it runs: the state that its successor inherits. */
import { once } from "../../base/once.js";
import { lastPart, nameOf, parentOf, type RootedPath, rooted } from "../../base/path.js";
import { err, type Outcome, ok } from "../../base/result.js";
import type { Predecessor } from "../../base/units.js";
import type { Root } from "../../disk/root.js";
import { joinSchedules, scheduleOfPeriod } from "../../schedules/schedule.js";
import { ROOT_PAYS } from "../budget.js";
import { isCrontab } from "../cron/crontab.js";
import { CronRuns, EXECUTABLE, offFor, type Running } from "../cron/runs.js";
import type { Job } from "../job.js";
import { machineOf } from "../machine.js";
import { namesAny } from "../name-filter.js";
import { type Hook, jobsOf, readHook, readHooks } from "./hooks.js";
import { placePathsOf } from "./place-paths.js";
import { PLACES } from "./places.js";

export type JobStanding = Pick<Predecessor, "standing" | "why" | "schedule">;

/** Which lines of a shared file are meant. A job that is commented out has the text that it would have without the `#`. */
export type MeantLines = (job: Job) => boolean;

const SWITCHED_OFF = /^(?:Hidden\s*=\s*true|X-GNOME-Autostart-enabled\s*=\s*false|disable\s*=\s*yes)\b/im;
const PERIODIC = /^\/etc\/(?:cron\.|periodic\/)(\w+)$/;

const ON: Running = { off: null, schedule: null };
const OFF: Running = { off: "would-not-run", schedule: null };

/** A job that leaves its work to systemd says nothing. With no job at all, it is off. */
export function standingOfRuns(runs: readonly Running[]): JobStanding {
  const live = runs.filter(({ off }) => off !== "commented");
  const counted = (live.length > 0 ? live : runs).filter(({ off }) => off !== "yields");
  if (runs.length > 0 && counted.length === 0) return { standing: "absent", why: "yields", schedule: null };
  const on = counted.filter(({ off }) => off === null);
  const schedule = joinSchedules((on.length > 0 ? on : counted).flatMap((one) => one.schedule ?? []));
  if (on.length > 0) return { standing: "enabled", why: null, schedule };
  return { standing: "disabled", why: (counted[0] ?? OFF).off, schedule };
}

export class WouldRun {
  readonly runs: CronRuns;

  constructor(root: Root, signalled?: () => boolean) {
    this.runs = new CronRuns(machineOf(root, undefined, signalled));
  }

  #leadsTo(path: RootedPath): (job: Job) => boolean {
    const { resolver } = this.runs.machine;
    return ({ effects, searchPath }) =>
      effects.some((effect) => "program" in effect && resolver.trail(effect.program, searchPath).hops.includes(path));
  }

  /** A line of a crontab runs such a directory, unless it leaves that to anacron. */
  #periodic(directory: RootedPath, period: string): Running[] {
    const hasAnacron = this.runs.machine.reader.has(rooted("/usr/sbin/anacron"));
    const all = this.runs.everywhere(this.#leadsTo(directory), (text) => text.includes(directory));
    const runs = all.filter(({ job, hook }) =>
      hook.place.syntax === "anacrontab" ? hasAnacron : !(hasAnacron && job.text.includes("anacron")),
    );
    return runs.length > 0 ? runs : [{ off: null, schedule: scheduleOfPeriod(period) }];
  }

  #program({ path, source, text }: Hook, jobs: () => readonly Job[]): Running[] {
    const { reader } = this.runs.machine;
    const [, period] = PERIODIC.exec(parentOf(path)) ?? [];
    const idle = period === undefined ? null : offFor(source === path ? text : source, this.runs.scriptText);
    const unable = (reader.stat(source)?.mode ?? 0) & EXECUTABLE ? null : "not-executable";
    const off = idle ?? unable ?? (period !== undefined && this.runs.areDisarmed(jobs()) ? "disarmed" : null);
    return (period === undefined ? [ON] : this.#periodic(parentOf(path), period)).map((one) => ({
      ...one,
      off: off ?? one.off,
    }));
  }

  #hook(hook: Hook, isMeant?: MeantLines): readonly Running[] {
    const { syntax } = hook.place;
    if (isCrontab(syntax)) return [...this.runs.runsIn(hook, isMeant ?? (() => true))];
    const jobs = once(() =>
      [...jobsOf(this.runs.machine, { ...hook, target: null }, () => true)].filter(({ effects }) => effects.length > 0),
    );
    if (isMeant !== undefined && !jobs().some(isMeant)) return [];
    if (syntax === "program") return this.#program(hook, jobs);
    return syntax === "script" || (!SWITCHED_OFF.test(hook.text) && jobs().length > 0) ? [ON] : [OFF];
  }

  /** Outside every known place, a program stands as the jobs that run it do. With none, it would run if it is executable. */
  #unplaced(path: RootedPath, mode: number): readonly Running[] {
    const { machine } = this.runs;
    const [isMeant, matters] = [this.#leadsTo(path), namesAny([lastPart(path)])];
    const others = readHooks(
      machine,
      PLACES.filter(({ syntax }) => !isCrontab(syntax)),
    );
    const runs = [
      ...this.runs.everywhere(isMeant, matters),
      ...others.filter((hook) => [...jobsOf(machine, hook, matters)].some(isMeant)).flatMap((hook) => this.#hook(hook)),
    ];
    return runs.length > 0 ? runs : [mode & EXECUTABLE ? ON : { ...OFF, off: "not-executable" }];
  }

  #at(path: RootedPath, isMeant: MeantLines | undefined): readonly Running[] | null {
    const { machine } = this.runs;
    const { reader, resolver } = machine;
    const stat = reader.stat(resolver.trail(path).hops.at(-1) ?? path);
    if (stat?.type !== "file") return [OFF];
    const placePath = PLACES.flatMap((place) => placePathsOf(machine, place)).find(({ path: at, isDirectory }) =>
      isDirectory ? resolver.trail(at).hops.at(-1) === parentOf(path) : resolver.trail(at).hops.includes(path),
    );
    if (placePath === undefined) return isMeant === undefined ? this.#unplaced(path, stat.mode) : null;
    const hook = reader.at(path, (directory) => readHook(machine, placePath, directory, nameOf(path)));
    return hook === null ? [{ ...OFF, off: "wrong-name" }] : this.#hook(hook, isMeant);
  }

  /** The meant lines of the scripts that cron runs from its periodic directories. */
  periodicJobs(isMeant: MeantLines, matters: (text: string) => boolean): Job[] {
    const { machine } = this.runs;
    const places = PLACES.filter(({ is, syntax }) => is === "a cron entry" && syntax === "program");
    return readHooks(machine, places).flatMap((hook) => {
      const jobs = [...jobsOf(machine, hook, matters)].filter(isMeant);
      return jobs.length > 0 && this.#hook(hook).some(({ off }) => off === null) ? jobs : [];
    });
  }

  /** What could not be read may have said otherwise. But no user's own file holds the answer up. */
  checked<T>(answer: T): Outcome<T> {
    const gap = this.runs.machine.reader.gaps.find(
      ({ is, payer = ROOT_PAYS }) => is === "error" || (is === "limit" && payer === ROOT_PAYS),
    );
    return gap === undefined ? ok(answer) : err(gap.problem);
  }

  /** `path` is resolved. */
  file(path: RootedPath): Outcome<JobStanding> {
    return this.checked(standingOfRuns(this.#at(path, undefined) ?? []));
  }

  /** The meant jobs of a shared file. Null if it is in no known place. */
  lines(path: RootedPath, isMeant: MeantLines): Outcome<readonly Running[] | null> {
    return this.checked(this.#at(path, isMeant));
  }
}
