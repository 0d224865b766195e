/** `status` and `verify`: the same look at every transaction, one at a glance and one with every byte hashed. */

import { type Identity, SHELVES } from "../../journal/layout.js";
import { type Intent, isUnreadable } from "../../journal/store.js";
import { totalSize } from "../base/group.js";
import { fail, firstOf, OK, type Outcome, ok, type Problem, tryMap, unfinished, type WayOut } from "../base/result.js";
import type { Depth } from "../changes/kind.js";
import { Sites } from "../changes/sites.js";
import { type State, withState } from "../engine/access.js";
import type { Context } from "../engine/context.js";
import { kindOf } from "../engine/kinds.js";
import { reportLeftovers } from "../engine/leftovers.js";
import { decide, observeAll } from "../engine/observe.js";
import { blockedBy } from "../engine/obstacles.js";
import { recoverPending, settledAmong } from "../engine/recover.js";
import { Report } from "../engine/report.js";
import { type Selector, type Standing, selects, standingOf } from "../engine/selection.js";
import { findStrangers, reportStrangers } from "../engine/strangers.js";
import { situationOf } from "../engine/undo.js";
import { noteWhereabouts } from "./recover.js";

function inspectParked({ context }: State, standing: Standing, intent: Intent, depth: Depth): Outcome<number> {
  const { report } = context;
  const { id, name, sealed } = standing;
  const { entries } = intent.manifest;
  report.list(standing, sealed ? "sealed" : "retired", entries);
  using sites = new Sites(context.root, intent);
  const sightings = observeAll(sites, context.host.progress, depth);
  if (!sightings.ok) return sightings;
  const strangers = findStrangers(sites);
  if (!strangers.ok) return strangers;
  for (const sighting of depth === "hash" ? sightings.value : [])
    kindOf(sighting.entry).announce({ entry: sighting.entry, sighting, action: "none" }, "verify", report);
  const extra = reportStrangers(id, strangers.value, report);
  const decision = decide(sightings.value, { go: "inspect" });
  if (decision.go) return ok(extra + totalSize(entries));
  if (decision.blocked.some(({ obstacle }) => obstacle !== "not-mounted")) report.list(standing, "damaged", entries);
  const wayOutWith = (flags: readonly string[]): WayOut => {
    if (flags.length === 0) return [depth === "hash" ? "verify" : "status", name];
    if (flags.includes("--reclaim")) return ["reclaim", `uid:${id}`];
    if (sealed) return ["recover", "--abandon", id];
    const isFree = decide(sightings.value, { go: "undo", ...situationOf("at-rest", ["partial"]) }).go;
    return ["restore", name, "--partial", ...(isFree ? [] : ["--replace"])];
  };
  return fail(blockedBy(sites, decision.blocked, report, wayOutWith));
}

/** Gives the bytes that it holds. */
function inspectSettled(state: State, identity: Identity, depth: Depth): Outcome<number> {
  const { context, store } = state;
  const standing = standingOf(state, identity);
  const intent = standing.ok ? store.intent(identity) : standing;
  const phase = standing.ok ? standing.value.marker.phase : null;
  if (phase === "abandoned" && !intent.ok) {
    context.report.list(identity, phase);
    noteWhereabouts(state, identity.id, identity);
    return ok(0);
  }
  if (!intent.ok || !standing.ok) {
    context.report.list(identity, "damaged");
    return intent.ok ? ok(0) : intent;
  }
  if (phase === "retired") return inspectParked(state, standing.value, intent.value, depth);
  if (phase !== null && phase !== "preparing") context.report.list(identity, phase, intent.value.manifest.entries);
  return reportLeftovers(context, standing.value, intent.value, depth);
}

/** The command named is the one that a preview of recovery says will work. */
function inspectPending(state: State, selector: Selector | null): Outcome<Problem[]> {
  const context = { ...state.context, report: new Report(), dryRun: true };
  const recovery = recoverPending({ ...state, context });
  if (!recovery.ok) return recovery;
  const failures: Problem[] = [];
  for (const { id, identity } of recovery.value.pending.filter(({ identity }) => selects(selector, identity))) {
    const name = identity?.name ?? null;
    const failure = recovery.value.stuck.find((one) => one.id === id)?.failure;
    const marker = state.store.markerOf(id, identity);
    const readable = marker.ok && (failure === undefined || !isUnreadable(failure));
    const phase = readable ? marker.value.phase : "damaged";
    const manifest = identity === null || phase === "preparing" ? null : state.store.manifest(identity);
    state.context.report.list(
      { id, name },
      phase === "preparing" ? "retiring" : phase,
      manifest?.ok ? manifest.value.entries : [],
    );
    // What `--partial` leaves out is for the recovery itself to report.
    const isSkip = failure?.is === "cause/unfinished" && failure.cause.is === "cause/skipped";
    failures.push((isSkip ? null : failure) ?? { is: "interrupted", id, name });
  }
  return ok(failures);
}

function noteClosedNames(state: State, selector: Selector | null): Outcome<void> {
  const { report } = state.context;
  const seals = state.store.seals();
  if (!seals.ok) return seals;
  const listed = new Set(report.transactions().flatMap(({ name, state }) => (state === "sealed" ? [name] : [])));
  const wanted = selector === null ? null : "name" in selector ? selector.name : report.transactions()[0]?.name;
  for (const name of seals.value.keys())
    if (!listed.has(name) && (wanted === null || wanted === name)) report.note({ is: "sealed", name });
  return OK;
}

export function statusCommand(context: Context, selector: Selector | null, depth: Depth): Outcome<void> {
  const { report } = context;
  return withState(context, "read", (state) => {
    const settled = settledAmong(state, selector);
    if (!settled.ok) return settled;
    const failures: Problem[] = [];
    let heldBytes = 0;
    for (const identity of settled.value) {
      const held = inspectSettled(state, identity, depth);
      if (held.ok) heldBytes += held.value;
      else failures.push(unfinished(held.error, ["status"]));
    }
    const interrupted = inspectPending(state, selector);
    if (!interrupted.ok) return interrupted;
    failures.unshift(...interrupted.value);
    const strays = tryMap(selector === null ? SHELVES : [], (shelf) => state.store.strays(shelf));
    if (!strays.ok) return strays;
    failures.push(...strays.value.flat());
    const noted = noteClosedNames(state, selector);
    if (!noted.ok) return noted;
    report.extras.space = { heldBytes, freedBytes: 0 };
    if (report.transactions().length === 0) report.note({ is: "nothing-to-do/status" });
    return firstOf(failures, report);
  });
}
