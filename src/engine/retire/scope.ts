/** What a retirement or a `run` is asked to take, given what its NAME has in service. */

import type { Store } from "../../../journal/store.js";
import { earliest } from "../../base/group.js";
import type { NotifierName, UnitName } from "../../base/names.js";
import type { RootedPath } from "../../base/path.js";
import type { Outcome } from "../../base/result.js";
import { ok } from "../../base/result.js";
import type { IfRunning } from "../../base/units.js";
import type { IfModified, SurveyRequest } from "../../changes/survey.js";
import type { Root } from "../../disk/root.js";
import type { Need } from "../../os/command.js";
import type { Plan } from "../../plan/plan.js";
import { digestsAsShipped } from "../../succession/old-file.js";
import { isEmptyPlan, lastInstall, onRecord } from "../install/sealed-name.js";
import type { State } from "../state/access.js";
import type { Context } from "../state/context.js";
import type { InService } from "../state/in-service.js";
import { nextVersion, sealedOnes } from "../state/in-service.js";
import { retiredBefore } from "./retired-before.js";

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
  readonly install?: { readonly needs: readonly Need[] };
};

/** For the first version. */
function requestFor(
  { services, host }: Context,
  store: Store | null,
  { ifModified, install }: RetireRequest,
  plan: Plan,
): SurveyRequest {
  const guarding = install && {
    plan,
    upgrade: false,
    version: 1,
    follows: false,
    isLive: services.live.whyNoSystemd() === null,
    keptBefore: new Set<RootedPath>(),
    writers: host.writers,
    last: null,
    surveyedAt: host.now(),
    writesAsItStops: false,
    runningSince: (units: readonly UnitName[]) => earliest(services.startsOf(units).filter(({ isUp }) => isUp)),
  };
  return { plan, store, ifModified, recognised: null, emptied: new Set(), immovable: [], guarding };
}

export function afresh(context: Context, store: Store | null, request: RetireRequest): Outcome<SurveyRequest> {
  const plan = request.plan(context.root);
  return plan.ok ? ok(requestFor(context, store, request, plan.value)) : plan;
}

/** Null if there is nothing to do. A `run` always has its guards. */
function whenSealedAlready(state: State, request: RetireRequest, now: InService): Outcome<SurveyRequest | null> {
  const { name, whenSealed, ifModified, install } = request;
  if (whenSealed === "nothing") return ok(null);
  if (whenSealed === "recognised") {
    const [before, whole] = [retiredBefore(state, name), afresh(state.context, state.store, request)];
    if (!before.ok) return before;
    const shipped = whole.ok ? digestsAsShipped(state.context.root, whole.value.plan) : whole;
    if (!whole.ok || !shipped.ok) return shipped as Outcome<never>;
    const recognised = new Set([...before.value.digests, ...shipped.value]);
    return ok({ ...whole.value, recognised, emptied: before.value.emptied });
  }
  // The old notifier's default plan may have gone with it.
  const loaded = request.plan(state.context.root);
  const plan = !loaded.ok && loaded.error.is === "plan-not-found/default" ? ok(request.given) : loaded;
  const records = now.is === "new" && install !== undefined ? ok(now.records) : sealedOnes(state, name);
  if (!records.ok) return records;
  const known = plan.ok ? onRecord(state, records.value, plan.value, install !== undefined) : plan;
  if (!plan.ok || !known.ok) return known as Outcome<never>;
  const { further, targets, kept } = known.value;
  if (install === undefined && isEmptyPlan(further)) return ok(null);
  const wanted = requestFor(state.context, state.store, request, { ...further, settle: plan.value.settle });
  const last = install === undefined ? ok(null) : lastInstall(state, name);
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

/** Null if there is nothing to do. */
export function whatToSurvey(state: State, request: RetireRequest, now: InService): Outcome<SurveyRequest | null> {
  const isFresh =
    now.is === "unknown" || request.whenSealed === "again" || (now.is === "old" && request.install !== undefined);
  const wanted = isFresh ? afresh(state.context, state.store, request) : whenSealedAlready(state, request, now);
  if (!wanted.ok || wanted.value?.guarding === undefined) return wanted;
  const version = nextVersion(state, request.name);
  if (!version.ok) return version;
  return ok({
    ...wanted.value,
    guarding: { ...wanted.value.guarding, version: version.value, follows: now.is === "new" },
  });
}
