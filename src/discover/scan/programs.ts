/** The scripts of a footprint, and the hooks and links that refer to them. */
import { lastPart, nameOf, parentOf, type RootedPath } from "../../base/path.js";
import type { Hook } from "../references/hooks.js";
import type { Job } from "../references/job.js";
import { isLauncher } from "../references/shell.js";
import type { Footprint } from "./footprint.js";
import type { Surroundings } from "./surroundings.js";

/** Known without a package database, and whatever they are written in. */
const COMMON_TOOLS = new Set(
  `[ . : apt apt-get cat cd chmod chown cp curl cut date dnf docker dpkg echo exit export false find grep gzip head hostname
  install kill ln logger ls mail mailx mkdir mv notify-send pacman pkill printf rm rmdir rpm rsync run-parts sed sendmail
  service set sleep sort source start-stop-daemon systemctl systemd-notify tail tar tee test touch tr true wall wget xargs yum`.split(
    /\s+/,
  ),
);
const SYSTEM_PROGRAMS = /^(?:\/usr)?\/(?:s?bin|lib\w*)\//;

export class ProgramSearch {
  /** Scripts that hooks and links are matched against. */
  readonly #scripts = new Set<RootedPath>();

  constructor(
    private readonly around: Surroundings,
    private readonly footprint: Footprint,
  ) {}

  #isOurs = (path: RootedPath): boolean => this.#scripts.has(path);

  /** Why a file is no notifier's own, given the file that leads to it. */
  #generalPurpose(path: RootedPath, from: RootedPath | null): string | null {
    if (isLauncher(path)) return "it is an interpreter or a launcher";
    if (COMMON_TOOLS.has(nameOf(path)) && SYSTEM_PROGRAMS.test(path)) return "it is a common tool";
    if (from === null) return null;
    const owner = this.around.ownerOf(path);
    if (owner !== null)
      return owner.name === this.around.ownerOf(from)?.name ? null : `it belongs to the package ${owner.name}`;
    return SYSTEM_PROGRAMS.test(path) && this.around.isCompiled(path)
      ? "it is a compiled program of the system's"
      : null;
  }

  #otherUser(path: RootedPath): string | null {
    const uses = (job: Job): boolean => this.around.refers(job, (location) => location === path);
    const unit = this.around.units.find(({ file, jobs }) => !this.footprint.has(file.path) && jobs.some(uses));
    return unit === undefined ? null : `${unit.name} also runs it`;
  }

  #include(locations: readonly RootedPath[], reason: string): void {
    for (const [at, path] of locations.entries()) {
      this.footprint.include(path, at === 0 ? reason : `${locations[at - 1]} is a link to it`);
      this.#scripts.add(path);
    }
  }

  /** Takes the programs that a job of the footprint runs. A link is taken only with the file at its end. */
  addRunBy(job: Job, who: string, from: RootedPath): void {
    for (const program of job.programs) {
      const locations = this.around.resolver.locations(program).filter((path) => path !== job.file);
      const end = locations.at(-1);
      if (end === undefined && program.startsWith("/"))
        this.footprint.exclude(
          program,
          `${who} runs it, but ${isLauncher(program) ? "it is an interpreter or a launcher" : "it is not there"}`,
        );
      if (end === undefined || this.footprint.has(locations[0] ?? end)) continue;
      const followed = this.around.root.follow(end);
      const objection =
        (followed.ok && followed.value.end?.type === "file" ? null : "it is not a regular file") ??
        (isLauncher(program) ? this.#generalPurpose(program as RootedPath, null) : null) ??
        this.#generalPurpose(end, from) ??
        this.#otherUser(end);
      if (objection === null) this.#include(locations, `${who} runs it`);
      else this.footprint.exclude(locations[0] ?? end, `${who} runs it, but ${objection}`);
    }
  }

  addHook(hook: Hook, reason: string): void {
    if (hook.shared) {
      this.footprint.exclude(hook.path, `it is ${hook.is}, which is shared`);
      return;
    }
    if (this.footprint.has(hook.path)) return;
    this.#include([hook.path], reason);
    for (const job of hook.jobs) {
      // In a script, a bare name is a function or a tool far more often than the notifier.
      const programs = job.programs.filter((program) => !hook.isScript || program.startsWith("/"));
      this.addRunBy({ ...job, programs }, hook.path, hook.path);
    }
  }

  addNamed(path: RootedPath): void {
    const hook = this.around.hooks.find((one) => one.path === path);
    const objection = this.#generalPurpose(path, null);
    if (objection !== null) this.footprint.exclude(path, `it was named, but ${objection}`);
    else if (hook !== undefined) this.addHook(hook, "it was named");
    else {
      this.#include([path], "it was named");
      this.addRunBy({ file: path, line: 1, text: "", programs: [path], mentions: [] }, path, path);
    }
  }

  /** The first job of a hook that has nothing to do with the footprint. */
  #foreignJob({ isScript, jobs, path }: Hook): Job | undefined {
    const isForeignProgram = (program: string): boolean => {
      if (COMMON_TOOLS.has(lastPart(program)) || isLauncher(program)) return false;
      const locations = this.around.resolver.locations(program);
      if (locations.some((location) => this.#isOurs(location) || location === path)) return false;
      return (
        program.startsWith("/") &&
        !(
          locations[0] !== undefined &&
          this.around.isCompiled(locations.at(-1) ?? locations[0]) &&
          SYSTEM_PROGRAMS.test(program)
        )
      );
    };
    return jobs.find(
      (job) => job.programs.some(isForeignProgram) || (!isScript && !this.around.refers(job, this.#isOurs)),
    );
  }

  #considerHook(hook: Hook): void {
    const referring = hook.jobs.filter((job) => this.around.refers(job, this.#isOurs));
    if (referring.length === 0 || this.footprint.has(hook.path)) return;
    const owner = this.around.ownerOf(hook.path)?.name;
    const theirs =
      owner !== undefined &&
      ![...this.footprint.included.keys()].some((path) => this.around.ownerOf(path)?.name === owner);
    const foreign = this.#foreignJob(hook);
    const objection = hook.shared
      ? "is shared"
      : theirs
        ? `belongs to the package ${owner}`
        : foreign
          ? `does other work too (line ${foreign.line})`
          : null;
    if (objection === null)
      this.#include([hook.path], `it is ${hook.is} that refers to the notifier (line ${referring[0]?.line})`);
    else
      for (const { line, text } of referring)
        this.footprint.exclude(hook.path, `it is ${hook.is} that ${objection}; edit line ${line} by hand: ${text}`);
  }

  /** Adds hooks and links that refer to the scripts, until there are no more. */
  addReferrers(): void {
    for (let before = -1; before !== this.footprint.included.size; ) {
      before = this.footprint.included.size;
      const packages = [...this.footprint.included.keys()]
        .map((path) => this.around.ownerOf(path))
        .filter((owner) => owner !== null);
      for (const hook of this.around.hooks) {
        const namesake = packages.find(({ name, files }) => nameOf(hook.path) === name && files.includes(hook.path));
        if (namesake === undefined) this.#considerHook(hook);
        else this.addHook(hook, `it is ${hook.is} that the package ${namesake.name} ships under its own name`);
      }
      for (const link of [...this.around.links, ...new Set(packages.flatMap(({ files }) => files))]) {
        const [location, ...onward] = link.startsWith("/") ? this.around.resolver.locations(link) : [];
        const script = onward.find(this.#isOurs);
        if (location === undefined || script === undefined || this.footprint.has(location)) continue;
        this.#include(
          [location],
          `it is a ${/^rc.\.d$/.test(nameOf(parentOf(location))) ? "runlevel " : ""}link to ${script}`,
        );
      }
    }
  }

  /** Units outside the footprint that run one of these scripts, and no other program of their own. */
  unitsRunningOnly(): { readonly file: RootedPath; readonly script: RootedPath }[] {
    return this.around.units.flatMap(({ file, jobs }) => {
      const ends = jobs
        .flatMap(({ programs }) => programs)
        .filter((program) => !isLauncher(program) && !COMMON_TOOLS.has(lastPart(program)));
      const scripts = ends.map((program) => this.around.resolver.locations(program).find(this.#isOurs));
      const script = scripts[0];
      return script === undefined || scripts.includes(undefined) || this.footprint.has(file.path)
        ? []
        : [{ file: file.path, script }];
    });
  }
}
