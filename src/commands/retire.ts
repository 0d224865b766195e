import { isParked } from "../../journal/manifest.js";
import type { PackageNote } from "../../journal/notes.js";
import type { NotifierName } from "../base/names.js";
import { coveredBy, isSlash } from "../base/path.js";
import { fail, OK, type Outcome, ok, tryEach } from "../base/result.js";
import { type IfRunning, unitsOf } from "../base/units.js";
import type { IfModified, SurveyRequest } from "../changes/survey.js";
import type { Plan } from "../discover/plan/plan.js";
import { warnOfHarm } from "../discover/references/warn-of-harm.js";
import { bootUnitIn } from "../discover/units/boot-unit.js";
import type { Root } from "../disk/root.js";
import { type State, withState } from "../engine/access.js";
import { apply, type Retirement } from "../engine/apply.js";
import type { Context } from "../engine/context.js";
import { warnOfDecay } from "../engine/glance.js";
import type { Owner } from "../engine/owner.js";
import { afterRecovery, type Stuck } from "../engine/recover.js";
import { repeatRetire } from "../engine/repeat.js";
import { Remarks } from "../engine/report.js";
import { retiredBefore } from "../engine/retired-before.js";
import { takenBy } from "../engine/running.js";
import { isOpen, newestRetirement, type Standing } from "../engine/selection.js";
import { requestAfter, type Survey, survey } from "../engine/survey.js";
import type { Need } from "../host/command.js";
import { sealName } from "./seal.js";

/** What the command line says of a retirement. */
export type Wanted = {
  readonly name: NotifierName;
  /** NAME's default plan is read only if it is needed. */
  readonly plan: (root: Root) => Outcome<Plan>;
  readonly ifModified: IfModified;
  readonly ifRunning: IfRunning;
};

export type RetireRequest = Wanted & {
  /** What to do if NAME is sealed: nothing, retire again, or retire only what is known to be the notifier's. */
  readonly whenSealed: "nothing" | "again" | "recognised";
  /** A preinst's old-version argument. */
  readonly oldVersion: string | null;
  /** The `PACKAGE:ARCHITECTURE` of that preinst. */
  readonly instance?: string | null;
  /** From `run`, which records a transaction even if nothing is to move, and never joins an open one. */
  readonly onCommit?: Retirement["onCommit"];
  /** Of the COMMAND of `run`. */
  readonly needs?: readonly Need[];
};

/** A survey with its remarks, which are held back in case the survey has to be made again. */
type Look = { readonly request: SurveyRequest; readonly found: Outcome<Survey>; readonly remarks: Remarks };

function look({ root, host }: Context, request: SurveyRequest): Look {
  const remarks = new Remarks();
  return { request, remarks, found: survey({ ...request, root, progress: host.progress, warnings: remarks }) };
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

/** The last look before the first write. Null if there is nothing to carry out. */
function approve(
  context: Context,
  request: RetireRequest,
  { request: surveyed, found, remarks }: Look,
): Outcome<Retirement | null> {
  const { root, rootPath, environment, dryRun, report } = context;
  const { name, oldVersion, instance = null, ifRunning, onCommit } = request;
  if (!found.ok) return found;
  const changes = found.value;
  const spared = checkNeedsStay(request.needs ?? [], changes);
  if (!spared.ok) return spared;
  const services = context.services.inspect({
    ...takenBy(changes),
    ...changes.inquiry,
    ifRunning,
    preview: dryRun,
  });
  if (!services.ok) return services;
  // What is only recognised was handed over when it was first retired, unless it is live again.
  const handsOver = changes.predecessors.some(
    ({ standing }) => surveyed.recognised === null || standing === "kept" || standing === "enabled",
  );
  const isEmpty = changes.entries.length === 0 && !handsOver;
  if (isEmpty) remarks.note({ is: "nothing-to-do/retire", name });
  if (isEmpty && onCommit === undefined) return ok(null);
  const warnOfTheRest = warnOfHarm({ root, rootPath, environment, changes }, remarks);
  const meanwhile = (): readonly PackageNote[] => {
    const boot = isSlash(rootPath) ? bootUnitIn(root) : "needless";
    if (boot !== "enabled" && boot !== "needless")
      remarks.warn({ is: "no-boot-recovery", cause: { is: "check/boot-unit", state: boot } });
    return warnOfTheRest(!dryRun, remarks);
  };
  if (!dryRun)
    return ok({ name, oldVersion, instance, survey: changes, services: services.value, meanwhile, onCommit });
  meanwhile();
  report.plannedUnits = unitsOf({ ...changes, ...services.value });
  report.excerpts = changes.excerpts;
  report.plan({ id: null, name }, null, changes.entries);
  return ok(null);
}

/** An attempt that was rolled back may show how to survey better: without a home that would not keep still, say. */
function carryOut(owner: Owner, request: RetireRequest, seen: Look, approved: Retirement): Outcome<void> {
  const { context } = owner;
  const done = apply(owner, approved);
  const next = requestAfter(seen.request, approved.survey, done);
  if (next === null) {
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
function openOrSealed(state: State, request: RetireRequest): Outcome<"done" | "sealed" | "free" | Standing> {
  const { context, store } = state;
  const { name, oldVersion } = request;
  const newest = newestRetirement(state, { name });
  if (!newest.ok) return newest;
  if (!isOpen(newest.value)) {
    const seal = store.sealCovering(name, 0);
    if (!seal.ok || seal.value === null) return seal.ok ? ok("free") : seal;
    const synced = state.owner?.ensureSealed(name, 0) ?? OK;
    return synced.ok ? ok("sealed") : synced;
  }
  if (request.onCommit !== undefined) return fail({ is: "already-open/run", name });
  const manifest = store.manifest(newest.value);
  if (!manifest.ok) return manifest;
  if (oldVersion !== null && (manifest.value.oldVersion ?? oldVersion) !== oldVersion) return ok(newest.value);
  const plan = request.plan(context.root);
  const repeated = plan.ok ? repeatRetire(context, manifest.value, plan.value) : plan;
  if (!repeated.ok) return repeated;
  warnOfDecay(state, newest.value);
  return ok("done");
}

export function retireIn(state: State, request: RetireRequest, stuck: readonly Stuck[]): Outcome<void> {
  const { context } = state;
  const { name, ifModified, whenSealed } = request;
  const standing = openOrSealed(state, request);
  if (!standing.ok || standing.value === "done") return standing.ok ? OK : standing;
  const { value: found } = standing;
  // That seal waits until nothing can be refused any more.
  const sealEarlier = (): Outcome<void> => (typeof found === "string" ? OK : sealName(state, name, found, "lenient"));
  if (found !== "free" && whenSealed === "nothing") {
    context.report.note({ is: "sealed/retire", name, byHand: request.oldVersion === null });
    return sealEarlier();
  }
  const cautious = found !== "free" && whenSealed === "recognised";
  const before = cautious ? retiredBefore(state, name) : ok(null);
  if (!before.ok) return before;
  const plan = request.plan(context.root);
  if (!plan.ok) return plan;
  const { digests: recognised = null, emptied = new Set<string>() } = before.value ?? {};
  const seen = look(context, { plan: plan.value, ifModified, recognised, emptied, immovable: [] });
  const unrelated = seen.found.ok ? checkUnrelated(state, stuck, seen.found.value) : OK;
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
  const { ifModified } = request;
  const seen = look(context, { plan: plan.value, ifModified, recognised: null, emptied: new Set(), immovable: [] });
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
