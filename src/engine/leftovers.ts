/**
 * What is still parked for a transaction that is over: after a partial restore, an abandon, or `--replace`.
 * It stays in sight, and can be got out. That takes no phase of its own: the transaction is partial
 * already, each move is atomic, and whatever a crash leaves parked is still a leftover.
 */

import { SCRATCH } from "../../journal/claim.js";
import type { Entry } from "../../journal/manifest.js";
import { type Permit, permitsFor, remainsOf } from "../../journal/marker.js";
import type { Intent } from "../../journal/store.js";
import type { Obstacle, Step } from "../../recovery/decision.js";
import { after } from "../../recovery/phases.js";
import { groupByParent, totalSize } from "../base/group.js";
import { parentOf } from "../base/path.js";
import type { Progress } from "../base/progress.js";
import { fail, firstOf, OK, type Outcome, ok, unfinished, type WayOut } from "../base/result.js";
import type { Depth } from "../changes/kind.js";
import { Sites } from "../changes/sites.js";
import type { Root } from "../disk/root.js";
import type { State } from "./access.js";
import { findAstray } from "./astray.js";
import type { Context } from "./context.js";
import { kindOf } from "./kinds.js";
import { decide, observeAll, rowFor } from "./observe.js";
import { blockedBy } from "./obstacles.js";
import type { Owner } from "./owner.js";
import { keepsOriginal, parkedAt } from "./parked-at.js";
import { perform, removeClaims, workOn } from "./perform.js";
import { recordedIn } from "./running.js";
import type { Standing } from "./selection.js";
import { findStrangers, reportStrangers } from "./strangers.js";
import { announce, checkWritable, situationOf, skippedIn, tasksOf } from "./undo.js";

/** The transaction with only those entries that are still in their claims. An abandoned one has kept its masks too. */
function narrowed(root: Root, { marker }: Standing, intent: Intent): Outcome<Intent> {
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

const restoring = ({ id, sealed }: Standing): WayOut => ["restore", `uid:${id}`, ...(sealed ? ["--sealed"] : [])];

/** The entries that are neither in their claims nor at their paths. */
function unaccountedFor(sites: Sites, progress: Progress): Outcome<Entry[]> {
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
): Outcome<boolean> {
  const { id, name, marker } = standing;
  const remains = remainsOf(marker);
  const missing = remains.lost ? unaccountedFor(sites, host.progress) : ok([]);
  if (!missing.ok) return missing;
  const astray = findAstray(sites, missing.value.length > 0 || (thorough && (remains.claims || remains.lost)));
  if (!astray.ok) return astray;
  const { reclaimable, others } = astray.value;
  for (const { at } of reclaimable) report.warn({ is: "left-in-claim/astray", path: at, name, id, reclaimable: true });
  for (const { at } of others) report.warn({ is: "left-in-claim/astray", path: at, name, id, reclaimable: false });
  const located = new Set([...reclaimable, ...others].map(({ directory }) => directory));
  for (const { path } of missing.value.filter((entry) => !located.has(parentOf(entry.path))))
    report.warn({ is: "parked-missing/lost", path, name, id, abandoned: marker.phase === "abandoned" });
  return ok(located.size > 0);
}

/** Gives the bytes that it holds. With a null `depth`, only its own claims are looked at. */
export function reportLeftovers(
  context: Context,
  standing: Standing,
  intent: Intent,
  depth: Depth | null,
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
  const thorough = depth === "hash" || entries.length + strangers.value.length === 0;
  const astray = depth === null ? OK : reportAstray(context, standing, whole, thorough);
  return astray.ok ? ok(bytes) : astray;
}

/** What `steps` have put back is not lost, even if it had been altered and so looks like another file. */
function rest(
  owner: Owner,
  standing: Standing,
  intent: Intent,
  steps: readonly Step[],
  claims: boolean,
): Outcome<Standing> {
  const { root, host } = owner.context;
  const before = remainsOf(standing.marker);
  using sites = new Sites(root, intent);
  const missing = before.lost ? unaccountedFor(sites, host.progress) : ok([]);
  if (!missing.ok) return missing;
  const back = new Set(steps.filter(({ action }) => action !== "skip").map(({ entry }) => entry));
  const remains = { claims: claims || before.claims, lost: missing.value.some((entry) => !back.has(entry)) };
  const moved = owner.writer.advance(standing, after(standing.marker.phase, "salvage"), permitsFor(remains));
  if (!moved.ok) return moved;
  const finished = owner.finish(moved.value, intent.manifest);
  return finished.ok ? ok({ ...standing, marker: moved.value.marker }) : finished;
}

/** As a crash leaves them, once all was moved out. */
function hasEmptyClaim(sites: Sites): Outcome<boolean> {
  let found = false;
  const listed = sites.each(({ claim }) => {
    const names = claim?.list() ?? ok(null);
    found ||= names.ok && names.value?.every((name) => name === SCRATCH) === true;
    return names;
  });
  return listed.ok ? ok(found) : listed;
}

/** Puts back what is still parked. Gives false if there is nothing to move. */
export function salvage(
  state: State,
  standing: Standing,
  intent: Intent,
  permits: readonly Permit[],
): Outcome<boolean> {
  const { owner, context } = state;
  const { root, host, report, services } = context;
  const left = narrowed(root, standing, intent);
  if (!left.ok) return left;
  using sites = new Sites(root, left.value);
  const sightings = observeAll(sites, host.progress);
  if (!sightings.ok) return sightings;
  const situation = situationOf("interrupted", permits);
  const decision = decide(sightings.value, { go: "undo", ...situation });
  const again = (flags: readonly string[]): WayOut => [
    ...restoring(standing),
    ...new Set([...flags, ...permits.map((permit) => `--${permit}`)]),
  ];
  if (!decision.go) return fail(blockedBy(sites, decision.blocked, report, again));
  const { steps } = decision;
  const skipped = skippedIn(sites, steps, situation);
  const litter = hasEmptyClaim(sites);
  if (!litter.ok) return litter;
  const moves = litter.value || steps.some(({ entry, action }) => kindOf(entry).stages[action] !== undefined);
  if (!moves && skipped.length === 0) return ok(false);
  const writable = checkWritable(sites);
  if (!writable.ok) return writable;
  announce(steps, state);
  if (moves && owner === null) report.plan(standing, left.value.manifest);
  if (moves && owner !== null) {
    report.noteChange();
    const work = workOn(owner, sites, situation);
    let step = sites.syncAll(owner.root, "a killed owner's moves");
    if (step.ok) step = perform(work, "undo", tasksOf(steps));
    const claims = step.ok ? removeClaims(work, "the claims' removal after an undo") : step;
    const rested = claims.ok ? rest(owner, standing, intent, steps, claims.value) : claims;
    if (!rested.ok) return fail(unfinished(rested.error, again([])));
    // The files are back, and there is no marker to hold the reload for later.
    const started = services.afterPutBack(recordedIn(intent.manifest));
    if (!started.ok) report.warn(started.error);
    using all = new Sites(root, intent);
    const astray = reportAstray(context, rested.value, all, false);
    if (!astray.ok) return astray;
  }
  const whole = firstOf(skipped, report);
  return whole.ok ? ok(true) : whole;
}
