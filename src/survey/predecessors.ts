/** How each OLD of an `OLD=NEW` stands, and which links must go so that it cannot start beside NEW. */

import { groupBy } from "../base/group.js";
import { isUnitName, type UnitName } from "../base/names.js";
import { coveredBy, isResolvedPath, join, type RootedPath, rooted } from "../base/path.js";
import { fail, OK, type Outcome, ok, type Warnings } from "../base/result.js";
import { type Audience, NO_OLD_SETTINGS, type Predecessor, type RetiredUnit } from "../base/units.js";
import type { Root } from "../disk/root.js";
import { isSharedPlace } from "../jobs/hooks/places.js";
import type { WouldRun } from "../jobs/hooks/would-run.js";
import { serviceOf } from "../jobs/removal.js";
import { helperHasMasked, helperKnows } from "../packages/helper-records.js";
import { isHomePath } from "../plan/target.js";
import { ALL_USERS, type Scope, SYSTEM } from "../units/directories.js";
import { listUnits, type UnitListing } from "../units/listing.js";
import { isInitScript, runlevelLinks, startsAtBoot } from "../units/runlevels.js";
import { aliasedBy, standingOf, type UnitStanding } from "../units/standing.js";
import type { Candidate, Candidates, NamedUnit, Route } from "./candidates.js";
import { searchHomes } from "./home-units.js";
import { type Home, type Homes, type Match, outright } from "./homes.js";
import type { FileSuccessor } from "./targets.js";

export type Succession = {
  readonly predecessors: Predecessor[];
  readonly links: Match[];
  /** OLDs to stop although a file of theirs stays. */
  readonly units: RetiredUnit[];
};

export type Succeeding = {
  readonly root: Root;
  readonly homes: Homes;
  readonly warnings: Warnings;
  readonly candidates: Candidates;
  readonly wouldRun: () => WouldRun;
  /** Null if the whole notifier is left alone. */
  readonly taken: ReadonlyMap<RootedPath, Candidate> | null;
  /** NAME has handed over before. Only an OLD that has come back since does so again. */
  readonly handedOver: boolean;
};

/** An OLD, as one audience has it. */
type Old = Omit<Predecessor, "successor"> & {
  readonly links: readonly Match[];
  /** Files that systemd may load it from, and that stay. */
  readonly staying: readonly RootedPath[];
  /** Its own file is taken, or stays and would run. */
  readonly hasOwnFile: boolean;
};

type SuccessionSearch = Succeeding & { readonly listed: (scope: Scope) => Outcome<UnitListing> };

function bare(old: Old["old"], audience: Audience, home: RootedPath | null, standing: Old["standing"]): Old {
  return { ...NO_OLD_SETTINGS, old, audience, home, standing, links: [], staying: [], hasOwnFile: false };
}

/** What /run enables is forgotten at the next boot. */
function enablementOf({ files, mask, links }: UnitStanding): Pick<Old, "standing" | "why"> {
  if (mask !== null) return { standing: "disabled", why: "masked" };
  const lasting = links.filter(({ path, tier, enables }) => !path.startsWith("/run/") && (enables || tier === "admin"));
  return { standing: lasting.length > 0 ? "enabled" : "disabled", why: files.length === 0 ? "file-gone" : null };
}

function ownLinks({ links }: UnitStanding, home: Home | null, optional: boolean): Match[] {
  return links.filter(({ tier }) => tier === "admin").map(({ path }) => ({ path, home, optional }));
}

/** The users who have enabled or masked a shared user unit for themselves. One with a file of that name has another unit. */
function inHomes(search: SuccessionSearch, shared: Old, name: UnitName): Outcome<Old[]> {
  const olds = [shared];
  const searched = searchHomes(search, (home, listing) => {
    const standing = standingOf(search.root, listing, name);
    if (!standing.ok || standing.value.files[0]?.tier === "admin") return standing;
    const links = ownLinks(standing.value, home, true);
    if (links.length > 0 || standing.value.mask?.tier === "admin")
      olds.push({
        ...shared,
        audience: home.uid,
        home: home.path,
        ...enablementOf(standing.value),
        links,
        staying: [],
      });
    return OK;
  });
  return searched.ok ? ok(olds) : searched;
}

/** `own` is what the target found of it. Given by path, the unit is there only if that file is. */
function asUnit(
  search: SuccessionSearch,
  { name, scope, route }: NamedUnit,
  own: readonly RootedPath[],
): Outcome<Old[]> {
  const { root, taken } = search;
  const listing = search.listed(scope);
  const standing = listing.ok ? standingOf(root, listing.value, name) : listing;
  if (!standing.ok) return standing;
  const { files, links } = standing.value;
  // apt removes a renamed package before the new one is asked. Its links, or debhelper's record of them, say how it stood.
  const mask = files.length === 0 && helperHasMasked(root, name, scope.audience) ? null : standing.value.mask;
  const hasTrace = (): boolean =>
    files.length + links.length > 0 || mask !== null || helperKnows(root, name, scope.audience);
  const isThere = own.length > 0 || (isUnitName(route.target.what) && hasTrace());
  if (!isThere) return ok([]);
  if (taken === null || own.some((path) => !taken.has(path)))
    return ok([bare(name, scope.audience, scope.home, "kept")]);
  const old = {
    ...bare(name, scope.audience, scope.home, "absent"),
    ...enablementOf({ files, mask, links }),
    links: ownLinks(standing.value, route.home, route.optional),
    staying: files
      .map(({ path }) => path)
      .filter((path) => isResolvedPath(path) && coveredBy(taken, path) === undefined),
    hasOwnFile: own.length > 0,
  };
  return scope.audience === "users" ? inHomes(search, old, name) : ok([old]);
}

/** What a unit's name only stands for: the unit that it is an alias of, or the init script that systemd gives that name. */
function meantBy(
  { root, listed }: SuccessionSearch,
  { name, scope }: NamedUnit,
): Outcome<UnitName | RootedPath | null> {
  const listing = listed(scope);
  const standing = listing.ok ? standingOf(root, listing.value, name) : listing;
  if (!standing.ok) return standing;
  const [file] = standing.value.files;
  if (file !== undefined) return aliasedBy(root, name, file);
  if (scope !== SYSTEM || standing.value.mask !== null || !name.endsWith(".service")) return ok(null);
  const path = rooted(`/etc/init.d/${name.slice(0, -".service".length)}`);
  const script = root.withParent(path, (parent, own) => parent.stat(own));
  return script.ok ? ok(script.value && path) : script;
}

/** A package's user unit cannot be named by path without losing its file, so a name that the system lacks may mean one. */
function byName(search: SuccessionSearch, units: readonly NamedUnit[]): Outcome<Old[]> {
  const [unit] = units;
  if (unit === undefined) return ok([]);
  const own = units.map(({ path }) => path).filter((path) => search.candidates.found.has(path));
  const olds = asUnit(search, unit, own);
  return olds.ok && olds.value.length === 0 && unit.scope === SYSTEM
    ? asUnit(search, { ...unit, scope: ALL_USERS }, [])
    : olds;
}

function asInitScript({ root, taken, listed }: SuccessionSearch, old: Old, path: RootedPath): Outcome<Old[]> {
  const [links, listing, name] = [runlevelLinks(root, path), listed(SYSTEM), serviceOf(path)];
  const unit = listing.ok ? (isUnitName(name) ? standingOf(root, listing.value, name) : ok(null)) : listing;
  if (!links.ok) return links;
  if (!unit.ok) return unit;
  const isExecutable = ((taken?.get(path)?.found.mode ?? 0) & 0o100) !== 0;
  const why = unit.value?.mask ? "service-masked" : isExecutable ? null : "not-executable";
  const standing = why === null && links.value.some(startsAtBoot) ? "enabled" : "disabled";
  return ok([{ ...old, standing, why, links: links.value.map(outright), hasOwnFile: true }]);
}

function asProgram(search: SuccessionSearch, path: RootedPath, { home }: Route): Outcome<Old[]> {
  if (isSharedPlace(path)) return fail({ is: "protected-path/shared-file", path });
  const { domain } = search.root;
  const audience = home?.uid ?? (path.startsWith("/etc/xdg/autostart/") ? "users" : domain.manager);
  const [old, isTaken] = [bare(path, audience, home?.path ?? domain.home, "kept"), search.taken?.has(path) === true];
  if (isInitScript(path)) return isTaken ? asInitScript(search, old, path) : ok([old]);
  const stands = search.wouldRun().file(path);
  if (!stands.ok) return stands;
  const { standing, why } = stands.value;
  // One that leaves its work to systemd keeps no successor off by staying.
  if (isTaken || why === "yields") return ok([{ ...old, ...stands.value, hasOwnFile: isTaken }]);
  return ok([{ ...old, hasOwnFile: standing === "enabled" }]);
}

function byRoute(search: SuccessionSearch, route: Route, unit: NamedUnit | undefined): Outcome<Old[]> {
  const there = search.root.withParent(route.path, (parent, name) => {
    const stat = parent.stat(name);
    return stat.ok ? ok(stat.value && join(parent.path, name)) : stat;
  });
  if (!there.ok || there.value === null) return there.ok ? ok([]) : there;
  if (!isResolvedPath(there.value)) return ok([]);
  return unit === undefined ? asProgram(search, there.value, route) : asUnit(search, unit, [there.value]);
}

function byPath(search: SuccessionSearch, routes: readonly Route[], units: readonly NamedUnit[]): Outcome<Old[]> {
  const unitAt = new Map(units.map((unit) => [unit.route.path, unit]));
  const olds: Old[] = [];
  for (const route of new Map(routes.map((one) => [one.path, one])).values()) {
    const found = search.homes.excuse(route, byRoute(search, route, unitAt.get(route.path)));
    if (!found.ok) return found;
    olds.push(...(found.value ?? []));
  }
  return ok(olds);
}

function listingOnce(root: Root): SuccessionSearch["listed"] {
  const listings = new Map<Scope, Outcome<UnitListing>>();
  return (scope) => {
    const listing = listings.get(scope) ?? listUnits(root, scope);
    if (scope === SYSTEM || scope === ALL_USERS) listings.set(scope, listing);
    return listing;
  };
}

/** In a home that was named, the successor is that user's. */
function absent({ domain }: Root, old: FileSuccessor["old"], routes: readonly Route[]): Old[] {
  const named = isHomePath(old) ? routes.find(({ optional }) => !optional) : undefined;
  if (named?.home) return [bare(named.path, named.home.uid, named.home.path, "absent")];
  return [bare(old as Old["old"], isHomePath(old) ? "users" : domain.manager, domain.home, "absent")];
}

/** Every OLD must have been among the targets. */
export function findPredecessors(succeeding: Succeeding, successors: readonly FileSuccessor[]): Outcome<Succession> {
  const succession: Succession = { predecessors: [], links: [], units: [] };
  if (successors.length === 0) return ok(succession);
  const search = { ...succeeding, listed: listingOnce(succeeding.root) };
  const routes = groupBy(succeeding.candidates.routes, ({ target }) => target.what);
  const units = groupBy(succeeding.candidates.units, ({ route }) => route.target.what);
  for (const { old: what, new: successor } of successors) {
    const named = units.get(what) ?? [];
    const [unit] = isUnitName(what) && !succeeding.handedOver ? named : [];
    const meant = unit === undefined ? ok(null) : meantBy(search, unit);
    if (!meant.ok) return meant;
    // Only a warning: one line must install on every machine, whichever release of the notifier it has.
    if (meant.value !== null && !successors.some((one) => one.old === meant.value || one.new === meant.value))
      succeeding.warnings.warn({ is: "wrong-kind/predecessor", unit: what, real: meant.value });
    const olds = isUnitName(what) ? byName(search, named) : byPath(search, routes.get(what) ?? [], named);
    if (!olds.ok) return olds;
    for (const { links, staying, hasOwnFile, ...found } of olds.value.length > 0
      ? olds.value
      : absent(succeeding.root, what, routes.get(what) ?? [])) {
      const { old, audience, standing } = found;
      const isBack = hasOwnFile || (old !== successor && standing === "enabled");
      if (succeeding.handedOver && !isBack) continue;
      succession.predecessors.push({ ...found, successor });
      succession.links.push(...links);
      if (isUnitName(old) && staying.length > 0) succession.units.push({ name: old, audience, files: staying });
    }
  }
  return ok(succession);
}
