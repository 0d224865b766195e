import type { NotifierName } from "../base/names.js";
import { coveredBy, type RootedPath } from "../base/path.js";
import { type Outcome, refused } from "../base/problem.js";
import { OK, ok } from "../base/result.js";
import { warnOfHarm } from "../harm/warn-of-harm.js";
import { recoverFirst } from "../history/recover-first.js";
import { repeatRetire } from "../history/repeat.js";
import { retiredBefore } from "../history/retired-before.js";
import { isOpen, newestRetirement } from "../history/selection.js";
import type { Context } from "../owner/context.js";
import { Owner, openState, type Reader } from "../owner/owner.js";
import { ensureSealed } from "../owner/phase.js";
import type { Stuck } from "../owner/recover.js";
import { type Retirement, retire } from "../owner/retire.js";
import { loadDefaultPlan } from "../plan/load-plan.js";
import type { Target } from "../plan/target.js";
import { Remarks } from "../report/report.js";
import { type IfModified, type Survey, type SurveyRequest, survey } from "../survey/survey.js";
import { sealName } from "./seal.js";

export type RetireRequest = {
  readonly name: NotifierName;
  /** Null means NAME's default plan. */
  readonly targets: readonly Target[] | null;
  readonly ifModified: IfModified;
  /** What to do if NAME is sealed: nothing, retire again, or retire only what is known to be the notifier's. */
  readonly whenSealed: "nothing" | "again" | "recognised";
  /** A preinst's old-version argument. */
  readonly oldVersion: string | null;
};

/** A survey with its remarks, which are held back in case the survey has to be made again. */
type Look = { readonly request: SurveyRequest; readonly found: Outcome<Survey>; readonly remarks: Remarks };

function look({ root, host }: Context, request: SurveyRequest): Look {
  const remarks = new Remarks();
  return { request, remarks, found: survey(root, request, host.progress, remarks) };
}

function targetsOf(context: Context, { name, targets }: RetireRequest): Outcome<readonly Target[]> {
  if (targets !== null) return ok(targets);
  const plan = loadDefaultPlan(context.root, name);
  return plan.ok ? ok(plan.value.targets) : plan;
}

/** A stuck transaction still has a say over its paths. */
function checkUnrelated(state: Reader, stuck: readonly Stuck[], { entries }: Survey): Outcome<void> {
  for (const { identity, failure } of stuck) {
    const manifest = identity === null ? null : state.store.manifest(identity);
    if (!manifest?.ok) continue;
    const theirs = new Set(manifest.value.entries.map(({ path }) => path));
    const shared = entries.find(({ path }) => coveredBy(theirs, path) !== undefined);
    if (shared === undefined) continue;
    const message = `${shared.path} is part of the unfinished transaction ${manifest.value.id} (${manifest.value.name}).`;
    return refused({ code: "path-in-use", path: shared.path, message, command: failure.command ?? "recover" });
  }
  return OK;
}

/** The last look before the first write. Null if there is nothing to carry out. */
function approve(context: Context, request: RetireRequest, { found, remarks }: Look): Outcome<Retirement | null> {
  const { name, oldVersion } = request;
  if (!found.ok) return found;
  const { entries } = found.value;
  if (entries.length === 0) {
    remarks.note({ code: "nothing-to-do", message: `Nothing is retired for ${name}.` });
    return ok(null);
  }
  const running = context.services.running(found.value);
  if (!running.ok) return running;
  warnOfHarm(context, found.value, remarks);
  if (!context.dryRun) return ok({ name, oldVersion, survey: found.value, running: running.value });
  context.report.list({ id: null, name }, "planned", entries);
  context.report.changed = true;
  return ok(null);
}

function carryOut(owner: Owner, request: RetireRequest, first: Look, approved: Retirement): Outcome<void> {
  const { context } = owner;
  let { remarks } = first;
  let done = retire(owner, approved);
  if (done.ok && done.value.length > 0) {
    const immovable: readonly RootedPath[] = done.value;
    const second = look(context, { ...first.request, immovable });
    const again = approve(context, request, second);
    remarks = second.remarks;
    done = again.ok ? (again.value === null ? ok([]) : retire(owner, again.value)) : again;
  }
  context.report.adopt(remarks);
  return done.ok ? OK : done;
}

/** A preinst that is given another old version knows that the package which retired was unpacked. */
function openOrSealed(state: Reader, request: RetireRequest): Outcome<"done" | "sealed" | "free"> {
  const { context, store } = state;
  const { name, oldVersion } = request;
  const newest = newestRetirement(state, { name });
  if (!newest.ok) return newest;
  if (!isOpen(newest.value)) {
    const seal = store.sealCovering(name, 0);
    if (!seal.ok || seal.value === null) return seal.ok ? ok("free") : seal;
    const synced = state instanceof Owner ? ensureSealed(state, name, 0) : OK;
    return synced.ok ? ok("sealed") : synced;
  }
  const manifest = store.manifest(newest.value);
  if (!manifest.ok) return manifest;
  if (oldVersion !== null && (manifest.value.oldVersion ?? oldVersion) !== oldVersion) {
    const sealed = sealName(context, state, name, newest.value);
    return sealed.ok ? ok("sealed") : sealed;
  }
  const targets = targetsOf(context, request);
  const repeated = targets.ok ? repeatRetire(context, manifest.value, targets.value) : targets;
  return repeated.ok ? ok("done") : repeated;
}

function retireIn(state: Reader, request: RetireRequest): Outcome<void> {
  const { context } = state;
  const { name, ifModified, whenSealed } = request;
  const recovered = recoverFirst(state, { name });
  if (!recovered.ok || recovered.value.previewEnds) return recovered.ok ? OK : recovered;
  const standing = openOrSealed(state, request);
  if (!standing.ok || standing.value === "done") return standing.ok ? OK : standing;
  if (standing.value === "sealed" && whenSealed === "nothing") {
    const again = request.oldVersion === null ? { advice: "To retire what is there now, add --again" } : {};
    context.report.note({ code: "sealed", message: `${name} is sealed, so nothing is retired.`, ...again });
    return OK;
  }
  const cautious = standing.value === "sealed" && whenSealed === "recognised";
  const before = cautious ? retiredBefore(state, name) : ok(null);
  if (!before.ok) return before;
  const named = targetsOf(context, request);
  if (!named.ok) return named;
  const targets = named.value.filter(({ what }) => !before.value?.emptied.has(what));
  const seen = look(context, { targets, ifModified, recognised: before.value?.digests ?? null, immovable: [] });
  const unrelated = seen.found.ok ? checkUnrelated(state, recovered.value.stuck, seen.found.value) : OK;
  const approved = unrelated.ok ? approve(context, request, seen) : unrelated;
  if (approved.ok && approved.value !== null && state instanceof Owner)
    return carryOut(state, request, seen, approved.value);
  context.report.adopt(seen.remarks);
  return approved.ok ? OK : approved;
}

function isPristine({ store }: Reader): Outcome<boolean> {
  for (const listing of [store.identities(), store.allSeals(), store.pendingNames()]) {
    if (!listing.ok || listing.value.length > 0) return listing.ok ? ok(false) : listing;
  }
  return ok(true);
}

/**
 * With no state directory there is no lock, and a refusal may not make one. So the survey comes
 * first. It stands only if, once the lock is held, nobody else has recorded anything.
 */
function retireFirstEver(context: Context, request: RetireRequest): Outcome<void> {
  const targets = targetsOf(context, request);
  if (!targets.ok) return targets;
  const seen = look(context, {
    targets: targets.value,
    ifModified: request.ifModified,
    recognised: null,
    immovable: [],
  });
  const approved = approve(context, request, seen);
  const retirement = approved.ok ? approved.value : null;
  const opened = context.dryRun ? ok(null) : retirement === null ? Owner.ofExisting(context) : Owner.ofAny(context);
  if (!opened.ok) return opened;
  using owner = opened.value;
  const pristine = owner === null ? ok(true) : isPristine(owner);
  if (!pristine.ok) return pristine;
  if (owner !== null && !pristine.value) return retireIn(owner, request);
  if (owner !== null && retirement !== null) return carryOut(owner, request, seen, retirement);
  context.report.adopt(seen.remarks);
  return approved.ok ? OK : approved;
}

export function retireCommand(context: Context, request: RetireRequest): Outcome<void> {
  const opened = openState(context);
  if (!opened.ok) return opened;
  using state = opened.value;
  return state === null ? retireFirstEver(context, request) : retireIn(state, request);
}
