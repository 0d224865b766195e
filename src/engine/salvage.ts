/**
 * Getting out what is still parked for a transaction that is over. That takes no phase of its own: the transaction
 * is partial already, each move is atomic, and whatever a crash leaves parked is still a leftover.
 */

import { SCRATCH } from "../../journal/claim.js";
import { type Permit, permitsFor, remainsOf } from "../../journal/marker.js";
import type { Intent } from "../../journal/store.js";
import type { Step } from "../../recovery/decision.js";
import { after } from "../../recovery/phases.js";
import { fail, firstOf, type Outcome, ok, unfinished, type WayOut } from "../base/result.js";
import { Sites } from "../changes/sites.js";
import type { State } from "./access.js";
import { kindOf } from "./kinds.js";
import { narrowed, reportAstray, restoring, unaccountedFor } from "./leftovers.js";
import { decide, observeAll } from "./observe.js";
import { blockedBy } from "./obstacles.js";
import type { Owner } from "./owner.js";
import { perform, removeClaims, workOn } from "./perform.js";
import { recordedIn } from "./running.js";
import type { Standing } from "./selection.js";
import { announce, checkWritable, situationOf, skippedIn, tasksOf } from "./undo.js";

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
