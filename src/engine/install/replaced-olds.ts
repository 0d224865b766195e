/** What an install has done at the paths of what it was to replace. */

import type { InMirror } from "../../../journal/install.js";
import type { Manifest } from "../../../journal/manifest.js";
import { textOf } from "../../base/bytes.js";
import { MAX_CONFIG_BYTES } from "../../base/limits.js";
import { isUnitDirectory, isUnitName } from "../../base/names.js";
import { once } from "../../base/once.js";
import type { RootedPath } from "../../base/path.js";
import { isInside, isResolvedPath, nameOf, parentOf } from "../../base/path.js";
import type { Outcome, Warnings } from "../../base/result.js";
import { ok, tryMap } from "../../base/result.js";
import { makeMirrored, mirroredAt } from "../../changes/guard/mirror.js";
import type { Work } from "../../changes/kind.js";
import type { Sites } from "../../changes/sites.js";
import { unless } from "../../disk/handle.js";
import { isNotifiersOwn, placeNamedBy } from "../../jobs/hooks/places.js";
import { WouldRun } from "../../jobs/hooks/would-run.js";
import { Owners } from "../../packages/owners.js";
import { packagedAmong } from "../../packages/packaged.js";
import type { Assignment } from "../../units/unit-file.js";
import { parseUnitFile } from "../../units/unit-file.js";
import type { Context } from "../state/context.js";

/** These differ between any two versions, and change nothing that runs. */
const TELLING = /^(?:Description|Documentation)$/;

/** Before mothball's first install nobody can tell an edit from what was shipped. So whatever has gone from a unit is named. */
export function warnOfLostSettings(
  { root, intent }: Sites,
  olds: readonly { readonly path: RootedPath; readonly at: RootedPath }[],
  warnings: Warnings,
): void {
  const settingsAt = (path: RootedPath): Assignment[] | null => {
    const bytes = root.readFile(path, MAX_CONFIG_BYTES);
    return bytes.ok && bytes.value !== null ? parseUnitFile(textOf(bytes.value)) : null;
  };
  for (const { path, at } of olds.filter(({ path }) => isUnitName(nameOf(path)) && isUnitDirectory(parentOf(path)))) {
    const now = settingsAt(path);
    const kept = new Set(now?.map(({ section, key, value }) => `${section} ${key}=${value}`));
    const lost =
      (now && settingsAt(at))?.filter(
        ({ section, key, value }) => !TELLING.test(key) && !kept.has(`${section} ${key}=${value}`),
      ) ?? [];
    const keys = [...new Set(lost.map(({ key }) => `${key}=`))];
    if (keys.length > 0) warnings.warn({ is: "not-inherited/settings", path, at, keys, name: intent.manifest.name });
  }
}

/** The cron files and hooks that any retirement of this NAME has handed over from. */
function oldHooksOf({ otherTargets, handovers }: Manifest): Map<RootedPath, string> {
  const kept = new Set<string>(handovers.filter(({ standing }) => standing === "kept").map(({ old }) => old));
  const pairs = otherTargets.flatMap((key): [RootedPath, string][] => {
    const [, old, successor = ""] = /^successor:(.*)=(.*)$/s.exec(key) ?? [];
    const place = isResolvedPath(old) && !kept.has(old) ? placeNamedBy(old) : undefined;
    return place !== undefined && isNotifiersOwn(place) && place.is !== "an init script"
      ? [[old as RootedPath, successor]]
      : [];
  });
  return new Map(pairs);
}

/** Among the copies, where a rollback keeps the installer's versions too. Null if that place is taken, or nothing guards the path. */
function setVersionAside({ root, sites }: Work, path: RootedPath): Outcome<InMirror | null> {
  const guard = sites.intent.manifest.guards.find((one) => one.path === path || isInside(path, one.path));
  if (guard === undefined) return ok(null);
  const site = sites.claimed(guard.claim);
  const made = site.ok ? makeMirrored(root, site.value.claim, parentOf(path)) : site;
  if (!made.ok) return made;
  using mirrored = made.value;
  const moved = sites.root.withParent(path, (parent, name) => {
    const step = root.move(parent, name, mirrored);
    return step.ok ? root.sync("an OLD that was written again", mirrored, parent) : step;
  });
  return moved.ok ? ok({ claim: guard.claim, path }) : unless(moved, ["EEXIST"], null);
}

/** An OLD that the installer has written again would do the work a second time. With `mayMove` it is taken out of service. */
export function setOldsAside(work: Work, context: Context, mayMove: boolean, warnings: Warnings): Outcome<InMirror[]> {
  const { root, intent } = work.sites;
  const wouldRun = once(() => new WouldRun(root));
  const notApplied = tryMap(oldHooksOf(intent.manifest), ([path, successor]): Outcome<InMirror[]> => {
    const stat = root.withParent(path, (parent, name) => parent.stat(name));
    const runs = stat.ok && stat.value !== null ? wouldRun().file(path) : null;
    if (!runs?.ok || runs.value.standing !== "enabled") return ok([]);
    const moved =
      mayMove && packagedAmong(new Owners(context), [path]).size === 0 ? setVersionAside(work, path) : ok(null);
    if (!moved.ok) return moved;
    if (moved.value === null) warnings.warn({ is: "still-running/old", path, successor });
    else warnings.warn({ is: "modified-kept/old", path, successor, at: mirroredAt(work.sites, moved.value) });
    return ok(moved.value === null ? [] : [moved.value]);
  });
  return notApplied.ok ? ok(notApplied.value.flat()) : notApplied;
}
