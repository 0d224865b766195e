import { isParked, kindOfRun } from "../../journal/manifest.js";
import { PACKAGES_NOTE, type PackageNote } from "../../journal/notes.js";
import type { Store } from "../../journal/store.js";
import { warnOfHarm } from "../advice/warn-of-harm.js";
import { earliest } from "../base/group.js";
import { DEFAULT_SETTLE_SECONDS } from "../base/limits.js";
import type { NotifierName, UnitName } from "../base/names.js";
import type { RootedPath } from "../base/path.js";
import { coveredBy, isSlash } from "../base/path.js";
import { fail, OK, type Outcome, ok, tryEach } from "../base/result.js";
import { type IfRunning, unitsOf } from "../base/units.js";
import type { IfModified, SurveyRequest } from "../changes/survey.js";
import type { Root } from "../disk/root.js";
import { warnOfDecay } from "../engine/audit/audit-report.js";
import { guardsToShow } from "../engine/audit/copies.js";
import { surveySuccessors } from "../engine/handover/hand-over.js";
import { isEmptyPlan, lastInstall, onRecord } from "../engine/install/sealed-name.js";
import { afterRecovery, type Stuck } from "../engine/restore/recover.js";
import type { Keeper } from "../engine/retire/apply.js";
import { apply, type Retirement } from "../engine/retire/apply.js";
import { checkNotHeld } from "../engine/retire/held-by-run.js";
import { repeatRetire } from "../engine/retire/repeat.js";
import { retiredBefore } from "../engine/retire/retired-before.js";
import { requestAfter, type Survey, survey } from "../engine/retire/survey.js";
import { type State, withState } from "../engine/state/access.js";
import type { Context } from "../engine/state/context.js";
import type { InService } from "../engine/state/in-service.js";
import { inService, nextVersion, sealedOnes } from "../engine/state/in-service.js";
import type { Owner } from "../engine/state/owner.js";
import { takenBy } from "../engine/state/recorded.js";
import { Remarks } from "../engine/state/report.js";
import type { Need } from "../os/command.js";
import { CallingPackage } from "../packages/calling-package.js";
import { Owners } from "../packages/owners.js";
import type { Plan } from "../plan/plan.js";
import { Packaging } from "../succession/edits.js";
import { digestsAsShipped } from "../succession/old-file.js";
import { bootUnitIn } from "../units/boot-unit.js";
import { sealAnyway, sealName } from "./seal.js";

/** What the command line says of a retirement. */
export type Wanted = {
  readonly name: NotifierName;
  /** NAME's default plan is read only if it is needed. */
  readonly plan: (root: Root) => Outcome<Plan>;
  /** Without that. */
  readonly given: Plan;
  readonly ifModified: IfModified;
  readonly ifRunning: IfRunning;
};

export type RetireRequest = Wanted & {
  /** What to retire if NAME is sealed: nothing, all again, what is known to be the notifier's, or targets that are not on record. */
  readonly whenSealed: "nothing" | "again" | "recognised" | "further";
  /** A preinst's old-version argument. */
  readonly oldVersion: string | null;
  /** The `PACKAGE:ARCHITECTURE` of that preinst. */
  readonly instance?: string | null;
  /** From `run`, which records a transaction even if nothing is to move, and never joins an open one. */
  readonly keeper?: Keeper;
  /** Of the COMMAND of `run`. */
  readonly needs?: readonly Need[];
};

/** A survey with its remarks, which are held back in case the survey has to be made again. */
type Surveyed = { readonly request: SurveyRequest; readonly found: Outcome<Survey>; readonly remarks: Remarks };

function look({ root, rootPath, host, environment, forPackage }: Context, request: SurveyRequest): Surveyed {
  const remarks = new Remarks();
  const caller = forPackage ? CallingPackage.of(root, rootPath, environment) : null;
  const asking = { ...request, root, progress: host.progress, signalled: host.signalled };
  return { request, remarks, found: survey(asking, new Packaging(root, rootPath, forPackage, caller), remarks) };
}

/** A stuck transaction still has a say over its paths. */
function checkUnrelated(state: State, stuck: readonly Stuck[], { entries }: Survey): Outcome<void> {
  for (const { identity, failure } of stuck) {
    const manifest = identity === null ? null : state.store.manifest(identity);
    if (!manifest?.ok) continue;
    const theirs = new Set(manifest.value.entries.map(({ path }) => path));
    const shared = entries.find(({ path }) => coveredBy(theirs, path) !== undefined);
    if (shared !== undefined)
      return fail({
        is: "path-in-use",
        path: shared.path,
        id: manifest.value.id,
        name: manifest.value.name,
        cause: failure,
      });
  }
  return OK;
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
type Approved = { readonly retirement: Retirement; advise(): readonly PackageNote[] };

/** The last look before the first write. Null if there is nothing to carry out. */
function approve(
  context: Context,
  request: RetireRequest,
  { request: surveyed, found, remarks }: Surveyed,
): Outcome<Approved | null> {
  const { root, rootPath, environment, dryRun, report } = context;
  const { name, oldVersion, instance = null, ifRunning, keeper } = request;
  const { guarding } = surveyed;
  const upgrade = surveyed.earlierTargets !== undefined;
  if (!found.ok) return found;
  const changes = found.value;
  const spared = checkNeedsStay(request.needs ?? [], changes);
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
    guarded: keeper === undefined ? null : changes.guarded,
    preview: dryRun,
  });
  if (!services.ok) return services;
  // What is only recognised was handed over when it was first retired, unless it is live again.
  const handsOver = changes.predecessors.some(
    ({ standing }) => surveyed.recognised === null || standing === "kept" || standing === "enabled",
  );
  const isEmpty = changes.entries.length === 0 && !handsOver;
  if (isEmpty && !(upgrade && keeper !== undefined)) remarks.note({ is: "nothing-to-do/retire", name });
  if (isEmpty && keeper === undefined) return ok(null);
  const owners = new Owners(
    context,
    changes.entries.filter(isParked).map(({ path }) => path),
  );
  const warnOfTheRest = warnOfHarm({ root, owners, environment, changes, signalled: context.host.signalled }, remarks);
  const advise = (): readonly PackageNote[] => {
    const isRescued = keeper !== undefined && context.services.live.whyNoSystemd() === null;
    const boot = isSlash(rootPath) && !isRescued ? bootUnitIn(root) : "needless";
    if (boot !== "enabled" && boot !== "needless")
      remarks.warn({ is: "no-boot-recovery", cause: { is: "check/boot-unit", state: boot } });
    return upgrade && changes.entries.length === 0 ? [] : warnOfTheRest(!dryRun, remarks);
  };
  if (!dryRun)
    return ok({
      retirement: {
        name,
        oldVersion,
        instance,
        linksBefore,
        kind:
          guarding === undefined
            ? "retirement"
            : kindOfRun({ ...services.value, entries: changes.entries }, guarding.follows),
        version: guarding?.version ?? null,
        survey: changes,
        owners,
        services: services.value,
        keeper,
      },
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

/** An attempt that was rolled back may show how to survey better: without a home that would not keep still, say. */
function carryOut(
  owner: Owner,
  request: RetireRequest,
  seen: Surveyed,
  { retirement, advise }: Approved,
): Outcome<void> {
  const { context } = owner;
  const done = apply(owner, retirement);
  const next = requestAfter(seen.request, retirement.survey, done);
  if (next === null) {
    const retired = done.ok ? done.value.retired : null;
    const packages = retired === null ? [] : advise();
    // It only serves a later warning, so a failure to write it is no fault.
    if (retired !== null && packages.length > 0) owner.writer.note(retired, PACKAGES_NOTE, packages);
    context.report.adopt(seen.remarks);
    return done.ok ? OK : done;
  }
  const attempt = context.report.transactions().at(-1);
  if (attempt?.state === "rolled-back") context.report.unlist(attempt.id);
  const second = look(context, next);
  const again = approve(context, request, second);
  if (again.ok && again.value !== null) return carryOut(owner, request, second, again.value);
  context.report.adopt(second.remarks);
  return again.ok ? OK : fail({ is: "cause/undone", cause: again.error });
}

/** A preinst that is given another old version knows that the package which retired was unpacked: it gives what is to be sealed. */
function openOrSealed(state: State, request: RetireRequest): Outcome<"done" | InService> {
  const { context, store } = state;
  const { name, oldVersion } = request;
  const now = inService(state, name);
  if (!now.ok || now.value.is === "unknown") return now;
  if (now.value.is !== "open") {
    const synced = state.owner?.ensureSealed(name, 0) ?? OK;
    return synced.ok ? now : synced;
  }
  const newest = ok(now.value.standing);
  if (request.keeper !== undefined) return fail({ is: "already-open/run", name });
  const manifest = store.manifest(newest.value);
  if (!manifest.ok) return manifest;
  if (oldVersion !== null && (manifest.value.oldVersion ?? oldVersion) !== oldVersion) return now;
  const plan = request.plan(context.root);
  const repeated = plan.ok ? repeatRetire(context, manifest.value, plan.value) : plan;
  if (!repeated.ok) return repeated;
  warnOfDecay(state, newest.value);
  return ok("done");
}

function requestFor(
  { services, host }: Context,
  store: Store | null,
  { ifModified, keeper }: RetireRequest,
  plan: Plan,
): SurveyRequest {
  const guarding = keeper && {
    plan,
    upgrade: false,
    version: 1,
    follows: false,
    isLive: services.live.whyNoSystemd() === null,
    keptBefore: new Set<RootedPath>(),
    writers: host.writers,
    last: null,
    runningSince: (units: readonly UnitName[]) => earliest(services.startsOf(units).filter(({ isUp }) => isUp)),
  };
  return { plan, store, ifModified, recognised: null, emptied: new Set(), immovable: [], guarding };
}

function afresh({ context, store }: State, request: RetireRequest): Outcome<SurveyRequest> {
  const plan = request.plan(context.root);
  return plan.ok ? ok(requestFor(context, store, request, plan.value)) : plan;
}

/** Null if there is nothing to do. A `run` always has its guards. */
function whenSealedAlready(state: State, request: RetireRequest, now: InService): Outcome<SurveyRequest | null> {
  const { name, whenSealed, ifModified, keeper } = request;
  if (whenSealed === "nothing") return ok(null);
  if (whenSealed === "recognised") {
    const [before, whole] = [retiredBefore(state, name), afresh(state, request)];
    if (!before.ok) return before;
    const shipped = whole.ok ? digestsAsShipped(state.context.root, whole.value.plan) : whole;
    if (!whole.ok || !shipped.ok) return shipped as Outcome<never>;
    const recognised = new Set([...before.value.digests, ...shipped.value]);
    return ok({ ...whole.value, recognised, emptied: before.value.emptied });
  }
  // The old notifier's default plan may have gone with it.
  const loaded = request.plan(state.context.root);
  const plan = !loaded.ok && loaded.error.is === "plan-not-found/default" ? ok(request.given) : loaded;
  const records = now.is === "new" && keeper !== undefined ? ok(now.records) : sealedOnes(state, name);
  if (!records.ok) return records;
  const known = plan.ok ? onRecord(state, records.value, plan.value, keeper !== undefined) : plan;
  if (!plan.ok || !known.ok) return known as Outcome<never>;
  const { further, targets, kept } = known.value;
  if (keeper === undefined && isEmptyPlan(further)) return ok(null);
  const wanted = requestFor(state.context, state.store, request, { ...further, settle: plan.value.settle });
  const last = keeper === undefined ? ok(null) : lastInstall(state, name);
  if (!last.ok) return last;
  const guarding = wanted.guarding && {
    ...wanted.guarding,
    last: last.value?.isOfRun ? { ...last.value, left: new Set(last.value.left.map(({ path }) => path)) } : null,
    plan: plan.value,
    upgrade: true,
    keptBefore: ifModified === "keep" ? kept : new Set<RootedPath>(),
  };
  return ok({ ...wanted, earlierTargets: targets, guarding });
}

export function retireIn(state: State, request: RetireRequest, stuck: readonly Stuck[]): Outcome<void> {
  const { context } = state;
  const { name, whenSealed } = request;
  const standing = openOrSealed(state, request);
  if (!standing.ok || standing.value === "done") return standing.ok ? OK : standing;
  const { value: found } = standing;
  // That seal waits until nothing can be refused any more.
  const sealEarlier = (): Outcome<void> =>
    found.is === "open" ? sealName(state, name, found.standing, { fallback: sealAnyway(context) }) : OK;
  const isFresh =
    found.is === "unknown" || whenSealed === "again" || (found.is === "old" && request.keeper !== undefined);
  const wanted = isFresh ? afresh(state, request) : whenSealedAlready(state, request, found);
  if (!wanted.ok) return wanted;
  if (wanted.value === null) {
    context.report.note({ is: "sealed/retire", name, byHand: request.oldVersion === null });
    return sealEarlier();
  }
  const version = wanted.value.guarding === undefined ? ok(1) : nextVersion(state, name);
  if (!version.ok) return version;
  const guarding = wanted.value.guarding && {
    ...wanted.value.guarding,
    version: version.value,
    follows: found.is === "new",
  };
  const seen = look(context, { ...wanted.value, guarding });
  let unrelated = seen.found.ok ? checkUnrelated(state, stuck, seen.found.value) : OK;
  if (unrelated.ok && seen.found.ok)
    unrelated = checkNotHeld(state, () =>
      seen.found.ok ? ok({ ...seen.found.value, guards: seen.found.value.guarded.guards }) : seen.found,
    );
  const approved = unrelated.ok ? approve(context, request, seen) : unrelated;
  const sealed = approved.ok ? sealEarlier() : OK;
  if (!sealed.ok) return sealed;
  if (approved.ok && approved.value !== null && state.owner !== null)
    return carryOut(state.owner, request, seen, approved.value);
  context.report.adopt(seen.remarks);
  return approved.ok ? OK : approved;
}

function isPristine({ store }: State): Outcome<boolean> {
  const seals = store.seals();
  for (const listing of [store.identities(), seals.ok ? ok([...seals.value]) : seals, store.pendingNames()]) {
    if (!listing.ok || listing.value.length > 0) return listing.ok ? ok(false) : listing;
  }
  return ok(true);
}

function recoverAndRetire(state: State, request: RetireRequest): Outcome<void> {
  return afterRecovery(state, { name: request.name }, [], (stuck) => retireIn(state, request, stuck));
}

/**
 * With no state directory there is no lock, and a refusal may not make one. So the survey comes
 * first. It stands only if, once the lock is held, nobody else has recorded anything.
 */
function retireFirstEver(context: Context, request: RetireRequest): Outcome<void> {
  const plan = request.plan(context.root);
  if (!plan.ok) return plan;
  const seen = look(context, requestFor(context, null, request, plan.value));
  const approved = approve(context, request, seen);
  const retirement = approved.ok ? approved.value : null;
  return withState(context, retirement === null ? "own" : "create", (state) => {
    const pristine = isPristine(state);
    if (!pristine.ok || !pristine.value) return pristine.ok ? recoverAndRetire(state, request) : pristine;
    if (state.owner !== null && retirement !== null) return carryOut(state.owner, request, seen, retirement);
    context.report.adopt(seen.remarks);
    return approved.ok ? OK : approved;
  });
}

export function retireCommand(context: Context, request: RetireRequest): Outcome<void> {
  return withState(context, "own", (state) =>
    state.owner === null && !context.dryRun ? retireFirstEver(context, request) : recoverAndRetire(state, request),
  );
}
