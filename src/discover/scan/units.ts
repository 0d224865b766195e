/** The units of a footprint: those named, what they trigger or install with them, and their links and drop-ins. */

import { isTrigger, isUnitDirectory, templateOf, type UnitName } from "../../base/names.js";
import { nameOf, parentOf, type RootedPath } from "../../base/path.js";
import { OK, type Outcome } from "../../base/result.js";
import type { UnitSet } from "../references/units.js";
import { findLinks } from "../units/links.js";
import type { Footprint } from "./footprint.js";
import type { ScopedUnit, Surroundings } from "./surroundings.js";

const PACKAGED = "it is a packaged unit, perhaps the replacement; name it by path to include it";

/** A template and its instances are one unit here. */
const same = (a: UnitName, b: UnitName): boolean => templateOf(a) === templateOf(b);
const stemOf = (name: UnitName): string => name.replace(/@.*|\.\w+$/, "");

export class UnitSearch {
  /** The units that are in, each template with its known instances. */
  readonly units: ScopedUnit[] = [];
  /** Names that were asked for, in their scopes, with or without a file. */
  readonly #names = new Map<UnitSet, Set<UnitName>>();

  constructor(
    private readonly around: Surroundings,
    private readonly footprint: Footprint,
  ) {}

  #name(set: UnitSet, name: UnitName): void {
    this.#names.set(set, (this.#names.get(set) ?? new Set<UnitName>()).add(name));
  }

  #isIn({ file }: ScopedUnit): boolean {
    return this.footprint.has(file.path);
  }

  /** Why a unit that `from` leads to is not the notifier's own, if it is not. */
  #objection(unit: ScopedUnit, from: ScopedUnit): string | null {
    if (unit.file.tier === "runtime") return "it is gone at the next boot";
    if (unit.file.tier === "vendor" && from.file.tier !== "vendor") return PACKAGED;
    const owner = this.around.ownerOf(unit.file.path);
    if (owner !== null && owner.name !== this.around.ownerOf(from.file.path)?.name)
      return `it belongs to the package ${owner.name}`;
    const isOutside = (other: ScopedUnit): boolean =>
      other.set === unit.set && !this.#isIn(other) && stemOf(other.name) !== stemOf(unit.name);
    const user = this.around.units.find(
      (other) =>
        isOutside(other) &&
        !from.also.includes(other.name) &&
        [...other.triggers, ...other.needs].some((name) => same(name, unit.name)),
    );
    return user === undefined || stemOf(unit.name) === stemOf(from.name) ? null : `${user.name} uses it too`;
  }

  #follow(from: ScopedUnit, name: UnitName, reason: string): void {
    const found = from.set.unit(from.set.realName(name));
    if (found === null) {
      this.footprint.exclude(name, `${reason}, but it has no file`);
      return;
    }
    const unit = { ...found, set: from.set };
    const objection = this.#isIn(unit) ? null : this.#objection(unit, from);
    if (objection === null) this.#take(unit, reason, false);
    else this.footprint.exclude(unit.file.path, `${reason}, but ${objection}`);
  }

  #take(unit: ScopedUnit, reason: string, named: boolean): void {
    const { set, file } = unit;
    if (this.units.some((known) => known.set === set && known.name === unit.name)) return;
    const byName = set.scope.audience === "system" && file.tier === "admin" ? file.name : null;
    this.footprint.include(file.path, reason, "unit", byName);
    this.#name(set, file.name);
    this.units.push(unit);
    for (const path of file.target === null ? [] : this.around.resolver.locations(file.path).slice(1)) {
      if (isUnitDirectory(parentOf(path)))
        this.footprint.exclude(path, `${file.path} is only a link to this packaged unit`);
      else this.footprint.include(path, `the unit ${file.name} is a link to it`);
    }
    for (const hidden of set.items.filter(
      (item) => !item.enables && item.name === file.name && item.path !== file.path,
    )) {
      if (hidden.tier === "vendor") this.footprint.exclude(hidden.path, PACKAGED);
      else if (hidden.target === "/dev/null")
        this.footprint.exclude(hidden.path, "a mask is the administrator's decision");
      else if (byName !== null && hidden.tier === "admin")
        this.footprint.include(hidden.path, `another file of ${file.name}`, "unit", byName);
    }
    const siblings = this.around.units.filter((other) => other.set === set);
    for (const instance of siblings.filter((other) => other.file.path === file.path))
      this.#take(instance, reason, named);
    for (const name of unit.triggers) this.#follow(unit, name, `${unit.name} starts it`);
    for (const name of unit.also) this.#follow(unit, name, `${unit.name} lists it in Also=`);
    for (const trigger of siblings.filter(
      (other) => isTrigger(other.name) && other.triggers.some((name) => same(name, unit.name)),
    )) {
      if (named || stemOf(trigger.name) === stemOf(unit.name))
        this.#follow(unit, trigger.name, `it starts ${unit.name}`);
    }
  }

  /** A name means the file that systemd would load. */
  addName(name: UnitName): void {
    const set = this.around.sets.find((one) => one.has(name)) ?? this.around.sets[0];
    if (set === undefined) return;
    const unit = set.unit(set.realName(name));
    if (unit === null) {
      this.#name(set, name);
      this.footprint.exclude(name, "it was named, but it has no file");
    } else if (unit.file.tier === "runtime") {
      this.footprint.exclude(unit.file.path, "it is gone at the next boot");
    } else {
      this.#take({ ...unit, set }, "it was named", true);
    }
  }

  /** False if the path is not the file of a loaded unit. */
  addPath(path: RootedPath, reason = "it was named"): boolean {
    const unit = this.around.units.find(({ file }) => file.path === path);
    if (unit !== undefined) this.#take(unit, reason, true);
    return unit !== undefined;
  }

  addLinksAndDropIns(): Outcome<void> {
    for (const [set, names] of this.#names) {
      const files = new Set([...this.footprint.included.keys()].filter((path) => names.has(nameOf(path) as UnitName)));
      const isTaken = (path: RootedPath): boolean => this.footprint.has(path);
      const links = findLinks(this.around.root, { items: set.items, dropIns: [] }, { names, files, isTaken });
      if (!links.ok) return links;
      for (const { path, name, enables, target } of [...links.value.leading, ...links.value.orphaned]) {
        this.footprint.include(
          path,
          enables ? `it enables ${name}` : "it is an alias",
          target === null ? "unit" : "symlink",
        );
      }
      for (const { unit, path, tier } of set.dropIns.filter(
        ({ unit }) => names.has(unit) || names.has(templateOf(unit)),
      )) {
        const ours =
          tier === "admin" ||
          (tier === "vendor" && this.units.some(({ name, file }) => same(name, unit) && file.tier === "vendor"));
        if (ours) this.footprint.include(path, `it is a drop-in of ${unit}`);
        else this.footprint.exclude(path, `it is a ${tier} drop-in of ${unit}`);
      }
    }
    return OK;
  }
}
