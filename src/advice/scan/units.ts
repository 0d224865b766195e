/** The units of a footprint: those named, what they trigger or install with them, and their links and drop-ins. */

import { isTrigger, isUnitDirectory, templateOf, type UnitName } from "../../base/names.js";
import { isInside, nameOf, parentOf, type RootedPath } from "../../base/path.js";
import type { Unit, UnitSet } from "../../jobs/units/unit-sets.js";
import { findLinks } from "../../units/links.js";
import type { UnitItem } from "../../units/listing.js";
import type { Footprint } from "./footprint.js";
import type { Surroundings } from "./surroundings.js";

const PACKAGED = "it is a packaged unit, perhaps the replacement; name it by path to include it";

const stemOf = (name: UnitName): string => name.replace(/@.*|\.\w+$/, "");

/** What a user writes in a home must not bring others' units and files into a plan. */
function leavesHome({ scope }: UnitSet, path: RootedPath): boolean {
  return scope.home !== null && scope.audience !== 0 && !isInside(path, scope.home);
}

export class UnitSearch {
  /** The units that are in, each template with its known instances. */
  readonly units: Unit[] = [];
  /** Names that were asked for, in their scopes, with or without a file. */
  readonly names = new Map<UnitSet, Set<UnitName>>();
  /** Each unit that is in, as its file and name. */
  readonly #taken = new Set<string>();
  /** Units that are in, and whose relations are yet to be followed. */
  readonly #pending: { readonly unit: Unit; readonly named: boolean }[] = [];

  constructor(
    private readonly around: Surroundings,
    private readonly footprint: Footprint,
  ) {}

  #name(set: UnitSet, name: UnitName): void {
    this.names.set(set, (this.names.get(set) ?? new Set<UnitName>()).add(name));
  }

  #isIn({ file }: Unit): boolean {
    return this.footprint.has(file.path);
  }

  #itemsAbout(set: UnitSet, name: UnitName): UnitItem[] {
    return this.around.itemsAbout.get(templateOf(name)).flatMap((found) => (found.set === set ? found.item : []));
  }

  /** Why a unit that `from` leads to is not the notifier's own, if it is not. */
  #objection(unit: Unit, from: Unit): string | null {
    const { packages, dependents } = this.around;
    if (unit.file.tier === "runtime") return "it is gone at the next boot";
    if (leavesHome(from.set, unit.file.path)) return "it is not in that home";
    if (unit.file.tier === "vendor" && from.file.tier !== "vendor") return PACKAGED;
    const owner = packages.ownerOf(unit.file.path);
    if (owner !== null && owner.name !== packages.ownerOf(from.file.path)?.name)
      return `it belongs to the package ${owner.name}`;
    if (stemOf(unit.name) === stemOf(from.name)) return null;
    const isOutside = (other: Unit): boolean =>
      other.set === unit.set && !this.#isIn(other) && stemOf(other.name) !== stemOf(unit.name);
    const user = dependents
      .get(templateOf(unit.name))
      .find((other) => isOutside(other) && !from.also.includes(other.name));
    return user === undefined ? null : `${user.name} uses it too`;
  }

  #follow(from: Unit, name: UnitName, reason: string): void {
    const unit = from.set.unit(from.set.realName(name));
    if (unit === null) {
      this.footprint.excludeMissing(name, `${reason}, but it has no file`);
      return;
    }
    const objection = this.#isIn(unit) ? null : this.#objection(unit, from);
    if (objection === null) this.#take(unit, reason, false);
    else this.footprint.exclude(unit.file.path, `${reason}, but ${objection}`);
  }

  #takeFile({ set, file }: Unit, reason: string): void {
    const isSystem = set.scope.audience === "system";
    const byName = isSystem && file.tier === "admin" ? file.name : null;
    this.footprint.include(file.path, reason, "unit", byName);
    this.#name(set, file.name);
    const owner = this.around.packages.ownerOf(file.path);
    if (isSystem && owner?.installed && !owner.conffile)
      this.footprint.mask(file.name, `a mask keeps ${file.name} from returning with the package ${owner.name}`);
    for (const path of file.target === null ? [] : this.around.machine.resolver.trail(file.path).hops.slice(1)) {
      if (isUnitDirectory(parentOf(path)))
        this.footprint.exclude(path, `${file.path} is only a link to this packaged unit`);
      else if (leavesHome(set, path))
        this.footprint.exclude(path, `${file.path} is a link to it, but it is not in that home`);
      else this.footprint.include(path, `the unit ${file.name} is a link to it`);
    }
    for (const hidden of this.#itemsAbout(set, file.name)) {
      if (hidden.enables || hidden.name !== file.name || hidden.path === file.path) continue;
      if (hidden.tier === "vendor") this.footprint.exclude(hidden.path, PACKAGED);
      else if (hidden.target === "/dev/null")
        this.footprint.exclude(hidden.path, "a mask is the administrator's decision");
      else if (byName !== null && hidden.tier === "admin")
        this.footprint.include(hidden.path, `another file of ${file.name}`, "unit", byName);
    }
  }

  #take(unit: Unit, reason: string, named: boolean): void {
    const { file, set } = unit;
    const isNewFile = !this.names.get(set)?.has(file.name);
    if (isNewFile) this.#takeFile(unit, reason);
    for (const instance of [unit, ...((isNewFile && this.around.unitsOfFile.get(file.path)) || [])]) {
      const key = `${instance.set.scope.audience} ${file.path} ${instance.name}`;
      if (this.#taken.has(key)) continue;
      this.#taken.add(key);
      this.units.push(instance);
      this.#pending.push({ unit: instance, named });
    }
  }

  /** Takes what the units so far lead to. */
  addRelated(): void {
    // The triggers of a template are those of all its instances, and are looked at once.
    const triggered = new Set<string>();
    for (const { unit, named } of this.#pending) {
      for (const name of unit.triggers) this.#follow(unit, name, `${unit.name} starts it`);
      for (const name of unit.also) this.#follow(unit, name, `${unit.name} lists it in Also=`);
      const template = templateOf(unit.name);
      if (triggered.has(unit.file.path)) continue;
      triggered.add(unit.file.path);
      for (const { name, set, triggers } of this.around.dependents.get(template)) {
        const starts = set === unit.set && isTrigger(name) && triggers.some((one) => templateOf(one) === template);
        if (starts && (named || stemOf(name) === stemOf(unit.name))) this.#follow(unit, name, `it starts ${unit.name}`);
      }
    }
    this.#pending.length = 0;
  }

  /** A name means the file that systemd would load: the system's, or failing that a user's. */
  addName(name: UnitName): void {
    const { sets, itemsAbout } = this.around;
    const set = sets.find((one) => one.has(name)) ?? itemsAbout.get(templateOf(name))[0]?.set ?? sets[0];
    if (set === undefined) return;
    const unit = set.unit(set.realName(name));
    if (unit === null) {
      this.#name(set, name);
      this.footprint.excludeMissing(name, "it was named, but it has no file");
    } else if (unit.file.tier === "runtime") this.footprint.exclude(unit.file.path, "it is gone at the next boot");
    else this.#take(unit, "it was named", true);
  }

  /** False if the path is not the file of a loaded unit. */
  addPath(path: RootedPath, reason = "it was named"): boolean {
    const [unit] = this.around.unitsOfFile.get(path) ?? [];
    if (unit !== undefined) this.#take(unit, reason, true);
    return unit !== undefined;
  }

  #addLinks(set: UnitSet, names: ReadonlySet<UnitName>): void {
    const { reader } = this.around.machine;
    const files = new Set([...this.footprint.included.keys()].filter((path) => names.has(nameOf(path) as UnitName)));
    const items = [...new Set([...names].flatMap((name) => this.#itemsAbout(set, name)))];
    const isTaken = (path: RootedPath): boolean => this.footprint.has(path);
    const links = reader.take(findLinks(reader.root, { items, dropIns: [] }, { names, files, isTaken }));
    for (const { path, name, enables, target } of [...(links?.leading ?? []), ...(links?.orphaned ?? [])])
      this.footprint.include(
        path,
        enables ? `it enables ${name}` : "it is an alias",
        target === null ? "unit" : "symlink",
      );
  }

  #addDropIns(set: UnitSet, name: UnitName): void {
    const file = set.unit(name)?.file;
    for (const found of this.around.dropInsOf.get(templateOf(name))) {
      if (found.set !== set || (found.unit !== name && templateOf(found.unit) !== name)) continue;
      for (const { unit, path, tier } of set.dropIns.get(found.unit) ?? []) {
        if (tier === "vendor" && file?.tier === "vendor") this.footprint.include(path, `it is a drop-in of ${unit}`);
        else if (tier !== "admin") this.footprint.exclude(path, `it is a ${tier} drop-in of ${unit}`);
        else
          this.footprint.exclude(
            path,
            `it is a drop-in of ${unit}: the administrator's choice, which a successor inherits`,
          );
      }
    }
  }

  addLinksAndDropIns(): void {
    for (const [set, names] of this.names) {
      this.#addLinks(set, names);
      for (const name of names) this.#addDropIns(set, name);
    }
  }
}
