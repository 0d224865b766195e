/** From a few targets to a plan for the whole notifier, with digests. It reads, and never runs anything. */

import { isUnitName } from "../../base/names.js";
import { join, type RootedPath } from "../../base/path.js";
import type { Progress } from "../../base/progress.js";
import { OK, type Outcome, ok } from "../../base/result.js";
import type { Root } from "../../disk/root.js";
import { isPath, NO_PINS, type Target } from "../plan/target.js";
import { KIND_OF_TYPE } from "../survey/candidates.js";
import { locateAll } from "../survey/locate.js";
import { type Finding, Footprint } from "./footprint.js";
import { ProgramSearch } from "./programs.js";
import { Surroundings } from "./surroundings.js";
import { UnitSearch } from "./units.js";

export type Scanned = { readonly targets: readonly Target[]; readonly findings: readonly Finding[] };

function pin(root: Root, footprint: Footprint, progress: Progress): Outcome<Target[]> {
  const targets: Target[] = [];
  const items = [...footprint.included.values()];
  const located = locateAll(root, items, progress, ({ path, kind, byName }, { found }) => {
    if (found === null) return OK;
    const byTarget = found.target !== undefined && kind !== "unit";
    const pins = byTarget
      ? { digests: NO_PINS, linkTargets: [found.target] }
      : { digests: [found.sha256], linkTargets: NO_PINS };
    targets.push({ what: byName ?? path, kind: kind ?? KIND_OF_TYPE[found.type], ...pins });
    return OK;
  });
  return located.ok ? ok(targets) : located;
}

/** The resolved path, or null if nothing is there. */
function resolve(root: Root, given: RootedPath): Outcome<RootedPath | null> {
  return root.withParent(given, (parent, name) => {
    const stat = parent.stat(name);
    return stat.ok ? ok(stat.value === null ? null : join(parent.path, name)) : stat;
  });
}

export function scan(root: Root, rootPath: string, named: readonly Target[], progress: Progress): Outcome<Scanned> {
  const paths = named.flatMap(({ what }) => (isPath(what) ? [{ path: what }] : []));
  const allowed = locateAll(root, paths, progress, () => OK);
  if (!allowed.ok) return allowed;
  const around = Surroundings.read(root, rootPath);
  if (!around.ok) return around;
  const footprint = new Footprint();
  const units = new UnitSearch(around.value, footprint);
  const programs = new ProgramSearch(around.value, footprint);

  const others: RootedPath[] = [];
  for (const { what } of named) {
    const path = isPath(what) ? resolve(root, what) : ok(null);
    if (!path.ok) return path;
    if (isUnitName(what)) units.addName(what);
    else if (path.value === null) footprint.exclude(what, "it was named, but it is not there");
    else if (!units.addPath(path.value)) others.push(path.value);
  }
  for (const path of others) programs.addNamed(path);
  // Only for what was named: a script reached from one unit does not pull in another that runs it.
  for (const { file, script } of programs.unitsRunningOnly()) {
    if (others.includes(script)) units.addPath(file, `it runs ${script}`);
  }
  for (const { name, file, jobs } of units.units) for (const job of jobs) programs.addRunBy(job, name, file.path);
  const linked = units.addLinksAndDropIns();
  if (!linked.ok) return linked;
  programs.addReferrers();
  const targets = pin(root, footprint, progress);
  return targets.ok ? ok({ targets: targets.value, findings: footprint.findings() }) : targets;
}

export type ScanReport = { readonly findings: readonly Finding[] };
