/** Single writes that open a piece of work, and what it means when one fails. */
import type { Permit, Phase } from "../../journal/marker.js";
import type { Transaction } from "../../journal/store.js";
import type { NotifierName } from "../base/names.js";
import { type Outcome, unfinished } from "../base/problem.js";
import type { Owner } from "./owner.js";

/** If the write itself fails, all is as it was. If only its sync does, it is there to be seen. */
function wrote<T>(owner: Owner, result: Outcome<T>): Outcome<T> {
  if (!result.ok && result.error.syncFailed === undefined) return result;
  owner.context.report.changed = true;
  return result.ok ? result : unfinished(result.error);
}

export function enterPhase(
  owner: Owner,
  transaction: Transaction,
  phase: Phase,
  permits: readonly Permit[],
): Outcome<Transaction> {
  return wrote(owner, owner.writer.advance(transaction, phase, permits));
}

/** A seal that is already there is synced before it is relied on: a killed owner may have made it. */
export function ensureSealed(owner: Owner, name: NotifierName, through: number): Outcome<void> {
  const seal = owner.store.sealCovering(name, through);
  if (!seal.ok) return seal;
  return seal.value === null ? wrote(owner, owner.writer.seal(name, through)) : owner.store.seals.sync();
}
