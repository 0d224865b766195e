/** The programs of a footprint: those named, and those that its units and hooks run and nobody else needs. */

import { coveredBy, type RootedPath } from "../../base/path.js";
import { isCommonTool } from "../../jobs/effects.js";
import { isScript } from "../../jobs/hooks/syntax.js";
import type { Job } from "../../jobs/job.js";
import { isLauncher } from "../../jobs/shell/launchers.js";
import { SYSTEM_PROGRAMS } from "../../jobs/shell/tools.js";
import type { Unit } from "../../jobs/units/unit-sets.js";
import { initScriptOf } from "../init-scripts.js";
import type { Footprint } from "./footprint.js";
import type { ReadHook, Surroundings } from "./surroundings.js";

export class ProgramSearch {
  /** What hooks and links are matched against. One that is not there any more can still be referred to. */
  readonly programs = new Set<RootedPath>();
  readonly #namedJobs = new Set<RootedPath>();
  readonly #otherUsers = new Map<RootedPath, string | null>();

  constructor(
    private readonly around: Surroundings,
    private readonly footprint: Footprint,
  ) {}

  /** Whether a word of a job leads to or through one of the programs, or into a directory that was named. */
  leadsToOurs(word: string, { searchPath, file }: Pick<Job, "searchPath" | "file">): boolean {
    return this.around.locations(word, searchPath).some((path) => path !== file && coveredBy(this.programs, path));
  }

  /** Why a file is no notifier's own, given the file that leads to it. */
  generalPurpose(path: RootedPath, from: RootedPath | null): string | null {
    const { packages, hooks } = this.around;
    if (isLauncher(path) && !hooks.has(path)) return "it is an interpreter or a launcher";
    if (isCommonTool(path)) return "it is a common tool";
    if (from === null) return null;
    const owner = packages.ownerOf(path);
    // A package's cron job is mostly replaced by a timer of that same package.
    if (owner?.installed && this.#namedJobs.has(from) && !hooks.has(path))
      return `it belongs to the package ${owner.name}, and a successor may need it; name it to include it`;
    if (owner !== null)
      return owner.name === packages.ownerOf(from)?.name ? null : `it belongs to the package ${owner.name}`;
    return SYSTEM_PROGRAMS.test(path) && this.around.isCompiled(path)
      ? "it is a compiled program of the system's"
      : null;
  }

  /** Asked only once every unit of the footprint is in. */
  #otherUser(path: RootedPath): string | null {
    if (!this.#otherUsers.has(path)) {
      const user = this.around
        .referrersOf(path)
        .find(
          (one) => one.is === "unit" && one.job.effects.length > 0 && !this.footprint.has(one.file ?? one.job.file),
        );
      this.#otherUsers.set(path, user?.is === "unit" ? `${user.name} also runs it` : null);
    }
    return this.#otherUsers.get(path) ?? null;
  }

  /** Each location after the first is where a link leads. */
  include(locations: readonly RootedPath[], reason: string): void {
    for (const [at, path] of locations.entries()) {
      this.footprint.include(path, at === 0 ? reason : `${locations[at - 1]} is a link to it`);
      this.programs.add(path);
    }
  }

  /** A link is taken only with the file at its end. */
  #addProgram(program: string, job: Pick<Job, "searchPath" | "file">, who: string, from: RootedPath): void {
    const trail = this.around.machine.resolver.trail(program, job.searchPath);
    const locations = trail.hops.filter((path) => path !== job.file);
    const [first, end] = [locations[0], locations.at(-1)];
    if (first === undefined || end === undefined || this.footprint.has(first)) return;
    const objection =
      (trail.end === "file" || trail.end === null ? null : "it is not a regular file") ??
      (isLauncher(program) ? this.generalPurpose(program as RootedPath, null) : null) ??
      this.generalPurpose(end, from) ??
      this.#otherUser(end);
    if (objection !== null) this.footprint.exclude(first, `${who} runs it, but ${objection}`);
    else if (trail.end !== null) this.include(locations, `${who} runs it`);
    else if (!end.includes("$")) {
      this.include(locations.slice(0, -1), `${who} runs it`);
      this.addMissing(end, `${who} runs it, but it is not there`);
    }
  }

  addMissing(path: RootedPath, reason: string): void {
    this.footprint.excludeMissing(path, reason);
    this.programs.add(path);
  }

  addRunBy({ name, file, jobs, environmentFiles, set }: Unit): void {
    for (const job of jobs) for (const program of job.programs) this.#addProgram(program, job, name, file.path);
    for (const path of environmentFiles)
      this.footprint.exclude(path, `${name} reads it with EnvironmentFile=; configuration stays unless it is named`);
    const script = set.scope.audience === "system" ? initScriptOf(this.around.machine, name) : undefined;
    const hook = script === undefined ? undefined : this.around.hooks.get(script);
    if (hook === undefined) return;
    const reason = `it is an init script that would take over from ${name}`;
    const objection = this.generalPurpose(hook.path, file.path);
    if (objection === null) this.addHook(hook, reason);
    else this.footprint.exclude(hook.path, `${reason}, but ${objection}`);
  }

  addHook(hook: ReadHook, reason: string): void {
    if (hook.place.files === "shared") {
      this.footprint.exclude(hook.path, `it is ${hook.place.is}, which is shared; name the program that it runs`);
      return;
    }
    if (this.footprint.has(hook.path)) return;
    this.include([hook.path], reason);
    // In a script, a bare name is mostly a function or a tool, and a missing tool is optional.
    const isOptionalTool = (program: string): boolean =>
      SYSTEM_PROGRAMS.test(program) && this.around.machine.resolver.trail(program).end === null;
    const counts = (program: string): boolean =>
      !isScript(hook.place.syntax) || (program.startsWith("/") && !isOptionalTool(program));
    for (const job of hook.jobs)
      for (const program of job.programs.filter(counts)) this.#addProgram(program, job, hook.path, hook.path);
  }

  addNamed(path: RootedPath): void {
    const hook = this.around.hooks.get(path);
    if (hook?.place.is === "a cron entry") this.#namedJobs.add(path);
    const objection = hook === undefined ? this.generalPurpose(path, null) : null;
    if (objection !== null) this.footprint.exclude(path, `it was named, but ${objection}`);
    else if (hook !== undefined) this.addHook(hook, "it was named");
    else {
      this.include([path], "it was named");
      this.#addProgram(path, { file: path, searchPath: "" }, path, path);
    }
  }

  /** The files of the units outside the footprint that run `named`, and no other program of their own. */
  unitsRunningOnly(named: RootedPath): RootedPath[] {
    const files = new Set(this.around.referrersOf(named).flatMap((one) => (one.is === "unit" && one.file) || []));
    const runsOnlyOurs = ({ jobs }: Unit): boolean => {
      const ours = jobs.flatMap((job) =>
        job.programs.filter((one) => !isLauncher(one) && !isCommonTool(one)).map((one) => this.leadsToOurs(one, job)),
      );
      return ours.length > 0 && !ours.includes(false);
    };
    return [...files].filter(
      (file) => !this.footprint.has(file) && this.around.unitsOfFile.get(file)?.some(runsOnlyOurs),
    );
  }
}
