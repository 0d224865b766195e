/** Finishing what a crash left. Every writing command does this first. Given only a reader, it is a preview. */
import { damage, isUnreadable } from "../../journal/damage.js";
import type { Identity } from "../../journal/layout.js";
import { idOfMarkerFile, isResting, type Marker, type Permit } from "../../journal/marker.js";
import type { Transaction } from "../../journal/store.js";
import { type Course, courseFor } from "../../recovery/course.js";
import type { TransactionId } from "../base/names.js";
import { type Failure, type Outcome, unfinished } from "../base/problem.js";
import { OK, ok } from "../base/result.js";
import { assess, discard } from "./discard.js";
import { Owner, type Reader } from "./owner.js";
import { restore } from "./restore.js";
import { finishRetire } from "./retire.js";

/** A transaction with a marker in `pending/`. Its identity is null if it has no directory. */
export type Pending = { readonly id: TransactionId; readonly identity: Identity | null };

/** One that recovery could not finish, or finished without some entries. */
export type Stuck = Pending & { readonly failure: Failure };

const OUTCOMES: Record<Course, string> = {
  erase: "retirement: nothing had moved, so its records go",
  "roll-back": "retirement: it was not committed, so it goes back",
  "finish-retire": "retirement: it was committed, so it is finished",
  "finish-restore": "restore: it is finished",
  "finish-discard": "discard: it is finished",
  settle: "command: only its marker was left to move",
};

/** Oldest first. */
export function pendingIn(state: Reader): Outcome<Pending[]> {
  const names = state.store.pendingNames();
  if (!names.ok || names.value.length === 0) return names.ok ? ok([]) : names;
  const identities = state.store.identities();
  if (!identities.ok) return identities;
  const ids = new Set(names.value.map(idOfMarkerFile).filter((id) => id !== null));
  const pending = [...ids].map((id) => ({ id, identity: identities.value.find((known) => known.id === id) ?? null }));
  return ok(pending.sort((a, b) => (a.identity?.sequence ?? 0) - (b.identity?.sequence ?? 0)));
}

/** Those with no work outstanding. */
export function settledAmong(state: Reader, identities: readonly Identity[]): Outcome<Identity[]> {
  const pending = pendingIn(state);
  return pending.ok ? ok(identities.filter(({ id }) => !pending.value.some((one) => one.id === id))) : pending;
}

function finishDiscard(state: Reader, transaction: Transaction): Outcome<unknown> {
  const assessment = assess(state, transaction, state.context.report);
  if (!assessment.ok || !(state instanceof Owner)) return assessment;
  return discard(state, assessment.value, transaction.marker.permits.includes("force"));
}

function follow(state: Reader, transaction: Transaction, permits: readonly Permit[]): Outcome<unknown> {
  const { phase } = transaction.marker;
  const course = courseFor(phase);
  if (course === "roll-back" || course === "finish-restore") return restore(state, transaction, permits, "recover");
  if (course === "finish-discard") return finishDiscard(state, transaction);
  if (!(state instanceof Owner) || !isResting(phase))
    return course === "finish-retire" ? state.store.manifest(transaction) : OK;
  const manifest = state.store.manifest(transaction);
  if (course === "finish-retire") return manifest.ok ? finishRetire(state, transaction, manifest.value) : manifest;
  // An abandoned transaction's manifest may be the very thing that is damaged.
  if (!manifest.ok && phase !== "abandoned") return manifest;
  state.context.report.list(transaction, phase, manifest.ok ? manifest.value.entries : []);
  return state.writer.settle(transaction, phase);
}

function recoverOne(
  state: Reader,
  marker: Marker,
  identity: Identity | null,
  permits: readonly Permit[],
): Outcome<unknown> {
  if (courseFor(marker.phase) === "erase") return state instanceof Owner ? state.writer.erase(marker, identity) : OK;
  if (identity === null)
    return damage(marker.id, state.store.pending.path, "has a marker for it, but its records are missing");
  state.context.report.list(identity, marker.phase === "preparing" ? "retiring" : marker.phase);
  const synced = state instanceof Owner ? state.writer.syncMarker(identity) : OK;
  return synced.ok ? follow(state, { ...identity, marker }, permits) : synced;
}

/** One stuck transaction does not hold up the others. `permitsFor` gives the flags that apply to each. */
export function recoverPending(
  state: Reader,
  permitsFor: (identity: Identity) => readonly Permit[],
  except: TransactionId | null = null,
): Outcome<Stuck[]> {
  const { report } = state.context;
  const pending = pendingIn(state);
  if (!pending.ok) return pending;
  const stuck: Stuck[] = [];
  for (const { id, identity } of pending.value.filter(({ id }) => id !== except)) {
    const marker = state.store.markerOf(id, identity);
    const done = marker.ok ? recoverOne(state, marker.value, identity, identity ? permitsFor(identity) : []) : marker;
    if (done.ok && marker.ok) {
      report.changed = true;
      const message = `Transaction ${id}${identity ? ` (${identity.name})` : ""} is an interrupted ${OUTCOMES[courseFor(marker.value.phase)]}.`;
      report.note({ code: "recovered", message });
    } else if (!done.ok) {
      if (isUnreadable(done.error)) report.list({ id, name: identity?.name ?? null }, "damaged");
      stuck.push({ id, identity, failure: unfinished(done.error).error });
    }
  }
  return ok(stuck);
}
