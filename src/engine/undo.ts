/** Puts a transaction's changes back, for a restore, a rollback or a recovery alike. */

import type { Permit } from "../../journal/marker.js";
import type { Transaction } from "../../journal/store.js";
import type { Blocked, Situation, Step } from "../../recovery/decision.js";
import { after } from "../../recovery/phases.js";
import { fail, firstOf, OK, type Outcome, ok, type Problem, tryEach, unfinished, type WayOut } from "../base/result.js";
import type { Work } from "../changes/kind.js";
import { Sites } from "../changes/sites.js";
import { isUntrusted } from "../disk/root.js";
import type { State } from "./access.js";
import { kindOf } from "./kinds.js";
import { decide, observeAll, rowFor } from "./observe.js";
import { blockedBy, explain } from "./obstacles.js";
import type { Owner } from "./owner.js";
import { perform, removeClaims, type Task, workOn } from "./perform.js";
import { recordedIn, syncLinks } from "./running.js";

export const tasksOf = (steps: readonly Step[]): Task[] => steps.map(({ entry, action }) => ({ entry, action }));

export function situationOf(from: Situation["from"], permits: readonly Permit[]): Situation {
  return {
    from,
    replace: permits.includes("replace"),
    partial: permits.includes("partial"),
    force: permits.includes("force"),
  };
}

/** With `--partial`: what is left out, and why. Ask before anything moves. */
export function skippedIn(sites: Sites, steps: readonly Step[], situation: Situation): Problem[] {
  const blocked = steps
    .filter(({ action }) => action === "skip")
    .map(({ entry, sighting }): Blocked => {
      const row = rowFor(sighting, { go: "undo", ...situation, partial: false });
      return { entry, obstacle: "obstacle" in row ? row.obstacle : "parked-missing" };
    });
  const { name } = sites.intent.manifest;
  return explain(sites, blocked).problems.map((cause, at) => ({
    is: "cause/skipped",
    cause,
    name,
    outOf: at === 0 ? blocked.length : null,
  }));
}

/** A preview must meet a read-only file system where the real run would. */
export function checkWritable(sites: Sites): Outcome<void> {
  return sites.each(({ parent, claim }) => tryEach([parent, claim], (directory) => directory?.checkWritable() ?? OK));
}

export function announce(steps: readonly Step[], { owner, context }: State): void {
  for (const step of steps) kindOf(step.entry).announce(step, owner === null ? "preview" : "undo", context.report);
}

function resetEmptied({ root, sites }: Work): Outcome<void> {
  return tryEach(sites.intent.manifest.emptied, ({ path, mtime }) => {
    const opened = sites.root.openDirectory(path);
    if (!opened.ok || opened.value === null) return opened.ok || isUntrusted(opened.error) ? OK : opened;
    using directory = opened.value;
    const set = root.setMtime(directory, null, mtime);
    return set.ok ? root.sync("an emptied directory's time", directory) : set;
  });
}

/** Takes a `retiring` or `restoring` transaction to its end. `wayOut` gets past a path that is taken meanwhile. */
export function putBack(
  owner: Owner,
  transaction: Transaction,
  work: Work,
  steps: readonly Step[],
  wayOut: WayOut,
): Outcome<void> {
  const { manifest } = work.sites.intent;
  let step = perform(work, "undo", tasksOf(steps));
  if (!step.ok && step.error.is === "path-occupied") return fail({ is: "cause/blocked", cause: step.error, wayOut });
  const claims = step.ok ? removeClaims(work, "the claims' removal after an undo") : step;
  if (!claims.ok) return claims;
  step = resetEmptied(work);
  if (step.ok) step = owner.context.services.afterPutBack(recordedIn(manifest));
  const isUnproven = ({ action, sighting }: Step): boolean =>
    action === "none" && work.situation?.force === true && "obstacle" in rowFor(sighting, { go: "inspect" });
  const lost = steps.some((one) => one.action === "skip" || isUnproven(one));
  return step.ok ? owner.finish(transaction, manifest, { claims: claims.value, lost }) : step;
}

/**
 * Undoes a retirement at rest, or one that a crash left `retiring` or `restoring`. Without an owner
 * it is a preview. `again` is the command to repeat.
 */
export function undo(state: State, transaction: Transaction, permits: readonly Permit[], again: WayOut): Outcome<void> {
  const { context, store, owner } = state;
  const { root, host, report } = context;
  const intent = store.intent(transaction);
  if (!intent.ok) return intent;
  const { manifest } = intent.value;
  const { name } = manifest;
  const { phase } = transaction.marker;
  const atRest = phase === "retired";
  const granted = [...new Set([...transaction.marker.permits, ...permits])].sort();
  using sites = new Sites(root, intent.value);

  const situation = situationOf(atRest ? "at-rest" : "interrupted", granted);
  const look = (untouched: boolean): Outcome<readonly Step[]> => {
    const sightings = observeAll(sites, host.progress);
    if (!sightings.ok) return sightings;
    const decision = decide(sightings.value, { go: "undo", ...situation });
    if (decision.go) return ok(decision.steps);
    const blocked = blockedBy(sites, decision.blocked, report, (needed) => {
      const flags = new Set([...needed, ...permits.map((permit) => `--${permit}`)]);
      const resume = flags.has("--reclaim") ? ["restore", `uid:${transaction.id}`] : ["restore", name];
      return [
        ...(untouched ? again : [...flags].every((flag) => flag === "--replace") ? ["recover"] : resume),
        ...flags,
      ];
    });
    return fail(untouched ? blocked : unfinished(blocked));
  };
  let steps = look(atRest);
  if (!steps.ok) return steps;
  const writable = checkWritable(sites);
  if (!writable.ok) return writable;
  if (owner === null) {
    announce(steps.value, state);
    report.plan(transaction, manifest);
    return firstOf(skippedIn(sites, steps.value, situation), report);
  }
  const working = owner.begin(transaction, "restore", granted);
  if (!working.ok) return working;
  report.list(transaction, after(phase, "restore"), manifest);
  const skipped = steps.value.filter(({ action }) => action === "skip").map(({ entry }) => entry.path);
  const relinked = context.services.beforePutBack(recordedIn(manifest), skipped);
  if (relinked.length > 0) {
    // Taking a successor back may have removed a link that was in the way, or that was to stand in.
    const synced = syncLinks(owner, "a successor's links, taken back", relinked);
    sites[Symbol.dispose]();
    steps = synced.ok ? look(false) : synced;
  }
  if (!steps.ok) return fail(unfinished(steps.error));
  announce(steps.value, state);
  const left = skippedIn(sites, steps.value, situation);
  // A killed owner's moves may be only in the cache, and the steps rely on them.
  const synced = atRest ? OK : sites.syncAll(owner.root, "a killed owner's moves");
  const done = synced.ok
    ? putBack(owner, working.value, workOn(owner, sites, situation), steps.value, ["recover", "--replace"])
    : synced;
  return done.ok ? firstOf(left, report) : fail(unfinished(done.error));
}
