/** What refers to a footprint's programs and units: its own hooks and links, and lines in others' files. */

import { isUnitName, templateOf, type UnitName } from "../../base/names.js";
import type { RootedPath } from "../../base/path.js";
import { isNotifiersOwn } from "../../jobs/hooks/places.js";
import { type Job, reasonToLeave } from "../../jobs/job.js";
import { serviceOf } from "../../jobs/removal.js";
import type { Ownership } from "../../packages/owners.js";
import { isInitScript } from "../../units/runlevels.js";
import { isRunlevelLink } from "../init-scripts.js";
import { Belonging } from "./belonging.js";
import type { Footprint } from "./footprint.js";
import { selectLines } from "./lines.js";
import type { ProgramSearch } from "./programs.js";
import type { ReadHook, Referrer, Surroundings } from "./surroundings.js";
import type { UnitSearch } from "./units.js";

export class ReferrerSearch {
  readonly #belonging: Belonging;
  /** The jobs that refer to the footprint, in each hook that has any. */
  readonly #referring = new Map<ReadHook, Set<Job>>();
  /** The programs and units whose referrers have been looked at. */
  readonly #followed = new Set<RootedPath | UnitName>();
  /** The links that the footprint's packages ship, wherever those are. */
  readonly #packagedLinks: RootedPath[] = [];

  constructor(
    private readonly around: Surroundings,
    private readonly footprint: Footprint,
    private readonly programs: ProgramSearch,
    units: UnitSearch,
  ) {
    this.#belonging = new Belonging(around, programs);
    const { systemUnits, userUnits } = this.#belonging;
    for (const [{ scope }, names] of units.names)
      for (const name of names) (scope.audience === "system" ? systemUnits : userUnits).add(name);
  }

  #addLink(link: RootedPath): void {
    const [location, ...onward] = this.around.machine.resolver.trail(link).hops;
    const program = onward.find((path) => this.programs.leadsToOurs(path, { file: link, searchPath: "" }));
    if (location === undefined || program === undefined || this.footprint.has(location)) return;
    this.programs.include([location], `it is a ${isRunlevelLink(location) ? "runlevel link" : "link"} to ${program}`);
  }

  /** The hooks that a package ships under its own name go with its other files. */
  #addPackage({ name, files }: Ownership): void {
    const { packages, hooksNamed, machine } = this.around;
    this.#belonging.packages.add(name);
    for (const hook of hooksNamed.get(name) ?? []) {
      if (isNotifiersOwn(hook.place) && packages.ownerOf(hook.path)?.name === name)
        this.programs.addHook(hook, `it is ${hook.place.is} that the package ${name} ships under its own name`);
    }
    for (const file of files()) {
      const [link, onward] = file.startsWith("/") ? machine.resolver.trail(file).hops : [];
      if (link !== undefined && onward !== undefined) this.#packagedLinks.push(link);
    }
  }

  /** Learns the packages of the files that are in, and the services that systemd makes from init scripts among them. */
  #learnFromFiles(): void {
    const { packages, sets } = this.around;
    packages.learn([...this.footprint.included.keys()]);
    for (const path of this.footprint.included.keys()) {
      const owner = packages.ownerOf(path);
      if (owner !== null && !this.#belonging.packages.has(owner.name)) this.#addPackage(owner);
      const service = isInitScript(path) ? serviceOf(path) : null;
      if (isUnitName(service) && !sets[0]?.has(service)) this.#belonging.systemUnits.add(service);
    }
  }

  /** Gives the hook, if that is what refers. */
  #note(referrer: Referrer): ReadHook | null {
    if (referrer.is === "link") this.#addLink(referrer.path);
    if (referrer.is === "link" || !this.#belonging.refersToOurs(referrer.job)) return null;
    const { job } = referrer;
    if (referrer.is === "hook") {
      this.#referring.set(referrer.hook, (this.#referring.get(referrer.hook) ?? new Set<Job>()).add(job));
      return referrer.hook;
    }
    if (!this.footprint.has(referrer.file ?? job.file))
      this.footprint.exclude(job.file, `${referrer.name} stays and uses the notifier; ${byHand(job)}`);
    return null;
  }

  /** One step outward from the programs and units that are new. */
  #widen(): void {
    this.#learnFromFiles();
    const { systemUnits, userUnits } = this.#belonging;
    const known = [...this.programs.programs, ...[...systemUnits, ...userUnits].map(templateOf)];
    const fresh = known.filter((what) => !this.#followed.has(what));
    for (const what of fresh) this.#followed.add(what);
    const hooks = new Set(
      fresh.flatMap((what) => this.around.referrersOf(what).flatMap((one) => this.#note(one) ?? [])),
    );
    for (const link of this.#packagedLinks) this.#addLink(link);
    for (const hook of hooks) {
      const referring = this.#referring.get(hook) ?? new Set<Job>();
      const [first] = referring;
      if (!this.footprint.has(hook.path) && this.#belonging.objectionTo(hook, referring) === null)
        this.programs.include([hook.path], `it is ${hook.place.is} that refers to the notifier (line ${first?.line})`);
    }
  }

  /** Of a hook that stays, the lines that do nothing else are in, and the others are reported. */
  #addLines(hook: ReadHook, referring: ReadonlySet<Job>): void {
    const what = `it is ${hook.place.is}, and ${this.#belonging.objectionTo(hook, referring) ?? "stays"}`;
    const jobs = [...referring].sort((a, b) => a.line - b.line);
    const { selected, left } = this.around.isEditable(hook)
      ? selectLines(hook, jobs, (job) => reasonToLeave(job, this.#belonging.startsOurs))
      : { selected: [], left: new Map(jobs.map((job) => [job, "the file is binary, hard-linked or immutable"])) };
    this.footprint.includeLines(selected, what);
    for (const [at, [job, why]] of [...left].sort(([a], [b]) => a.line - b.line).entries()) {
      this.footprint.linesLeft.push({ path: hook.source, line: job.line });
      this.footprint.exclude(hook.source, `${at === 0 ? `${what}; ` : ""}${byHand(job)} (${why})`);
    }
  }

  /** Each hook or link that is taken may be referred to in turn, so this goes on until no more are. */
  addAll(): void {
    for (let before = -1; before !== this.footprint.included.size; this.#widen()) before = this.footprint.included.size;
    for (const [hook, referring] of this.#referring)
      if (!this.footprint.has(hook.path)) this.#addLines(hook, referring);
  }
}

function byHand({ line, text }: Job): string {
  return `edit line ${line} by hand: ${text}`;
}
