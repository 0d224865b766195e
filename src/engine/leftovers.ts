/** What is still parked for a transaction that is over: after a partial restore, an abandon, or `--replace`. It stays in sight. */

import type { Entry } from "../../journal/manifest.js";
import { type Permit, remainsOf } from "../../journal/marker.js";
import type { Intent } from "../../journal/store.js";
import type { Obstacle } from "../../recovery/decision.js";
import { groupByParent, totalSize } from "../base/group.js";
import { parentOf } from "../base/path.js";
import type { Progress } from "../base/progress.js";
import { OK, type Outcome, ok, type WayOut } from "../base/result.js";
import type { Listings } from "../changes/claim-search.js";
import { Sites } from "../changes/sites.js";
import type { Root } from "../disk/root.js";
import { findAstray } from "./astray.js";
import type { Context } from "./context.js";
import { kindOf } from "./kinds.js";
import { decide, observeAll, rowFor } from "./observe.js";
import { keepsOriginal, parkedAt } from "./parked-at.js";
import type { Standing } from "./selection.js";
import { findStrangers, reportStrangers } from "./strangers.js";
import { situationOf } from "./undo.js";

/** The transaction with only those entries that are still in their claims. An abandoned one has kept its masks too. */
export function narrowed(root: Root, { marker }: Standing, intent: Intent): Outcome<Intent> {
  using sites = new Sites(root, intent);
  const byDirectory = groupByParent(intent.manifest.entries);
  const parked = new Set<Entry>();
  const listed = sites.each(({ claim }, { directory }) => {
    const names = claim?.list() ?? ok([]);
    const present = new Set(names.ok ? names.value : []);
    for (const entry of byDirectory.get(directory) ?? [])
      if (
        kindOf(entry)
          .namesInClaim(entry)
          .some((name) => present.has(name))
      )
        parked.add(entry);
    return names;
  });
  const entries = intent.manifest.entries.filter(
    (entry) => parked.has(entry) || (marker.phase === "abandoned" && !keepsOriginal(entry)),
  );
  return listed.ok ? ok({ ...intent, manifest: { ...intent.manifest, entries } }) : listed;
}

export const restoring = ({ id, sealed }: Standing): WayOut => [
  "restore",
  `uid:${id}`,
  ...(sealed ? ["--sealed"] : []),
];

/** The entries that are neither in their claims nor at their paths. */
export function unaccountedFor(sites: Sites, progress: Progress): Outcome<Entry[]> {
  const sightings = observeAll(sites, progress, "glance");
  if (!sightings.ok) return sightings;
  const decision = decide(sightings.value, { go: "inspect" });
  const blocked = decision.go ? [] : decision.blocked;
  return ok(blocked.filter(({ obstacle }) => obstacle !== "parked-altered").map(({ entry }) => entry));
}

/** Each with the command that would put it back. */
function reportParked({ host, report }: Context, standing: Standing, sites: Sites): Outcome<void> {
  const sightings = observeAll(sites, host.progress);
  if (!sightings.ok) return sightings;
  const obstaclesWith = (...permits: Permit[]): Set<Obstacle> => {
    const decision = decide(sightings.value, { go: "undo", ...situationOf("interrupted", permits) });
    return new Set(decision.go ? [] : decision.blocked.map(({ obstacle }) => obstacle));
  };
  const flags = [
    ...(obstaclesWith().has("parked-altered") ? ["--force"] : []),
    ...(obstaclesWith("force").has("path-occupied") ? ["--replace"] : []),
    ...(obstaclesWith("force", "replace").size > 0 ? ["--partial"] : []),
  ];
  for (const sighting of sightings.value.filter(({ entry }) => keepsOriginal(entry))) {
    const { entry } = sighting;
    const path = parkedAt(standing.id, entry);
    const row = rowFor(sighting, { go: "undo", ...situationOf("interrupted", ["force", "replace"]) });
    const altered = "obstacle" in rowFor(sighting, { go: "inspect" });
    const movable = "action" in row && kindOf(entry).stages[row.action] !== undefined;
    const wayOut = [...restoring(standing), ...flags];
    report.warn(
      movable
        ? { is: "left-in-claim/entry", path, original: entry.path, altered, wayOut }
        : { is: "left-in-claim/by-hand", path, original: entry.path },
    );
  }
  return OK;
}

/** `thorough` looks for moved claims even where nothing says that one is missing. Gives whether it found any. */
export function reportAstray(
  { host, report }: Context,
  standing: Standing,
  sites: Sites,
  thorough: boolean,
  listings?: Listings,
): Outcome<boolean> {
  const { id, name, marker } = standing;
  const remains = remainsOf(marker);
  const missing = remains.lost ? unaccountedFor(sites, host.progress) : ok([]);
  if (!missing.ok) return missing;
  const astray = findAstray(
    sites,
    missing.value.length > 0 || (thorough && (remains.claims || remains.lost)),
    listings,
  );
  if (!astray.ok) return astray;
  const { reclaimable, others } = astray.value;
  for (const { at } of reclaimable) report.warn({ is: "left-in-claim/astray", path: at, name, id, reclaimable: true });
  for (const { at } of others) report.warn({ is: "left-in-claim/astray", path: at, name, id, reclaimable: false });
  const located = new Set([...reclaimable, ...others].map(({ directory }) => directory));
  for (const { path } of missing.value.filter((entry) => !located.has(parentOf(entry.path))))
    report.warn({ is: "parked-missing/lost", path, name, id, abandoned: marker.phase === "abandoned" });
  return ok(located.size > 0);
}

/** Gives the bytes that it holds. Without `listings` to search in, only its own claims are looked at. */
export function reportLeftovers(
  context: Context,
  standing: Standing,
  intent: Intent,
  listings: Listings | null,
): Outcome<number> {
  const left = narrowed(context.root, standing, intent);
  if (!left.ok) return left;
  using sites = new Sites(context.root, left.value);
  const strangers = findStrangers(sites);
  if (!strangers.ok) return strangers;
  const { entries } = left.value.manifest;
  const listed = entries.length === 0 ? OK : reportParked(context, standing, sites);
  if (!listed.ok) return listed;
  const bytes = totalSize(entries) + reportStrangers(standing.id, strangers.value, context.report);
  using whole = new Sites(context.root, intent);
  // No record says which claims stayed, so one that is in sight does not show that no other has moved.
  const astray = listings === null ? OK : reportAstray(context, standing, whole, true, listings);
  return astray.ok ? ok(bytes) : astray;
}
