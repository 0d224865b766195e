/** From targets to the files they name, each once, whatever the routes to it. */

import type { Kind } from "../../journal/manifest.js";
import { isEnablingDirectory, isUnitName, type UnitName } from "../base/names.js";
import { join, nameOf, parentOf, type RootedPath } from "../base/path.js";
import type { Outcome, Warnings } from "../base/problem.js";
import { OK, ok } from "../base/result.js";
import type { Fingerprint } from "../disk/fingerprint.js";
import type { Root } from "../disk/root.js";
import { isPath, type Target } from "../plan/target.js";
import { ADMIN_DIRECTORIES, type Scope, SYSTEM, scopeOf } from "../units/directories.js";
import { chainOf, isMask } from "../units/links.js";
import { locateAll, type Progress } from "./locate.js";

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

function unitScope(root: Root, target: Target, given: RootedPath, resolved: RootedPath): Outcome<Scope | null> {
  if (target.kind === "symlink" || target.kind === "directory" || !isUnitName(nameOf(given))) return ok(null);
  const scope = scopeOf(root, parentOf(given), parentOf(resolved));
  const linkedIn = scope.ok && scope.value === null && target.kind === "unit" && !isEnablingDirectory(parentOf(given));
  return linkedIn ? ok(SYSTEM) : scope;
}

export function findCandidates(
  root: Root,
  targets: readonly Target[],
  progress: Progress,
  warnings: Warnings,
): Outcome<Candidates> {
  const found = new Map<RootedPath, Candidate>();
  const units: NamedUnit[] = [];
  const present = new Set<Target>();
  const items = targets.flatMap((target) => {
    const { what } = target;
    return isPath(what)
      ? [{ at: what, target }]
      : ADMIN_DIRECTORIES.map((directory) => ({ at: join(directory, what), target }));
  });
  const located = locateAll(root, items, progress, ({ at, target }, { path, found: print, frozen }) => {
    const scope = unitScope(root, target, at, path);
    if (!scope.ok) return scope;
    const chain = scope.value !== null && print?.type === "link" ? chainOf(root, path) : ok(null);
    if (!chain.ok) return chain;
    const masked = chain.value !== null && isMask(chain.value);
    const byName = !isPath(target.what);
    const isUnit = scope.value !== null && print?.type !== "directory" && !masked;
    if (scope.value !== null && (isUnit || byName))
      units.push({ name: nameOf(path) as UnitName, scope: scope.value, path, target });
    if (print === null || (masked && byName)) return OK;
    present.add(target);
    const earlier = found.get(path);
    if (earlier !== undefined && (earlier.kind === "unit" || !isUnit)) {
      earlier.targets.push(target);
      return OK;
    }
    const copiedIntoWants = print.type === "file" && isEnablingDirectory(parentOf(path)) && isUnitName(nameOf(path));
    const linkedFile = chain.value?.reachesFile ? (chain.value.hops.at(-1) ?? null) : null;
    const kind = isUnit || copiedIntoWants ? "unit" : KIND_OF_TYPE[print.type];
    found.set(path, {
      path,
      found: print,
      frozen,
      kind,
      targets: earlier === undefined ? [target] : earlier.targets.concat(target),
      linkedFile,
    });
    return OK;
  });
  if (!located.ok) return located;
  for (const { path, linkedFile } of found.values()) {
    if (linkedFile === null || found.has(linkedFile)) continue;
    const message = `${path} is a link; the file it leads to, ${linkedFile}, stays unless it is named by path.`;
    warnings.note({ code: "linked-file-stays", path: linkedFile, message });
  }
  return ok({ found, units, absent: targets.filter((target) => !present.has(target)) });
}
