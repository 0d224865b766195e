/** Whether a job, or a whole hook, is part of the notifier whose programs and units are known so far. */

import { templateOf, type UnitName } from "../../base/names.js";
import { isCrontab } from "../../jobs/cron/crontab.js";
import { type Effect, isCommonTool } from "../../jobs/effects.js";
import { isKeyOf } from "../../jobs/hooks/apt.js";
import { isScript } from "../../jobs/hooks/syntax.js";
import { type IsOurs, type Job, otherWorkOf } from "../../jobs/job.js";
import { isLauncher } from "../../jobs/shell/launchers.js";
import { SYSTEM_PROGRAMS } from "../../jobs/shell/tools.js";
import type { ProgramSearch } from "./programs.js";
import type { ReadHook, Surroundings } from "./surroundings.js";

export class Belonging {
  readonly systemUnits = new Set<UnitName>();
  readonly userUnits = new Set<UnitName>();
  /** The packages that own a part of it. */
  readonly packages = new Set<string>();

  constructor(
    private readonly around: Surroundings,
    private readonly programs: ProgramSearch,
  ) {}

  #namesOurUnit(effect: Effect): boolean {
    if (!("unit" in effect)) return false;
    const names = effect.ofUser ? this.userUnits : this.systemUnits;
    return names.has(effect.unit) || names.has(templateOf(effect.unit));
  }

  startsOurs: IsOurs = (effect, job) =>
    "program" in effect
      ? this.programs.leadsToOurs(effect.program, job)
      : effect.is === "starts" && this.#namesOurUnit(effect);

  refersToOurs(job: Job): boolean {
    return (
      job.effects.some((effect) => this.#namesOurUnit(effect)) ||
      job.mentions.some((word) => this.programs.leadsToOurs(word, job))
    );
  }

  /** Whether an act is some other program's work, rather than a tool's on the notifier's behalf. */
  #isForeign(effect: Effect, job: Job, { path, place }: ReadHook): boolean {
    if (effect.is === "unknown" || effect.is === "sources") return false;
    if (!("program" in effect)) return !this.#namesOurUnit(effect);
    const { program } = effect;
    if (isCommonTool(program) || isLauncher(program) || this.startsOurs(effect, job)) return false;
    const { hops } = this.around.machine.resolver.trail(program, job.searchPath);
    const end = hops.at(-1);
    const isSystems = end !== undefined && SYSTEM_PROGRAMS.test(end);
    // In a script, a bare name is mostly a function or a tool, and a variable's value is not known.
    const isVague = program.includes("$") || (!program.includes("/") && (end === undefined || isSystems));
    if (hops.includes(path) || (isScript(place.syntax) && isVague)) return false;
    return !(isSystems && this.around.isCompiled(end));
  }

  /** A script may hand the program to a launcher that is not known here, so there naming the file is enough. */
  #runsOurs(job: Job, inScript: boolean): boolean {
    const isOurFile = (word: string): boolean =>
      this.around.machine.resolver.trail(word).end === "file" && this.programs.leadsToOurs(word, job);
    return job.effects.some((effect) => this.startsOurs(effect, job)) || (inScript && job.mentions.some(isOurFile));
  }

  /**
   * Why a hook is not the notifier's as a whole, if it is not, given its jobs that refer to it.
   * The answer completes "it is a cron entry, and …".
   */
  objectionTo(hook: ReadHook, referring: ReadonlySet<Job>): string | null {
    if (hook.place.files === "shared") return "is shared";
    const owner = this.around.packages.ownerOf(hook.path)?.name;
    if (owner !== undefined && !this.packages.has(owner)) return `belongs to the package ${owner}`;
    const inScript = isScript(hook.place.syntax);
    const running = [...referring].filter((job) => this.#runsOurs(job, inScript));
    if (running.length === 0) return "does not start the notifier";
    const ours = [
      ...new Set(running.flatMap((job) => job.programs.filter((one) => this.programs.leadsToOurs(one, job)))),
    ];
    const isOwnSetting = ({ effects, key = "" }: Job): boolean =>
      effects.length === 0 && ours.some((one) => isKeyOf(key, one));
    // Anybody may have added to a crontab that no package ships, so there each job must be certain.
    const isDoubtful = (job: Job): boolean =>
      isCrontab(hook.place.syntax) &&
      owner === undefined &&
      job.removable &&
      otherWorkOf(job, this.startsOurs) !== null;
    const isOtherWork = (job: Job): boolean =>
      isDoubtful(job) ||
      job.effects.some((effect) => this.#isForeign(effect, job, hook)) ||
      !(inScript || referring.has(job) || isOwnSetting(job));
    const other = hook.jobs.find(isOtherWork);
    return other === undefined ? null : `does other work too (line ${other.line})`;
  }
}
