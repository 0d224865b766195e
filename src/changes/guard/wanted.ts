/** The paths that a `run` would guard, as the plan and the units spell them, and the units that those belong to. */

import type { FoundData, Sign } from "../../../journal/data.js";
import type { Guard, GuardReason } from "../../../journal/guard.js";
import { isUnitDirectory, isUnitName, templateOf, type UnitName } from "../../base/names.js";
import { isInside, isResolvedPath, nameOf, parentOf, parsePath, type RootedPath } from "../../base/path.js";
import { OK, type Outcome, ok, tryEach, tryMap } from "../../base/result.js";
import { type GuardedUnit, NO_OLD_SETTINGS, type Predecessor } from "../../base/units.js";
import { isClosed } from "../../disk/root.js";
import { UnitPrograms } from "../../jobs/units/unit-programs.js";
import type { TargetPath } from "../../plan/target.js";
import type { Home, Match } from "../../survey/homes.js";
import { newPlacesOf } from "../../survey/new-places.js";
import { meansEveryHome, targetsOf } from "../../survey/targets.js";
import { ALL_USERS, homeScope, ownScope, type Scope, SYSTEM, scopeFor, scopeOf } from "../../units/directories.js";
import { InstalledUnits } from "../../units/installation.js";
import type { Changes, Surveying } from "../survey.js";
import { placesToGuard } from "./places.js";
import type { GuardRequest } from "./request.js";

export type WantedGuard = Omit<Guard, "claim">;

export class WantedGuards {
  readonly guards: WantedGuard[] = [];
  readonly units: GuardedUnit[] = [];
  /** What the plan and the units call data. */
  readonly data: FoundData[] = [];
  /** The names or numbers of the users that the services run as. */
  readonly users = new Set<string>();
  /** In an upgrade, each successor follows itself, so that it stays as the administrator has it. */
  readonly predecessors: Predecessor[] = [];
  readonly #homes = new Set<Home>();
  readonly #installed = new Map<string, Outcome<InstalledUnits>>();
  readonly #programs: UnitPrograms;
  readonly #own: Scope;

  constructor(
    private readonly surveying: Surveying,
    private readonly request: GuardRequest,
    private readonly changes: Changes,
  ) {
    this.#programs = new UnitPrograms(surveying.root);
    this.#own = ownScope(surveying.root);
  }

  #add(text: string, reason: GuardReason, unit: UnitName | null, optional: boolean): void {
    const path = parsePath(text);
    if (path.ok) this.guards.push({ path: path.value, reason, unit, optional });
  }

  /** A link is followed, as `DynamicUser=` makes one. In a home it may not lead out. */
  #addData(text: string, why: Sign, home: RootedPath | null): Outcome<void> {
    const path = parsePath(text);
    const followed = path.ok && !text.includes("%") ? this.surveying.root.follow(path.value) : null;
    if (!followed?.ok) return why === "named" ? (followed ?? OK) : OK;
    const end = followed.value.hops.at(-1);
    if (isResolvedPath(end) && (home === null || isInside(end, home))) this.data.push({ path: end, why });
    return OK;
  }

  /** It is in a home that nobody named. */
  #isOptional({ home }: Scope): boolean {
    return home !== null && meansEveryHome(this.surveying.root, this.request.plan);
  }

  #unitsIn(scope: Scope): Outcome<InstalledUnits> {
    const key = `${scope.audience} ${scope.home}`;
    const units = this.#installed.get(key) ?? InstalledUnits.read(this.surveying.root, scope);
    this.#installed.set(key, units);
    return units;
  }

  /** Wherever a file of it is or could be put, its drop-ins, its programs and their settings. Gives the units that it triggers. */
  #unit(scope: Scope, name: UnitName, is: "successor" | "target" | "kept"): Outcome<readonly UnitName[]> {
    const units = this.#unitsIn(scope);
    const work = units.ok ? this.#programs.workOf(units.value, name) : units;
    const optional = this.#isOptional(scope);
    if (!work.ok) return optional || isClosed(work.error) ? ok([]) : work;
    const { installation, triggers } = work.value;
    const own = installation?.name ?? name;
    const reason = is === "kept" && installation !== null ? "kept" : "unit";
    for (const one of new Set([name, own, templateOf(own)]))
      for (const [directories, its] of [
        [scope.admin, reason],
        [scope.vendor, "unit"],
      ] as const)
        for (const directory of directories)
          for (const suffix of ["", ".d"]) this.#add(`${directory}/${one}${suffix}`, its, own, optional);
    if (installation?.file) this.#add(installation.file, "unit", own, optional);
    for (const path of this.#programs.pathsOf(work.value)) this.#add(path, "program", own, optional);
    for (const { path, isCache } of work.value.directories) this.#addData(path, isCache ? "cache" : "unit", scope.home);
    if (installation !== null && own.endsWith(".service") && scope.audience !== "users")
      this.users.add(scope.audience === "system" ? (work.value.user ?? "0") : String(scope.audience));
    this.units.push({ name: own, audience: scope.audience, managed: is === "successor" || reason === "kept" });
    return ok(triggers);
  }

  /** Gives what is there. Its home counts as named, unless that is any home at all and holds nothing of the plan's. */
  #visit({ path, home, optional }: Match): Outcome<readonly RootedPath[]> {
    const { root, homes } = this.surveying;
    const followed = root.follow(path);
    if (!followed.ok) return optional ? ok([]) : followed;
    const { hops, end } = followed.value;
    const isThere = end !== null || hops.length > 1;
    const all = home === null && /^\/(?:root|home|var|srv)\//.test(path) ? homes.all() : ok([]);
    if (!all.ok) return all;
    const within = home ?? all.value.find((one) => one.is === "own" && isInside(path, one.path));
    if (within !== undefined && (isThere || !optional)) this.#homes.add(within);
    return ok(isThere ? hops : []);
  }

  #eachMatch(path: TargetPath, visit: (match: Match, hops: readonly RootedPath[]) => Outcome<unknown>): Outcome<void> {
    const matches = this.surveying.homes.expand(path);
    if (!matches.ok) return matches;
    return tryEach(matches.value, (match) => {
      const hops = this.#visit(match);
      return hops.ok ? visit(match, hops.value) : hops;
    });
  }

  #isKept(home: Home | null, paths: readonly RootedPath[]): boolean {
    const { kept, keptHomes } = this.changes;
    return kept || keptHomes.some((one) => one === home) || paths.some((path) => this.request.keptBefore.has(path));
  }

  #pathTarget({ path, home, optional }: Match, hops: readonly RootedPath[]): Outcome<unknown> {
    const isKept = hops.length > 0 && this.#isKept(home, hops.slice(0, 1));
    const name = nameOf(path);
    const isUnit = isUnitName(name) && isUnitDirectory(parentOf(path));
    this.#add(path, isKept ? "kept" : "target", isUnit ? name : null, optional);
    if (!isUnit || (optional && hops.length === 0)) return OK;
    const scope =
      home === null ? scopeOf(this.surveying.root, parentOf(path), parentOf(path)) : ok(homeScope(home.uid, home.path));
    return scope.ok && scope.value !== null ? this.#unit(scope.value, name, isKept ? "kept" : "target") : scope;
  }

  #unitTarget(name: UnitName): Outcome<unknown> {
    const isKept = this.#isKept(
      null,
      this.#own.admin.map((directory) => `${directory}/${name}` as RootedPath),
    );
    return this.#unit(this.#own, name, isKept ? "kept" : "target");
  }

  /** Null where it is not installed, and so has no state to keep. */
  #standingIn(scope: Scope, name: UnitName): Outcome<Pick<Predecessor, "standing" | "why"> | null> {
    const units = this.#unitsIn(scope);
    const found = units.ok ? units.value.installationOf(name) : units;
    if (!found.ok)
      return scope.home !== this.#own.home && (this.#isOptional(scope) || isClosed(found.error)) ? ok(null) : found;
    if (!units.ok) return units;
    if (found.value === null) return ok(null);
    if (found.value.is === "masked") return ok({ standing: "disabled", why: "masked" });
    if (units.value.isEnabled(found.value.name)) return ok({ standing: "enabled", why: null });
    const isOwn = scope.home === null || isInside(found.value.file ?? "", scope.home);
    return ok(isOwn ? { standing: "disabled", why: null } : null);
  }

  /** A unit that an upgrade splits off from a successor follows that one. */
  #splitFrom(scope: Scope, name: UnitName): Outcome<Predecessor[]> {
    const { successors } = this.request.plan;
    const olds = successors.flatMap((one) => (one.new === name && isUnitName(one.old) ? [one.old] : []));
    const found = tryMap(
      olds.filter((old) => successors.some((one) => one.new === old)),
      (old): Outcome<Predecessor[]> => {
        const stands = this.#standingIn(scope, old);
        if (!stands.ok || stands.value === null) return stands.ok ? ok([]) : stands;
        return ok([
          { ...NO_OLD_SETTINGS, old, successor: name, audience: scope.audience, home: scope.home, ...stands.value },
        ]);
      },
    );
    return found.ok ? ok(found.value.flat()) : found;
  }

  /** `given` is its scope if it was named by its path. */
  #successor(name: UnitName, isUsers: boolean, given: Scope | undefined): Outcome<unknown> {
    const meant = given ?? this.#own;
    const homes = [...this.#homes].map(({ uid, path }) => homeScope(uid, path));
    const asOwn = this.#standingIn(meant, name);
    if (!asOwn.ok) return asOwn;
    // A name that the system lacks may mean a user's unit.
    const isOpen = given === undefined && meant === SYSTEM;
    const scopes = asOwn.value === null && isOpen ? [SYSTEM, ALL_USERS, ...homes] : [meant];
    const standings = tryMap(scopes, (scope) => this.#standingIn(scope, name));
    if (!standings.ok) return standings;
    const own = { ...NO_OLD_SETTINGS, old: name, successor: name };
    const found = scopes.flatMap(({ audience, home }, at) => {
      const standing = standings.value[at];
      return standing ? [{ ...own, audience, home, ...standing }] : [];
    });
    const { audience, home } = isUsers && isOpen ? ALL_USERS : meant;
    const absent = { ...own, audience, home, standing: "absent" } as const;
    const followed = this.request.upgrade && found.length === 0 ? this.#splitFrom(meant, name) : ok(found);
    if (!followed.ok) return followed;
    if (this.request.upgrade) this.predecessors.push(...(followed.value.length > 0 ? followed.value : [absent]));
    const mayBeUsers = isUsers || found.some(({ audience }) => audience !== "system");
    return tryEach(mayBeUsers ? scopes : [meant], (scope) => {
      const triggers = this.#unit(scope, name, "successor");
      return triggers.ok ? tryEach(triggers.value, (job) => this.#unit(scope, job, "successor")) : triggers;
    });
  }

  gather(): Outcome<void> {
    const { plan } = this.request;
    const places = newPlacesOf(this.surveying, plan);
    if (!places.ok) return places;
    const meant = new Set([this.#own, ...places.value.values()].flatMap(({ home }) => home ?? []));
    const homes = meant.size === 0 ? ok([]) : this.surveying.homes.all();
    if (!homes.ok) return homes;
    for (const home of homes.value) if (meant.has(home.path)) this.#homes.add(home);
    // The installer writes through a link, so what it leads to is meant too.
    let step = tryEach(plan.guards, (guard) =>
      this.#eachMatch(guard, ({ path, home, optional }, hops) => {
        for (const one of new Set([path, ...hops.filter((hop) => home === null || isInside(hop, home.path))]))
          this.#add(one, "named", null, optional);
        return OK;
      }),
    );
    if (step.ok)
      step = tryEach(targetsOf(plan), ({ what }) =>
        isUnitName(what)
          ? this.#unitTarget(what)
          : this.#eachMatch(what as TargetPath, (match, hops) => this.#pathTarget(match, hops)),
      );
    if (step.ok)
      step = tryEach(plan.data, (data) =>
        this.#eachMatch(data, ({ path, home }) => this.#addData(path, "named", home?.path ?? null)),
      );
    if (step.ok) step = tryEach(plan.lines, ({ path }) => this.#eachMatch(path, () => OK));
    for (const { path } of this.changes.entries.filter(({ kind }) => kind === "lines"))
      this.#add(path, "shared", null, false);
    const isUsers = (name: UnitName): boolean =>
      plan.successors.some((one) => one.new === name && one.old.startsWith("~")) ||
      this.changes.predecessors.some(({ successor, audience }) => successor === name && audience !== "system");
    if (step.ok)
      step = tryEach(new Set(plan.successors.map((one) => one.new)), (name) => {
        const place = places.value.get(name);
        return this.#successor(name, isUsers(name), place && scopeFor(place));
      });
    for (const place of placesToGuard(this.surveying.root, [...this.#homes], this.request.isLive))
      this.guards.push({ ...place, unit: null });
    return step;
  }
}
