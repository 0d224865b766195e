/** Exactly what would be parked. It writes nothing, so a preview is the same code. */

import type { Kind, ParkEntry } from "../../../journal/manifest.js";
import type { RootedPath } from "../../base/path.js";
import { fail, OK, type Outcome, ok } from "../../base/result.js";
import { isPath } from "../../discover/plan/target.js";
import { type Candidate, findCandidates } from "../../discover/survey/candidates.js";
import { locateAll } from "../../discover/survey/locate.js";
import { judge } from "../../discover/survey/pins.js";
import { coverUnits, type UnitCover } from "../../discover/survey/unit-cover.js";
import type { Fingerprint } from "../../disk/fingerprint.js";
import { type Changes, NO_CHANGES, type Surveying } from "../survey.js";
import { absorbNested, expand, inMovingOrder } from "./arrange.js";

type Chosen = {
  readonly entries: ParkEntry[];
  /** Candidates that stay. */
  readonly passedOver: Set<RootedPath>;
};

/** Field by field, because spreading gives each of 100,000 entries a slow shape of its own. */
function entryOf(path: RootedPath, kind: Kind, pinned: boolean, found: Fingerprint): ParkEntry {
  const { type, sha256, mode, uid, gid, size, mtime } = found;
  const entry = { path, kind, pinned, type, sha256, mode, uid, gid, size, mtime };
  return type === "file" ? entry : { ...entry, ...found };
}

/** Null if the whole notifier is to be left alone. */
function choose(request: Surveying, candidates: Iterable<Candidate>): Outcome<Chosen | null> {
  const { root, warnings } = request;
  const chosen: Chosen = { entries: [], passedOver: new Set() };
  let kept = false;
  let frozen: RootedPath | undefined;
  for (const candidate of candidates) {
    const { path, found, kind } = candidate;
    const judged = judge(root, candidate);
    if (!judged.ok) return judged;
    const verdict = judged.value;
    const known = request.recognised?.has(found.sha256);
    if ("problem" in verdict && known !== true) {
      if (request.ifModified === "keep") {
        warnings.warn({ is: "modified-kept", path, cause: verdict.problem });
        kept = true;
        continue;
      }
      if (request.ifModified === "refuse" || verdict.is === "wrong-kind") return fail(verdict.problem);
    }
    if (verdict.is !== "matched" && known === false) {
      warnings.note({ is: "unrecognised-kept", path });
      chosen.passedOver.add(path);
      continue;
    }
    if (verdict.is === "modified") warnings.warn({ is: "modified-retired", path, cause: verdict.problem });
    if (candidate.frozen) frozen ??= path;
    chosen.entries.push(entryOf(path, kind, verdict.is === "matched", found));
  }
  if (kept) return ok(null);
  return frozen === undefined ? ok(chosen) : fail({ is: "io-error/frozen", path: frozen });
}

function addLinks(request: Surveying, chosen: Chosen, cover: UnitCover): Outcome<void> {
  const { root, progress, warnings, recognised } = request;
  const leading = new Set(cover.leading.map(({ path }) => path));
  const items = [...new Set([...leading, ...cover.orphaned.map(({ path }) => path)])].map((path) => ({ path }));
  return locateAll(root, items, progress, (_, { path, found, frozen }) => {
    if (found === null || found.type === "directory") return OK;
    if (frozen) return fail({ is: "io-error/frozen", path });
    if (!leading.has(path) && recognised?.has(found.sha256) === false) warnings.note({ is: "unrecognised-kept", path });
    else chosen.entries.push(entryOf(path, found.type === "link" ? "symlink" : "unit", false, found));
    return OK;
  });
}

export function surveyParking(request: Surveying): Outcome<Changes> {
  const { root, progress, warnings } = request;
  const targets = request.plan.targets.filter(({ what }) => !request.emptied.has(what));
  const candidates = findCandidates(root, targets, progress, warnings);
  if (!candidates.ok) return candidates;
  const chosen = choose(request, candidates.value.found.values());
  if (!chosen.ok) return chosen;
  if (chosen.value === null) return ok({ ...NO_CHANGES, kept: true });
  const { passedOver } = chosen.value;
  const { found } = candidates.value;
  const taken = passedOver.size === 0 ? found : new Map([...found].filter(([path]) => !passedOver.has(path)));
  const cover = coverUnits(root, candidates.value.units, taken, warnings);
  if (!cover.ok) return cover;
  const linked = addLinks(request, chosen.value, cover.value);
  if (!linked.ok) return linked;
  for (const { what } of candidates.value.absent)
    warnings.note(isPath(what) ? { is: "target-absent", path: what } : { is: "target-absent/unit", unit: what });

  const expanded = expand(absorbNested(chosen.value.entries), request);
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
