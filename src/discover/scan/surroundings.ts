/** Everything in a root that a scan has to know about, read once. */

import { type RootedPath, rooted } from "../../base/path.js";
import { type Outcome, ok, tryMap } from "../../base/result.js";
import type { Root } from "../../disk/root.js";
import { type Hook, readHooks } from "../references/hooks.js";
import { type Job, PROGRAM_DIRECTORIES, Resolver } from "../references/job.js";
import { type Ownership, ownersOf } from "../references/packages.js";
import { eachName } from "../references/read-text.js";
import { type Unit, UnitSet } from "../references/units.js";
import { ALL_USERS, homeScope, homesIn, SYSTEM } from "../units/directories.js";

const RUNLEVELS = [..."0123456S"].map((level) => `/etc/rc${level}.d`);

export type ScopedUnit = Unit & { readonly set: UnitSet };

export class Surroundings {
  readonly resolver: Resolver;
  readonly units: readonly ScopedUnit[];
  readonly #owners = new Map<RootedPath, Ownership | null>();

  private constructor(
    readonly root: Root,
    private readonly rootPath: string,
    readonly sets: readonly UnitSet[],
    readonly hooks: readonly Hook[],
    /** The links in program and runlevel directories. */
    readonly links: readonly RootedPath[],
  ) {
    this.resolver = new Resolver(root);
    this.units = sets.flatMap((set) => set.all().map((unit) => ({ ...unit, set })));
  }

  static read(root: Root, rootPath: string): Outcome<Surroundings> {
    const homes = homesIn(root);
    if (!homes.ok) return homes;
    const own = homes.value.map(({ uid, path }) => ({ ...homeScope(uid, path), runtime: [] }));
    const sets = tryMap([SYSTEM, ALL_USERS, ...own], (scope) => UnitSet.read(root, scope));
    if (!sets.ok) return sets;
    const paths = homes.value.map(({ path }) => path);
    const hooks = readHooks(root, paths, () => true);
    if (!hooks.ok) return hooks;
    const links = new Set<RootedPath>();
    for (const directory of [...PROGRAM_DIRECTORIES, ...RUNLEVELS]) {
      const listed = eachName(root, rooted(directory), (parent, name, path) => {
        const target = parent.linkTarget(name);
        if (target.ok && target.value !== null) links.add(path);
        return target;
      });
      if (!listed.ok) return listed;
    }
    return ok(new Surroundings(root, rootPath, sets.value, hooks.value, [...links]));
  }

  /** Null if no package owns it, or that cannot be told. */
  ownerOf(path: RootedPath): Ownership | null {
    if (!this.#owners.has(path)) {
      const owners = ownersOf(this.root, this.rootPath, [path]);
      this.#owners.set(path, (owners.ok ? owners.value.get(path) : null) ?? null);
    }
    return this.#owners.get(path) ?? null;
  }

  /** Whether a job's words lead to or through a location that `matches`. A hook that is a link does not refer to itself. */
  refers(job: Job, matches: (path: RootedPath) => boolean): boolean {
    return job.mentions.some((word) =>
      this.resolver.locations(word).some((path) => path !== job.file && matches(path)),
    );
  }

  /** Whether a file starts with ELF's magic number. */
  isCompiled(path: RootedPath): boolean {
    const start = Buffer.alloc(4);
    this.root.withParent(path, (parent, name) => parent.readStart(name, start));
    return start.toString("latin1") === "\x7fELF";
  }
}
