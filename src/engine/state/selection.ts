/** Which transactions a NAME or `uid:ID` means, and how they stand. */

import type { Identity, Seal } from "../../../journal/layout.js";
import { isRun } from "../../../journal/manifest.js";
import { outstandingOf } from "../../../journal/marker.js";
import type { Transaction } from "../../../journal/store.js";
import { isUnreadable } from "../../../journal/store.js";
import type { NotifierName, TransactionId } from "../../base/names.js";
import { fail, type Outcome, ok } from "../../base/result.js";
import { suggestion } from "../../base/suggest.js";
import type { State } from "./access.js";

export type Selector = { readonly name: NotifierName } | { readonly id: TransactionId };

export function selectorText(selector: Selector): string {
  return "id" in selector ? `uid:${selector.id}` : selector.name;
}

export function selects(selector: Selector | null, identity: Identity | null): boolean {
  if (selector === null) return true;
  return "id" in selector ? identity?.id === selector.id : identity?.name === selector.name;
}

/** Oldest first. A NAME may have none, but an ID must exist. */
export function selected({ store }: State, selector: Selector | null): Outcome<Identity[]> {
  const all = store.identities();
  if (!all.ok) return all;
  const chosen = all.value.filter((identity) => selects(selector, identity));
  return chosen.length === 0 && selector !== null && "id" in selector
    ? fail({ is: "unknown-transaction", id: selector.id })
    : ok(chosen);
}

/** For a NAME that was never used: a question that names a similar one, or nothing. */
export function similarTo({ store }: State, selector: Selector | null): Outcome<string> {
  if (selector === null || "id" in selector) return ok("");
  const all = store.identities();
  if (!all.ok) return all;
  const known = [...new Set(all.value.map(({ name }) => name))];
  return ok(known.includes(selector.name) ? "" : suggestion(selector.name, known));
}

export type Standing = Transaction & { readonly sealed: boolean };

export function standingOf({ store }: State, identity: Identity): Outcome<Standing> {
  const marker = store.markerOf(identity.id, identity);
  if (!marker.ok) return marker;
  const seal = store.sealCovering(identity.name, identity.sequence);
  return seal.ok ? ok({ ...identity, marker: marker.value, sealed: seal.value !== null }) : seal;
}

/** The seal that made this very transaction final. Any later one covers it too. */
export function ownSealOf({ store }: State, { name, sequence }: Identity): Outcome<Seal | null> {
  const seal = store.sealCovering(name, sequence);
  return seal.ok ? ok(seal.value?.through === sequence ? seal.value : null) : seal;
}

/** An upgrade that is over, and either failed or retired nothing, or an uninstall that has been undone. */
function isPassing(state: State, standing: Standing): Outcome<boolean> {
  const first = state.store.sealCovering(standing.name, 0);
  if (!first.ok) return first;
  const isOver = !standing.marker.pending && (standing.sealed || standing.marker.phase !== "retired");
  if (!isOver || first.value === null || first.value.through >= standing.sequence) return ok(false);
  const manifest = state.store.manifest(standing);
  if (!manifest.ok) return isUnreadable(manifest.error) ? ok(false) : manifest;
  if (manifest.value.kind === "uninstall") return ok(outstandingOf(standing.marker).wasBack);
  const seal = ownSealOf(state, standing);
  if (!seal.ok) return seal;
  return ok(manifest.value.kind === "upgrade" || (isRun(manifest.value) && seal.value === null));
}

/** The newest of them that was ever committed, upgrades aside. Only that one can be open. */
export function newestRetirement(state: State, selector: Selector): Outcome<Standing | null> {
  const identities = selected(state, selector);
  if (!identities.ok) return identities;
  for (const identity of identities.value.reverse()) {
    const standing = standingOf(state, identity);
    if (!standing.ok) return standing;
    const passed = ["preparing", "rolled-back"].includes(standing.value.marker.phase)
      ? ok(true)
      : isPassing(state, standing.value);
    if (!passed.ok || !passed.value) return passed.ok ? standing : passed;
  }
  return ok(null);
}

export function isOpen(standing: Standing | null): standing is Standing {
  return standing?.marker.phase === "retired" && !standing.sealed;
}
