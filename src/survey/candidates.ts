/** From targets to the files they name, each once, whatever the routes to it. */

import type { Kind } from "../../journal/manifest.js";
import { isEnablingDirectory, isUnitDirectory, isUnitName, type UnitName } from "../base/names.js";
import { join, parentOf, type RootedPath } from "../base/path.js";
import type { Progress } from "../base/progress.js";
import { OK, type Outcome, ok, type Warnings } from "../base/result.js";
import type { Fingerprint } from "../disk/fingerprint.js";
import type { Root } from "../disk/root.js";
import { isHomePath, isPath, type Target } from "../plan/target.js";
import { homeScope, ownScope, type Scope, scopeOf } from "../units/directories.js";
import { chainOf, isMask } from "../units/links.js";
import type { Homes, Match } from "./homes.js";
import { type Located, locateAll } from "./locate.js";

/** A path to look at for a target. A unit name has several, and so has a path under `~/`. */
export type Route = Match & { readonly target: Target };

export type Candidate = {
  readonly path: RootedPath;
  readonly found: Fingerprint;
  readonly frozen: boolean;
  readonly kind: Kind;
  /** The first that led here. It is optional only if they all are. */
  readonly route: Route;
  readonly targets: Target[];
  /** For a unit that is a link: where it ends, if at a file. */
  readonly linkedFile: RootedPath | null;
};

/** A unit that a target names, whether or not its file is still there. */
export type NamedUnit = {
  readonly name: UnitName;
  readonly scope: Scope;
  readonly path: RootedPath;
  readonly route: Route;
};

export type Candidates = {
  readonly found: ReadonlyMap<RootedPath, Candidate>;
  readonly units: readonly NamedUnit[];
  /** Targets with nothing at any of their paths. */
  readonly absent: readonly Target[];
  readonly routes: readonly Route[];
};

export const KIND_OF_TYPE = { file: "script", link: "symlink", directory: "directory", special: "script" } as const;

type CandidateSearch = {
  readonly root: Root;
  readonly homes: Homes;
  readonly progress: Progress;
  readonly warnings: Warnings;
};

/** What a file is to systemd. */
type CandidateRole = Pick<Candidate, "linkedFile"> & { readonly isUnit: boolean; readonly masked: boolean };

const NO_ROLE: Outcome<CandidateRole> = ok({ isUnit: false, masked: false, linkedFile: null });

function routesOf(root: Root, homes: Homes, targets: readonly Target[]): Outcome<Route[]> {
  const routes: Route[] = [];
  for (const target of targets) {
    const { what } = target;
    if (isPath(what)) routes.push({ path: what, home: null, optional: false, target });
    else if (isHomePath(what)) {
      const matches = homes.expand(what);
      if (!matches.ok) return matches;
      for (const match of matches.value) routes.push({ ...match, target });
    } else {
      for (const directory of ownScope(root).admin)
        routes.push({ path: join(directory, what), home: null, optional: false, target });
    }
  }
  return ok(routes);
}

function unitScope(root: Root, { path: given, home, target }: Route, resolved: RootedPath): Outcome<Scope | null> {
  if (target.kind === "symlink" || target.kind === "directory") return ok(null);
  const linkedIn = target.kind === "unit" && !isEnablingDirectory(parentOf(given));
  // What is found in a home is that user's unit at most, wherever it leads.
  if (home !== null) return ok(linkedIn || isUnitDirectory(parentOf(given)) ? homeScope(home.uid, home.path) : null);
  const scope = scopeOf(root, parentOf(given), parentOf(resolved));
  return scope.ok && scope.value === null && linkedIn ? ok(ownScope(root)) : scope;
}

/** For a file that has a unit's name. Adds the unit that it stands for, if any, to `units`. */
function roleOf(root: Root, route: Route, { path, name, found }: Located, units: NamedUnit[]): Outcome<CandidateRole> {
  const scope = unitScope(root, route, path);
  if (!scope.ok) return scope;
  const chain = scope.value !== null && found?.type === "link" ? chainOf(root, path) : ok(null);
  if (!chain.ok) return chain;
  const isEmpty = (found?.type === "file" && found.size === 0) || chain.value?.isEmpty === true;
  // Named by its path, an empty file is retired like any other unit file, with the links to it.
  const masked = isEmpty ? isUnitName(route.target.what) : chain.value !== null && isMask(chain.value);
  const isUnit = scope.value !== null && found?.type !== "directory" && !masked;
  if (scope.value !== null && (isUnit || isUnitName(route.target.what)))
    units.push({ name: name as UnitName, scope: scope.value, path, route });
  const copiedIntoWants = found?.type === "file" && isEnablingDirectory(parentOf(path));
  const linkedFile = chain.value?.reachesFile ? (chain.value.hops.at(-1) ?? null) : null;
  return ok({ isUnit: isUnit || copiedIntoWants, masked, linkedFile });
}

function noteLinkedFiles(found: Candidates["found"], units: readonly NamedUnit[], warnings: Warnings): void {
  for (const link of new Set(units.map(({ path }) => path))) {
    const path = found.get(link)?.linkedFile ?? null;
    if (path !== null && !found.has(path)) warnings.note({ is: "linked-file-stays", path, link });
  }
}

/** A route that was excused is no miss: something may be there. */
function absentOf(targets: readonly Target[], routes: readonly Route[], misses: ReadonlySet<Route>): Target[] {
  if (misses.size === 0 && !targets.some(({ what }) => isHomePath(what))) return [];
  const met = new Set(routes.filter((route) => !misses.has(route)).map(({ target }) => target));
  return targets.filter((target) => !met.has(target));
}

export function findCandidates(
  { root, homes, progress, warnings }: CandidateSearch,
  targets: readonly Target[],
): Outcome<Candidates> {
  const routes = routesOf(root, homes, targets);
  if (!routes.ok) return routes;
  const found = new Map<RootedPath, Candidate>();
  const units: NamedUnit[] = [];
  const misses = new Set<Route>();
  const visit = (route: Route, there: Located): Outcome<void> => {
    const role = isUnitName(there.name) ? roleOf(root, route, there, units) : NO_ROLE;
    if (!role.ok) return role;
    const { target } = route;
    const { path, found: print, frozen } = there;
    const { isUnit, masked, linkedFile } = role.value;
    const earlier = found.get(path);
    if (print === null || (masked && isUnitName(target.what))) misses.add(route);
    else if (earlier !== undefined && (earlier.kind === "unit" || !isUnit)) earlier.targets.push(target);
    else {
      const kind = isUnit ? "unit" : KIND_OF_TYPE[print.type];
      const named = earlier === undefined ? [target] : earlier.targets.concat(target);
      found.set(path, { path, found: print, frozen, kind, route: earlier?.route ?? route, targets: named, linkedFile });
    }
    return OK;
  };
  for (const optional of [false, true]) {
    const some = routes.value.filter((route) => route.optional === optional);
    const located = locateAll(root, some, progress, visit, homes);
    if (!located.ok) return located;
  }
  noteLinkedFiles(found, units, warnings);
  return ok({ found, units, absent: absentOf(targets, routes.value, misses), routes: routes.value });
}
