/** The jobs of crontabs with what a successor inherits from each: whether it runs, and when. One that is commented out counts too. */

import { MAX_CONFIG_BYTES } from "../../base/limits.js";
import { once } from "../../base/once.js";
import { parsePath, rooted } from "../../base/path.js";
import type { Schedule, Why } from "../../base/units.js";
import { cronTimesOf } from "../../schedules/cron-times.js";
import { inexactSchedule, scheduleOfCalendars, scheduleOfPeriod } from "../../schedules/schedule.js";
import { type Effect, onlyServes } from "../effects.js";
import { type Hook, jobsOf, readHooks } from "../hooks/hooks.js";
import { PLACES } from "../hooks/places.js";
import type { Job } from "../job.js";
import type { Machine } from "../machine.js";
import { isCompiled } from "../reader.js";
import { type ScriptText, underSystemd } from "../shell/under-systemd.js";
import { type CronSyntax, cronLineOf, isCrontab } from "./crontab.js";
import { CronDaemon } from "./daemon.js";

/** `off` is why it does not run. */
export type Running = { readonly off: Why | null; readonly schedule: Schedule | null };

export type CronRun = Running & { readonly job: Job; readonly hook: Hook; readonly isComment: boolean };

export const EXECUTABLE = 0o111;
const COMMENTED_JOB = /^[ \t]*#[# \t]*(?=[\d*@])(.*)/gm;
const ZONE_NAME = /^[A-Za-z][\w+-]*(?:\/[\w+-]+)*$/;
const ANACRON_PERIODS = new Map(Object.entries({ 1: "daily", 7: "weekly", "@annually": "yearly" }));

const isProgram = (start: Buffer): boolean => isCompiled(start) || start.toString("latin1", 0, 2) === "#!";

export function offFor(text: string, scriptText: ScriptText): Why | null {
  return ({ works: null, yields: "yields", stopped: "stopped" } as const)[underSystemd(text, scriptText)];
}

export class CronRuns {
  readonly #daemon: CronDaemon;
  readonly crontabs: () => readonly Hook[];

  constructor(readonly machine: Machine) {
    this.#daemon = new CronDaemon(machine);
    this.crontabs = once(() =>
      readHooks(
        machine,
        PLACES.filter(({ syntax }) => isCrontab(syntax)),
      ),
    );
  }

  scriptText: ScriptText = (program) => {
    const { reader, resolver } = this.machine;
    const path = program.startsWith("/") ? resolver.trail(program).hops.at(-1) : undefined;
    const isSmall = path !== undefined && (reader.stat(path)?.size ?? 0) <= MAX_CONFIG_BYTES;
    return isSmall ? reader.textAt(path, MAX_CONFIG_BYTES, null) : null;
  };

  /** Whether `chmod -x` has switched off all that these jobs run. A missing program says nothing: its package may have gone first. */
  areDisarmed(jobs: readonly Job[]): boolean {
    const { reader, resolver } = this.machine;
    const work = jobs.flatMap(({ effects }) => effects).filter((effect) => !onlyServes(effect));
    const isDisarmed = (effect: Effect): boolean => {
      const isDirect = effect.is === "runs" && effect.isScript === undefined && effect.program.startsWith("/");
      const path = isDirect ? resolver.trail(effect.program).hops.at(-1) : undefined;
      const stat = path === undefined ? null : reader.stat(path);
      if (path === undefined || stat?.type !== "file" || stat.mode & EXECUTABLE) return false;
      return reader.at(path, (directory, name) => isProgram(reader.start(directory, name))) === true;
    };
    return work.length > 0 && work.every(isDisarmed);
  }

  #knowsZone(zone: string): boolean {
    const [zones, { reader }] = ["/usr/share/zoneinfo", this.machine];
    const file = parsePath(`${zones}/${zone}`);
    return ZONE_NAME.test(zone) && file.ok && (zone === "UTC" || !reader.has(rooted(zones)) || reader.has(file.value));
  }

  /** Null if it never comes. */
  #scheduleOf(syntax: CronSyntax, when: string, zone: string): Schedule | null {
    if (syntax === "anacrontab")
      return scheduleOfPeriod(ANACRON_PERIODS.get(when) ?? when.replace(/^@/, "").replace(/^\d+$/, "every $& days"));
    const times = cronTimesOf(when, this.#daemon.dialect, zone);
    const text = when.replace(/\s+/g, " ") + (zone && ` in ${zone}`);
    if (times === "invalid") return null;
    if ("inexact" in times) return inexactSchedule(text, times.inexact);
    if (zone !== "" && !this.#knowsZone(zone))
      return inexactSchedule(text, "has a CRON_TZ that is not a time zone's name");
    return times.length === 0 ? null : scheduleOfCalendars(text, times);
  }

  /** Each `CRON_TZ`, with the place in the text from which it holds. Debian's cron knows none. */
  #zonesIn(text: string): { readonly line: number; readonly zone: string }[] {
    if (this.#daemon.dialect === "debian" || !text.includes("CRON_TZ")) return [];
    return text.split("\n").flatMap((one, at) => {
      const read = cronLineOf("crontab", one.trim());
      return read !== null && "name" in read && read.name === "CRON_TZ" ? { line: at + 1, zone: read.value } : [];
    });
  }

  /** `matters` is false of text that cannot be a job which `isMeant`. */
  *runsIn(hook: Hook, isMeant: (job: Job) => boolean, matters = (_text: string): boolean => true): Generator<CronRun> {
    const syntax = hook.place.syntax as CronSyntax;
    const isJob = (text: string): boolean => {
      const read = cronLineOf(syntax, text);
      return (
        read !== null && "when" in read && (syntax === "anacrontab" || cronTimesOf(read.when, "cronie") !== "invalid")
      );
    };
    const comments = new Set<number>();
    let [line, counted] = [1, 0];
    const text = hook.text.replace(COMMENTED_JOB, (whole, job: string, offset: number) => {
      for (; counted < offset; counted++) if (hook.text[counted] === "\n") line++;
      return isJob(job) && comments.add(line) ? job : whole;
    });
    const [faultAt, zones] = [once(() => this.#daemon.faultsIn(hook)), once(() => this.#zonesIn(hook.text))];
    for (const job of jobsOf(this.machine, { ...hook, text, target: null }, matters)) {
      const read = isMeant(job) ? cronLineOf(syntax, job.text) : null;
      if (read === null || "name" in read) continue;
      const isComment = comments.has(job.line);
      const schedule = this.#scheduleOf(syntax, read.when, zones().findLast((one) => one.line < job.line)?.zone ?? "");
      const off =
        offFor(read.command, this.scriptText) ??
        (isComment ? "commented" : (faultAt()(job.line, job.text) ?? (schedule === null ? "never-due" : null))) ??
        (this.areDisarmed([job]) ? "disarmed" : null);
      yield { job, hook, isComment, schedule, off };
    }
  }

  everywhere(isMeant: (job: Job) => boolean, matters: (text: string) => boolean): CronRun[] {
    return this.crontabs().flatMap((hook) => [...this.runsIn(hook, isMeant, matters)]);
  }
}
