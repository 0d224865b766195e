/** From targets to the files they name, each once, whatever the routes to it. */

import type { Kind } from "../../../journal/manifest.js";
import { isEnablingDirectory, isUnitName, type UnitName } from "../../base/names.js";
import { join, parentOf, type RootedPath } from "../../base/path.js";
import type { Progress } from "../../base/progress.js";
import { OK, type Outcome, ok, type Warnings } from "../../base/result.js";
import type { Fingerprint } from "../../disk/fingerprint.js";
import type { Root } from "../../disk/root.js";
import { isPath, type Target } from "../plan/target.js";
import { ADMIN_DIRECTORIES, type Scope, SYSTEM, scopeOf } from "../units/directories.js";
import { chainOf, isMask } from "../units/links.js";
import { type Located, locateAll } from "./locate.js";

export type Candidate = {
  readonly path: RootedPath;
  readonly found: Fingerprint;
  readonly frozen: boolean;
  readonly kind: Kind;
  readonly targets: Target[];
  /** For a unit that is a link: where it ends, if at a file. */
  readonly linkedFile: RootedPath | null;
};

/** A unit that a target names, whether or not its file is still there. */
export type NamedUnit = {
  readonly name: UnitName;
  readonly scope: Scope;
  readonly path: RootedPath;
  readonly target: Target;
};

export type Candidates = {
  readonly found: ReadonlyMap<RootedPath, Candidate>;
  readonly units: readonly NamedUnit[];
  /** Targets with nothing at their path. */
  readonly absent: readonly Target[];
};

export const KIND_OF_TYPE = { file: "script", link: "symlink", directory: "directory", special: "script" } as const;

/** A path to look at for a target. A unit name has several. */
type Route = { readonly path: RootedPath; readonly target: Target };

/** What a file is to systemd. */
type Role = Pick<Candidate, "linkedFile"> & { readonly isUnit: boolean; readonly masked: boolean };

const NO_ROLE: Outcome<Role> = ok({ isUnit: false, masked: false, linkedFile: null });

function routesOf(targets: readonly Target[]): Route[] {
  const routes: Route[] = [];
  for (const target of targets) {
    const { what } = target;
    if (isPath(what)) routes.push({ path: what, target });
    else for (const directory of ADMIN_DIRECTORIES) routes.push({ path: join(directory, what), target });
  }
  return routes;
}

function unitScope(root: Root, { path: given, target }: Route, resolved: RootedPath): Outcome<Scope | null> {
  if (target.kind === "symlink" || target.kind === "directory") return ok(null);
  const scope = scopeOf(root, parentOf(given), parentOf(resolved));
  const linkedIn = scope.ok && scope.value === null && target.kind === "unit" && !isEnablingDirectory(parentOf(given));
  return linkedIn ? ok(SYSTEM) : scope;
}

/** For a file that has a unit's name. Adds the unit that it stands for, if any, to `units`. */
function roleOf(root: Root, route: Route, { path, name, found }: Located, units: NamedUnit[]): Outcome<Role> {
  const { target } = route;
  const scope = unitScope(root, route, path);
  if (!scope.ok) return scope;
  const chain = scope.value !== null && found?.type === "link" ? chainOf(root, path) : ok(null);
  if (!chain.ok) return chain;
  const masked = chain.value !== null && isMask(chain.value);
  const isUnit = scope.value !== null && found?.type !== "directory" && !masked;
  if (scope.value !== null && (isUnit || !isPath(target.what)))
    units.push({ name: name as UnitName, scope: scope.value, path, target });
  const copiedIntoWants = found?.type === "file" && isEnablingDirectory(parentOf(path));
  const linkedFile = chain.value?.reachesFile ? (chain.value.hops.at(-1) ?? null) : null;
  return ok({ isUnit: isUnit || copiedIntoWants, masked, linkedFile });
}

function noteLinkedFiles(found: Candidates["found"], units: readonly NamedUnit[], warnings: Warnings): void {
  for (const path of new Set(units.map(({ path }) => path))) {
    const linkedFile = found.get(path)?.linkedFile ?? null;
    if (linkedFile !== null && !found.has(linkedFile))
      warnings.note({ is: "linked-file-stays", path: linkedFile, link: path });
  }
}

export function findCandidates(
  root: Root,
  targets: readonly Target[],
  progress: Progress,
  warnings: Warnings,
): Outcome<Candidates> {
  const found = new Map<RootedPath, Candidate>();
  const units: NamedUnit[] = [];
  const misses = new Map<Target, number>();
  const located = locateAll(root, routesOf(targets), progress, (route, there) => {
    const role = isUnitName(there.name) ? roleOf(root, route, there, units) : NO_ROLE;
    if (!role.ok) return role;
    const { target } = route;
    const { path, found: print, frozen } = there;
    const { isUnit, masked, linkedFile } = role.value;
    if (print === null || (masked && !isPath(target.what))) {
      misses.set(target, (misses.get(target) ?? 0) + 1);
      return OK;
    }
    const earlier = found.get(path);
    if (earlier !== undefined && (earlier.kind === "unit" || !isUnit)) {
      earlier.targets.push(target);
      return OK;
    }
    const kind = isUnit ? "unit" : KIND_OF_TYPE[print.type];
    const named = earlier === undefined ? [target] : earlier.targets.concat(target);
    found.set(path, { path, found: print, frozen, kind, targets: named, linkedFile });
    return OK;
  });
  if (!located.ok) return located;
  noteLinkedFiles(found, units, warnings);
  const isAbsent = (target: Target): boolean =>
    misses.get(target) === (isPath(target.what) ? 1 : ADMIN_DIRECTORIES.length);
  return ok({ found, units, absent: misses.size === 0 ? [] : targets.filter(isAbsent) });
}
