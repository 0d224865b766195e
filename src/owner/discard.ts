/** Deleting what is parked, for good. Assessing writes nothing; the decision is durable before the first deletion. */
import { claimPath, isOccupantName } from "../../journal/claim.js";
import type { Transaction } from "../../journal/store.js";
import type { Step } from "../../recovery/decision.js";
import { type Discard, decideDiscard, onlyCopiesIn } from "../../recovery/discard.js";
import { join, nameOf, parentOf } from "../base/path.js";
import { type Outcome, unfinished, type Warnings } from "../base/problem.js";
import { OK, ok } from "../base/result.js";
import { deleteListed } from "../disk/tree.js";
import { gather } from "./gather.js";
import { deleteFromClaim } from "./moves.js";
import { blockedBy } from "./obstacles.js";
import type { Owner, Reader } from "./owner.js";
import { enterPhase } from "./phase.js";
import { removeClaims } from "./remove-claims.js";
import { Sites } from "./sites.js";
import type { Stranger } from "./strangers.js";

export type Assessment = {
  readonly transaction: Transaction;
  readonly intent: Sites["intent"];
  readonly deletions: readonly Step<Discard>[];
  /** What `--replace` moved aside. */
  readonly occupants: readonly Stranger[];
  /** Anything else in a claim that the manifest does not list. It is never deleted. */
  readonly unlisted: readonly Stranger[];
  /** The paths of what exists nowhere else, occupants included. */
  readonly onlyCopies: readonly string[];
  readonly bytes: number;
};

/** Fails, with exit 3, if what should be parked is damaged or cannot be seen. */
export function assess(state: Reader, transaction: Transaction, warnings: Warnings): Outcome<Assessment> {
  const intent = state.store.intent(transaction);
  if (!intent.ok) return intent;
  using sites = new Sites(state.context.root, intent.value);
  const evidence = gather(sites, state.context.host);
  if (!evidence.ok) return evidence;
  const decision = decideDiscard(evidence.value.sightings, transaction.marker.phase === "retired");
  if (!decision.go) {
    const again = transaction.marker.pending ? "recover" : `discard uid:${transaction.id}`;
    const wayOut = (flags: string[]): string => (flags.length === 0 ? again : `recover --abandon ${transaction.id}`);
    return blockedBy(intent.value, decision.blocked, { warnings, untouched: false, wayOut });
  }
  const deletions = decision.steps.filter(({ action }) => action === "delete");
  const occupants = evidence.value.strangers.filter(({ name }) => isOccupantName(name));
  return ok({
    transaction,
    intent: intent.value,
    deletions,
    occupants,
    unlisted: evidence.value.strangers.filter(({ name }) => !isOccupantName(name)),
    onlyCopies: [
      ...deletions.flatMap(({ entry }) => onlyCopiesIn(entry)),
      ...occupants.map(({ directory, name }) => join(claimPath(transaction.id, directory), name)),
    ],
    bytes: deletions.reduce((sum, { entry }) => sum + entry.size, 0),
  });
}

function deleteAll(
  owner: Owner,
  sites: Sites,
  { deletions, occupants, bytes }: Assessment,
  force: boolean,
): Outcome<number> {
  let freed = bytes;
  let done = 0;
  for (const { entry } of deletions) {
    owner.context.host.progress("Deleting", done++, deletions.length, 0);
    const site = sites.claimed(parentOf(entry.path));
    const deleted = site.ok ? deleteListed(site.value.claim, nameOf(entry.path), entry) : site;
    if (!deleted.ok) return deleted;
  }
  for (const { directory, name } of force ? occupants : []) {
    const site = sites.claimed(directory);
    const deleted = site.ok ? deleteFromClaim(site.value.claim, name) : site;
    if (!deleted.ok) return deleted;
    freed += deleted.value;
  }
  const removed = removeClaims(sites, owner.context.report);
  return removed.ok ? ok(freed) : removed;
}

/** Carries out an assessment, or finishes one that a crash left `discarding`. Gives the bytes freed. */
export function discard(owner: Owner, assessment: Assessment, force: boolean): Outcome<number> {
  const { transaction, intent } = assessment;
  const { report, root } = owner.context;
  using sites = new Sites(root, intent);
  const writable = sites.each(({ parent, claim }) => (parent !== null && claim !== null ? parent.checkWritable() : OK));
  if (!writable.ok) return writable;
  const begun = transaction.marker.phase === "discarding";
  const working = begun ? ok(transaction) : enterPhase(owner, transaction, "discarding", force ? ["force"] : []);
  if (!working.ok) return working;
  report.changed = true;
  report.list(transaction, "discarding", intent.manifest.entries);
  // A killed owner's removal of a claim may be only in the cache.
  const synced = begun ? sites.each(({ parent, claim }) => (claim === null ? (parent?.sync() ?? OK) : OK)) : OK;
  const freed = synced.ok ? deleteAll(owner, sites, assessment, force) : synced;
  const settled = freed.ok ? owner.writer.settle(working.value, "discarded") : freed;
  if (!settled.ok) return unfinished(settled.error);
  report.list(transaction, "discarded", intent.manifest.entries);
  return freed;
}
