/** The first phase of a retirement: what each kind would change, and the claims that this needs. It writes nothing. */

import type { Claim } from "../../journal/claim.js";
import type { Entry } from "../../journal/manifest.js";
import { groupByParent } from "../base/group.js";
import { isUnitName } from "../base/names.js";
import { isResolvedPath, parentOf, type RootedPath } from "../base/path.js";
import { fail, type Outcome, ok, tryMap } from "../base/result.js";
import type { Audience } from "../base/units.js";
import { type Changes, NO_CHANGES, type Surveying, type SurveyRequest } from "../changes/survey.js";
import { targetsOf } from "../discover/plan/plan.js";
import { isPath } from "../discover/plan/target.js";
import { Homes } from "../discover/survey/homes.js";
import { scopeOf } from "../discover/units/directories.js";
import type { Root } from "../disk/root.js";
import type { Inquiry } from "../host/services.js";
import { KINDS } from "./kinds.js";
import { requestsIn } from "./repeat.js";

export type Survey = Changes & {
  readonly claims: readonly Claim[];
  readonly homes: Homes;
  /** For the running side. */
  readonly inquiry: Pick<Inquiry, "named" | "predecessors" | "everyHome">;
};

/** Also finds out now, before anything is written, whether a directory is read-only. */
function claimsFor(root: Root, entries: readonly Entry[]): Outcome<Claim[]> {
  return tryMap(groupByParent(entries).keys(), (directory) => {
    const opened = root.openResolved(directory);
    if (!opened.ok) return opened;
    using parent = opened.value;
    const stat = parent.describe();
    if (!stat.ok) return stat;
    const writable = stat.value.frozen ? fail({ is: "io-error/frozen", path: directory }) : parent.checkWritable();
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

export function survey(request: Omit<Surveying, "homes">): Outcome<Survey> {
  const homes = new Homes(request.root, request.warnings, request.spoiltHomes);
  const surveying = { ...request, homes };
  let changes = NO_CHANGES;
  for (const kind of KINDS) {
    const found = kind.survey(surveying, changes);
    if (!found.ok) return found;
    changes = found.value;
  }
  const claims = claimsFor(surveying.root, changes.entries);
  if (!claims.ok) return claims;
  const readers = audiencesOf(surveying.root, claims.value);
  if (!readers.ok) return readers;
  const audiences = [...new Set([...changes.audiences, ...readers.value])];
  const { plan } = surveying;
  const notPaths = targetsOf(plan)
    .filter(({ what }) => !isPath(what))
    .map(({ what }) => what);
  const named = surveying.recognised === null ? [...notPaths, ...plan.masks].filter(isUnitName) : [];
  const everyHome = notPaths.some((what) => what.startsWith("~/"));
  const inquiry = { named, predecessors: changes.predecessors, everyHome };
  const otherTargets = [...new Set([...changes.otherTargets, ...requestsIn(plan).map(({ key }) => key)])];
  return ok({ ...changes, otherTargets, audiences, claims: claims.value, inquiry, homes });
}

/**
 * What to survey after an attempt that was rolled back, or null if nothing would help. `outcome` is what `apply` gave.
 * Each request rules out more than the one before it, so the attempts come to an end.
 */
export function requestAfter(
  request: SurveyRequest,
  { homes }: Survey,
  outcome: Outcome<readonly RootedPath[]>,
): SurveyRequest | null {
  if (outcome.ok) {
    const further = outcome.value.filter((path) => !request.immovable.includes(path));
    return further.length === 0 ? null : { ...request, immovable: [...request.immovable, ...further] };
  }
  if (outcome.error.is !== "cause/undone") return null;
  const { cause } = outcome.error;
  const home = "path" in cause && isResolvedPath(cause.path) ? homes.blame(cause.path) : undefined;
  return home === undefined ? null : { ...request, spoiltHomes: new Map(request.spoiltHomes).set(home.path, cause) };
}
