/** How each OLD of an `OLD=NEW` stands, and which links must go so that it cannot start beside NEW. */

import { groupBy } from "../../base/group.js";
import { isUnitName, type UnitName } from "../../base/names.js";
import { coveredBy, isResolvedPath, join, type RootedPath, rooted } from "../../base/path.js";
import { OK, type Outcome, ok, type Warnings } from "../../base/result.js";
import type { Audience, Predecessor, RetiredUnit } from "../../base/units.js";
import type { Root } from "../../disk/root.js";
import type { Successor } from "../plan/plan.js";
import { isHomePath } from "../plan/target.js";
import { wouldRun } from "../references/would-run.js";
import { ALL_USERS, type Scope, SYSTEM } from "../units/directories.js";
import { listUnits, type UnitListing } from "../units/listing.js";
import { isInitScript, runlevelLinks, startsAtBoot } from "../units/runlevels.js";
import { aliasedBy, type Standing, standingOf } from "../units/standing.js";
import type { Candidate, Candidates, NamedUnit, Route } from "./candidates.js";
import { searchHomes } from "./home-units.js";
import { type Home, type Homes, type Match, outright } from "./homes.js";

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
  readonly hasTakenFile: boolean;
};

type Inquiry = Succeeding & { readonly listed: (scope: Scope) => Outcome<UnitListing> };

function bare(old: Old["old"], audience: Audience, home: RootedPath | null, standing: Old["standing"]): Old {
  return { old, audience, home, standing, links: [], staying: [], hasTakenFile: false };
}

/** What /run enables is forgotten at the next boot. */
function enablementOf({ mask, links }: Standing): "enabled" | "disabled" {
  const lasting = links.filter(({ path, tier, enables }) => !path.startsWith("/run/") && (enables || tier === "admin"));
  return mask === null && lasting.length > 0 ? "enabled" : "disabled";
}

function ownLinks({ links }: Standing, home: Home | null, optional: boolean): Match[] {
  return links.filter(({ tier }) => tier === "admin").map(({ path }) => ({ path, home, optional }));
}

/** The users who have enabled or masked a shared user unit for themselves. One with a file of that name has another unit. */
function inHomes(inquiry: Inquiry, shared: Old, name: UnitName): Outcome<Old[]> {
  const olds = [shared];
  const searched = searchHomes(inquiry, (home, listing) => {
    const standing = standingOf(inquiry.root, listing, name);
    if (!standing.ok || standing.value.files[0]?.tier === "admin") return standing;
    const links = ownLinks(standing.value, home, true);
    if (links.length > 0 || standing.value.mask?.tier === "admin")
      olds.push({
        ...shared,
        audience: home.uid,
        home: home.path,
        standing: enablementOf(standing.value),
        links,
        staying: [],
      });
    return OK;
  });
  return searched.ok ? ok(olds) : searched;
}

/** `own` is what the target found of it. Given by path, the unit is there only if that file is. */
function asUnit(inquiry: Inquiry, { name, scope, route }: NamedUnit, own: readonly RootedPath[]): Outcome<Old[]> {
  const { root, taken } = inquiry;
  const listing = inquiry.listed(scope);
  const standing = listing.ok ? standingOf(root, listing.value, name) : listing;
  if (!standing.ok) return standing;
  const { files, mask } = standing.value;
  const isThere = own.length > 0 || (isUnitName(route.target.what) && (files.length > 0 || mask !== null));
  if (!isThere) return ok([]);
  if (taken === null || own.some((path) => !taken.has(path)))
    return ok([bare(name, scope.audience, scope.home, "kept")]);
  const old = {
    ...bare(name, scope.audience, scope.home, enablementOf(standing.value)),
    links: ownLinks(standing.value, route.home, route.optional),
    staying: files
      .map(({ path }) => path)
      .filter((path) => isResolvedPath(path) && coveredBy(taken, path) === undefined),
    hasTakenFile: own.length > 0,
  };
  return scope.audience === "users" ? inHomes(inquiry, old, name) : ok([old]);
}

/** What a unit's name only stands for: the unit that it is an alias of, or the init script that systemd gives that name. */
function meantBy({ root, listed }: Inquiry, { name, scope }: NamedUnit): Outcome<UnitName | RootedPath | null> {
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
function byName(inquiry: Inquiry, units: readonly NamedUnit[]): Outcome<Old[]> {
  const [unit] = units;
  if (unit === undefined) return ok([]);
  const own = units.map(({ path }) => path).filter((path) => inquiry.candidates.found.has(path));
  const olds = asUnit(inquiry, unit, own);
  return olds.ok && olds.value.length === 0 ? asUnit(inquiry, { ...unit, scope: ALL_USERS }, []) : olds;
}

function asProgram({ root, taken }: Inquiry, path: RootedPath, { home }: Route): Outcome<Old[]> {
  const old = bare(
    path,
    home?.uid ?? (path.startsWith("/etc/xdg/autostart/") ? "users" : "system"),
    home?.path ?? null,
    "kept",
  );
  if (taken === null || !taken.has(path)) return ok([old]);
  const links = isInitScript(path) ? runlevelLinks(root, path) : ok(null);
  if (!links.ok) return links;
  const runs =
    links.value === null
      ? wouldRun(root, path)
      : ok(links.value.some(startsAtBoot) && ((taken.get(path)?.found.mode ?? 0) & 0o100) !== 0);
  if (!runs.ok) return runs;
  return ok([
    {
      ...old,
      standing: runs.value ? "enabled" : "disabled",
      links: (links.value ?? []).map(outright),
      hasTakenFile: true,
    },
  ]);
}

function byRoute(inquiry: Inquiry, route: Route, unit: NamedUnit | undefined): Outcome<Old[]> {
  const there = inquiry.root.withParent(route.path, (parent, name) => {
    const stat = parent.stat(name);
    return stat.ok ? ok(stat.value && join(parent.path, name)) : stat;
  });
  if (!there.ok || there.value === null) return there.ok ? ok([]) : there;
  if (!isResolvedPath(there.value)) return ok([]);
  return unit === undefined ? asProgram(inquiry, there.value, route) : asUnit(inquiry, unit, [there.value]);
}

function byPath(inquiry: Inquiry, routes: readonly Route[], units: readonly NamedUnit[]): Outcome<Old[]> {
  const unitAt = new Map(units.map((unit) => [unit.route.path, unit]));
  const olds: Old[] = [];
  for (const route of new Map(routes.map((one) => [one.path, one])).values()) {
    const found = inquiry.homes.excuse(route, byRoute(inquiry, route, unitAt.get(route.path)));
    if (!found.ok) return found;
    olds.push(...(found.value ?? []));
  }
  return ok(olds);
}

function listingOnce(root: Root): Inquiry["listed"] {
  const listings = new Map<Scope, Outcome<UnitListing>>();
  return (scope) => {
    const listing = listings.get(scope) ?? listUnits(root, scope);
    if (scope === SYSTEM || scope === ALL_USERS) listings.set(scope, listing);
    return listing;
  };
}

function absent(old: Successor["old"]): Old[] {
  return [bare(old as Old["old"], isHomePath(old) ? "users" : "system", null, "absent")];
}

/** Every OLD must have been among the targets. */
export function findPredecessors(succeeding: Succeeding, successors: readonly Successor[]): Outcome<Succession> {
  const succession: Succession = { predecessors: [], links: [], units: [] };
  if (successors.length === 0) return ok(succession);
  const inquiry = { ...succeeding, listed: listingOnce(succeeding.root) };
  const routes = groupBy(succeeding.candidates.routes, ({ target }) => target.what);
  const units = groupBy(succeeding.candidates.units, ({ route }) => route.target.what);
  for (const { old: what, new: successor } of successors) {
    const named = units.get(what) ?? [];
    const [unit] = isUnitName(what) && !succeeding.handedOver ? named : [];
    const meant = unit === undefined ? ok(null) : meantBy(inquiry, unit);
    if (!meant.ok) return meant;
    // Only a warning: one line must install on every machine, whichever release of the notifier it has.
    if (meant.value !== null && !successors.some((one) => one.old === meant.value || one.new === meant.value))
      succeeding.warnings.warn({ is: "wrong-kind/predecessor", unit: what, real: meant.value });
    const olds = isUnitName(what) ? byName(inquiry, named) : byPath(inquiry, routes.get(what) ?? [], named);
    if (!olds.ok) return olds;
    for (const { old, audience, home, standing, links, staying, hasTakenFile } of olds.value.length > 0
      ? olds.value
      : absent(what)) {
      const isBack = hasTakenFile || (old !== successor && standing === "enabled");
      if (succeeding.handedOver && !isBack) continue;
      succession.predecessors.push({ old, successor, audience, home, standing });
      succession.links.push(...links);
      if (isUnitName(old) && staying.length > 0) succession.units.push({ name: old, audience, files: staying });
    }
  }
  return ok(succession);
}
