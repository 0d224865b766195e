/** The first phase of a retirement: deciding exactly what would move. It writes nothing, so a preview is the same code. */
import type { Claim } from "../../journal/claim.js";
import type { Entry, Kind, Manifest } from "../../journal/manifest.js";
import type { Sha256 } from "../base/digest.js";
import type { RootedPath } from "../base/path.js";
import { type Outcome, type Problem, refused, type Warnings } from "../base/problem.js";
import { OK, ok } from "../base/result.js";
import type { Fingerprint } from "../disk/fingerprint.js";
import type { Root } from "../disk/root.js";
import { isPath, type Target } from "../plan/target.js";
import type { Progress } from "../report/progress.js";
import { absorbNested, audiencesOf, claimsFor, expand, inMovingOrder } from "./arrange.js";
import { type Candidate, findCandidates } from "./candidates.js";
import { frozenFailure, locateAll } from "./locate.js";
import { judge } from "./pins.js";
import { coverUnits, type UnitCover } from "./unit-cover.js";

export type IfModified = "refuse" | "keep" | "retire";

export type SurveyRequest = {
  readonly targets: readonly Target[];
  readonly ifModified: IfModified;
  /** If given, only what matches a pin or has one of these digests is taken. */
  readonly recognised: ReadonlySet<Sha256> | null;
  /** Directories that an earlier attempt found could not be renamed. */
  readonly immovable: readonly RootedPath[];
};

export type Survey = Pick<Manifest, "entries" | "otherTargets" | "audiences" | "units" | "emptied"> & {
  readonly claims: readonly Claim[];
  /** Of the entries. */
  readonly paths: ReadonlySet<string>;
};

const NOTHING: Survey = {
  entries: [],
  otherTargets: [],
  audiences: [],
  units: [],
  emptied: [],
  claims: [],
  paths: new Set(),
};

type Chosen = {
  readonly entries: Entry[];
  /** Candidates that stay. */
  readonly passedOver: Set<RootedPath>;
};

/** Field by field, because spreading gives each of 100,000 entries a slow shape of its own. */
function entryOf(path: RootedPath, kind: Kind, pinned: boolean, found: Fingerprint): Entry {
  const { type, sha256, mode, uid, gid, size, mtime } = found;
  const entry = { path, kind, pinned, type, sha256, mode, uid, gid, size, mtime };
  return type === "file" ? entry : { ...entry, ...found };
}

function unrecognised(path: RootedPath): Problem {
  const message = `${path} stays: it matches no pin, and is not what was retired under this name before.`;
  return { code: "unrecognised-kept", path, message };
}

/** Null if the whole notifier is to be left alone. */
function choose(
  root: Root,
  candidates: Iterable<Candidate>,
  request: SurveyRequest,
  warnings: Warnings,
): Outcome<Chosen | null> {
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
        const message = `${verdict.problem.message} The whole notifier is left alone.`;
        warnings.warn({
          code: "modified-kept",
          path,
          message,
          advice: "Look at it, and retire it yourself if it is not wanted",
        });
        kept = true;
        continue;
      }
      if (request.ifModified === "refuse" || verdict.is === "wrong-kind") return refused(verdict.problem);
    }
    if (verdict.is !== "matched" && known === false) {
      warnings.note(unrecognised(path));
      chosen.passedOver.add(path);
      continue;
    }
    if (verdict.is === "modified")
      warnings.warn({ code: "modified-retired", path, message: `${verdict.problem.message} It is parked anyway.` });
    if (candidate.frozen) frozen ??= path;
    chosen.entries.push(entryOf(path, kind, verdict.is === "matched", found));
  }
  if (kept) return ok(null);
  return frozen === undefined ? ok(chosen) : frozenFailure(frozen);
}

function addLinks(
  root: Root,
  chosen: Chosen,
  cover: UnitCover,
  request: SurveyRequest,
  progress: Progress,
  warnings: Warnings,
): Outcome<void> {
  const leading = new Set(cover.leading.map(({ path }) => path));
  const items = [...new Set([...leading, ...cover.orphaned.map(({ path }) => path)])].map((path) => ({ path }));
  return locateAll(root, items, progress, (_, { path, found, frozen }) => {
    if (found === null || found.type === "directory") return OK;
    if (frozen) return frozenFailure(path);
    if (!leading.has(path) && request.recognised?.has(found.sha256) === false) warnings.note(unrecognised(path));
    else chosen.entries.push(entryOf(path, found.type === "link" ? "symlink" : "unit", false, found));
    return OK;
  });
}

function noteAbsent(absent: readonly Target[], warnings: Warnings): void {
  for (const { what } of absent) {
    const message = isPath(what)
      ? `${what} is not there; skipped.`
      : `${what} has no file in the administrator's unit directories; skipped.`;
    warnings.note({ code: "target-absent", message, ...(isPath(what) && { path: what }) });
  }
}

export function survey(root: Root, request: SurveyRequest, progress: Progress, warnings: Warnings): Outcome<Survey> {
  const candidates = findCandidates(root, request.targets, progress, warnings);
  if (!candidates.ok) return candidates;
  const chosen = choose(root, candidates.value.found.values(), request, warnings);
  if (!chosen.ok) return chosen;
  if (chosen.value === null) return ok(NOTHING);
  const { passedOver } = chosen.value;
  const { found } = candidates.value;
  const taken = passedOver.size === 0 ? found : new Map([...found].filter(([path]) => !passedOver.has(path)));
  const cover = coverUnits(root, candidates.value.units, taken, warnings);
  if (!cover.ok) return cover;
  const linked = addLinks(root, chosen.value, cover.value, request, progress, warnings);
  if (!linked.ok) return linked;
  noteAbsent(candidates.value.absent, warnings);

  const expanded = expand(absorbNested(chosen.value.entries), request.immovable, warnings);
  if (!expanded.ok) return expanded;
  const entries = inMovingOrder(expanded.value.entries);
  const claims = claimsFor(root, entries);
  if (!claims.ok) return claims;
  const audiences = audiencesOf(root, claims.value);
  if (!audiences.ok) return audiences;
  const paths = new Set<string>(entries.map(({ path }) => path));
  const { units } = cover.value;
  return ok({
    entries,
    paths,
    claims: claims.value,
    units,
    emptied: expanded.value.emptied,
    audiences: [...new Set([...units.map(({ audience }) => audience), ...audiences.value])],
    otherTargets: [...new Set(request.targets.filter(({ what }) => !paths.has(what)).map(({ what }) => what))],
  });
}
