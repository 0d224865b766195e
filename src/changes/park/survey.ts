/** Exactly what would be parked. It writes nothing, so a preview is the same code. */

import type { Kind, ParkEntry } from "../../../journal/manifest.js";
import { isUnitName } from "../../base/names.js";
import type { RootedPath } from "../../base/path.js";
import { fail, OK, type Outcome, ok, type Warnings } from "../../base/result.js";
import { isPath, type Target } from "../../discover/plan/target.js";
import { findCandidates } from "../../discover/survey/candidates.js";
import type { Homes, Match } from "../../discover/survey/homes.js";
import { type Located, locateAll } from "../../discover/survey/locate.js";
import { coverUnits } from "../../discover/survey/unit-cover.js";
import type { Fingerprint } from "../../disk/fingerprint.js";
import { type Changes, NO_CHANGES, type Surveying } from "../survey.js";
import { absorbNested, expand, inMovingOrder } from "./arrange.js";
import { choose } from "./choose.js";

/** Field by field, because spreading gives each of 100,000 entries a slow shape of its own. */
function entryOf(path: RootedPath, kind: Kind, pinned: boolean, found: Fingerprint): ParkEntry {
  const { type, sha256, mode, uid, gid, size, mtime } = found;
  const entry = { path, kind, pinned, type, sha256, mode, uid, gid, size, mtime };
  return type === "file" ? entry : { ...entry, ...found };
}

/** A link that is not `certain` to be the notifier's is taken from a sealed NAME only if it is recognised. */
function entriesOfLinks(
  request: Surveying,
  homes: Homes,
  certain: readonly Match[],
  others: readonly Match[],
): Outcome<ParkEntry[]> {
  const { root, progress, warnings, recognised } = request;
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

function noteAbsent({ what }: Target, warnings: Warnings): void {
  if (isUnitName(what)) warnings.note({ is: "target-absent/unit", unit: what });
  else if (what.includes("*")) warnings.warn({ is: "target-absent/pattern", path: what });
  else warnings.note(isPath(what) ? { is: "target-absent", path: what } : { is: "target-absent/homes", what });
}

export function surveyParking(request: Surveying): Outcome<Changes> {
  const { root, progress, warnings } = request;
  const targets = request.plan.targets.filter(({ what }) => !request.emptied.has(what));
  const candidates = findCandidates(root, targets, progress, warnings);
  if (!candidates.ok) return candidates;
  const { homes } = candidates.value;
  const chosen = choose(request, candidates.value);
  if (!chosen.ok) return chosen;
  if (chosen.value === null) return ok({ ...NO_CHANGES, kept: true });
  const { taken, pinned, keptHomes } = chosen.value;
  const named = candidates.value.units.filter(({ route }) => !(route.optional && keptHomes.has(route.home)));
  const cover = coverUnits({ root, homes, warnings, silenced: new Set() }, named, taken);
  if (!cover.ok) return cover;
  const links = entriesOfLinks(request, homes, cover.value.leading, cover.value.orphaned);
  if (!links.ok) return links;
  for (const target of candidates.value.absent) noteAbsent(target, warnings);

  const files = Array.from(taken.values(), (one) => entryOf(one.path, one.kind, pinned.has(one), one.found));
  const expanded = expand(absorbNested(files.concat(links.value.filter(({ path }) => !taken.has(path)))), request);
  if (!expanded.ok) return expanded;
  const entries = inMovingOrder(expanded.value.entries);
  const paths = new Set<string>(entries.map(({ path }) => path));
  const { units } = cover.value;
  return ok({
    ...NO_CHANGES,
    entries,
    units,
    emptied: expanded.value.emptied,
    audiences: units.map(({ audience }) => audience),
    otherTargets: [...new Set(targets.filter(({ what }) => !paths.has(what)).map(({ what }) => what))],
  });
}
