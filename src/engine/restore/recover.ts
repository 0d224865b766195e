/** Finishing what a crash left. Every writing command does this first. Without an owner it is a preview. */

import type { Identity } from "../../../journal/layout.js";
import { isRun } from "../../../journal/manifest.js";
import { idOfMarkerFile, type Marker, type Permit } from "../../../journal/marker.js";
import { damage, isUnreadable } from "../../../journal/store.js";
import { type Course, courseOfRun, PHASES, type RunCourse } from "../../../recovery/phases.js";
import type { TransactionId } from "../../base/names.js";
import { codeOf, fail, firstOf, OK, type Outcome, ok, type Problem, unfinished } from "../../base/result.js";
import { assess, discard } from "../audit/discard.js";
import { hideClaimsFromQuadlet } from "../audit/exposed-claims.js";
import { clearUp } from "../install/clear-up.js";
import { removeRescues } from "../install/rescue.js";
import { finishRetire } from "../retire/apply.js";
import type { State } from "../state/access.js";
import { isRunAlive } from "../state/run-lock.js";
import { type Selector, selected, selects } from "../state/selection.js";
import type { Interest } from "./ran-on.js";
import { checkMayUndo } from "./ran-on.js";
import { resumeRestore } from "./restore.js";
import { restore, undoRun } from "./restore-reasons.js";

/** A transaction with a marker in `pending/`. Its identity is null if it has no directory. */
export type Pending = { readonly id: TransactionId; readonly identity: Identity | null };

/** Its course is null if its marker is damaged. */
type Followed = Pending & { readonly course: Course | RunCourse | null };

/** One that recovery could not finish, or finished without some entries. */
export type Stuck = Followed & { readonly failure: Problem };

/** Oldest first. */
export function pendingIn(state: State): Outcome<Pending[]> {
  const names = state.store.pendingNames();
  if (!names.ok || names.value.length === 0) return names.ok ? ok([]) : names;
  const identities = state.store.identities();
  if (!identities.ok) return identities;
  const ids = new Set(names.value.map(idOfMarkerFile).filter((id) => id !== null));
  const pending = [...ids].map((id) => ({ id, identity: identities.value.find((known) => known.id === id) ?? null }));
  return ok(pending.sort((a, b) => (a.identity?.sequence ?? 0) - (b.identity?.sequence ?? 0)));
}

/** The selected transactions that have no work outstanding. */
export function settledAmong(state: State, selector: Selector | null): Outcome<Identity[]> {
  const identities = selected(state, selector);
  if (!identities.ok) return identities;
  const pending = pendingIn(state);
  return pending.ok ? ok(identities.value.filter(({ id }) => !pending.value.some((one) => one.id === id))) : pending;
}

function courseOf(state: State, marker: Marker, identity: Identity | null): Outcome<Course | RunCourse> {
  const { course } = PHASES[marker.phase];
  if (course !== "finish-retire" || identity === null) return ok(course);
  const manifest = state.store.manifest(identity);
  if (!manifest.ok || !isRun(manifest.value)) return manifest.ok ? ok(course) : manifest;
  const alive = isRunAlive(state, identity);
  if (!alive.ok) return alive;
  const seal = state.store.sealCovering(identity.name, identity.sequence);
  return seal.ok ? ok(courseOfRun({ alive: alive.value, sealed: seal.value !== null })) : seal;
}

/** The transactions of the runs that are at work. */
export function liveRunsIn(state: State): Outcome<Identity[]> {
  const pending = pendingIn(state);
  if (!pending.ok) return pending;
  const live: Identity[] = [];
  for (const { id, identity } of pending.value) {
    const marker = state.store.markerOf(id, identity);
    const course = marker.ok ? courseOf(state, marker.value, identity) : marker;
    if (!course.ok && !isUnreadable(course.error)) return course;
    if (course.ok && course.value === "leave-alone" && identity !== null) live.push(identity);
  }
  return ok(live);
}

/** A command that would write to a name must wait for the `run` that is at work on it. */
export function checkNoRun(state: State, selector: Selector): Outcome<void> {
  const runs = liveRunsIn(state);
  if (!runs.ok) return runs;
  const identities = runs.value.length > 0 ? selected(state, selector) : ok([]);
  const name = "name" in selector ? selector.name : identities.ok ? identities.value[0]?.name : undefined;
  const run = runs.value.find((identity) => identity.name === name);
  return run === undefined ? OK : fail({ is: "lock-busy/run", id: run.id, name: run.name });
}

function follow(
  state: State,
  course: Course | RunCourse,
  marker: Marker,
  identity: Identity | null,
  { interest, permits }: RecoveryWish,
): Outcome<unknown> {
  const { store, owner, context } = state;
  const { phase } = marker;
  if (phase === "preparing") return owner?.writer.erase(marker, identity) ?? OK;
  if (identity === null) return damage(marker.id, store.pathOf(null), "orphaned");
  if (course === "leave-alone") return ok(context.report.note({ is: "run-in-progress", ...identity }));
  const transaction = { ...identity, marker };
  context.report.list(identity, phase);
  const due = checkMayUndo(state, transaction, interest);
  const synced = due.ok ? (owner?.writer.syncMarker(identity) ?? OK) : due;
  if (!synced.ok) return synced;
  switch (course) {
    case "undo-run": {
      const calm = owner === null ? OK : context.launcher.endSteps(identity.id);
      return calm.ok ? undoRun(state, transaction, permits) : calm;
    }
    case "roll-back":
    case "finish-restore":
      return restore(state, transaction, permits, ["recover"]);
    case "finish-discard": {
      const assessed = assess(state, transaction);
      return assessed.ok && owner !== null
        ? discard(state, assessed.value, marker.permits.includes("force"))
        : assessed;
    }
    case "finish-retire": {
      const manifest = store.manifest(identity);
      if (!manifest.ok || owner === null) return manifest;
      if (!isRun(manifest.value)) return finishRetire(owner, transaction, manifest.value);
      const sealed = owner.ensureSealed(identity.name, identity.sequence);
      const intent = sealed.ok ? store.intent(identity) : sealed;
      return intent.ok ? clearUp(state, owner, transaction, intent.value) : intent;
    }
    case "erase":
    case "settle": {
      if (owner === null) return OK;
      const manifest = store.manifest(identity);
      if (manifest.ok && marker.outstanding.unitsDown)
        return resumeRestore(owner, transaction, manifest.value, permits);
      // An abandoned transaction's manifest may be the very thing that is damaged.
      return manifest.ok || phase === "abandoned"
        ? owner.finish(transaction, manifest.ok ? manifest.value : null)
        : manifest;
    }
  }
}

export type Recovery = {
  readonly pending: readonly Followed[];
  readonly stuck: readonly Stuck[];
};

export type RecoveryWish = { readonly interest: Interest; readonly permits: readonly Permit[] };

export const UNRELATED: RecoveryWish = { interest: "unrelated", permits: [] };

/** One stuck transaction does not hold up the others. `wishFor` says what the command has to do with each. */
export function recoverPending(
  state: State,
  wishFor: (identity: Identity) => RecoveryWish,
  except: TransactionId | null = null,
): Outcome<Recovery> {
  const { report } = state.context;
  const all = pendingIn(state);
  if (!all.ok) return all;
  const pending: Followed[] = [];
  const stuck: Stuck[] = [];
  for (const { id, identity } of all.value.filter(({ id }) => id !== except)) {
    const name = identity?.name ?? null;
    const marker = state.store.markerOf(id, identity);
    const chosen = marker.ok ? courseOf(state, marker.value, identity) : marker;
    const course = chosen.ok ? chosen.value : null;
    pending.push({ id, identity, course });
    const wish = identity === null || course === "leave-alone" ? UNRELATED : wishFor(identity);
    const done = marker.ok && chosen.ok ? follow(state, chosen.value, marker.value, identity, wish) : chosen;
    if (done.ok && course !== null && course !== "leave-alone") {
      report.noteChange();
      report.note({ is: "recovered", id, name, course });
    } else if (!done.ok) {
      if (isUnreadable(done.error)) report.list({ id, name }, "damaged");
      stuck.push({
        id,
        identity,
        course,
        failure:
          isUnreadable(done.error) || done.error.is === "interrupted/ran-on" ? done.error : unfinished(done.error),
      });
    }
  }
  const cleared = state.owner === null ? OK : removeRescues(state.owner);
  return cleared.ok ? ok({ pending, stuck }) : cleared;
}

/** After these, a preview would have to look at files that have not moved yet. */
const MOVES_FILES: readonly Followed["course"][] = ["roll-back", "undo-run", "finish-restore", "finish-discard"];

const OF_WHAT_RUNS = ["systemd-failed", "stop-failed", "still-running"];

/**
 * Finishes what a crash left, and gives other names' stuck transactions, which have been
 * reported. It fails if the selected ones are stuck. But files must come back even when systemd is failing, so
 * with `mayRestore` what a retirement still owes to the running system holds nothing up. Null in a preview that cannot see
 * past the recovery.
 */
export function recoverFirst(
  state: State,
  selector: Selector,
  permits: readonly Permit[],
  mayRestore = false,
): Outcome<readonly Stuck[] | null> {
  const { report, dryRun } = state.context;
  const free = checkNoRun(state, selector);
  if (!free.ok) return free;
  const recovery = recoverPending(state, (identity) =>
    selects(selector, identity) ? { interest: mayRestore ? "asked" : "named", permits } : UNRELATED,
  );
  if (!recovery.ok) return recovery;
  hideClaimsFromQuadlet(state, false);
  const { pending, stuck } = recovery.value;
  const isOwn = ({ identity }: Pending): boolean => selects(selector, identity);
  const holdsUp = (one: Stuck): boolean =>
    isOwn(one) && !(mayRestore && one.course === "finish-retire" && OF_WHAT_RUNS.includes(codeOf(one.failure)));
  for (const other of stuck) if (!holdsUp(other)) report.warn(other.failure);
  const own = firstOf(
    stuck.filter(holdsUp).map(({ failure }) => failure),
    report,
  );
  if (!own.ok) return own;
  const upsets = ({ course }: Followed): boolean =>
    MOVES_FILES.includes(course) || (course === "erase" && "id" in selector);
  const unforeseeable = dryRun ? pending.filter(upsets) : [];
  if (unforeseeable.length > 0) report.warn({ is: "interrupted/preview", wayOut: ["recover"] });
  return ok(unforeseeable.some(isOwn) ? null : stuck);
}

export function afterRecovery(
  state: State,
  selector: Selector,
  permits: readonly Permit[],
  proceed: (stuck: readonly Stuck[]) => Outcome<void>,
  mayRestore = false,
): Outcome<void> {
  const stuck = recoverFirst(state, selector, permits, mayRestore);
  if (!stuck.ok) return stuck;
  return stuck.value === null ? OK : proceed(stuck.value);
}
