/** `status` and `verify`: the same look at every transaction, one at a glance and one with every byte hashed. */

import { isUnreadable, strayFile } from "../../journal/damage.js";
import type { Identity } from "../../journal/layout.js";
import type { Intent } from "../../journal/store.js";
import { damageTo } from "../../recovery/discard.js";
import type { Sighting } from "../../recovery/evidence.js";
import { totalSize } from "../base/group.js";
import { type Failure, firstOf, needsAttention, type Outcome, unfinished, type Warnings } from "../base/problem.js";
import { OK, ok } from "../base/result.js";
import { type Selector, type Standing, selected, selects, standingOf } from "../history/selection.js";
import type { Context } from "../owner/context.js";
import { type Depth, gather } from "../owner/gather.js";
import { blockedBy } from "../owner/obstacles.js";
import { Reader } from "../owner/owner.js";
import { pendingIn, recoverPending, settledAmong } from "../owner/recover.js";
import { Sites } from "../owner/sites.js";
import { leftoversOf, reportStrangers } from "../owner/strangers.js";
import { Report } from "../report/report.js";

function remarkOn({ entry, parked, home, drifted }: Sighting, warnings: Warnings): void {
  const { path } = entry;
  if (home !== "absent") {
    const what = home === "identical" ? "The original is back at" : "Something else is now at";
    warnings.warn({
      code: home === "identical" ? "back-in-place" : "replacement-present",
      path,
      message: `${what} ${path}.`,
    });
  }
  if (parked === "absent" && entry.type === "link" && home !== "identical") {
    warnings.warn({
      code: "parked-missing",
      path,
      message: `The parked link ${path} is gone; a restore makes it again from the manifest.`,
    });
  }
  if (drifted)
    warnings.warn({ code: "metadata-changed", path, message: `The mode or owner of the parked ${path} has changed.` });
}

function inspectParked({ context }: Reader, standing: Standing, intent: Intent, depth: Depth): Outcome<number> {
  const { report } = context;
  const { entries } = intent.manifest;
  report.list(standing, standing.sealed ? "sealed" : "retired", entries);
  using sites = new Sites(context.root, intent);
  const evidence = gather(sites, context.host, depth);
  if (!evidence.ok) return evidence;
  if (depth === "hash") for (const sighting of evidence.value.sightings) remarkOn(sighting, report);
  const extra = reportStrangers(standing.id, evidence.value.strangers, report);
  const blocked = evidence.value.sightings.flatMap((sighting) => {
    const obstacle = damageTo(sighting);
    return obstacle === null ? [] : [{ entry: sighting.entry, obstacle }];
  });
  if (blocked.length === 0) return ok(extra + totalSize(entries));
  if (blocked.some(({ obstacle }) => obstacle !== "not-mounted")) report.list(standing, "damaged", entries);
  const repair = standing.sealed ? `recover --abandon ${standing.id}` : `restore ${standing.name} --partial`;
  const wayOut = (flags: string[]): string =>
    flags.length === 0 ? `${depth === "hash" ? "verify" : "status"} ${standing.name}` : repair;
  return blockedBy(intent, blocked, { warnings: report, untouched: false, wayOut });
}

/** Gives the bytes that it holds. */
function inspectSettled(state: Reader, identity: Identity, depth: Depth): Outcome<number> {
  const { context, store } = state;
  const standing = standingOf(state, identity);
  const intent = standing.ok ? store.intent(identity) : standing;
  const phase = standing.ok ? standing.value.marker.phase : null;
  if (phase === "abandoned") {
    context.report.list(identity, phase, intent.ok ? intent.value.manifest.entries : []);
    return ok(0);
  }
  if (!intent.ok || !standing.ok) {
    context.report.list(identity, "damaged");
    return intent.ok ? ok(0) : intent;
  }
  if (phase === "retired") return inspectParked(state, standing.value, intent.value, depth);
  if (phase !== null && phase !== "preparing") context.report.list(identity, phase, intent.value.manifest.entries);
  return leftoversOf(context, intent.value);
}

/** The command named is the one that a preview of recovery says will work. */
function inspectPending(state: Reader, selector: Selector | null): Outcome<Failure[]> {
  const pending = pendingIn(state);
  if (!pending.ok) return pending;
  const stuck = recoverPending(state.reportingTo(new Report()), () => []);
  if (!stuck.ok) return stuck;
  const failures: Failure[] = [];
  for (const { id, identity } of pending.value.filter(({ identity }) => selects(selector, identity))) {
    const failure = stuck.value.find((one) => one.id === id)?.failure;
    const marker = state.store.markerOf(id, identity);
    const readable = marker.ok && (failure === undefined || !isUnreadable(failure));
    const phase = readable ? marker.value.phase : "damaged";
    const manifest = identity === null || phase === "preparing" ? null : state.store.manifest(identity);
    state.context.report.list(
      { id, name: identity?.name ?? null },
      phase === "preparing" ? "retiring" : phase,
      manifest?.ok ? manifest.value.entries : [],
    );
    const message = `Transaction ${id}${identity ? ` (${identity.name})` : ""} was interrupted.`;
    failures.push(failure ?? needsAttention({ code: "interrupted", message, command: "recover" }).error);
  }
  return ok(failures);
}

function noteClosedNames(
  { store, context }: Reader,
  selector: Selector | null,
  known: readonly Identity[],
): Outcome<void> {
  const seals = store.allSeals();
  if (!seals.ok) return seals;
  const listed = new Set(
    context.report.transactions().flatMap(({ name, state }) => (state === "sealed" ? [name] : [])),
  );
  const wanted = selector === null ? null : "name" in selector ? selector.name : known[0]?.name;
  for (const name of new Set(seals.value.map(({ name }) => name))) {
    if (!listed.has(name) && (wanted === null || wanted === name))
      context.report.note({ code: "sealed", message: `The name ${name} is sealed.` });
  }
  return OK;
}

export function statusCommand(context: Context, selector: Selector | null, depth: Depth): Outcome<void> {
  const { report } = context;
  const opened = Reader.view(context);
  if (!opened.ok) return opened;
  using state = opened.value;
  const identities = selected(state, selector);
  if (!identities.ok) return identities;
  const failures: Failure[] = [];
  let heldBytes = 0;
  if (state !== null) {
    const settled = settledAmong(state, identities.value);
    if (!settled.ok) return settled;
    for (const identity of settled.value) {
      const held = inspectSettled(state, identity, depth);
      if (held.ok) heldBytes += held.value;
      else failures.push(unfinished({ ...held.error, command: held.error.command ?? "status" }).error);
    }
    const interrupted = inspectPending(state, selector);
    if (!interrupted.ok) return interrupted;
    const strays = selector === null ? state.store.strays() : ok([]);
    if (!strays.ok) return strays;
    failures.unshift(...interrupted.value);
    failures.push(...strays.value.map(strayFile));
    const noted = noteClosedNames(state, selector, identities.value);
    if (!noted.ok) return noted;
  }
  report.extras.space = { heldBytes, freedBytes: 0 };
  if (report.transactions().length === 0) report.note({ code: "nothing-to-do", message: "Nothing is retired." });
  return firstOf(failures, report);
}
