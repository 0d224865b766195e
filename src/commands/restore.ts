import type { Identity } from "../../journal/layout.js";
import { outstandingOf, type Permit, type Phase } from "../../journal/marker.js";
import { PHASES } from "../../recovery/phases.js";
import { fail, OK, type Outcome, ok } from "../base/result.js";
import { reportLeftovers } from "../engine/audit/audit-report.js";
import { warnOfPackages } from "../engine/restore/package-changes.js";
import { afterRecovery } from "../engine/restore/recover.js";
import { restore, salvage } from "../engine/restore/restore-reasons.js";
import { checkNotHeld } from "../engine/retire/held-by-run.js";
import { type State, withState } from "../engine/state/access.js";
import type { Context } from "../engine/state/context.js";
import {
  newestRetirement,
  type Selector,
  selected,
  selectorText,
  similarTo,
  standingOf,
} from "../engine/state/selection.js";
import { reclaimIn } from "./reclaim.js";

export type RestoreRequest = {
  readonly selector: Selector;
  readonly sealed: boolean;
  readonly permits: readonly Permit[];
  readonly reclaim?: boolean;
  /** From an aborting maintainer script: a retirement that a preinst made for another old version is not its to undo. */
  readonly onlyFor?: string;
};

function checkFree(state: State, identity: Identity): Outcome<void> {
  return checkNotHeld(state, () => {
    const manifest = state.store.manifest(identity);
    return manifest.ok ? ok({ entries: manifest.value.entries, otherTargets: [] }) : manifest;
  });
}

/** With nothing retired, the newest transaction may still have something parked. An abandoned one must be named by its ID. */
function restoreLeftovers(
  state: State,
  { selector, sealed, permits }: RestoreRequest,
  phase: Phase | null,
): Outcome<void> {
  const { context, store } = state;
  const identities = selected(state, selector);
  if (!identities.ok) return identities;
  const newest = identities.value.at(-1);
  const standing = newest === undefined ? ok(null) : standingOf(state, newest);
  if (!standing.ok) return standing;
  const over = standing.value !== null && PHASES[standing.value.marker.phase].salvage !== null ? standing.value : null;
  const intent = over === null ? null : store.intent(over);
  if (over !== null && intent?.ok) {
    const isMeant =
      (sealed || !over.sealed) && ("id" in selector || !["abandoned", "discarded"].includes(over.marker.phase));
    const free = isMeant && outstandingOf(over.marker).lost ? checkFree(state, over) : OK;
    if (!free.ok) return free;
    const salvaged = isMeant ? salvage(state, over, intent.value, permits) : ok(false);
    if (!salvaged.ok || salvaged.value) return salvaged.ok ? OK : salvaged;
    const reported = reportLeftovers(context, over, intent.value, new Map());
    if (!reported.ok) return reported;
  }
  const hint = similarTo(state, selector);
  if (!hint.ok) return hint;
  const [subject, similar] = [selectorText(selector), hint.value];
  return ok(context.report[similar === "" ? "note" : "warn"]({ is: "nothing-to-do/restore", subject, phase, similar }));
}

export function restoreIn(state: State, request: RestoreRequest): Outcome<void> {
  const { selector, sealed, permits, onlyFor } = request;
  const { report } = state.context;
  const newest = newestRetirement(state, selector);
  if (!newest.ok) return newest;
  const standing = newest.value;
  const subject = selectorText(selector);
  if (standing === null || PHASES[standing.marker.phase].restore === null)
    return restoreLeftovers(state, request, standing?.marker.phase ?? null);
  const durable = standing.sealed ? (state.owner?.ensureSealed(standing.name, standing.sequence) ?? OK) : OK;
  if (!durable.ok) return durable;
  const final = standing.sealed ? state.store.manifest(standing) : null;
  // To undo an install would only switch the product off, with nothing in its place.
  const replacedNothing = final?.ok === true && final.value.kind === "install" && standing.marker.phase === "retired";
  if (final !== null && (!sealed || replacedNothing)) {
    if (final.ok) report.list(standing, "sealed", final.value);
    const problem = {
      is: replacedNothing ? "sealed/install" : "sealed/restore",
      subject: replacedNothing ? standing.name : subject,
    } as const;
    return sealed ? fail(problem) : ok(report.note(problem));
  }
  if (onlyFor !== undefined) {
    const manifest = state.store.manifest(standing);
    if (!manifest.ok) return manifest;
    if ((manifest.value.oldVersion ?? onlyFor) !== onlyFor)
      return ok(report.note({ is: "nothing-to-do/unpacked", subject }));
  }
  const free = checkFree(state, standing);
  if (!free.ok) return free;
  if (standing.sealed) warnOfPackages(state, standing, permits.includes("replace"));
  return restore(state, standing, permits, ["restore", subject, ...(standing.sealed ? ["--sealed"] : [])]);
}

export function restoreCommand(context: Context, request: RestoreRequest): Outcome<void> {
  const { selector, permits } = request;
  return withState(context, "own", (state) => {
    const reclaimed = request.reclaim ? reclaimIn(state, selector) : ok(0);
    if (!reclaimed.ok) return reclaimed;
    if (context.dryRun && reclaimed.value > 0)
      return ok(context.report.warn({ is: "interrupted/preview", wayOut: ["reclaim", selectorText(selector)] }));
    return afterRecovery(state, selector, permits, () => restoreIn(state, request), true);
  });
}
