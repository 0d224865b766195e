/**
 * While a `run` is at work, its installer may write to any of its targets, and its failure puts the originals back. So
 * those paths are not another name's to take or to fill, even the ones that are empty now.
 */

import { isParked, type Manifest } from "../../../journal/manifest.js";
import { isUnitName } from "../../base/names.js";
import { coveredBy, join, parsePath, type RootedPath } from "../../base/path.js";
import { fail, OK, type Outcome, ok } from "../../base/result.js";
import type { Root } from "../../disk/root.js";
import { ownScope } from "../../units/directories.js";
import { liveRunsIn } from "../restore/recover.js";
import type { State } from "../state/access.js";

type Reach = Pick<Manifest, "entries" | "otherTargets"> & Partial<Pick<Manifest, "guards">>;

function spellingsOf(root: Root, target: string): string[] {
  if (isUnitName(target)) return ownScope(root).admin.map((directory) => join(directory, target));
  const path = parsePath(target);
  const resolved = path.ok ? root.withParent(path.value, (parent, name) => ok(join(parent.path, name))) : path;
  return resolved.ok && resolved.value !== null ? [resolved.value] : /^[/~]/.test(target) ? [target] : [];
}

/** Lines of one file, and one mask, can be shared. So those count only against the other side's `whole` paths. */
function pathsOf(
  root: Root,
  { entries, otherTargets, guards = [] }: Reach,
): Record<"whole" | "all", ReadonlySet<RootedPath>> {
  const named = otherTargets.flatMap((target) => spellingsOf(root, target)) as RootedPath[];
  const own = [...entries.filter(isParked), ...guards.filter(({ reason }) => reason === "named")];
  const whole = [...own.map(({ path }) => path), ...named];
  return { whole: new Set(whole), all: new Set([...whole, ...entries.map(({ path }) => path)]) };
}

/** `reachOf` is asked only if a run is at work. */
export function checkNotHeld(state: State, reachOf: () => Outcome<Reach>): Outcome<void> {
  const { root } = state.context;
  const runs = liveRunsIn(state);
  if (!runs.ok) return runs;
  for (const identity of runs.value) {
    const manifest = state.store.manifest(identity);
    if (!manifest.ok) return manifest;
    const reach = reachOf();
    if (!reach.ok) return reach;
    const [ours, theirs] = [pathsOf(root, reach.value), pathsOf(root, manifest.value)];
    const isIn = (paths: ReadonlySet<RootedPath>) => (path: RootedPath) =>
      path.startsWith("/") ? coveredBy(paths, path) !== undefined : paths.has(path);
    const path = [...ours.all].find(isIn(theirs.whole)) ?? [...theirs.all].find(isIn(ours.whole));
    if (path !== undefined) return fail({ is: "path-in-use/held", path, id: identity.id, name: identity.name });
  }
  return OK;
}
