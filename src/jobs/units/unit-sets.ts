/** Units as each systemd manager would load them from a root: the winning file, and the drop-ins that apply to it. */

import { groupBy, groupByParent } from "../../base/group.js";
import { MAX_CONFIG_BYTES } from "../../base/limits.js";
import { isUnitName, suffixOf, templateOf, type UnitName } from "../../base/names.js";
import { fileName, join, lastPart, nameOf, ROOT, type RootedPath } from "../../base/path.js";
import { compareText } from "../../base/text.js";
import type { Directory } from "../../disk/directory.js";
import { ALL_USERS, homeScope, inPrecedence, ownScope, type Scope, SYSTEM } from "../../units/directories.js";
import { type DropInDirectory, listUnits, type Tier, type UnitItem } from "../../units/listing.js";
import { ROOT_PAYS } from "../budget.js";
import type { User } from "../job.js";
import { STEPS } from "../limits.js";
import type { Machine } from "../machine.js";
import { type Behaviour, behaviourOf, type UnitText } from "./unit-jobs.js";

/** `unit` is a unit's name, a prefix such as `a-.service`, or `service` for every service. */
export type DropIn = UnitText & { readonly unit: string; readonly tier: Tier };

export type Unit = Behaviour & { readonly name: UnitName; readonly file: UnitItem; readonly set: UnitSet };

/** An alias has no text of its own. */
type UnitFile = { readonly item: UnitItem; readonly text: string | null };

const HOME_SPECIFIER = /%[hCDELS]/;

/** `a-b@c.service` also reads the drop-ins of `a-b@.service` and `a-.service`. */
function dropInNames(name: UnitName): string[] {
  const suffix = suffixOf(name);
  const prefixes = [...(name.split("@")[0] ?? "").matchAll(/-/g)].map(({ index }) => name.slice(0, index + 1) + suffix);
  return [name, templateOf(name), ...prefixes.reverse()];
}

/** Null for a mask, since it hides nothing that someone might unmask, and for what is no unit's file. */
function readUnitFile(
  { reader, resolver, isGone }: Machine,
  user: User | null,
  directory: Directory,
  item: UnitItem,
): UnitFile | null {
  if (item.target === null) {
    const stat = reader.take(directory.stat(item.name));
    if (stat?.type !== "file" || stat.size === 0) return null;
    return { item, text: reader.text(directory, item.name, stat, MAX_CONFIG_BYTES, user) ?? "" };
  }
  if (item.target === "/dev/null") return null;
  if (lastPart(item.target) !== item.name && !/^\/(?!.*\/systemd\/)/.test(item.target)) return { item, text: null };
  const { hops, through, end } = resolver.trail(item.path);
  if (end !== "file" || [...hops, ...through].some(isGone)) return null;
  return { item, text: reader.textAt(hops.at(-1) ?? item.path, MAX_CONFIG_BYTES, user) ?? "" };
}

function readDropIns(
  machine: Machine,
  user: User | null,
  scope: Scope,
  directories: readonly DropInDirectory[],
): DropIn[] {
  const { reader, resolver, isGone } = machine;
  const forEveryService = inPrecedence(scope).map(({ path, tier }) => ({
    unit: "service",
    path: join(path, fileName("service.d")),
    tier,
  }));
  const dropIns: DropIn[] = [];
  for (const { unit, path: at, tier } of [...directories, ...forEveryService]) {
    reader.each(at, (directory, name) => {
      const path = join(directory.path, name);
      if (!name.endsWith(".conf") || isGone(path)) return;
      const end = resolver.trail(path).hops.at(-1) ?? path;
      const text = isGone(end) ? null : reader.textAt(end, MAX_CONFIG_BYTES, user);
      dropIns.push({ unit, path, tier, text: text ?? "" });
    });
  }
  return dropIns;
}

export class UnitSet {
  /** Every file, link and `.wants` entry, in order of precedence. */
  readonly items: readonly UnitItem[];
  readonly dropIns: ReadonlyMap<string, readonly DropIn[]>;
  readonly #files = new Map<UnitName, UnitFile>();
  readonly #aliases: ReadonlyMap<UnitName, readonly UnitName[]>;
  #personal: UnitName[] | undefined;

  /** A user's own set has the `shared` one behind it. */
  constructor(
    private readonly machine: Machine,
    readonly scope: Scope,
    private readonly user: User | null = null,
    private readonly shared: UnitSet | null = null,
  ) {
    const { reader, isGone } = machine;
    this.charge();
    const present = (paths: readonly RootedPath[]): RootedPath[] => paths.filter((path) => reader.has(path));
    const own = {
      ...scope,
      admin: present(scope.admin),
      runtime: present(scope.runtime),
      vendor: present(scope.vendor),
    };
    const listing = reader.take(listUnits(reader.root, own));
    this.items = (listing?.items ?? []).filter(({ path }) => !isGone(path));
    for (const [path, inside] of groupByParent(this.items.filter(({ enables }) => !enables))) {
      using directory = reader.take(reader.root.openResolved(path));
      for (const item of inside) {
        const file =
          directory === null || this.#files.has(item.name) ? null : readUnitFile(machine, user, directory, item);
        if (file !== null) this.#files.set(item.name, file);
      }
    }
    this.dropIns = groupBy(readDropIns(machine, user, own, listing?.dropIns ?? []), ({ unit }) => unit);
    const aliases = [...this.#files].filter(([, { text }]) => text === null).map(([name]) => name);
    this.#aliases = groupBy(aliases, (name) => this.realName(name));
  }

  /** From now on, work is charged to whoever can write these units. */
  charge(): void {
    this.machine.reader.budget.chargeTo(this.user?.uid ?? ROOT_PAYS, this.user?.home ?? ROOT);
  }

  #file(name: UnitName): UnitFile | undefined {
    return this.#files.get(name) ?? (this.shared === null ? undefined : this.shared.#file(name));
  }

  #dropInsOf(name: string): readonly DropIn[] {
    return [...(this.dropIns.get(name) ?? []), ...(this.shared?.dropIns.get(name) ?? [])];
  }

  /** The name that an alias stands for. Any other name stands for itself. */
  realName(name: UnitName): UnitName {
    const file = this.#file(name);
    const target = file?.text === null ? lastPart(file.item.target ?? "") : name;
    return isUnitName(target) ? target : name;
  }

  has(name: UnitName): boolean {
    return this.#file(name) !== undefined || this.#file(templateOf(name)) !== undefined;
  }

  #behaviour(name: UnitName, sources: readonly UnitText[]): Behaviour {
    const { userNamed, reader } = this.machine;
    const userOf = (user = "root"): User | null => (this.scope.audience === "system" ? userNamed(user) : this.user);
    return behaviourOf(name, this.scope, sources, userOf, reader.budget);
  }

  /** Null if no file provides it. `matters` spares the parsing of a packaged unit that names nothing of interest. */
  unit(name: UnitName, matters: (text: string) => boolean = () => true): Unit | null {
    const own = this.#file(name);
    const file = own?.text == null ? this.#file(templateOf(name)) : own;
    if (file?.text == null) return null;
    const names = [...dropInNames(name), ...(this.#aliases.get(name) ?? []), suffixOf(name).slice(1)];
    const applying = names.flatMap((one) => this.#dropInsOf(one));
    if (!this.machine.reader.budget.affords(STEPS.line * (1 + applying.length))) return null;
    const winners = [...groupBy(applying, ({ path }) => nameOf(path))]
      .sort((a, b) => compareText(a[0], b[0]))
      .flatMap(([, same]) => same.slice(0, 1));
    const sources = [{ path: file.item.path, tier: file.item.tier, text: file.text }, ...winners];
    if (!matters(name) && !sources.some(({ tier, text }) => tier !== "vendor" || matters(text))) return null;
    return { name, file: file.item, set: this, ...this.#behaviour(name, sources) };
  }

  /** The units of this set that mean something else in each home. */
  #differingByHome(): UnitName[] {
    this.#personal ??= [...this.#files.keys()].filter((name) =>
      [this.#files.get(name), ...this.#dropInsOf(name)].some((source) => HOME_SPECIFIER.test(source?.text ?? "")),
    );
    return this.#personal;
  }

  /** Every unit with a file, and every instance that is enabled or has a drop-in. */
  all(matters?: (text: string) => boolean): Unit[] {
    this.charge();
    const names = new Set([
      ...this.items.map(({ name }) => name),
      ...[...this.dropIns.keys()].filter(isUnitName),
      ...(this.shared === null ? [] : this.shared.#differingByHome()),
    ]);
    return [...names].map((name) => this.unit(name, matters)).filter((unit) => unit !== null);
  }

  /** What drop-ins add to units that have no file here, as one that a generator makes has not. */
  additions(): (Behaviour & { readonly name: UnitName })[] {
    const names = [...this.dropIns.keys()].filter(isUnitName).filter((name) => !this.has(name));
    return names.map((name) => ({ name, ...this.#behaviour(name, this.#dropInsOf(name)) }));
  }
}

/** Those that a plain name means. */
export function readOwnUnits(machine: Machine): UnitSet {
  const scope = ownScope(machine);
  return new UnitSet(machine, scope, scope.home === null ? null : machine.userNamed(machine.domain.user));
}

/** The system's units, every user's, and those of each home. To an account the system has none. */
export function readUnitSets(machine: Machine): [system: UnitSet, ...users: UnitSet[]] {
  const shared = new UnitSet(machine, ALL_USERS);
  const ofHome = (user: User): UnitSet =>
    new UnitSet(machine, { ...homeScope(user.uid, user.home), runtime: [] }, user, shared);
  const system = machine.domain.home === null ? SYSTEM : { ...SYSTEM, admin: [], runtime: [], vendor: [] };
  return [new UnitSet(machine, system), shared, ...machine.homes.map(ofHome)];
}
