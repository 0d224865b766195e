/** For `verify --strict`: what was retired, and is back or live. A replacement at the same path or name is not. */

import { pathsOfData } from "../../../journal/data.js";
import { type Entry, isParked, type Manifest } from "../../../journal/manifest.js";
import type { Observation } from "../../../recovery/decision.js";
import { groupBy } from "../../base/group.js";
import { MAX_NAME_BYTES } from "../../base/limits.js";
import { isUnitDirectory } from "../../base/names.js";
import { coveredBy, nameOf, parentOf, type RootedPath } from "../../base/path.js";
import { codeOf, type Outcome, ok, type Problem } from "../../base/result.js";
import { leftAt } from "../../changes/guard/left.js";
import type { Root } from "../../disk/root.js";
import { lastInstall } from "../install/sealed-name.js";
import type { State } from "../state/access.js";
import { announceFindings } from "../state/observe.js";
import { recordedIn } from "../state/recorded.js";

/** A link is the replacement's if it enables a successor, or leads to what now stands in for a retired file. */
function servesReplacement(
  root: Root,
  { entries, handovers }: Manifest,
  back: ReadonlySet<string>,
  path: RootedPath,
): boolean {
  if (handovers.some(({ successor }) => successor === nameOf(path)) && !isUnitDirectory(parentOf(path))) return true;
  const followed = root.follow(path);
  if (!followed.ok || followed.value.end === null) return false;
  const retired = new Set(entries.filter(isParked).map((entry) => entry.path));
  const end = coveredBy(retired, followed.value.hops.at(-1) ?? path);
  return end !== undefined && !back.has(end);
}

/** The paths that hold just what an install of this name left there. That is the replacement, even with the old bytes. */
function installedAmong(state: State, { name }: Manifest, entries: readonly Entry[]): Outcome<Set<RootedPath>> {
  const record = entries.length === 0 ? ok(null) : lastInstall(state, name);
  if (!record.ok || record.value === null) return record.ok ? ok(new Set()) : record;
  const data = new Set(pathsOfData(record.value.data));
  const now = leftAt(state.context.root, entries, (path) => data.has(path));
  if (!now.ok) return now;
  const [left, paths] = [
    new Map(record.value.left.map(({ path, sha256 }) => [path, sha256])),
    new Set(entries.map(({ path }) => path)),
  ];
  const byEntry = [...groupBy(now.value, ({ path }) => coveredBy(paths, path) ?? path)];
  return ok(
    new Set(
      byEntry.filter(([, files]) => files.every(({ path, sha256 }) => left.get(path) === sha256)).map(([path]) => path),
    ),
  );
}

/** A name under which to retire what has come back. One that is in use might be open, and would then move nothing. */
function unusedNameLike({ store }: State, name: string): string {
  const identities = store.identities();
  const used = new Set<string>(identities.ok ? identities.value.map((one) => one.name) : []);
  for (let count = 1; ; count++) {
    const suffix = count === 1 ? ".again" : `.again${count}`;
    const candidate = name.slice(0, MAX_NAME_BYTES - suffix.length) + suffix;
    if (!used.has(candidate)) return candidate;
  }
}

export function reappearedOf(
  state: State,
  manifest: Manifest,
  observations: readonly Observation[],
): Outcome<Problem[]> {
  const { root, services } = state.context;
  const found: { readonly entry: Entry; readonly cause: Problem }[] = [];
  for (const observation of observations) {
    const { entry } = observation;
    const keep = (cause: Problem): void => {
      if (codeOf(cause) === "back-in-place") found.push({ entry, cause });
    };
    announceFindings(observation, { note: keep, warn: keep });
  }
  const installed = installedAmong(state, manifest, found.map(({ entry }) => entry).filter(isParked));
  if (!installed.ok) return installed;
  const back = new Set(found.map(({ entry }) => entry.path).filter((path) => !installed.value.has(path)));
  const successors = new Set<string>(manifest.handovers.map(({ successor }) => successor));
  const isReplacement = (entry: Entry): boolean =>
    !back.has(entry.path) ||
    (entry.kind === "unit" && successors.has(nameOf(entry.path))) ||
    (entry.kind === "symlink" && servesReplacement(root, manifest, back, entry.path));
  const live = services.liveUnits(recordedIn(manifest));
  if (!live.ok) return live;
  const { name } = manifest;
  const originals = found.filter(({ entry }) => !isReplacement(entry));
  const paths = originals.filter(({ entry }) => isParked(entry)).map(({ entry }) => entry.path);
  const again = originals.length === 0 ? name : unusedNameLike(state, name);
  return ok([
    ...originals.map(
      ({ entry, cause }): Problem => ({ is: "cause/back", cause, name, again, kind: entry.kind, paths }),
    ),
    ...live.value.map(({ name: unit, manager }): Problem => ({ is: "back-in-place/live", unit, manager, name })),
  ]);
}
