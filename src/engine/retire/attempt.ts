/** One attempt at a retirement: its survey, the last look before the first write, and what follows if it is rolled back. */

import type { Manifest } from "../../../journal/manifest.js";
import { isParked, kindOfRun } from "../../../journal/manifest.js";
import type { PackageNote } from "../../../journal/notes.js";
import { PACKAGES_NOTE } from "../../../journal/notes.js";
import { warnOfHarm } from "../../advice/warn-of-harm.js";
import { DEFAULT_SETTLE_SECONDS } from "../../base/limits.js";
import type { TransactionId } from "../../base/names.js";
import { once } from "../../base/once.js";
import { coveredBy, isSlash } from "../../base/path.js";
import type { Outcome } from "../../base/result.js";
import { fail, OK, ok, tryEach, unfinished } from "../../base/result.js";
import type { ServiceRecord } from "../../base/units.js";
import { unitsOf } from "../../base/units.js";
import type { GuardRequest } from "../../changes/guard/request.js";
import type { SurveyRequest } from "../../changes/survey.js";
import type { Need } from "../../os/command.js";
import { CallingPackage } from "../../packages/calling-package.js";
import { Owners } from "../../packages/owners.js";
import { Packaging } from "../../succession/edits.js";
import { bootRecoveryIn } from "../../units/boot-unit.js";
import { guardsToShow } from "../audit/copies.js";
import { surveySuccessors } from "../handover/hand-over.js";
import type { Context } from "../state/context.js";
import type { Owner } from "../state/owner.js";
import { takenBy } from "../state/recorded.js";
import { Remarks } from "../state/report.js";
import type { Committed, Retirement } from "./apply.js";
import { apply, finishRetire } from "./apply.js";
import type { RetireRequest } from "./scope.js";
import type { Survey } from "./survey.js";
import { requestAfter, survey } from "./survey.js";

/** A survey with its remarks, which are held back in case the survey has to be made again. */
type Surveyed = { readonly request: SurveyRequest; readonly found: Outcome<Survey>; readonly remarks: Remarks };

export function look({ root, rootPath, host, environment, forPackage }: Context, request: SurveyRequest): Surveyed {
  const remarks = new Remarks();
  const caller = forPackage ? CallingPackage.of(root, rootPath, environment) : null;
  const asking = { ...request, root, progress: host.progress, signalled: host.signalled };
  return { request, remarks, found: survey(asking, new Packaging(root, rootPath, forPackage, caller), remarks) };
}

/** A COMMAND whose directory was parked would write into the claim, and spoil what is to come back. */
function checkNeedsStay(needs: readonly Need[], { entries }: Survey): Outcome<void> {
  const parked = new Set(needs.length === 0 ? [] : entries.filter(isParked).map(({ path }) => path));
  return tryEach(needs, ({ what, path }) => {
    const target = coveredBy(parked, path);
    return target === undefined ? OK : fail({ is: "path-in-use/run", what, path: target });
  });
}

/** `advise` gives the warnings that can wait until the files have moved, and the packages that own them. */
export type Attempt = {
  readonly request: RetireRequest;
  readonly seen: Surveyed;
  readonly retirement: Retirement;
  advise(): readonly PackageNote[];
};

function operationOf(
  { uninstall }: RetireRequest,
  guarding: GuardRequest | undefined,
  { entries, guarded }: Survey,
  services: ServiceRecord,
): Pick<Manifest, "kind" | "version" | "run"> {
  if (guarding === undefined)
    return { kind: uninstall === undefined ? "retirement" : "uninstall", version: null, run: null };
  const { version, follows, upgrade, run } = guarding;
  const kind = upgrade && !follows && entries.length === 0 ? "install" : kindOfRun({ ...services, entries }, follows);
  // What was installed without mothball is a version too, if it is whole and stays in place until COMMAND.
  const isWhole =
    kind !== "retirement" && guarded.hasFiles && services.handovers.every(({ earlier }) => earlier !== "absent");
  return { kind, version, run: isWhole && run.highest === 0 ? { ...run, replaces: 0 } : run };
}

/** The last look before the first write. Null if there is nothing to carry out. */
export function approve(context: Context, request: RetireRequest, seen: Surveyed): Outcome<Attempt | null> {
  const { request: surveyed, found, remarks } = seen;
  const { root, rootPath, environment, dryRun, report } = context;
  const { name, oldVersion, instance = null, ifRunning, install } = request;
  const { guarding } = surveyed;
  const upgrade = surveyed.earlierTargets !== undefined;
  if (!found.ok) return found;
  const changes = found.value;
  const spared = checkNeedsStay(install?.needs ?? [], changes);
  if (!spared.ok) return spared;
  const successors = surveySuccessors(root, changes.predecessors);
  if (!successors.ok) return successors;
  const { handovers, linksBefore } = successors.value;
  const services = context.services.inspect({
    handovers,
    ...takenBy(changes),
    ...changes.unitRequest,
    ifRunning,
    settleMs: Math.round(1000 * (surveyed.plan.settle ?? DEFAULT_SETTLE_SECONDS)),
    guarded: install === undefined ? null : changes.guarded,
    preview: dryRun,
  });
  if (!services.ok) return services;
  // What is only recognised was handed over when it was first retired, unless it is live again.
  const handsOver = changes.predecessors.some(
    ({ standing }) => surveyed.recognised === null || standing === "kept" || standing === "enabled",
  );
  const isEmpty = changes.entries.length === 0 && !handsOver;
  if (isEmpty && !(upgrade && install !== undefined)) remarks.note({ is: "nothing-to-do/retire", name });
  if (isEmpty && install === undefined) return ok(null);
  const isServing = services.value.currentUnits.some(({ managed, invocation }) => managed && invocation !== "");
  if (changes.guarded.stopsFor !== null && isServing) remarks.note(changes.guarded.stopsFor);
  const owners = new Owners(
    context,
    changes.entries.filter(isParked).map(({ path }) => path),
  );
  const warnOfTheRest = warnOfHarm({ root, owners, environment, changes, signalled: context.host.signalled }, remarks);
  const advise = (): readonly PackageNote[] => {
    // A rescue unit stands in for the boot unit, but not for an account's manager.
    const isRescued = install !== undefined && context.services.live.whyNoSystemd() === null;
    const boot = isSlash(rootPath) && !(isRescued && root.domain.home === null) ? bootRecoveryIn(root) : null;
    if (boot?.works === false) remarks.warn({ is: "no-boot-recovery", cause: boot.finding });
    return upgrade && changes.entries.length === 0 ? [] : warnOfTheRest(!dryRun, remarks);
  };
  if (!dryRun)
    return ok({
      retirement: {
        name,
        oldVersion,
        instance,
        linksBefore,
        ...operationOf(request, guarding, changes, services.value),
        survey: changes,
        owners,
        services: services.value,
      },
      request,
      seen,
      advise,
    });
  advise();
  report.plannedUnits = unitsOf({ ...changes, ...services.value });
  report.plannedHandovers = {
    handovers: upgrade && isEmpty ? [] : services.value.handovers,
    units: changes.units,
    forPackage: context.forPackage,
  };
  report.excerpts = changes.excerpts;
  report.plannedGuards = guardsToShow(context, changes.guarded.guards);
  if (changes.guarded.data.length > 0) report.note({ is: "data", sets: changes.guarded.data });
  report.plan({ id: null, name }, null, changes.entries);
  return ok(null);
}

/** An attempt that was rolled back may show how to survey better: without a home that would not keep still, say. Null if that leaves nothing to do. */
export function carryOut(
  owner: Owner,
  { request, seen, retirement }: Attempt,
  id: TransactionId,
): Outcome<Committed | { readonly again: Attempt } | null> {
  const { context } = owner;
  const applied = apply(owner, id, retirement);
  if (applied.ok && applied.value.committed !== null) return ok(applied.value.committed);
  const next = requestAfter(seen.request, retirement.survey, applied);
  if (next === null) {
    context.report.adopt(seen.remarks);
    return applied.ok ? ok(null) : applied;
  }
  const attempt = context.report.transactions().at(-1);
  if (attempt?.state === "rolled-back") context.report.unlist(attempt.id);
  const second = look(context, next);
  const again = approve(context, request, second);
  if (again.ok && again.value !== null) return ok({ again: again.value });
  context.report.adopt(second.remarks);
  return again.ok ? ok(null) : fail({ is: "cause/undone", cause: again.error });
}

/** After the commit: the running side, and the warnings that could wait. */
export function finishAttempt(
  owner: Owner,
  { seen, advise }: Attempt,
  { transaction, manifest }: Committed,
): Outcome<void> {
  const advised = once(advise);
  const finished = finishRetire(owner, transaction, manifest, advised);
  const packages = finished.ok ? advised() : [];
  // It only serves a later warning, so a failure to write it is no fault.
  if (packages.length > 0) owner.writer.note(manifest, PACKAGES_NOTE, packages);
  owner.context.report.adopt(seen.remarks);
  return finished.ok ? OK : fail(unfinished(finished.error));
}
