/** What the administrator has made of a unit that is OLD, and of the service that it triggers: their drop-ins, overrides and masks. */

import { isParked } from "../../journal/manifest.js";
import { isTrigger, stemOf, type UnitName } from "../base/names.js";
import { coveredBy, nameOf, type RootedPath } from "../base/path.js";
import { OK, type Outcome, ok, tryEach, tryMap } from "../base/result.js";
import type { OldDropIn, Predecessor } from "../base/units.js";
import type { Changes, Surveying } from "../changes/survey.js";
import { isClosed } from "../disk/root.js";
import { pathsIn } from "../jobs/shell/guessed-commands.js";
import { UnitPrograms } from "../jobs/units/unit-programs.js";
import { helperHasMasked, helperKnows } from "../packages/helper-records.js";
import { isPersistent, scheduleOfTimer } from "../schedules/schedule.js";
import { linkDirectoryOf, scopeFor } from "../units/directories.js";
import { InstalledUnits } from "../units/installation.js";
import { expandInScope } from "../units/specifiers.js";
import { parseUnitFile, splitValue, withoutPrefixes } from "../units/unit-file.js";
import type { Edit, Packaging } from "./edits.js";

export class OldUnits {
  readonly edits: Edit[] = [];
  /** The words of each command that an enabled OLD runs. */
  readonly commands: { readonly words: readonly string[]; readonly successor: UnitName }[] = [];
  readonly #read = new Map<string, Outcome<InstalledUnits>>();
  readonly #programs: UnitPrograms;
  readonly #parked: ReadonlySet<RootedPath>;
  /** The files that were named by path, or matched a pin. */
  readonly #meant: ReadonlySet<string>;
  readonly #retired: ReadonlySet<string>;
  /** A unit with such a stem goes on as a successor, or as its service. */
  readonly #goingOn: ReadonlySet<string>;

  constructor(
    private readonly surveying: Surveying,
    private readonly packaging: Packaging,
    { entries, units }: Changes,
  ) {
    const { root, plan } = surveying;
    const parked = entries.filter(isParked);
    const isKnown = (one: (typeof parked)[number]): boolean =>
      one.pinned || surveying.recognised?.has(one.sha256) === true;
    this.#programs = new UnitPrograms(root);
    this.#parked = new Set(parked.map(({ path }) => path));
    this.#meant = new Set([
      ...plan.targets.map(({ what }) => what),
      ...plan.successors.map(({ old }) => old),
      ...parked.filter(isKnown).map(({ path }) => path),
    ]);
    this.#goingOn = new Set(plan.successors.map((one) => stemOf(one.new)));
    this.#retired = new Set(units.map(({ name }) => name).filter((name) => !this.#goingOn.has(stemOf(name))));
  }

  #unitsIn(place: Pick<Predecessor, "audience" | "home">): Outcome<InstalledUnits> {
    const units = this.#read.get(linkDirectoryOf(place)) ?? InstalledUnits.read(this.surveying.root, place);
    this.#read.set(linkDirectoryOf(place), units);
    return units;
  }

  #isRetired(path: string): boolean {
    return this.#programs.routeOf(path).some((hop) => coveredBy(this.#parked, hop) !== undefined);
  }

  /** What a successor could not inherit in a drop-in. It completes the sentence "The drop-in …". */
  #objectionTo({ place }: InstalledUnits, name: UnitName, text: string): string | null {
    for (const { section, key, value: written } of parseUnitFile(text)) {
      const value = expandInScope(written, name, scopeFor(place));
      if (key === "ExecStart" && value === "") return "replaces the command";
      if (section !== "Unit" && /^(?:Unit|Service)$/.test(key)) return "replaces the unit that is started";
      if (/^(?:Description|Documentation|After|Before|Conflicts)$/.test(key)) continue;
      const words = splitValue(value).flatMap(withoutPrefixes);
      const programs = key.startsWith("Exec") ? words.slice(0, 1) : [];
      const paths = [...programs, ...words.filter((word) => word.startsWith("/")), ...pathsIn(value)];
      const used = words.find((word) => this.#retired.has(word)) ?? paths.find((path) => this.#isRetired(path));
      if (used !== undefined) return `uses ${used}, which is retired`;
    }
    return null;
  }

  /** Gives those that can be carried. `edited` is told of the others. */
  #dropInsOf(
    units: InstalledUnits,
    name: UnitName,
    edited: (path: RootedPath, how: string) => void,
  ): Outcome<OldDropIn[]> {
    const all = units.dropInsFor(name);
    if (!all.ok) return all;
    const paths = all.value.filter(({ path, tier }) => tier === "admin" && coveredBy(this.#parked, path) === undefined);
    const found = tryMap(
      paths.filter(({ path }) => !this.packaging.isPackaged(path)),
      ({ path }): Outcome<OldDropIn[]> => {
        const text = units.textAt(path);
        if (!text.ok) return text;
        const objection = this.#objectionTo(units, name, text.value);
        if (objection !== null) edited(path, objection);
        return ok(objection === null ? [{ path, of: name, ...units.place }] : []);
      },
    );
    return found.ok ? ok(found.value.flat()) : found;
  }

  /** Each user may have added to a unit that all of them share. None can hold its retirement up. */
  #dropInsAtHome(names: readonly UnitName[]): Outcome<OldDropIn[]> {
    const { root, homes, warnings } = this.surveying;
    const all = homes.all();
    const found: OldDropIn[] = [];
    for (const { uid, path: home } of all.ok ? all.value.filter(({ is }) => is === "own") : []) {
      const own = root.follow(linkDirectoryOf({ audience: uid, home }));
      const units = own.ok && own.value.end !== null ? this.#unitsIn({ audience: uid, home }) : null;
      const edited = (path: RootedPath, how: string): void =>
        warnings.warn({ is: "not-inherited/edit", path, cause: { is: "digest-mismatch/drop-in", path, how } });
      const read = units?.ok ? tryMap(names, (name) => this.#dropInsOf(units.value, name, edited)) : units;
      if (read?.ok) found.push(...read.value.flat());
      else if (read) warnings.warn({ is: "home-skipped", path: home, cause: read.error });
    }
    return all.ok ? ok(found) : all;
  }

  /** A file of the administrator's that hides a package's, and differs from it. */
  #checkOverride(
    units: InstalledUnits,
    name: UnitName,
    add: (edit: Pick<Edit, "problem" | "parks">) => void,
  ): Outcome<void> {
    const standing = units.standingOf(name);
    if (!standing.ok) return standing;
    const [own] = standing.value.files;
    if (own?.tier !== "admin" || this.#meant.has(own.path) || this.#goingOn.has(stemOf(name))) return OK;
    const hidden = standing.value.files.find(({ tier }) => tier === "vendor");
    const texts = tryMap(hidden === undefined ? [] : [own, hidden], ({ path }) => units.textAt(path));
    if (!texts.ok) return texts;
    const wasPackaged = hidden === undefined && helperKnows(this.surveying.root, name, units.place.audience);
    if ((wasPackaged || texts.value[0] !== texts.value[1]) && !this.packaging.isPackaged(own.path))
      add({ problem: { is: "digest-mismatch/override", path: own.path, unit: name }, parks: null });
    return OK;
  }

  /** Not if it has no file left, or if the package that has its file is on its way out. */
  #canStay(units: InstalledUnits, name: UnitName): boolean {
    const standing = units.standingOf(name);
    const files = standing.ok ? standing.value.files : [];
    const packaged = files.find(({ tier }) => tier === "vendor");
    if (packaged === undefined)
      return files.length > 0 && !helperKnows(this.surveying.root, name, units.place.audience);
    return this.#goingOn.has(stemOf(name)) || !this.packaging.isGoing(packaged.path);
  }

  #noteCommands(units: InstalledUnits, name: UnitName, successor: UnitName): Outcome<void> {
    const work = this.#programs.workOf(units, name);
    if (!work.ok) return work;
    for (const { text } of work.value.jobs.filter((job) => job.text.startsWith("ExecStart=")))
      for (const words of splitValue(text.slice("ExecStart=".length)))
        this.commands.push({ words: withoutPrefixes(words), successor });
    return OK;
  }

  #oldSettingsOf(predecessor: Predecessor, old: UnitName, units: InstalledUnits): Outcome<Predecessor> {
    const { audience, home, successor } = predecessor;
    const work = this.#programs.workOf(units, old);
    if (!work.ok) return work;
    const { installation, triggers } = work.value;
    const services = tryMap(isTrigger(old) ? triggers : [], (name) => units.installationOf(name));
    const texts = installation === null ? ok([]) : units.textsOf(installation);
    if (!services.ok) return services;
    if (!texts.ok) return texts;
    const isOff = ({ is, name }: { is: string; name: UnitName }): boolean =>
      is === "masked" && !helperHasMasked(this.surveying.root, name, audience);
    const masked = predecessor.standing === "enabled" && services.value.some((one) => one !== null && isOff(one));
    const names = [old, ...triggers];
    const dropIns = tryMap(names, (name) => {
      // A service of another name that stays is not OLD's alone, so what is done to it holds nothing up.
      const isOwn = stemOf(name) === stemOf(old) || this.#retired.has(name);
      const add = (edit: Pick<Edit, "problem" | "parks">): void => {
        if (isOwn) this.edits.push({ ...edit, home, canStay: this.#canStay(units, old) });
      };
      const checked = this.#checkOverride(units, name, add);
      // One that stays would apply to a successor of the same name.
      const edited = (path: RootedPath, how: string): void =>
        add({
          problem: { is: "digest-mismatch/drop-in", path, how },
          parks: this.#goingOn.has(stemOf(name)) ? path : null,
        });
      return checked.ok ? this.#dropInsOf(units, name, edited) : checked;
    });
    if (!dropIns.ok) return dropIns;
    const atHome = audience === "users" ? this.#dropInsAtHome(names) : ok([]);
    if (!atHome.ok) return atHome;
    const isOn = predecessor.standing === "enabled" && !masked && audience === this.surveying.root.domain.manager;
    const noted = tryEach(isOn ? names : [], (name) => this.#noteCommands(units, name, successor));
    if (!noted.ok) return noted;
    const settings = texts.value
      .flatMap(({ text }) => parseUnitFile(text))
      .map((one) => ({ ...one, value: expandInScope(one.value, old, scopeFor(predecessor)) }));
    const hasFile = Boolean(installation?.file);
    const schedule = old.endsWith(".timer") && hasFile ? scheduleOfTimer(settings) : null;
    return ok({
      ...predecessor,
      ...(masked && ({ standing: "disabled", why: "service-masked" } as const)),
      dropIns: [...dropIns.value.flat(), ...atHome.value].toSorted((a, b) =>
        nameOf(a.path) < nameOf(b.path) ? -1 : 1,
      ),
      schedule: schedule?.times.length ? schedule : null,
      // Only a timer that remembered has a stamp, so that says it where the file no longer can.
      persistent: old.endsWith(".timer") && (!hasFile || isPersistent(settings)),
    });
  }

  /** A home that cannot be read leaves nothing to inherit. */
  inherit(predecessor: Predecessor, old: UnitName): Outcome<Predecessor> {
    const units = this.#unitsIn(predecessor);
    const read = units.ok ? this.#oldSettingsOf(predecessor, old, units.value) : units;
    if (read.ok || (predecessor.home === this.surveying.root.domain.home && !isClosed(read.error))) return read;
    this.surveying.warnings.warn({ is: "not-inherited/unread", unit: old, cause: read.error });
    return ok(predecessor);
  }
}
