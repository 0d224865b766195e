/** All that comes before a retirement or a `run` writes: the lock, recovery, the survey and its refusals. */

import type { Manifest } from "../../../journal/manifest.js";
import { coveredBy } from "../../base/path.js";
import type { Outcome } from "../../base/result.js";
import { fail, OK, ok } from "../../base/result.js";
import { warnOfDecay } from "../audit/audit-report.js";
import type { Stuck } from "../restore/recover.js";
import { recoverFirst } from "../restore/recover.js";
import type { State } from "../state/access.js";
import { withState } from "../state/access.js";
import type { Context } from "../state/context.js";
import { inService } from "../state/in-service.js";
import type { Standing } from "../state/selection.js";
import type { Attempt } from "./attempt.js";
import { approve, look } from "./attempt.js";
import { checkNotHeld } from "./held-by-run.js";
import { repeatRetire } from "./repeat.js";
import type { RetireRequest } from "./scope.js";
import { afresh, whatToSurvey } from "./scope.js";
import type { Survey } from "./survey.js";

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

function isPristine({ store }: State): Outcome<boolean> {
  const seals = store.seals();
  for (const listing of [store.identities(), seals.ok ? ok([...seals.value]) : seals, store.pendingNames()]) {
    if (!listing.ok || listing.value.length > 0) return listing.ok ? ok(false) : listing;
  }
  return ok(true);
}

/** `attempt` is null if there is nothing to carry out. `unpacked` is an open retirement that has to be sealed first. */
export type Prepared = { readonly attempt: Attempt | null; readonly unpacked: Standing | null };

/** A repeat changes nothing, but says what has become of the first. */
function repeat(state: State, request: RetireRequest, standing: Standing, manifest: Manifest): Outcome<Prepared> {
  const plan = request.plan(state.context.root);
  const repeated = plan.ok ? repeatRetire(state.context, manifest, plan.value) : plan;
  if (!repeated.ok) return repeated;
  warnOfDecay(state, standing);
  return ok({ attempt: null, unpacked: null });
}

function checkFree(state: State, stuck: readonly Stuck[], found: Survey): Outcome<void> {
  const unrelated = checkUnrelated(state, stuck, found);
  return unrelated.ok ? checkNotHeld(state, () => ok({ ...found, guards: found.guarded.guards })) : unrelated;
}

export function prepare(state: State, request: RetireRequest, stuck: readonly Stuck[]): Outcome<Prepared> {
  const { context, store, owner } = state;
  const { name, oldVersion } = request;
  const now = inService(state, name);
  if (!now.ok) return now;
  const open = now.value.is === "open" ? now.value.standing : null;
  if (now.value.is === "uninstalled" && !now.value.isFinal && request.install === undefined)
    return fail({ is: "already-open/uninstalled", name });
  if (open !== null) {
    if (request.install !== undefined) return fail({ is: "already-open/run", name });
    const manifest = store.manifest(open);
    if (!manifest.ok) return manifest;
    // A preinst that is given another old version knows that the package which retired was unpacked.
    if (oldVersion === null || (manifest.value.oldVersion ?? oldVersion) === oldVersion)
      return repeat(state, request, open, manifest.value);
  }
  const durable = open === null && now.value.is !== "unknown" ? (owner?.ensureSealed(name, 0) ?? OK) : OK;
  const wanted = durable.ok ? whatToSurvey(state, request, now.value) : durable;
  if (!wanted.ok) return wanted;
  if (wanted.value === null) {
    context.report.note({ is: "sealed/retire", name, byHand: oldVersion === null });
    return ok({ attempt: null, unpacked: open });
  }
  const seen = look(context, wanted.value);
  const free = seen.found.ok ? checkFree(state, stuck, seen.found.value) : OK;
  const attempt = free.ok ? approve(context, request, seen) : free;
  if (!attempt.ok || attempt.value === null) context.report.adopt(seen.remarks);
  return attempt.ok ? ok({ attempt: attempt.value, unpacked: open }) : attempt;
}

type Use<T> = (state: State, prepared: Prepared) => Outcome<T>;

/** A preview that cannot foresee its own recovery has nothing to carry out. */
function recoverAndPrepare<T>(state: State, request: RetireRequest, use: Use<T>): Outcome<T> {
  const stuck = recoverFirst(state, { name: request.name }, []);
  if (!stuck.ok) return stuck;
  const prepared = stuck.value === null ? ok({ attempt: null, unpacked: null }) : prepare(state, request, stuck.value);
  return prepared.ok ? use(state, prepared.value) : prepared;
}

/**
 * With no state directory there is no lock, and a refusal may not make one. So the survey comes
 * first. It stands only if, once the lock is held, nobody else has recorded anything.
 */
function firstEver<T>(context: Context, request: RetireRequest, use: Use<T>): Outcome<T> {
  const wanted = afresh(context, null, request);
  if (!wanted.ok) return wanted;
  const seen = look(context, wanted.value);
  const attempt = approve(context, request, seen);
  const isDue = attempt.ok && attempt.value !== null;
  return withState(context, isDue ? "create" : "own", (state) => {
    const pristine = isPristine(state);
    if (!pristine.ok || !pristine.value) return pristine.ok ? recoverAndPrepare(state, request, use) : pristine;
    if (!isDue) context.report.adopt(seen.remarks);
    return attempt.ok ? use(state, { attempt: attempt.value, unpacked: null }) : attempt;
  });
}

/** Holds the lock while `use` runs. */
export function withPrepared<T>(context: Context, request: RetireRequest, use: Use<T>): Outcome<T> {
  return withState(context, "own", (state) =>
    state.owner === null && !context.dryRun ? firstEver(context, request, use) : recoverAndPrepare(state, request, use),
  );
}
