/** The first phase of a retirement: what each kind would change, and the claims that this needs. It writes nothing. */

import type { Claim } from "../../../journal/claim.js";
import { type Entry, isParked } from "../../../journal/manifest.js";
import { groupByParent } from "../../base/group.js";
import { isUnitName, type UnitName } from "../../base/names.js";
import { once } from "../../base/once.js";
import type { RootedPath } from "../../base/path.js";
import { isResolvedPath, parentOf } from "../../base/path.js";
import { fail, type Outcome, ok, tryMap } from "../../base/result.js";
import type { Audience } from "../../base/units.js";
import { type GuardSurvey, NO_GUARDS, surveyGuards } from "../../changes/guard/survey.js";
import { aroundData } from "../../changes/park/around-data.js";
import { type Changes, NO_CHANGES, type Surveying, type SurveyRequest } from "../../changes/survey.js";
import type { Root } from "../../disk/root.js";
import { WouldRun } from "../../jobs/hooks/would-run.js";
import { OtherUnits } from "../../jobs/units/other-units.js";
import { isPath, unpinned } from "../../plan/target.js";
import { type Edit, judgeEdits, type Packaging } from "../../succession/edits.js";
import { allOldSettings } from "../../succession/old-settings.js";
import { asRefusal, checkOwned } from "../../survey/foreign.js";
import { Homes } from "../../survey/homes.js";
import { meansEveryHome, targetsOf } from "../../survey/targets.js";
import type { UnitRequest } from "../../systemd/survey-units.js";
import { scopeOf } from "../../units/directories.js";
import { KINDS } from "../state/kinds.js";
import { Remarks } from "../state/report.js";
import { requestsIn } from "./repeat.js";

export type Survey = Changes & {
  readonly claims: readonly Claim[];
  readonly homes: Homes;
  readonly guarded: GuardSurvey;
  /** For the running side. */
  readonly unitRequest: Pick<UnitRequest, "named" | "everyHome" | "findsNothing" | "hostsOfParked">;
};

/** Also finds out now, before anything is written, whether a directory is read-only. */
function claimsFor(root: Root, entries: readonly Entry[]): Outcome<Claim[]> {
  return tryMap(groupByParent(entries).keys(), (directory) => {
    const opened = root.openResolved(directory);
    if (!opened.ok) return opened;
    using parent = opened.value;
    const stat = parent.describe();
    if (!stat.ok) return stat;
    const writable = stat.value.flags !== 0 ? fail({ is: "io-error/frozen", path: directory }) : parent.checkWritable();
    if (!writable.ok) return writable;
    const mountPoint = root.mountPointOf(directory);
    if (!mountPoint.ok) return mountPoint;
    const { mode, uid, gid } = stat.value;
    return ok({ directory, mountPoint: mountPoint.value, mode, uid, gid });
  });
}

/** The managers that read any of these directories, as a unit directory or as one directly in it. */
function audiencesOf(root: Root, claims: readonly Claim[]): Outcome<Audience[]> {
  const directories = new Set(claims.flatMap(({ directory }) => [directory, parentOf(directory)]));
  const scopes = tryMap(directories, (directory) => scopeOf(root, directory, directory));
  return scopes.ok ? ok(scopes.value.flatMap((scope) => (scope === null ? [] : [scope.audience]))) : scopes;
}

type Asking = Omit<Surveying, "homes" | "warnings" | "wouldRun" | "keeping">;

/** `edits` are those that it has met. Its remarks are held back, since it may be made again. */
type Pass = {
  readonly changes: Outcome<Changes>;
  readonly edits: readonly Edit[];
  readonly surveying: Surveying;
  readonly remarks: Remarks;
};

function pass(asking: Asking, packaging: Packaging, keeping: Surveying["keeping"]): Pass {
  const { root, signalled, spoiltHomes } = asking;
  const remarks = new Remarks();
  const wouldRun = once(() => new WouldRun(root, signalled));
  const surveying = { ...asking, warnings: remarks, homes: new Homes(root, remarks, spoiltHomes), wouldRun, keeping };
  let changes: Outcome<Changes> = ok(NO_CHANGES);
  for (const kind of KINDS) if (changes.ok) changes = kind.survey(surveying, changes.value);
  const settings = changes.ok ? allOldSettings(surveying, packaging, changes.value) : changes;
  if (!changes.ok || !settings.ok) return { changes: settings as Outcome<never>, edits: [], surveying, remarks };
  const { predecessors, edits } = settings.value;
  return { changes: ok({ ...changes.value, predecessors }), edits, surveying, remarks };
}

/** Whether an OLD counts as edited depends on all that would be retired. So if one does, the kinds are asked again. */
function decidedPass(asking: Asking, packaging: Packaging): Pass {
  const first = pass(asking, packaging, new Set());
  if (!first.changes.ok) return first;
  const verdict = judgeEdits(first.surveying, first.edits);
  if (!verdict.ok) return { ...first, changes: verdict };
  const { keeping, parks, warnings } = verdict.value;
  if (first.changes.value.isNeeded) keeping.add(null);
  const plan = { ...asking.plan, targets: asking.plan.targets.concat(parks.map(unpinned)) };
  const last = keeping.size + parks.length === 0 ? first : pass({ ...asking, plan }, packaging, keeping);
  for (const warning of warnings) last.remarks.warn(warning);
  return last;
}

/** `remarks` gets all that it has to say. */
export function survey(asking: Asking, packaging: Packaging, remarks: Remarks): Outcome<Survey> {
  const decided = decidedPass(asking, packaging);
  const found = decided.changes.ok ? withClaims(decided.surveying, decided.changes.value) : decided.changes;
  remarks.adopt(decided.remarks);
  return found.ok ? found : fail(asRefusal(asking.root, found.error));
}

function withClaims(surveying: Surveying, whole: Changes): Outcome<Survey> {
  const { homes, plan, guarding, earlierTargets = [] } = surveying;
  const guarded =
    guarding === undefined
      ? ok({ ...NO_GUARDS, entries: aroundData(whole.entries, surveying.staying ?? []) })
      : surveyGuards(surveying, guarding, whole);
  if (!guarded.ok) return guarded;
  // A target that stays for its data is on record all the same.
  const { entries } = guarded.value;
  const taken = new Set(entries === whole.entries ? [] : entries.map(({ path }) => path));
  const staying =
    entries === whole.entries ? [] : whole.entries.map(({ path }) => path).filter((path) => !taken.has(path));
  const changes = { ...whole, entries, otherTargets: [...whole.otherTargets, ...staying] };
  const movable = checkOwned(surveying.root, entries.filter(({ type }) => type === "directory").filter(isParked));
  const claims = movable.ok ? claimsFor(surveying.root, changes.entries) : movable;
  if (!claims.ok) return claims;
  const readers = audiencesOf(surveying.root, claims.value);
  if (!readers.ok) return readers;
  const audiences = [...new Set([...changes.audiences, ...readers.value])];

  const notPaths = targetsOf(plan)
    .filter(({ what }) => !isPath(what))
    .map(({ what }) => what);
  const named = surveying.recognised === null ? [...notPaths, ...plan.masks].filter(isUnitName) : [];
  const everyHome = meansEveryHome(surveying.root, guarding?.plan ?? plan);
  const findsNothing = changes.entries.length + changes.predecessors.length === 0 && !changes.kept;
  const hostsOfParked = (): UnitName[] =>
    new OtherUnits(surveying.root).daemonsRunning(changes.entries.filter(isParked).map(({ path }) => path));
  const unitRequest = { named, everyHome, findsNothing, hostsOfParked };
  return ok({
    ...changes,
    otherTargets: [...new Set([...earlierTargets, ...changes.otherTargets, ...requestsIn(plan).map(({ key }) => key)])],
    predecessors: [...changes.predecessors, ...guarded.value.predecessors],
    audiences,
    claims: [...new Map([...guarded.value.claims, ...claims.value].map((claim) => [claim.directory, claim])).values()],
    guarded: guarded.value,
    unitRequest,
    homes,
  });
}

/**
 * What to survey after an attempt that was rolled back, or null if nothing would help. `outcome` is what `apply` gave.
 * Each request rules out more than the one before it, so the attempts come to an end.
 */
export function requestAfter(
  request: SurveyRequest,
  { homes, entries }: Survey,
  outcome: Outcome<Pick<SurveyRequest, "immovable">>,
): SurveyRequest | null {
  if (outcome.ok) {
    const further = outcome.value.immovable.filter((path) => !request.immovable.includes(path));
    return further.length === 0 ? null : { ...request, immovable: [...request.immovable, ...further] };
  }
  if (outcome.error.is !== "cause/undone") return null;
  const { cause } = outcome.error;
  const { guarding } = request;
  if (cause.is === "stopped-first/restless" && guarding?.restless === null)
    return { ...request, guarding: { ...guarding, restless: cause.path as RootedPath } };
  const isTree =
    cause.is === "entry-changed" && entries.some(({ path, kind }) => kind === "directory" && path === cause.path);
  if (isTree && guarding?.writesAsItStops === false)
    return { ...request, guarding: { ...guarding, writesAsItStops: true } };
  const home = "path" in cause && isResolvedPath(cause.path) ? homes.blame(cause.path) : undefined;
  return home === undefined ? null : { ...request, spoiltHomes: new Map(request.spoiltHomes).set(home.path, cause) };
}
