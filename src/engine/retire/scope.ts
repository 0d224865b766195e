/** What a retirement or a `run` is asked to take, given what its NAME has in service. */

import type { Store } from "../../../journal/store.js";
import { isUnreadable } from "../../../journal/store.js";
import type { RunRecord } from "../../../journal/version.js";
import { earliest } from "../../base/group.js";
import { DEFAULT_KEPT_VERSIONS } from "../../base/limits.js";
import type { NotifierName, UnitName } from "../../base/names.js";
import type { RootedPath } from "../../base/path.js";
import { coveredBy, lastPart } from "../../base/path.js";
import type { Outcome } from "../../base/result.js";
import { ok, tryMap } from "../../base/result.js";
import type { IfRunning } from "../../base/units.js";
import type { IfModified, SurveyRequest } from "../../changes/survey.js";
import type { Root } from "../../disk/root.js";
import type { Need } from "../../os/command.js";
import type { Plan, Successor } from "../../plan/plan.js";
import { planDocument } from "../../plan/write-plan.js";
import { digestsAsShipped } from "../../succession/old-file.js";
import { targetsOf } from "../../survey/targets.js";
import type { OnRecord } from "../install/sealed-name.js";
import { isEmptyPlan, lastInstall, onRecord, supersededIn } from "../install/sealed-name.js";
import type { State } from "../state/access.js";
import type { Context } from "../state/context.js";
import type { InService } from "../state/in-service.js";
import { highestVersion, sealedOnes, versionInService } from "../state/in-service.js";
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
  readonly install?: Install;
  /** From `uninstall`, with what is to stay inside its targets. */
  readonly uninstall?: Pick<SurveyRequest, "staying">;
};

export type Install = {
  readonly needs: readonly Need[];
  readonly command: readonly string[];
  /** From `rollback`: the version that it puts back, the plan that that came with, and the units that only later versions have. */
  readonly rollback?: Pick<RunRecord, "plan" | "rollsBack"> & {
    readonly version: number;
    readonly leaving: readonly string[];
  };
};

function runRecordOf({ command, rollback }: Install, plan: Plan): RunRecord {
  return {
    command,
    plan: rollback?.plan ?? JSON.stringify(planDocument(plan)),
    replaces: null,
    highest: 0,
    keep: plan.keep ?? DEFAULT_KEPT_VERSIONS,
    rollsBack: rollback?.rollsBack ?? null,
  };
}

/** For the first version. */
function requestFor(
  { services, host }: Context,
  store: Store | null,
  { ifModified, install, uninstall }: RetireRequest,
  plan: Plan,
): SurveyRequest {
  const guarding = install && {
    plan,
    upgrade: false,
    version: 1,
    follows: false,
    run: runRecordOf(install, plan),
    isLive: services.live.whyNoSystemd() === null,
    keptBefore: new Set<RootedPath>(),
    writers: host.writers,
    last: null,
    surveyedAt: host.now(),
    writesAsItStops: false,
    restless: null,
    runningSince: (units: readonly UnitName[]) => earliest(services.startsOf(units).filter(({ isUp }) => isUp)),
  };
  return { plan, store, ifModified, recognised: null, emptied: new Set(), immovable: [], guarding, ...uninstall };
}

/** A product that updates itself cannot be parked first. If its units keep their names, it is guarded as in any later upgrade. */
function updatesItself({ install }: RetireRequest, plan: Plan): boolean {
  const targets = new Set<string>(targetsOf(plan).map(({ what }) => what));
  const isOwnProgram = install?.needs.some(
    ({ what, path }) => what === "program" && coveredBy(targets, path) !== undefined,
  );
  const isSameUnit = (one: Successor): boolean => lastPart(one.old) === one.new;
  const retires = plan.lines.length + plan.jobs.length + plan.masks.length > 0;
  return isOwnProgram === true && !retires && plan.successors.length > 0 && plan.successors.every(isSameUnit);
}

/** Of the whole `plan`, only what is `further` is retired. The rest is guarded. */
function asUpgrade(
  context: Context,
  store: Store | null,
  request: RetireRequest,
  plan: Plan,
  { further, targets, kept }: OnRecord,
): SurveyRequest {
  const wanted = requestFor(context, store, request, plan);
  const keptBefore = request.ifModified === "keep" ? kept : new Set<RootedPath>();
  const guarding = wanted.guarding && { ...wanted.guarding, upgrade: true, keptBefore };
  return { ...wanted, plan: { ...further, settle: plan.settle }, earlierTargets: targets, guarding };
}

export function afresh(context: Context, store: Store | null, request: RetireRequest): Outcome<SurveyRequest> {
  const plan = request.plan(context.root);
  if (!plan.ok) return plan;
  if (!updatesItself(request, plan.value)) return ok(requestFor(context, store, request, plan.value));
  const known = onRecord(context.root, [], plan.value, new Set());
  return known.ok ? ok(asUpgrade(context, store, request, plan.value, known.value)) : known;
}

/** Null if there is nothing to do. A `run` always has its guards. */
function whenSealedAlready(state: State, request: RetireRequest, now: InService): Outcome<SurveyRequest | null> {
  const { name, whenSealed, install } = request;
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
  const records = "records" in now && install !== undefined ? ok(now.records) : sealedOnes(state, name);
  if (!plan.ok || !records.ok) return plan.ok ? (records as Outcome<never>) : plan;
  const read = tryMap(records.value, (identity) => state.store.manifest(identity));
  if (!read.ok && !isUnreadable(read.error)) return read;
  const manifests = read.ok ? read.value : [];
  const leaving = install === undefined ? [] : (install.rollback?.leaving ?? supersededIn(plan.value, manifests));
  const known = onRecord(state.context.root, manifests, plan.value, new Set(leaving));
  if (!known.ok) return known;
  if (install === undefined && isEmptyPlan(known.value.further)) return ok(null);
  const wanted = asUpgrade(state.context, state.store, request, plan.value, known.value);
  const last = install === undefined ? ok(null) : lastInstall(state, name);
  if (!last.ok || wanted.guarding === undefined || !last.value?.isOfRun) return last.ok ? ok(wanted) : last;
  const left = new Set(last.value.left.map(({ path }) => path));
  return ok({ ...wanted, guarding: { ...wanted.guarding, last: { ...last.value, left } } });
}

/** Null if there is nothing to do. */
export function whatToSurvey(state: State, request: RetireRequest, now: InService): Outcome<SurveyRequest | null> {
  const isFresh =
    now.is === "unknown" || request.whenSealed === "again" || (now.is === "old" && request.install !== undefined);
  const wanted = isFresh ? afresh(state.context, state.store, request) : whenSealedAlready(state, request, now);
  if (!wanted.ok || wanted.value?.guarding === undefined) return wanted;
  const [highest, present] = [highestVersion(state, request.name), versionInService(state, now)];
  if (!highest.ok || !present.ok) return (highest.ok ? present : highest) as Outcome<never>;
  const { guarding } = wanted.value;
  const version = request.install?.rollback?.version ?? highest.value + 1;
  const run = { ...guarding.run, highest: highest.value, replaces: present.value };
  return ok({ ...wanted.value, guarding: { ...guarding, version, run, follows: now.is === "new" } });
}
