/** Exactly what would be parked. It writes nothing, so a preview is the same code. */

import type { Kind, ParkEntry } from "../../../journal/manifest.js";
import type { UnitName } from "../../base/names.js";
import { isUnitName, stemOf } from "../../base/names.js";
import { join, lastPart, parsePath, type RootedPath } from "../../base/path.js";
import { fail, OK, type Outcome, ok, tryEach } from "../../base/result.js";
import type { Fingerprint } from "../../disk/fingerprint.js";
import type { Root } from "../../disk/root.js";
import { isPath, type Target } from "../../plan/target.js";
import { type Candidates, findCandidates } from "../../survey/candidates.js";
import type { Match } from "../../survey/homes.js";
import { type Located, locateAll } from "../../survey/locate.js";
import { inTheWayOfMasks } from "../../survey/mask-places.js";
import { findPredecessors, type Succession } from "../../survey/predecessors.js";
import { succeedingWhole, targetsOf } from "../../survey/targets.js";
import { findUnitsTaken, type UnitsTaken } from "../../survey/units-taken.js";
import { directoriesOf, SYSTEM } from "../../units/directories.js";
import { disguiseOf } from "../quadlet-names.js";
import { type Changes, joinUnits, NO_CHANGES, type Surveying } from "../survey.js";
import { absorbNested, expand, inMovingOrder } from "./arrange.js";
import { type Chosen, choose } from "./choose.js";

/** Field by field, because spreading gives each of 100,000 entries a slow shape of its own. */
function entryOf(path: RootedPath, kind: Kind, pinned: boolean, found: Fingerprint): ParkEntry {
  const { type, sha256, mode, uid, gid, size, mtime } = found;
  const entry = { path, kind, pinned, type, sha256, mode, uid, gid, size, mtime };
  return type === "file" ? entry : { ...entry, ...found };
}

function disguised(entry: ParkEntry): ParkEntry {
  const parkedAs = entry.type === "directory" ? undefined : disguiseOf(entry.path);
  return parkedAs === undefined ? entry : { ...entry, parkedAs };
}

/** A link that is not `certain` to be the notifier's is taken from a sealed NAME only if it is recognised. */
function entriesOfLinks(request: Surveying, certain: readonly Match[], others: readonly Match[]): Outcome<ParkEntry[]> {
  const { root, homes, progress, warnings, recognised } = request;
  const isCertain = new Set(certain.map(({ path }) => path));
  const entries = new Map<RootedPath, ParkEntry>();
  const visit = (_: Match, { path, found, frozen }: Located): Outcome<void> => {
    if (found === null || found.type === "directory") return OK;
    if (frozen) return fail({ is: "io-error/frozen", path });
    if (!isCertain.has(path) && recognised?.has(found.sha256) === false)
      warnings.note({ is: "unrecognised-kept", path });
    else entries.set(path, entryOf(path, found.type === "link" ? "symlink" : "unit", false, found));
    return OK;
  };
  const located = locateAll(root, certain.concat(others), progress, visit, homes);
  return located.ok ? ok([...entries.values()]) : located;
}

/** An account that names a unit which it lacks may have forgotten sudo. */
function isOnlySystems(root: Root, name: UnitName): boolean {
  return (root.domain.home === null ? [] : directoriesOf(SYSTEM)).some((directory) => {
    const followed = root.follow(join(directory, name));
    return followed.ok && followed.value.end !== null;
  });
}

/** Nobody can see a blank at the end of a path, so one that makes the difference is a mistake. */
function noteAbsent({ root, warnings, plan }: Surveying, { what }: Target): Outcome<void> {
  const trimmed = isPath(what) && what !== what.trimEnd() ? parsePath(what.trimEnd()) : null;
  const meant = trimmed?.ok ? root.withParent(trimmed.value, (parent, name) => parent.stat(name)) : null;
  if (meant?.ok && meant.value !== null) return fail({ is: "usage/blank", path: what });
  const isComing = plan.successors.some((one) => one.new === what);
  if (isUnitName(what) && !isComing && isOnlySystems(root, what))
    warnings.warn({ is: "target-absent/system", unit: what });
  else if (isUnitName(what)) warnings.note({ is: "target-absent/unit", unit: what });
  else if (what.includes("*")) warnings.warn({ is: "target-absent/pattern", path: what });
  else if (what !== what.trimEnd()) warnings.warn({ is: "target-absent/blank", path: what });
  else warnings.note(isPath(what) ? { is: "target-absent", path: what } : { is: "target-absent/homes", what });
  return OK;
}

/** The links and units that go with what was chosen. */
function unitsTakenBy(request: Surveying, candidates: Candidates, { taken, keptHomes }: Chosen): Outcome<UnitsTaken> {
  const { plan } = request;
  const silenced = new Set([...plan.masks, ...plan.successors.map(({ old }) => lastPart(old))]);
  const named = candidates.units.filter(({ route }) => !(route.optional && keptHomes.has(route.home)));
  const inherited = new Set(plan.successors.map(({ old }) => stemOf(lastPart(old))));
  return findUnitsTaken({ ...request, silenced, inherited }, named, taken);
}

function park(request: Surveying, candidates: Candidates, chosen: Chosen, succession: Succession): Outcome<Changes> {
  const { taken, pinned } = chosen;
  const takenUnits = unitsTakenBy(request, candidates, chosen);
  if (!takenUnits.ok) return takenUnits;
  const { leading, orphaned } = takenUnits.value;
  const links = entriesOfLinks(request, leading.concat(succession.links), orphaned);
  if (!links.ok) return links;
  const files = [...taken.values()].map((one) => entryOf(one.path, one.kind, pinned.has(one), one.found));
  const expanded = expand(absorbNested(files.concat(links.value.filter(({ path }) => !taken.has(path)))), request);
  if (!expanded.ok) return expanded;
  const { entries, emptied } = expanded.value;
  const units = joinUnits(takenUnits.value.units, succession.units);
  const keptHomes = [...chosen.keptHomes].filter((home) => home !== null);
  return ok({ ...NO_CHANGES, entries: inMovingOrder(entries.map(disguised)), emptied, units, keptHomes });
}

export function surveyParking(request: Surveying): Outcome<Changes> {
  const { root, homes, plan, emptied, warnings } = request;
  const targets = targetsOf(plan);
  const named = emptied.size === 0 ? targets : targets.filter(({ what }) => !emptied.has(what));
  const inTheWay = inTheWayOfMasks(root, plan.masks);
  if (!inTheWay.ok) return inTheWay;
  const candidates = findCandidates(request, named.concat(inTheWay.value));
  if (!candidates.ok) return candidates;
  const chosen = choose(request, candidates.value);
  if (!chosen.ok) return chosen;
  const succeeding = {
    root,
    homes,
    warnings,
    candidates: candidates.value,
    wouldRun: request.wouldRun,
    taken: chosen.value?.taken ?? null,
    handedOver: request.recognised !== null,
  };
  const succession = findPredecessors(succeeding, succeedingWhole(plan));
  if (!succession.ok) return succession;
  const { predecessors } = succession.value;
  const changes =
    chosen.value === null
      ? ok({ ...NO_CHANGES, kept: true })
      : park(request, candidates.value, chosen.value, succession.value);
  if (!changes.ok) return changes;
  const { entries, units, kept } = changes.value;
  // These are retired although no file of theirs moves.
  const silenced = new Set<string>([
    ...plan.masks,
    ...predecessors.flatMap(({ old, standing }) => (standing === "absent" ? [] : old)),
  ]);
  const absent = kept ? [] : candidates.value.absent.filter(({ what }) => !silenced.has(what));
  const noted = tryEach(absent, (target) => noteAbsent(request, target));
  if (!noted.ok) return noted;
  const paths = new Set<string>(entries.map(({ path }) => path));
  return ok({
    ...changes.value,
    predecessors,
    audiences: units.map(({ audience }) => audience),
    otherTargets: [...new Set(named.filter(({ what }) => !paths.has(what)).map(({ what }) => what))],
  });
}
