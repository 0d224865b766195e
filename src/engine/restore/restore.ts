/** Puts a transaction's changes back. A restore, a rollback, a recovery and a salvage are this one driver, which knows its reason. */

import type { DataCopy } from "../../../journal/data.js";
import type { Manifest } from "../../../journal/manifest.js";
import { type Outstanding, outstandingOf, type Permit } from "../../../journal/marker.js";
import type { Transaction } from "../../../journal/store.js";
import { type Blocked, type Situation, type Step, situationOf } from "../../../recovery/decision.js";
import { after } from "../../../recovery/phases.js";
import type { WayOut } from "../../base/problems/engine.js";
import { fail, firstOf, OK, type Outcome, ok, type Problem, tryEach, unfinished } from "../../base/result.js";
import type { Recorded } from "../../base/units.js";
import { OpenFiles } from "../../changes/data/listing.js";
import type { Work } from "../../changes/kind.js";
import { masksHeldAgainst } from "../../changes/mask/held.js";
import type { Sites } from "../../changes/sites.js";
import { isUntrusted } from "../../disk/root.js";
import type { Interruption } from "../../systemd/services.js";
import { UNINTERRUPTED } from "../../systemd/services.js";
import { Audit } from "../audit/audit.js";
import { takeSuccessorsBack } from "../handover/take-back.js";
import { clearUpFailed } from "../install/clear-up.js";
import { removeStopHooks } from "../install/serving.js";
import { deleteCopies } from "../install/take-copies.js";
import type { State } from "../state/access.js";
import { kindOf } from "../state/kinds.js";
import { decide, observeAll, rowFor } from "../state/observe.js";
import type { Owner } from "../state/owner.js";
import { perform, removeClaims, tasksOf, workOn } from "../state/perform.js";
import { recordedIn } from "../state/recorded.js";
import { noteSpare } from "../versions/spare.js";
import { endInstallersWriters, finishData, needsStop, previewData, rewindData, unsealedData } from "./data-back.js";
import {
  announceGuards,
  disturbedBy,
  goingIn,
  lostAmong,
  putGuardsBack,
  replacedByPackages,
  stepsForGuards,
  type TreeBack,
} from "./guards-back.js";
import { blockedBy, explain } from "./obstacles.js";

/**
 * `from` is what is known of the files. `marks` says that the work has a phase of its own, which a salvage does without: its
 * transaction is over, each move is atomic, and whatever a crash leaves parked is still a leftover. A rollback has given no
 * replacement the time to start.
 */
// biome-ignore format: it is a table
const REASONS = {
  request:  { from: "at-rest",     marks: true,  meetsReplacement: true },
  recovery: { from: "interrupted", marks: true,  meetsReplacement: true },
  rollback: { from: "firsthand",   marks: false, meetsReplacement: false },
  salvage:  { from: "interrupted", marks: false, meetsReplacement: true },
} as const;

export type Restoring = {
  readonly reason: keyof typeof REASONS;
  readonly transaction: Transaction;
  /** Whole, although `sites` may have only the entries that are left. */
  readonly manifest: Manifest;
  readonly sites: Sites;
  readonly permits: readonly Permit[];
  /** The command that gets past an obstacle, given the flags that this needs. */
  readonly wayOut: (flags: readonly string[], hasBegun: boolean) => WayOut;
  /** A sync has failed, and no later one is believed. The files go back, but the claims and the marker stay for recovery. */
  readonly distrustsDisk?: boolean;
};

/** What the first look has found to do. */
type WayBack = { readonly steps: readonly Step[]; readonly trees: readonly TreeBack[] | null };

/** Gives what would be done, or why nothing can be. */
export function stepsBack(
  { context, store }: State,
  { reason, sites, permits, wayOut }: Restoring,
  hasBegun: boolean,
): Outcome<readonly Step[]> {
  const held = masksHeldAgainst(sites.root, store, sites.intent.manifest);
  if (!held.ok) return held;
  sites.held = held.value;
  const observations = observeAll(sites, context.host.progress);
  if (!observations.ok) return observations;
  const decision = decide(observations.value, { go: "undo", ...situationOf(REASONS[reason].from, permits) });
  if (decision.go) return ok(decision.steps);
  const blocked = blockedBy(sites, decision.blocked, context.report, (flags) => wayOut(flags, hasBegun));
  return fail(hasBegun ? unfinished(blocked) : blocked);
}

/** A copy that is needed and lost blocks the whole restore, as a parked file does. */
function guardsBack(
  state: State,
  { transaction, manifest, sites, permits, wayOut }: Restoring,
  hasBegun: boolean,
  open: OpenFiles | null = null,
): Outcome<readonly TreeBack[] | null> {
  const trees = stepsForGuards(state, transaction, manifest, sites, open);
  const isBlocked = trees.ok ? !permits.includes("partial") : trees.error.is === "not-mounted";
  const causes = !isBlocked ? [] : trees.ok ? lostAmong(sites, trees.value) : [trees.error];
  const [first, ...rest] = causes.map(
    (cause): Problem => ({ is: "cause/blocked", cause, wayOut: wayOut(trees.ok ? ["--partial"] : [], hasBegun) }),
  );
  for (const other of rest) state.context.report.warn(other);
  return first === undefined ? trees : fail(hasBegun ? unfinished(first) : first);
}

/** With `--partial`: what is left out, and why. Ask before anything moves. */
export function skippedIn(sites: Sites, steps: readonly Step[], situation: Situation): Problem[] {
  const blocked = steps
    .filter(({ action }) => action === "skip")
    .map(({ entry, observation }): Blocked => {
      const row = rowFor(observation, { go: "undo", ...situation, partial: false });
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

function resetEmptied({ root, sites }: Work): Outcome<void> {
  return tryEach(sites.intent.manifest.emptied, ({ path, mtime }) => {
    const opened = sites.root.openDirectory(path);
    if (!opened.ok || opened.value === null) return opened.ok || isUntrusted(opened.error) ? OK : opened;
    using directory = opened.value;
    const set = root.setMtime(directory, null, mtime);
    return set.ok ? root.sync("an emptied directory's time", directory) : set;
  });
}

/** Once a transaction is over, its handover has been taken back or is final, unless it was abandoned. So has a discard ended its units. */
function runningSideOf({ reason, transaction: { marker }, manifest, sites }: Restoring): Recorded {
  const recorded = recordedIn(manifest, sites.held);
  if (reason !== "salvage" || marker.phase === "abandoned") return recorded;
  return { ...recorded, handovers: [], running: outstandingOf(marker).wasBack ? recorded.running : [] };
}

/** What `steps` have put back is not lost, even if it had been altered and so looks like another file. */
function outstandingAfter(
  { context }: Owner,
  how: Restoring,
  steps: readonly Step[],
  claims: boolean,
): Outcome<Outstanding> {
  const { reason, transaction, manifest, sites, permits } = how;
  const isUnproven = ({ action, observation }: Step): boolean =>
    action === "none" && permits.includes("force") && "obstacle" in rowFor(observation, { go: "inspect" });
  if (reason !== "salvage") return ok({ claims, lost: steps.some((one) => one.action === "skip" || isUnproven(one)) });
  const before = outstandingOf(transaction.marker);
  using audit = new Audit(context, { ...sites.intent, manifest });
  const missing = before.lost ? audit.unaccountedFor() : ok([]);
  if (!missing.ok) return missing;
  const back = new Set(steps.filter(({ action }) => action !== "skip").map(({ entry }) => entry));
  return ok({
    ...transaction.marker.outstanding,
    claims: claims || before.claims,
    lost: missing.value.some((entry) => !back.has(entry)),
  });
}

/** The files are back. While a unit that ran before does not, the marker stays in `pending/`, so that no repeat can exit 0. */
function conclude(
  owner: Owner,
  transaction: Transaction,
  manifest: Manifest,
  outstanding: Outstanding,
  unstarted: readonly Problem[],
  permits: readonly Permit[],
): Outcome<void> {
  const { report, forPackage } = owner.context;
  if (unstarted.length === 0 || forPackage || permits.includes("partial")) {
    for (const problem of unstarted) report.warn(problem);
    return owner.finish(transaction, manifest, { ...outstanding, unitsDown: false });
  }
  const { id, marker } = transaction;
  const phase = after(marker.phase, "finish");
  const owed = marker.outstanding.unitsDown
    ? OK
    : owner.writer.advance(transaction, phase, [], { ...outstanding, unitsDown: true });
  if (!owed.ok) return owed;
  report.list(transaction, phase, manifest);
  return firstOf(
    unstarted.map((cause) => ({ is: "cause/units-down", cause, id })),
    report,
  );
}

/** A further try at the units of a transaction whose files are back. */
export function resumeRestore(
  owner: Owner,
  transaction: Transaction,
  manifest: Manifest,
  permits: readonly Permit[],
): Outcome<void> {
  const unstarted = owner.context.services.afterPutBack(
    recordedIn(manifest),
    UNINTERRUPTED,
    "resumed",
    owner.context.host.signalled,
  );
  return unstarted.ok
    ? conclude(owner, transaction, manifest, transaction.marker.outstanding, unstarted.value, permits)
    : unstarted;
}

/** Stops what runs from the files that go. */
function interrupt(owner: Owner, how: Restoring, { steps, trees }: WayBack, data: readonly DataCopy[]): Interruption {
  if (!REASONS[how.reason].meetsReplacement) return UNINTERRUPTED;
  const skipped = steps.filter(({ action }) => action === "skip").map(({ entry }) => entry.path);
  const installed = {
    disturbed: disturbedBy(owner, how.manifest, trees, trees !== null && needsStop(owner.context, how.sites, data)),
    paths: trees === null ? null : goingIn(trees),
  };
  return owner.context.services.beforePutBack(runningSideOf(how), skipped, installed);
}

/** The guards are looked at again, since what has just stopped may have written to them. Gives the lost copies too. */
function undoInstall(
  state: State,
  owner: Owner,
  how: Restoring,
  data: readonly DataCopy[],
): Outcome<{ transaction: Transaction; lost: Problem[]; keptAside: Work["keptAside"]; trees: readonly TreeBack[] }> {
  const work = workOn(owner, how.sites);
  const calm = endInstallersWriters(owner.context, how.manifest);
  owner.context.crontab?.refresh();
  const unwound = !calm.ok
    ? calm
    : how.transaction.marker.outstanding.guardsBack
      ? ok([])
      : rewindData(state, work, data);
  const trees = unwound.ok ? guardsBack(state, how, true, new OpenFiles(work.host.writers)) : unwound;
  if (!unwound.ok || !trees.ok) return trees as Outcome<never>;
  const transaction = putGuardsBack(state, owner, work, how.transaction, trees.value ?? []);
  const { name } = how.manifest;
  const lost = [...lostAmong(how.sites, trees.value), ...unwound.value].map(
    (cause): Problem => ({ is: "cause/skipped", cause, name, outOf: null }),
  );
  lost.push(...(how.transaction.marker.outstanding.guardsBack ? [] : replacedByPackages(how.manifest, trees.value)));
  return transaction.ok
    ? ok({ transaction: transaction.value, lost, keptAside: work.keptAside, trees: trees.value ?? [] })
    : transaction;
}

/** Gives what `--partial` has left out. */
function carryOut(state: State, owner: Owner, begun: Restoring, planned: WayBack): Outcome<Problem[]> {
  const { services, report } = owner.context;
  const { reason, manifest, sites, permits } = begun;
  const { from, meetsReplacement } = REASONS[reason];
  const recorded = runningSideOf(begun);
  const data = unsealedData(state, begun.transaction, manifest);
  const unhooked = data.ok ? removeStopHooks(owner, manifest) : data;
  if (!data.ok || !unhooked.ok) return unhooked as Outcome<never>;
  const interruption = interrupt(owner, begun, planned, data.value);
  const relinks = meetsReplacement && recorded.handovers.length > 0;
  // A successor that stays enabled fails the restore, but holds up no file.
  const takenBack = relinks ? takeSuccessorsBack(owner, sites, manifest) : OK;
  if (!takenBack.ok && takenBack.error.is === "io-error/sync") return takenBack;
  const undone =
    planned.trees === null
      ? ok({ transaction: begun.transaction, lost: [], keptAside: [], trees: [] })
      : undoInstall(state, owner, begun, data.value);
  if (!undone.ok) return undone;
  const how = { ...begun, transaction: undone.value.transaction };
  // Either may have removed something that was in the way, or that was to stand in.
  const isStale = relinks || planned.trees !== null;
  if (isStale) sites[Symbol.dispose]();
  const steps = isStale ? stepsBack(state, how, true) : ok(planned.steps);
  if (!steps.ok) return steps;
  const situation = situationOf(from, permits);
  const left = [...skippedIn(sites, steps.value, situation), ...undone.value.lost];
  for (const step of reason === "rollback" ? [] : steps.value) kindOf(step.entry).announce(step, "undo", report);

  const work = workOn(owner, sites, situation);
  for (const [at, from] of undone.value.keptAside) work.keptAside.set(at, from);
  // A killed owner's moves may be only in the cache, and the steps rely on them.
  let step = from === "interrupted" ? sites.syncAll(owner.root, "a killed owner's moves") : OK;
  if (step.ok) step = perform(work, "undo", tasksOf(steps.value), how.distrustsDisk ? ["prepare", "move"] : undefined);
  if (!step.ok)
    return step.error.is === "path-occupied"
      ? fail({ is: "cause/blocked", cause: step.error, wayOut: how.wayOut(["--replace"], true) })
      : step;
  if (how.distrustsDisk) return services.afterPutBack(recorded, interruption, "restored");
  step =
    how.transaction.marker.phase === "retiring" ? deleteCopies(work, manifest) : finishData(owner, work, data.value);
  const claims = step.ok ? removeClaims(work, "the claims' removal after an undo") : step;
  if (!claims.ok) return claims;
  step = resetEmptied(work);
  const outstanding = step.ok ? outstandingAfter(owner, how, steps.value, claims.value) : step;
  if (!outstanding.ok) return outstanding;

  // From here on a salvage has a marker in `pending/` too, so that recovery starts its units. While a successor is still
  // enabled it stays as it is, since only a further salvage would try that again.
  const owing = { ...outstanding.value, unitsDown: recorded.running.length > 0 };
  const marked =
    reason === "salvage" && takenBack.ok
      ? owner.writer.advance(how.transaction, after(how.transaction.marker.phase, "salvage"), [], owing)
      : ok(how.transaction);
  if (!marked.ok) return marked;
  if (planned.trees !== null) noteSpare(state, owner, work, undone.value.trees);
  const unstarted = services.afterPutBack(recorded, interruption, "restored", owner.context.host.signalled);
  if (!unstarted.ok) return unstarted;
  step = reason === "salvage" ? OK : clearUpFailed(state, owner, manifest);
  if (!step.ok) return step;
  step = takenBack.ok
    ? conclude(owner, marked.value, manifest, outstanding.value, unstarted.value, permits)
    : takenBack;
  return step.ok ? ok(left) : step;
}

/** Without an owner it is a preview. `planned` is what `stepsBack` has given, if the caller has looked already. */
export function putBack(state: State, how: Restoring, planned?: readonly Step[]): Outcome<void> {
  const { owner, context } = state;
  const { report } = context;
  const { reason, transaction, sites, permits } = how;
  const { from, marks } = REASONS[reason];
  const steps = planned === undefined ? stepsBack(state, how, reason === "recovery") : ok(planned);
  if (!steps.ok) return steps;
  const trees = guardsBack(state, how, reason === "recovery");
  if (!trees.ok) return trees;
  // A preview must meet a read-only file system where the real run would.
  const writable =
    reason === "rollback"
      ? OK
      : sites.each(({ parent, claim }) => tryEach([parent, claim], (one) => one?.checkWritable() ?? OK));
  if (!writable.ok) return writable;
  if (owner === null) {
    for (const step of steps.value) kindOf(step.entry).announce(step, "preview", report);
    if (!transaction.marker.outstanding.guardsBack) announceGuards(state, trees.value ?? [], true);
    const data = unsealedData(state, transaction, how.manifest);
    const previewed = data.ok ? previewData(context, sites, data.value) : data;
    if (!previewed.ok) return previewed;
    report.plan(transaction, sites.intent.manifest);
    return firstOf(skippedIn(sites, steps.value, situationOf(from, permits)), report);
  }
  const working = marks
    ? owner.begin(transaction, "restore", permits, { guardsBack: transaction.marker.outstanding.guardsBack === true })
    : ok(transaction);
  if (!working.ok) return working;
  if (marks) report.list(transaction, working.value.marker.phase as "restoring" | "retiring", how.manifest);
  if (reason === "salvage") report.noteChange();
  const left = carryOut(
    state,
    owner,
    { ...how, transaction: working.value },
    { steps: steps.value, trees: trees.value },
  );
  return left.ok
    ? firstOf(left.value, report)
    : fail(unfinished(left.error, reason === "salvage" ? how.wayOut([], true) : undefined));
}
