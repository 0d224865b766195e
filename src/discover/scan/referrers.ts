/** What refers to a footprint's programs and units: hooks and links that are its own, and lines in files that are not. */

import { templateOf, type UnitName } from "../../base/names.js";
import { nameOf, parentOf, type RootedPath } from "../../base/path.js";
import { type Act, isCommonTool, SYSTEM_PROGRAMS } from "../references/acts.js";
import { isKeyOf } from "../references/apt.js";
import { serviceOf } from "../references/departure.js";
import { doesOnly, type Job } from "../references/job.js";
import { isLauncher } from "../references/launchers.js";
import { isScript } from "../references/syntax.js";
import { isInitScript } from "../units/runlevels.js";
import type { Footprint } from "./footprint.js";
import { selectLines } from "./lines.js";
import type { ProgramSearch } from "./programs.js";
import type { ReadHook, Referrer, Surroundings } from "./surroundings.js";
import type { UnitSearch } from "./units.js";

export class ReferrerSearch {
  /** The jobs that refer to the footprint, in each hook that has any. */
  readonly #referring = new Map<ReadHook, Set<Job>>();
  readonly #seen = new Set<string>();
  readonly #packages = new Set<string>();
  readonly #packageLinks: RootedPath[] = [];
  readonly #systemUnits = new Set<string>();
  readonly #userUnits = new Set<string>();

  constructor(
    private readonly around: Surroundings,
    private readonly footprint: Footprint,
    private readonly programs: ProgramSearch,
    units: UnitSearch,
  ) {
    for (const [{ scope }, names] of units.names)
      for (const name of names) (scope.audience === "system" ? this.#systemUnits : this.#userUnits).add(name);
  }

  #namesOurs(act: Act): boolean {
    if (!("unit" in act)) return false;
    const names = act.ofUser ? this.#userUnits : this.#systemUnits;
    return names.has(act.unit) || names.has(templateOf(act.unit));
  }

  #isOurs = (act: Act, job: Job): boolean =>
    "program" in act ? this.programs.leadsToOurs(act.program, job) : act.is === "starts" && this.#namesOurs(act);

  #refers(job: Job): boolean {
    return (
      job.acts.some((act) => this.#namesOurs(act)) || job.mentions.some((word) => this.programs.leadsToOurs(word, job))
    );
  }

  #isForeign(act: Act, job: Job, { path, place }: ReadHook): boolean {
    if (act.is === "unknown" || act.is === "sources") return false;
    if (!("program" in act)) return !this.#namesOurs(act);
    const { program } = act;
    if (isCommonTool(program) || isLauncher(program) || this.#isOurs(act, job)) return false;
    // In a script, a bare name is a function or a tool, and a variable's value is not known.
    if (isScript(place.syntax) && (!program.startsWith("/") || program.includes("$"))) return false;
    const { hops } = this.around.machine.resolver.trail(program, job.searchPath);
    const end = hops.at(-1);
    return !hops.includes(path) && !(end !== undefined && SYSTEM_PROGRAMS.test(end) && this.around.isCompiled(end));
  }

  /** Why a hook is not the footprint's as a whole, if it is not. It completes "it is a cron entry that …". */
  #objection(hook: ReadHook, referring: ReadonlySet<Job>): string | null {
    if (hook.place.files === "shared") return "is shared";
    const owner = this.around.packages.ownerOf(hook.path)?.name;
    if (owner !== undefined && !this.#packages.has(owner)) return `belongs to the package ${owner}`;
    const inScript = isScript(hook.place.syntax);
    const run = [...referring].flatMap((job) =>
      job.acts.flatMap((act) => (this.#isOurs(act, job) ? ("program" in act ? act.program : "") : [])),
    );
    // A script may hand the program to a launcher that is not known here, so naming the file itself is enough.
    const namesProgram = (job: Job): boolean =>
      job.mentions.some(
        (word) => this.around.machine.resolver.trail(word).end === "file" && this.programs.leadsToOurs(word, job),
      );
    if (run.length === 0 && !(inScript && [...referring].some(namesProgram))) return "does not run the notifier";
    const names = [...new Set(run)];
    const isOwnSetting = ({ acts, key }: Job): boolean =>
      acts.length === 0 && names.some((name) => isKeyOf(key ?? "", name));
    const foreign = hook.jobs.find(
      (job) =>
        job.acts.some((act) => this.#isForeign(act, job, hook)) ||
        !(inScript || referring.has(job) || isOwnSetting(job)),
    );
    return foreign === undefined ? null : `does other work too (line ${foreign.line})`;
  }

  #addLink(link: RootedPath): void {
    const [location, ...onward] = this.around.machine.resolver.trail(link).hops;
    const script = onward.find((path) => this.programs.leadsToOurs(path, { file: link, searchPath: "" }));
    if (location === undefined || script === undefined || this.footprint.has(location)) return;
    const kind = /^rc.\.d$/.test(nameOf(parentOf(location))) ? "runlevel link" : "link";
    this.programs.include([location], `it is a ${kind} to ${script}`);
  }

  /** A package's own links, and the hooks that it ships under its own name, go with its other files. */
  #addPackageOf(path: RootedPath): void {
    const { packages, hooksNamed } = this.around;
    const owner = packages.ownerOf(path);
    if (owner === null || this.#packages.has(owner.name)) return;
    this.#packages.add(owner.name);
    for (const hook of hooksNamed.get(owner.name) ?? []) {
      if (
        hook.place.files === "shared" ||
        hook.place.syntax === "logrotate" ||
        packages.ownerOf(hook.path)?.name !== owner.name
      )
        continue;
      this.programs.addHook(hook, `it is ${hook.place.is} that the package ${owner.name} ships under its own name`);
    }
    for (const file of owner.files())
      if (file.startsWith("/") && this.around.locations(file).length > 1) this.#packageLinks.push(file as RootedPath);
  }

  #note(referrer: Referrer, touched: Set<ReadHook>): void {
    if (referrer.is === "link") this.#addLink(referrer.path);
    else if (!this.#refers(referrer.job)) return;
    else if (referrer.is === "hook") {
      const { hook, job } = referrer;
      this.#referring.set(hook, (this.#referring.get(hook) ?? new Set<Job>()).add(job));
      touched.add(hook);
    } else if (!this.footprint.has(referrer.file ?? referrer.job.file)) {
      const { file, line, text } = referrer.job;
      this.footprint.exclude(file, `${referrer.name} stays and uses the notifier; edit line ${line} by hand: ${text}`);
    }
  }

  /** Each hook or link that is taken may be referred to in turn, so this goes on until no more are. */
  addAll(): void {
    for (let before = -1; before !== this.footprint.included.size; ) {
      before = this.footprint.included.size;
      this.around.packages.learn([...this.footprint.included.keys()]);
      for (const path of this.footprint.included.keys()) {
        this.#addPackageOf(path);
        if (isInitScript(path) && !this.around.sets[0]?.has(serviceOf(path) as UnitName))
          this.#systemUnits.add(serviceOf(path));
      }
      const touched = new Set<ReadHook>();
      const units = [...this.#systemUnits, ...this.#userUnits].map((name) => templateOf(name as UnitName));
      for (const key of [...this.programs.programs, ...units]) {
        if (this.#seen.has(key)) continue;
        this.#seen.add(key);
        for (const referrer of this.around.referrers.get(key)) this.#note(referrer, touched);
      }
      for (const link of this.#packageLinks) this.#addLink(link);
      for (const hook of touched) {
        const referring = this.#referring.get(hook) ?? new Set<Job>();
        const [first] = referring;
        if (this.footprint.has(hook.path) || this.#objection(hook, referring) !== null) continue;
        this.programs.include([hook.path], `it is ${hook.place.is} that refers to the notifier (line ${first?.line})`);
      }
    }
    for (const [hook, referring] of this.#referring)
      if (!this.footprint.has(hook.path)) this.#addLines(hook, referring);
  }

  /** Of a hook that stays, the lines that do nothing else are in, and the others are reported. */
  #addLines(hook: ReadHook, referring: ReadonlySet<Job>): void {
    const what = `${hook.place.is} that ${this.#objection(hook, referring) ?? "stays"}`;
    const jobs = [...referring].sort((a, b) => a.line - b.line);
    const { selected, taken } = selectLines(
      hook,
      jobs.filter((job) => job.removable && doesOnly(job, this.#isOurs)),
    );
    this.footprint.includeLines(selected, `it is ${what}, so only these lines are taken`);
    for (const job of jobs)
      if (!taken.has(job))
        this.footprint.exclude(hook.source, `it is ${what}; edit line ${job.line} by hand: ${job.text}`);
  }
}
