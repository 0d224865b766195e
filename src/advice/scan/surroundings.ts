/** Everything in a root that a scan has to know about, read once and indexed by what it refers to. */

import { groupBy } from "../../base/group.js";
import { isUnitName, templateOf, type UnitName } from "../../base/names.js";
import { ancestorsOf, join, nameOf, parsePath, type RootedPath } from "../../base/path.js";
import type { Root } from "../../disk/root.js";
import { type Hook, jobsOf, readHooks } from "../../jobs/hooks/hooks.js";
import { PLACES } from "../../jobs/hooks/places.js";
import type { Job } from "../../jobs/job.js";
import { MAX_JOBS_PER_FILE } from "../../jobs/limits.js";
import { type Machine, machineOf } from "../../jobs/machine.js";
import { isCompiled } from "../../jobs/reader.js";
import { STANDARD_PATH } from "../../jobs/shell/scope.js";
import { readUnitSets, type Unit, type UnitSet } from "../../jobs/units/unit-sets.js";
import { Packages } from "../../packages/owners.js";
import type { UnitItem } from "../../units/listing.js";
import { RUNLEVEL_DIRECTORIES } from "../../units/runlevels.js";

export type ReadHook = Hook & { readonly jobs: readonly Job[] };

/** What refers to a path or a unit. A unit with no `file` is known only by its drop-ins. */
export type Referrer =
  | { readonly is: "hook"; readonly hook: ReadHook; readonly job: Job }
  | { readonly is: "unit"; readonly name: UnitName; readonly file: RootedPath | null; readonly job: Job }
  | { readonly is: "link"; readonly path: RootedPath };

class Index<Key, Value> {
  readonly #values = new Map<Key, Value[]>();

  add(keys: readonly Key[], value: Value): void {
    for (const key of new Set(keys)) this.#values.get(key)?.push(value) ?? this.#values.set(key, [value]);
  }

  keys(): Iterable<Key> {
    return this.#values.keys();
  }

  get(key: Key): readonly Value[] {
    return this.#values.get(key) ?? [];
  }
}

export class Surroundings {
  readonly machine: Machine;
  readonly packages: Packages;
  readonly sets: readonly UnitSet[];
  readonly units: readonly Unit[];
  readonly hooks = new Map<RootedPath, ReadHook>();
  /** The links in program and runlevel directories. */
  readonly links = new Set<RootedPath>();
  /** By a path that they lead to or through, or by a unit's name. */
  readonly #referrers = new Index<RootedPath | UnitName, Referrer>();
  /** For a directory, the paths in it that are referred to. It is made if a directory is asked about. */
  #inside: Index<RootedPath, RootedPath> | undefined;
  /** The units that trigger or need a unit. Here and below, a template's name stands for its instances too. */
  readonly dependents = new Index<UnitName, Unit>();
  /** The files and links that bear a unit's name, or lead to a file that does. */
  readonly itemsAbout = new Index<UnitName, { readonly item: UnitItem; readonly set: UnitSet }>();
  readonly dropInsOf = new Index<UnitName, { readonly unit: UnitName; readonly set: UnitSet }>();
  readonly #editable = new Map<ReadHook, boolean>();
  readonly unitsOfFile: ReadonlyMap<RootedPath, readonly Unit[]>;
  readonly hooksNamed: ReadonlyMap<string, readonly ReadHook[]>;

  constructor(root: Root, rootPath: string) {
    this.machine = machineOf(root);
    this.packages = new Packages(this.machine.reader, rootPath);
    this.sets = readUnitSets(this.machine);
    this.units = this.sets.flatMap((set) => set.all());
    this.unitsOfFile = groupBy(this.units, ({ file }) => file.path);
    for (const unit of this.units) {
      unit.set.charge();
      this.dependents.add([...unit.triggers, ...unit.needs].map(templateOf), unit);
      for (const job of unit.jobs) this.#addJob({ is: "unit", name: unit.name, file: unit.file.path, job });
    }
    for (const set of this.sets) this.#addSet(set);
    for (const hook of readHooks(this.machine, PLACES)) this.#addHook(hook);
    this.hooksNamed = groupBy(this.hooks.values(), ({ path }) => nameOf(path));
    this.#addLinks();
  }

  /** Every location that a word leads to or through. */
  locations(word: string, searchPath?: string): RootedPath[] {
    const { hops, through } = this.machine.resolver.trail(word, searchPath);
    return [...hops, ...through];
  }

  /** What refers to a unit, to a file, or to anything in a directory. */
  referrersOf(what: RootedPath | UnitName): readonly Referrer[] {
    if (isUnitName(what) || this.machine.resolver.trail(what).end !== "directory") return this.#referrers.get(what);
    if (this.#inside === undefined) {
      this.#inside = new Index();
      for (const key of this.#referrers.keys()) if (!isUnitName(key)) this.#inside.add(ancestorsOf(key), key);
    }
    return [what, ...this.#inside.get(what)].flatMap((path) => this.#referrers.get(path));
  }

  #addJob(referrer: Extract<Referrer, { job: Job }>): void {
    const { mentions, searchPath, effects, file } = referrer.job;
    // A hook that is a link does not refer to itself.
    const paths = mentions.flatMap((word) => this.locations(word, searchPath)).filter((path) => path !== file);
    const units = effects.flatMap((effect) => ("unit" in effect ? templateOf(effect.unit) : []));
    this.#referrers.add([...paths, ...units], referrer);
  }

  #addSet(set: UnitSet): void {
    set.charge();
    for (const item of set.items) {
      const onward = item.target === null ? [] : this.machine.resolver.trail(item.path).hops.map(nameOf);
      this.itemsAbout.add([item.name, ...onward].filter(isUnitName).map(templateOf), { item, set });
    }
    for (const unit of set.dropIns.keys()) if (isUnitName(unit)) this.dropInsOf.add([templateOf(unit)], { unit, set });
    for (const { name, jobs } of set.additions())
      for (const job of jobs) this.#addJob({ is: "unit", name, file: null, job });
  }

  #addHook(found: Hook): void {
    const jobs: Job[] = [];
    const hook = { ...found, jobs };
    this.hooks.set(hook.path, hook);
    for (const job of jobsOf(this.machine, found, () => true)) {
      if (jobs.length === MAX_JOBS_PER_FILE) {
        this.machine.reader.budget.report({ is: "limit-exceeded/jobs", path: hook.source, limit: MAX_JOBS_PER_FILE });
        return;
      }
      jobs.push(job);
      this.#addJob({ is: "hook", hook, job });
    }
  }

  #addLinks(): void {
    const { reader, homes } = this.machine;
    const inHomes = homes.flatMap(({ home }) => [`${home}/bin`, `${home}/.local/bin`]);
    for (const parsed of [...STANDARD_PATH.split(":"), ...inHomes, ...RUNLEVEL_DIRECTORIES].map(parsePath)) {
      if (!parsed.ok) continue;
      reader.each(parsed.value, (directory, name) => {
        if (reader.take(directory.linkTarget(name)) !== null) this.links.add(join(directory.path, name));
      });
    }
    for (const path of this.links) this.#referrers.add(this.locations(path).slice(1), { is: "link", path });
  }

  /** A retirement refuses to take lines from a file that is binary, hard-linked or immutable. */
  isEditable(hook: ReadHook): boolean {
    if (!this.#editable.has(hook)) {
      const stat = this.machine.reader.stat(hook.source);
      this.#editable.set(hook, stat?.links === 1 && stat.flags === 0 && !hook.text.includes("\0"));
    }
    return this.#editable.get(hook) === true;
  }

  isCompiled(path: RootedPath): boolean {
    const { reader } = this.machine;
    const isFile = reader.stat(path)?.type === "file";
    return isFile && reader.at(path, (directory, name) => isCompiled(reader.start(directory, name))) === true;
  }
}
