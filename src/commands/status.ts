/** `status` and `verify`: the same look at every transaction, one at a glance and one with every byte hashed. */

import { MIRROR } from "../../journal/guard.js";
import { type Identity, STATE_FOLDERS } from "../../journal/layout.js";
import { isRun } from "../../journal/manifest.js";
import { outstandingOf } from "../../journal/marker.js";
import { type Intent, isUnreadable } from "../../journal/store.js";
import { situationOf } from "../../recovery/decision.js";
import { totalSize } from "../base/group.js";
import type { NotifierName } from "../base/names.js";
import { nameOf } from "../base/path.js";
import type { WayOut } from "../base/problems/engine.js";
import {
  codeOf,
  fail,
  firstOf,
  OK,
  type Outcome,
  ok,
  type Problem,
  tryEach,
  tryMap,
  unfinished,
} from "../base/result.js";
import type { Depth } from "../changes/kind.js";
import { KeptContent } from "../changes/versions/content.js";
import { filesOf } from "../changes/versions/files.js";
import { Audit } from "../engine/audit/audit.js";
import { reportLeftovers, reportUnlisted } from "../engine/audit/audit-report.js";
import { inspectCopies } from "../engine/audit/copies.js";
import { hideClaimsFromQuadlet } from "../engine/audit/exposed-claims.js";
import { reappearedOf } from "../engine/audit/reappeared.js";
import { spareExecutableIn } from "../engine/install/rescue-copy.js";
import { blockedBy } from "../engine/restore/obstacles.js";
import { checkMayUndo } from "../engine/restore/ran-on.js";
import { recoverPending, settledAmong } from "../engine/restore/recover.js";
import { type State, withState } from "../engine/state/access.js";
import type { Context } from "../engine/state/context.js";
import { inService, versionInService } from "../engine/state/in-service.js";
import { announceFindings, decide } from "../engine/state/observe.js";
import type { Product } from "../engine/state/report.js";
import { Report } from "../engine/state/report.js";
import {
  type Selector,
  type Standing,
  selectorText,
  selects,
  similarTo,
  standingOf,
} from "../engine/state/selection.js";
import { bytesPooled, keptVersions } from "../engine/versions/kept.js";
import { noteWhereabouts } from "./recover.js";

/** `strict` also hashes, and fails if something retired is back. */
export type Scrutiny = Depth | "strict";

/** What one look at the transactions adds up. */
type Tally = { heldBytes: number; readonly failures: Problem[] };

const depthOf = (scrutiny: Scrutiny): Depth => (scrutiny === "glance" ? scrutiny : "hash");

function inspectParked(
  state: State,
  standing: Standing,
  intent: Intent,
  scrutiny: Scrutiny,
  tally: Tally,
): Outcome<void> {
  const { context } = state;
  const { report } = context;
  const { id, name, sealed } = standing;
  const { manifest } = intent;
  report.list(standing, sealed ? "sealed" : "retired", manifest);
  using audit = new Audit(context, intent);
  const observations = audit.observations(depthOf(scrutiny));
  if (!observations.ok) return observations;
  const contents = audit.contents();
  if (!contents.ok) return contents;
  const reappeared = scrutiny === "strict" ? reappearedOf(state, manifest, observations.value) : ok([]);
  if (!reappeared.ok) return reappeared;
  for (const problem of reappeared.value) tally.failures.push(problem);
  // Under `strict`, what is back has just been said.
  const warn = (problem: Problem): void => {
    if (scrutiny !== "strict" || codeOf(problem) !== "back-in-place") report.warn(problem);
  };
  for (const observation of scrutiny === "glance" ? [] : observations.value)
    announceFindings(observation, {
      warn,
      note: (problem) => report.note(problem),
    });
  const copies = inspectCopies(state, audit.sites, scrutiny !== "glance");
  if (!copies.ok) return copies;
  for (const cause of copies.value)
    tally.failures.push({ is: "cause/blocked", cause, wayOut: ["discard", `uid:${id}`, "--force"] });
  const unlisted = contents.value.unlisted.filter(({ path }) => nameOf(path) !== MIRROR);
  reportUnlisted(id, unlisted, report);
  const decision = decide(observations.value, { go: "inspect" });
  if (decision.go) {
    tally.heldBytes += totalSize(contents.value.unlisted) + totalSize(manifest.entries);
    return OK;
  }
  if (decision.blocked.some(({ obstacle }) => obstacle !== "not-mounted")) report.list(standing, "damaged", manifest);
  const wayOutWith = (flags: readonly string[]): WayOut => {
    if (flags.length === 0) return [scrutiny === "glance" ? "status" : "verify", name];
    if (flags.includes("--reclaim")) return ["reclaim", `uid:${id}`];
    if (sealed) return ["recover", "--abandon", id];
    const isFree = decide(observations.value, { go: "undo", ...situationOf("at-rest", ["partial"]) }).go;
    return ["restore", name, "--partial", ...(isFree ? [] : ["--replace"])];
  };
  return fail(blockedBy(audit.sites, decision.blocked, report, wayOutWith, state.listings));
}

/** Its files are gone, but their digests still tell whether they have come back. */
function inspectDiscarded(state: State, intent: Intent, tally: Tally): Outcome<void> {
  const { context } = state;
  using audit = new Audit(context, intent);
  const observations = audit.observations("hash");
  const reappeared = observations.ok ? reappearedOf(state, intent.manifest, observations.value) : observations;
  for (const problem of reappeared.ok ? reappeared.value : []) tally.failures.push(problem);
  return reappeared.ok ? OK : reappeared;
}

function inspectSettled(state: State, identity: Identity, scrutiny: Scrutiny, tally: Tally): Outcome<void> {
  const { context, store } = state;
  const standing = standingOf(state, identity);
  const intent = standing.ok ? store.intent(identity) : standing;
  if (!standing.ok || !intent.ok) {
    const isAbandoned = standing.ok && standing.value.marker.phase === "abandoned";
    context.report.list(identity, isAbandoned ? "abandoned" : "damaged");
    if (isAbandoned) noteWhereabouts(state, identity.id, identity);
    return isAbandoned || intent.ok ? OK : intent;
  }
  const { marker, sealed } = standing.value;
  if (marker.phase === "retired") return inspectParked(state, standing.value, intent.value, scrutiny, tally);
  if (marker.phase !== "preparing") context.report.list(identity, marker.phase, intent.value.manifest);
  const held = reportLeftovers(context, standing.value, intent.value, state.listings);
  if (!held.ok) return held;
  tally.heldBytes += held.value;
  const isGone = marker.phase === "discarded" && sealed && !outstandingOf(marker).wasBack;
  return scrutiny === "strict" && isGone ? inspectDiscarded(state, intent.value, tally) : OK;
}

function dateOf({ store, context }: State, identity: Identity): void {
  const marker = store.markerOf(identity.id, identity);
  const seal = store.sealCovering(identity.name, identity.sequence);
  if (!marker.ok || !seal.ok) return;
  const { phase, time } = marker.value;
  // A seal that came after this one had been put back is a later retirement's.
  const isOwn = seal.value !== null && (phase === "retired" || seal.value.time <= time);
  context.report.date(identity.id, { sealed: isOwn ? seal.value.time : null, phase: time });
}

/** The command named is the one that a preview of recovery says will work. */
function inspectPending(state: State, selector: Selector | null): Outcome<Problem[]> {
  const context = { ...state.context, report: new Report(), dryRun: true };
  const recovery = recoverPending({ ...state, context }, () => ({ interest: "asked", permits: [] }));
  if (!recovery.ok) return recovery;
  const failures: Problem[] = [];
  for (const { id, identity, course } of recovery.value.pending.filter(({ identity }) => selects(selector, identity))) {
    const name = identity?.name ?? null;
    const failure = recovery.value.stuck.find((one) => one.id === id)?.failure;
    const marker = state.store.markerOf(id, identity);
    const readable = marker.ok && (failure === undefined || !isUnreadable(failure));
    const phase = readable ? marker.value.phase : "damaged";
    const manifest = identity === null || phase === "preparing" ? null : state.store.manifest(identity);
    state.context.report.list(
      { id, name },
      phase === "preparing" ? "retiring" : phase,
      manifest?.ok ? manifest.value : null,
    );
    if (course === "leave-alone" && name !== null) {
      state.context.report.note({ is: "run-in-progress", id, name });
      continue;
    }
    if (failure !== undefined && codeOf(failure) === "not-mounted")
      state.context.report.warn({ is: "not-mounted/for-good", id });
    // What `--partial` leaves out is for the recovery itself to report.
    const isSkip = failure?.is === "cause/unfinished" && failure.cause.is === "cause/skipped";
    const held =
      marker.ok && identity !== null ? checkMayUndo(state, { ...identity, marker: marker.value }, "unrelated") : OK;
    failures.push(
      (isSkip ? null : failure) ??
        (held.ok ? null : held.error) ?? {
          is: marker.ok && marker.value.outstanding.unitsDown ? "interrupted/units-down" : "interrupted",
          id,
          name,
        },
    );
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

/** Of the names that a `run` has installed, or whose old notifier is back after a seal. */
function productsIn(state: State): Outcome<Product[]> {
  const listed = state.context.report.transactions();
  const names = new Set(
    listed.flatMap(({ manifest, state }) =>
      manifest && (isRun(manifest) || state === "restored") ? manifest.name : [],
    ),
  );
  const all = tryMap(names, (name): Outcome<Product[]> => {
    const now = inService(state, name);
    if (!now.ok) return isUnreadable(now.error) ? ok([]) : now;
    if (now.value.is === "old") return ok([{ name, version: null }]);
    const version = versionInService(state, now.value);
    return version.ok ? ok(version.value === null ? [] : [{ name, version: version.value }]) : version;
  });
  return all.ok ? ok(all.value.flat()) : all;
}

const namesRunIn = (report: Report): Set<NotifierName> =>
  new Set(report.transactions().flatMap(({ manifest }) => (manifest && isRun(manifest) ? manifest.name : [])));

function inspectVersions(state: State, name: NotifierName, scrutiny: Scrutiny, tally: Tally): Outcome<void> {
  const [all, bytes] = [keptVersions(state.store, name), bytesPooled(state, name)];
  if (!all.ok || !bytes.ok) return (all.ok ? bytes : all) as Outcome<never>;
  tally.heldBytes += bytes.value;
  const versions = all.value.map(({ kept }) => kept.version);
  if (versions.length > 0) state.context.report.note({ is: "versions-kept", name, versions, bytes: bytes.value });
  using content = new KeptContent(state.context, name);
  for (const { identity, kept } of scrutiny === "glance" ? [] : all.value) {
    const intact = content.verify([...filesOf(kept.trees).values(), ...filesOf(kept.data).values()], kept.version);
    if (!intact.ok) tally.failures.push({ is: "version-damaged/verify", cause: intact.error, id: identity.id });
  }
  return OK;
}

export function statusCommand(context: Context, selector: Selector | null, scrutiny: Scrutiny): Outcome<void> {
  const { report } = context;
  return withState(context, "read", (state) => {
    const settled = settledAmong(state, selector);
    if (!settled.ok) return settled;
    const tally: Tally = { heldBytes: 0, failures: [] };
    const { failures } = tally;
    for (const identity of settled.value) {
      const inspected = inspectSettled(state, identity, scrutiny, tally);
      if (inspected.ok) dateOf(state, identity);
      else failures.push(unfinished(inspected.error, ["status"]));
    }
    const interrupted = inspectPending(state, selector);
    if (!interrupted.ok) return interrupted;
    failures.unshift(...interrupted.value);
    const strays = tryMap(selector === null ? STATE_FOLDERS : [], (folder) => state.store.strays(folder));
    if (!strays.ok) return strays;
    failures.push(...strays.value.flat());
    hideClaimsFromQuadlet(state, true);
    const noted = noteClosedNames(state, selector);
    if (!noted.ok) return noted;
    const versions = tryEach(namesRunIn(report), (name) => inspectVersions(state, name, scrutiny, tally));
    if (!versions.ok) return versions;
    const products = productsIn(state);
    if (!products.ok) return products;
    report.extras.inService = products.value;
    const spare = selector === null ? spareExecutableIn(state) : null;
    if (spare !== null) report.note({ is: "versions-kept/spare", bytes: spare.bytes });
    tally.heldBytes += spare?.bytes ?? 0;
    report.extras.space = { heldBytes: Math.round(tally.heldBytes), freedBytes: 0 };
    if (report.transactions().length === 0) {
      const similar = similarTo(state, selector);
      if (!similar.ok) return similar;
      report.note({ is: "nothing-to-do/status", subject: selector && selectorText(selector), similar: similar.value });
    }
    return firstOf(failures, report);
  });
}
