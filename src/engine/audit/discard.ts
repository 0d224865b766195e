/** Deleting what is parked, for good. Assessing writes nothing; the decision is durable before the first deletion. */

import { isOccupantName } from "../../../journal/claim.js";
import { outstandingOf, type Phase } from "../../../journal/marker.js";
import type { Intent, Transaction } from "../../../journal/store.js";
import type { Step } from "../../../recovery/decision.js";
import { totalSize } from "../../base/group.js";
import { nameOf } from "../../base/path.js";
import type { WayOut } from "../../base/problems/engine.js";
import { fail, OK, type Outcome, ok, tryEach, unfinished } from "../../base/result.js";
import { claimInside } from "../../changes/claim-search.js";
import { deleteFromClaim } from "../../changes/delete-from-claim.js";
import type { Work } from "../../changes/kind.js";
import { Sites } from "../../changes/sites.js";
import { blockedBy } from "../restore/obstacles.js";
import type { State } from "../state/access.js";
import { kindOf } from "../state/kinds.js";
import { decide } from "../state/observe.js";
import { keepsOriginal } from "../state/parked-at.js";
import { perform, removeClaims, tasksOf, workOn } from "../state/perform.js";
import { Audit, type Unlisted } from "./audit.js";
import { reportUnlisted } from "./audit-report.js";
import { findDisplaced } from "./displaced-claims.js";

export type Assessment = {
  readonly transaction: Transaction;
  readonly intent: Intent;
  readonly deletions: readonly Step[];
  /** What `--replace` moved aside. */
  readonly occupants: readonly Unlisted[];
  /** Anything else in a claim that the manifest does not list. It is never deleted. */
  readonly unlisted: readonly Unlisted[];
  /** Entries that did not come back are still to be remembered afterwards. */
  readonly lost?: boolean;
};

/** Fails if what should be parked is damaged or cannot be seen. */
export function assess({ context, store, listings }: State, transaction: Transaction): Outcome<Assessment> {
  const { id, marker } = transaction;
  const intent = store.intent(transaction);
  if (!intent.ok) return intent;
  using audit = new Audit(context, intent.value);
  const { sites } = audit;
  const observations = audit.observations("hash");
  if (!observations.ok) return observations;
  const contents = audit.contents();
  if (!contents.ok) return contents;
  const decision = decide(observations.value, { go: "discard", whole: marker.phase === "retired" });
  if (!decision.go) {
    const again = marker.pending ? ["recover"] : ["discard", `uid:${id}`];
    const wayOutWith = (flags: readonly string[]): WayOut =>
      flags.length === 0
        ? again
        : flags.includes("--reclaim")
          ? ["reclaim", `uid:${id}`]
          : ["recover", "--abandon", id];
    return fail(unfinished(blockedBy(sites, decision.blocked, context.report, wayOutWith, listings)));
  }
  const occupants: Unlisted[] = [];
  for (const found of contents.value.unlisted.filter(({ path }) => isOccupantName(nameOf(path)))) {
    const site = sites.claimed(found.directory);
    // Another name's claim may have come along inside it.
    const claim = site.ok ? claimInside(site.value.claim, nameOf(found.path)) : site;
    if (!claim.ok) return claim;
    if (claim.value === null) occupants.push(found);
  }
  return ok({
    transaction,
    intent: intent.value,
    deletions: decision.steps.filter(({ action }) => action !== "none"),
    occupants,
    unlisted: contents.value.unlisted.filter((found) => !occupants.includes(found)),
  });
}

/** The paths of what it would delete that exists nowhere else. */
export function onlyCopiesOf({ deletions, occupants }: Assessment): string[] {
  return [...deletions.flatMap(({ entry }) => kindOf(entry).onlyCopies(entry)), ...occupants.map(({ path }) => path)];
}

/** Gives the bytes of the occupants that went, and whether a claim stays. */
function deleteAll(
  work: Work,
  steps: readonly Step[],
  occupants: readonly Unlisted[],
): Outcome<{ freed: number; claims: boolean }> {
  let freed = 0;
  let step = perform(work, "discard", tasksOf(steps));
  if (step.ok)
    step = tryEach(occupants, ({ directory, path }) => {
      const site = work.sites.claimed(directory);
      const deleted = site.ok ? deleteFromClaim(work.root, site.value.claim, nameOf(path)) : site;
      if (deleted.ok) freed += deleted.value;
      return deleted;
    });
  const claims = step.ok ? removeClaims(work, "the claims' removal after a discard") : step;
  return claims.ok ? ok({ freed, claims: claims.value }) : claims;
}

/** After a crash, a missing claim may have been removed by the discard, or moved since with its directory. */
function hasMovedClaim(sites: Sites, phase: Phase): Outcome<boolean> {
  if (phase !== "discarding") return ok(false);
  const displaced = findDisplaced(sites, true);
  return displaced.ok ? ok(displaced.value.reclaimable.length + displaced.value.others.length > 0) : displaced;
}

/** Carries out an assessment, or finishes one that a crash left `discarding`. Gives the bytes freed. */
export function discard({ context, owner }: State, assessment: Assessment, force: boolean): Outcome<number> {
  const { transaction, intent, deletions, occupants, unlisted } = assessment;
  const { manifest } = intent;
  const { report, root } = context;
  const { phase } = transaction.marker;
  const bytes = totalSize(deletions.map(({ entry }) => entry));
  const { wasBack } = outstandingOf(transaction.marker);
  const { lost = phase === "discarding" && outstandingOf(transaction.marker).lost } = assessment;
  for (const { path } of phase === "retired" ? manifest.entries.filter((entry) => !keepsOriginal(entry)) : [])
    report.warn({ is: "mask-stays/discarded", path });
  if (owner === null) {
    report.plan(transaction, manifest);
    reportUnlisted(transaction.id, unlisted, report);
    return ok(bytes + (force ? totalSize(occupants) : 0));
  }
  using sites = new Sites(root, intent);
  // The seal comes first: once the files are gone, nothing else says that the name is closed.
  let step = phase === "retired" ? owner.ensureSealed(transaction.name, transaction.sequence) : OK;
  if (step.ok)
    step = sites.each(({ parent, claim }) => (parent !== null && claim !== null ? parent.checkWritable() : OK));
  const working = step.ok ? owner.begin(transaction, "discard", force ? ["force"] : [], { lost, wasBack }) : step;
  if (!working.ok) return working;
  report.list(transaction, "discarding", manifest);
  if (phase === "discarding")
    step = sites.each(({ parent, claim }) =>
      claim === null ? owner.root.sync("a killed owner's removal of a claim", parent) : OK,
    );
  const moved = step.ok ? hasMovedClaim(sites, phase) : step;
  if (!moved.ok) return fail(unfinished(moved.error));
  const freed = deleteAll(workOn(owner, sites), deletions, force ? occupants : []);
  if (!freed.ok) return fail(unfinished(freed.error));
  const settled = owner.finish(working.value, manifest, { claims: freed.value.claims || moved.value, lost, wasBack });
  return settled.ok ? ok(bytes + freed.value.freed) : fail(unfinished(settled.error));
}
