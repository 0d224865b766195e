/** Puts a transaction's changes back, for a restore, a rollback or a recovery alike. */

import type { Permit } from "../../journal/marker.js";
import type { Intent, Transaction } from "../../journal/store.js";
import type { Step } from "../../recovery/decision.js";
import { after } from "../../recovery/phases.js";
import {
  fail,
  firstOf,
  OK,
  type Outcome,
  ok,
  type Problem,
  tryEach,
  unfinished,
  type Warnings,
  type WayOut,
} from "../base/result.js";
import type { Work } from "../changes/kind.js";
import { Sites } from "../changes/sites.js";
import type { State } from "./access.js";
import { kindOf } from "./kinds.js";
import { decide, observeAll } from "./observe.js";
import { blockedBy, problemOf } from "./obstacles.js";
import type { Owner } from "./owner.js";
import { perform, removeClaims, type Task, workOn } from "./perform.js";
import { recordedIn, syncLinks } from "./running.js";

export const tasksOf = (steps: readonly Step[]): Task[] => steps.map(({ entry, action }) => ({ entry, action }));

/** With `--partial`: reports what was left out, and fails, since the notifier is not whole. */
function reportSkipped(intent: Intent, steps: readonly Step[], warnings: Warnings): Outcome<void> {
  const skipped = steps.filter(({ action }) => action === "skip");
  const problems = skipped.map(({ entry, sighting }, at): Problem => {
    const row = kindOf(entry).decide(sighting, { go: "inspect" });
    const cause = problemOf(intent, { entry, obstacle: "obstacle" in row ? row.obstacle : "parked-missing" });
    return { is: "cause/skipped", cause, name: intent.manifest.name, outOf: at === 0 ? skipped.length : null };
  });
  return firstOf(problems, warnings);
}

function resetEmptied({ root, sites }: Work): Outcome<void> {
  return tryEach(sites.intent.manifest.emptied, ({ path, mtime }) => {
    const opened = sites.root.openDirectory(path);
    if (!opened.ok || opened.value === null) return opened;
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
  if (step.ok) step = removeClaims(work, "the claims' removal after an undo");
  if (step.ok) step = resetEmptied(work);
  if (step.ok) step = owner.context.services.afterPutBack(recordedIn(manifest));
  return step.ok ? owner.finish(transaction, manifest.entries) : step;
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
  const { entries, name } = intent.value.manifest;
  const { phase } = transaction.marker;
  const atRest = phase === "retired";
  const granted = [...new Set([...transaction.marker.permits, ...permits])].sort();
  using sites = new Sites(root, intent.value);

  const situation = {
    from: atRest ? "at-rest" : "interrupted",
    replace: granted.includes("replace"),
    partial: granted.includes("partial"),
  } as const;
  const look = (untouched: boolean): Outcome<readonly Step[]> => {
    const sightings = observeAll(sites, host.progress);
    if (!sightings.ok) return sightings;
    const decision = decide(sightings.value, { go: "undo", ...situation });
    if (decision.go) return ok(decision.steps);
    const blocked = blockedBy(intent.value, decision.blocked, report, (needed) => {
      const flags = new Set([...needed, ...permits.map((permit) => `--${permit}`)]);
      return [...(untouched ? again : flags.has("--partial") ? ["restore", name] : ["recover"]), ...flags];
    });
    return fail(untouched ? blocked : unfinished(blocked));
  };
  const announce = (steps: readonly Step[]): void => {
    for (const step of steps) kindOf(step.entry).announce(step, owner === null ? "preview" : "undo", report);
  };
  let steps = look(atRest);
  if (!steps.ok) return steps;
  const writable = sites.each(({ parent }) => parent?.checkWritable() ?? OK);
  if (!writable.ok) return writable;
  if (owner === null) {
    announce(steps.value);
    report.plan(transaction, entries);
    return reportSkipped(intent.value, steps.value, report);
  }
  const working = owner.begin(transaction, "restore", granted);
  if (!working.ok) return working;
  report.list(transaction, after(phase, "restore"), entries);
  const skipped = steps.value.filter(({ action }) => action === "skip").map(({ entry }) => entry.path);
  const relinked = context.services.beforePutBack(recordedIn(intent.value.manifest), skipped);
  if (relinked.length > 0) {
    // Taking a successor back may have removed a link that was in the way, or that was to stand in.
    const synced = syncLinks(owner, "a successor's links, taken back", relinked);
    sites[Symbol.dispose]();
    steps = synced.ok ? look(false) : synced;
  }
  if (!steps.ok) return fail(unfinished(steps.error));
  announce(steps.value);
  // A killed owner's moves may be only in the cache, and the steps rely on them.
  const synced = atRest ? OK : sites.syncAll(owner.root, "a killed owner's moves");
  const done = synced.ok
    ? putBack(owner, working.value, workOn(owner, sites, situation), steps.value, ["recover", "--replace"])
    : synced;
  return done.ok ? reportSkipped(intent.value, steps.value, report) : fail(unfinished(done.error));
}
