/** The second half of the engine's one loop: the steps that were decided on, stage by stage. */

import { SCRATCH } from "../../../journal/claim.js";
import type { Entry } from "../../../journal/manifest.js";
import type { Situation, Step } from "../../../recovery/decision.js";
import { join } from "../../base/path.js";
import { fail, OK, type Outcome, ok } from "../../base/result.js";
import { deleteFromClaim } from "../../changes/delete-from-claim.js";
import { STAGES, type Stage, type Work } from "../../changes/kind.js";
import type { Sites } from "../../changes/sites.js";
import type { Host } from "../../os/host.js";
import { leftInClaim } from "../audit/audit-report.js";
import { kindOf } from "./kinds.js";
import type { Owner } from "./owner.js";
import { parkedAt } from "./parked-at.js";

/** A step on its way through the stages. */
export type Task = { readonly entry: Entry; action: string };

export const tasksOf = (steps: readonly Step[]): Task[] => steps.map(({ entry, action }) => ({ entry, action }));

const DOING = { apply: "Parking", undo: "Restoring", discard: "Deleting" };

export function workOn(owner: Owner, sites: Sites, situation: Situation | null = null): Work {
  return {
    root: owner.root,
    host: owner.context.host,
    sites,
    situation,
    warnings: owner.context.report,
    keptAside: new Map(),
  };
}

/** Only what has not been committed yet gives way to a signal. */
export function checkSignal(host: Host): Outcome<void> {
  return host.signalled() ? fail({ is: "signalled" }) : OK;
}

/** Leaves each task with the action that is left of it. Nothing is tidied away until what replaces it is durable. */
export function perform(work: Work, go: keyof typeof DOING, tasks: readonly Task[], stages = STAGES): Outcome<void> {
  const stageOf = ({ entry, action }: Task): Stage | undefined => kindOf(entry).stages[action];
  for (;;) {
    const waiting = tasks.map(stageOf);
    const stage = stages.find((one) => waiting.includes(one));
    if (stage === undefined) return OK;
    const due = tasks.filter((_, at) => waiting[at] === stage);
    let done = 0;
    for (const task of due) {
      const { entry, action } = task;
      work.host.progress(DOING[go], done++, due.length, go === "apply" ? entry.size : 0);
      const calm = go === "apply" ? checkSignal(work.host) : OK;
      const next = calm.ok ? kindOf(entry).perform(work, entry, action) : calm;
      if (!next.ok) return next;
      task.action = next.value;
    }
    // After an undo or a discard, removing the claims syncs what was tidied.
    const synced = stage === "tidy" && go !== "apply" ? OK : work.sites.syncAll(work.root, `${go}: ${stage}`);
    if (!synced.ok) return synced;
  }
}

/** Removes every claim that is empty, durably, and reports what is in the others. Gives whether any stays. */
export function removeClaims({ root, sites, warnings, keptAside }: Work, purpose: string): Outcome<boolean> {
  const { id, entries } = sites.intent.manifest;
  let originals: ReadonlySet<string> | undefined;
  let stays = false;
  const done = sites.each(({ parent, claim, foreign }, { directory }) => {
    if (parent === null) return OK;
    if (foreign) {
      // Some file systems do not give a new directory the owner or mode asked for. If it is empty, it goes.
      const removed = root.removeIfEmpty(parent, sites.nameIn(directory));
      stays ||= removed.ok && !removed.value;
      return removed.ok ? root.sync(purpose, parent) : OK;
    }
    if (claim === null) return OK;
    const cleared = deleteFromClaim(root, claim, SCRATCH);
    const removed = cleared.ok ? root.removeIfEmpty(parent, sites.nameIn(directory)) : cleared;
    if (!removed.ok) return removed;
    if (removed.value) return root.sync(purpose, parent);
    stays = true;
    const names = claim.list();
    if (!names.ok) return names;
    originals ??= new Set(entries.map((entry) => parkedAt(sites, entry)));
    for (const path of names.value.sort().map((name) => join(claim.path, name)))
      if (!keptAside.has(path))
        warnings.warn(originals.has(path) ? { is: "left-in-claim/original", id, path } : leftInClaim(id, path));
    return root.sync("a claim that stays", claim);
  });
  return done.ok ? ok(stays) : done;
}
