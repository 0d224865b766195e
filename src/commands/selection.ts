/** Which transactions a NAME or `uid:ID` means, and the recovery that comes before any command on them. */
import type { Identity } from "../../journal/layout.js";
import type { Permit } from "../../journal/marker.js";
import type { Transaction } from "../../journal/store.js";
import type { NotifierName, TransactionId } from "../base/names.js";
import { type Failure, type Outcome, refused, type Warnings } from "../base/problem.js";
import { err, OK, ok } from "../base/result.js";
import type { Reader } from "../owner/owner.js";
import { pendingIn, recoverPending, type Stuck } from "../owner/recover.js";

export type Selector = { readonly name: NotifierName } | { readonly id: TransactionId };

export function selectorText(selector: Selector): string {
  return "id" in selector ? `uid:${selector.id}` : selector.name;
}

export function selects(selector: Selector | null, identity: Identity | null): boolean {
  if (selector === null) return true;
  return "id" in selector ? identity?.id === selector.id : identity?.name === selector.name;
}

export function unknownTransaction(id: TransactionId): Outcome<never> {
  return refused({ code: "unknown-transaction", message: `There is no transaction ${id}.`, command: "status" });
}

/** Oldest first. A NAME may have none, but an ID must exist. */
export function selected(state: Reader | null, selector: Selector | null): Outcome<Identity[]> {
  const all = state?.store.identities() ?? ok([]);
  if (!all.ok) return all;
  const chosen = all.value.filter((identity) => selects(selector, identity));
  return chosen.length === 0 && selector !== null && "id" in selector ? unknownTransaction(selector.id) : ok(chosen);
}

export type Standing = Transaction & { readonly sealed: boolean };

export function standingOf(state: Reader, identity: Identity): Outcome<Standing> {
  const transaction = state.store.transaction(identity);
  if (!transaction.ok) return transaction;
  const seal = state.store.sealCovering(identity.name, identity.sequence);
  return seal.ok ? ok({ ...transaction.value, sealed: seal.value !== null }) : seal;
}

/** The newest of them that was ever committed. Only that one can be open. */
export function newestRetirement(state: Reader | null, selector: Selector): Outcome<Standing | null> {
  const identities = selected(state, selector);
  if (!identities.ok || state === null) return identities.ok ? ok(null) : identities;
  for (const identity of identities.value.reverse()) {
    const standing = standingOf(state, identity);
    if (!standing.ok || standing.value.marker.phase !== "rolled-back") return standing;
  }
  return ok(null);
}

export function isOpen(standing: Standing | null): standing is Standing {
  return standing?.marker.phase === "retired" && !standing.sealed;
}

/** The first failure is the command's. The others are reported as warnings. */
export function firstOf(failures: readonly Failure[], warnings: Warnings): Outcome<void> {
  const [first, ...rest] = failures;
  for (const failure of rest) warnings.warn(failure);
  return first === undefined ? OK : err(first);
}

export type Recovered = {
  /** Other names' transactions that are still stuck. They have been reported. */
  readonly stuck: readonly Stuck[];
  /** In a preview: the selected transaction needs recovery first, and what comes after cannot be foreseen. */
  readonly previewEnds: boolean;
};

/** Finishes what a crash left. Fails if the selected transactions themselves are stuck. */
export function recoverFirst(
  state: Reader | null,
  selector: Selector,
  permits: readonly Permit[] = [],
): Outcome<Recovered> {
  if (state === null) return ok({ stuck: [], previewEnds: false });
  const { report, dryRun } = state.context;
  const pending = pendingIn(state);
  if (!pending.ok) return pending;
  const stuck = recoverPending(state, (identity) => (selects(selector, identity) ? permits : []));
  if (!stuck.ok) return stuck;
  const isOwn = ({ identity }: { identity: Identity | null }): boolean => selects(selector, identity);
  for (const other of stuck.value) if (!isOwn(other)) report.warn(other.failure);
  const own = firstOf(
    stuck.value.filter(isOwn).map(({ failure }) => failure),
    report,
  );
  return own.ok ? ok({ stuck: stuck.value, previewEnds: dryRun && pending.value.some(isOwn) }) : own;
}
