/** How a request, a recovery and a salvage each come to the restore's driver, and which command gets past an obstacle. */

import type { Permit } from "../../../journal/marker.js";
import type { Intent, Transaction } from "../../../journal/store.js";
import { situationOf } from "../../../recovery/decision.js";
import type { WayOut } from "../../base/problems/engine.js";
import { firstOf, type Outcome, ok } from "../../base/result.js";
import { Sites } from "../../changes/sites.js";
import { Audit } from "../audit/audit.js";
import { leftoversOf, reportDisplaced, restoring } from "../audit/audit-report.js";
import type { State } from "../state/access.js";
import { kindOf } from "../state/kinds.js";
import { type Standing, standingOf } from "../state/selection.js";
import { reclaim } from "./reclaim.js";
import { putBack, type Restoring, skippedIn, stepsBack } from "./restore.js";

const withPermits = (flags: readonly string[], permits: readonly Permit[]): string[] => [
  ...new Set([...flags, ...permits.map((permit) => `--${permit}`)]),
];

/** Undoes a retirement at rest, or one that a crash left `retiring` or `restoring`. `again` is the command to repeat. */
export function restore(
  state: State,
  transaction: Transaction,
  given: readonly Permit[],
  again: WayOut,
): Outcome<void> {
  const intent = state.store.intent(transaction);
  if (!intent.ok) return intent;
  const { id, name, marker } = transaction;
  using sites = new Sites(state.context.root, intent.value);
  const wayOut = (needed: readonly string[], hasBegun: boolean): WayOut => {
    const flags = withPermits(needed, given);
    const resume = flags.every((flag) => flag === "--replace")
      ? ["recover"]
      : ["restore", flags.includes("--reclaim") ? `uid:${id}` : name];
    return [...(hasBegun ? resume : again), ...flags];
  };
  const permits = [...new Set([...marker.permits, ...given])].sort();
  const reason = marker.phase === "retired" ? "request" : "recovery";
  return putBack(state, { reason, transaction, manifest: intent.value.manifest, sites, permits, wayOut });
}

/** Whatever is in the way is the installer's work, and so is a claim that has gone to another user, as `chown -R` leaves one. */
export function undoRun(state: State, transaction: Transaction, permits: readonly Permit[]): Outcome<void> {
  const intent = state.store.intent(transaction);
  const reclaimed = intent.ok && state.owner !== null ? reclaim(state, intent.value, "installer") : intent;
  return reclaimed.ok
    ? restore(state, transaction, [...new Set<Permit>([...permits, "replace"])], ["restore", transaction.name])
    : reclaimed;
}

/** Puts back what is still parked for a transaction that is over. Gives false if there is nothing to do. */
export function salvage(
  state: State,
  standing: Standing,
  intent: Intent,
  permits: readonly Permit[],
): Outcome<boolean> {
  using audit = new Audit(state.context, intent);
  const contents = audit.contents();
  if (!contents.ok) return contents;
  using left = leftoversOf(audit, standing, contents.value);
  const wayOut = (flags: readonly string[]): WayOut => [...restoring(standing), ...withPermits(flags, permits)];
  const how: Restoring = {
    reason: "salvage",
    transaction: standing,
    manifest: intent.manifest,
    sites: left.sites,
    permits,
    wayOut,
  };
  const steps = stepsBack(state, how, false);
  if (!steps.ok) return steps;
  const moves =
    contents.value.hasEmptyClaim || steps.value.some(({ entry, action }) => kindOf(entry).stages[action] !== undefined);
  if (!moves && steps.value.some(({ action }) => action === "skip")) {
    const skipped = firstOf(
      skippedIn(left.sites, steps.value, situationOf("interrupted", permits)),
      state.context.report,
    );
    return skipped.ok ? ok(true) : skipped;
  }
  // A salvage that was killed may have got everything out of an abandoned transaction, and started nothing.
  const mayBeOut = standing.marker.phase === "abandoned" && contents.value.parked.size === 0;
  const missing = !moves && mayBeOut ? audit.unaccountedFor() : ok(null);
  if (!missing.ok) return missing;
  if (!moves && missing.value?.length !== 0) return ok(false);
  const done = putBack(state, how, steps.value);
  const now = state.owner === null ? null : standingOf(state, standing);
  using after = new Audit(state.context, intent);
  const reported = now?.ok ? reportDisplaced(after, now.value, false) : ok(false);
  return !done.ok ? done : reported.ok ? ok(true) : reported;
}
