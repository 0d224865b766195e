/** What an audit has to say. Whatever is parked stays in sight, with the command that gets it out. */

import { isOccupantName } from "../../../journal/claim.js";
import { DATA_STORE } from "../../../journal/data.js";
import { MIRROR } from "../../../journal/guard.js";
import type { Identity } from "../../../journal/layout.js";
import { isParked } from "../../../journal/manifest.js";
import { outstandingOf, type Permit } from "../../../journal/marker.js";
import type { Intent } from "../../../journal/store.js";
import { type Obstacle, situationOf } from "../../../recovery/decision.js";
import { totalSize } from "../../base/group.js";
import { nameOf, parentOf, type RootedPath } from "../../base/path.js";
import type { WayOut } from "../../base/problems/engine.js";
import { OK, type Outcome, ok, type Problem, type Warnings } from "../../base/result.js";
import type { Listings } from "../../changes/claim-search.js";
import { explain } from "../restore/obstacles.js";
import type { State } from "../state/access.js";
import type { Context } from "../state/context.js";
import { kindOf } from "../state/kinds.js";
import { announceFindings, decide, rowFor } from "../state/observe.js";
import { keepsOriginal, parkedAt } from "../state/parked-at.js";
import type { Standing } from "../state/selection.js";
import { Audit, type ClaimContents, type Unlisted } from "./audit.js";
import { findDisplaced } from "./displaced-claims.js";

export function leftInClaim(id: string, path: RootedPath): Problem {
  if (nameOf(path) === DATA_STORE) return { is: "data-kept/store", id, path };
  if (nameOf(path) === MIRROR) return { is: "occupant-parked/copies", id, path };
  return isOccupantName(nameOf(path)) ? { is: "occupant-parked", id, path, from: null } : { is: "left-in-claim", path };
}

/** Gives their bytes. The restore that kept an occupant has warned of it, so from then on it is only noted. */
export function reportUnlisted(id: string, unlisted: readonly Unlisted[], warnings: Warnings): number {
  for (const problem of unlisted.map(({ path }) => leftInClaim(id, path)))
    warnings[problem.is === "left-in-claim" ? "warn" : "note"](problem);
  return totalSize(unlisted);
}

export const restoring = ({ id, sealed }: Standing): WayOut => [
  "restore",
  `uid:${id}`,
  ...(sealed ? ["--sealed"] : []),
];

/** Of a transaction that is over, the entries that are still in their claims. An abandoned one has kept its masks too. */
export function leftoversOf(audit: Audit, { marker }: Standing, { parked }: ClaimContents): Audit {
  return audit.narrowed((entry) => parked.has(entry) || (marker.phase === "abandoned" && !keepsOriginal(entry)));
}

function reportParked(left: Audit, standing: Standing): Outcome<void> {
  const observations = left.observations("hash");
  if (!observations.ok) return observations;
  const obstaclesWith = (...permits: Permit[]): Set<Obstacle> => {
    const decision = decide(observations.value, { go: "undo", ...situationOf("interrupted", permits) });
    return new Set(decision.go ? [] : decision.blocked.map(({ obstacle }) => obstacle));
  };
  const wayOut = [
    ...restoring(standing),
    ...(obstaclesWith().has("parked-altered") ? ["--force"] : []),
    ...(obstaclesWith("force").has("path-occupied") ? ["--replace"] : []),
    ...(obstaclesWith("force", "replace").size > 0 ? ["--partial"] : []),
  ];
  for (const observation of observations.value.filter(({ entry }) => keepsOriginal(entry))) {
    const { entry } = observation;
    const path = parkedAt(left.sites, entry);
    const row = rowFor(observation, { go: "undo", ...situationOf("interrupted", ["force", "replace"]) });
    const altered = "obstacle" in rowFor(observation, { go: "inspect" });
    const movable = "action" in row && kindOf(entry).stages[row.action] !== undefined;
    left.context.report.warn(
      movable
        ? { is: "left-in-claim/entry", path, original: entry.path, altered, wayOut }
        : { is: "left-in-claim/by-hand", path, original: entry.path },
    );
  }
  return OK;
}

/** `thorough` looks for moved claims even where nothing says that one is missing. Gives whether it found any. */
export function reportDisplaced(
  audit: Audit,
  { id, name, marker }: Standing,
  thorough: boolean,
  listings?: Listings,
): Outcome<boolean> {
  const { report } = audit.context;
  const outstanding = outstandingOf(marker);
  const missing = outstanding.lost ? audit.unaccountedFor() : ok([]);
  if (!missing.ok) return missing;
  const displaced = findDisplaced(
    audit.sites,
    missing.value.length > 0 || (thorough && (outstanding.claims || outstanding.lost)),
    listings,
  );
  if (!displaced.ok) return displaced;
  const { reclaimable, others } = displaced.value;
  for (const { at } of reclaimable)
    report.warn({ is: "left-in-claim/displaced", path: at, name, id, reclaimable: true });
  for (const { at } of others) report.warn({ is: "left-in-claim/displaced", path: at, name, id, reclaimable: false });
  const located = new Set([...reclaimable, ...others].map(({ directory }) => directory));
  for (const { path } of missing.value.filter((entry) => !located.has(parentOf(entry.path))))
    report.warn({ is: "parked-missing/lost", path, name, id, abandoned: marker.phase === "abandoned" });
  return ok(located.size > 0);
}

/** For a transaction that is over. Gives the bytes that it holds. Without `listings` to search in, only its own claims are looked at. */
export function reportLeftovers(
  context: Context,
  standing: Standing,
  intent: Intent,
  listings: Listings | null,
): Outcome<number> {
  using audit = new Audit(context, intent);
  const contents = audit.contents();
  if (!contents.ok) return contents;
  using left = leftoversOf(audit, standing, contents.value);
  const { entries } = left.intent.manifest;
  const listed = entries.length === 0 ? OK : reportParked(left, standing);
  if (!listed.ok) return listed;
  const bytes = totalSize(entries) + reportUnlisted(standing.id, contents.value.unlisted, context.report);
  // No record says which claims stayed, so one that is in sight does not show that no other has moved.
  const displaced = listings === null ? OK : reportDisplaced(audit, standing, true, listings);
  return displaced.ok ? ok(bytes) : displaced;
}

function reportDecay(context: Context, intent: Intent): Outcome<void> {
  using audit = new Audit(context, intent);
  const observations = audit.observations("glance");
  if (!observations.ok) return observations;
  const decision = decide(observations.value, { go: "inspect" });
  const wayOut = ["status", `uid:${intent.manifest.id}`];
  for (const cause of decision.go ? [] : explain(audit.sites, decision.blocked).problems)
    context.report.warn({ is: "cause/blocked", cause, wayOut });
  using rest = audit.narrowed((entry) => !isParked(entry));
  const examined = rest.observations("hash");
  for (const observation of examined.ok ? examined.value : []) announceFindings(observation, context.report);
  return examined.ok ? OK : examined;
}

/** For a retirement that a command vouches for: what is no longer parked, and lines and masks that someone has undone. */
export function warnOfDecay({ context, store }: State, identity: Identity): void {
  const intent = store.intent(identity);
  const looked = intent.ok ? reportDecay(context, intent.value) : intent;
  if (!looked.ok) context.report.warn(looked.error);
}
