/** Discards every sealed retirement that is old enough and holds nothing irreplaceable. All else is kept, with its reason. */

import type { OnlyCopy } from "../../journal/install.js";
import type { Identity } from "../../journal/layout.js";
import { isRun } from "../../journal/manifest.js";
import type { Intent } from "../../journal/store.js";
import { totalSize } from "../base/group.js";
import { MAX_LISTED } from "../base/limits.js";
import type { NotifierName } from "../base/names.js";
import { firstOf, OK, type Outcome, ok, type Problem, unfinished } from "../base/result.js";
import { Audit } from "../engine/audit/audit.js";
import { reportLeftovers } from "../engine/audit/audit-report.js";
import { onlyCopiesIn } from "../engine/audit/copies.js";
import { assess, discard } from "../engine/audit/discard.js";
import { removeSpareExecutable, spareExecutableIn } from "../engine/install/rescue-copy.js";
import { pendingIn, recoverPending, settledAmong, UNRELATED } from "../engine/restore/recover.js";
import { type State, withState } from "../engine/state/access.js";
import type { Context } from "../engine/state/context.js";
import { kindOf } from "../engine/state/kinds.js";
import { type Standing, standingOf } from "../engine/state/selection.js";
import { bytesPooled } from "../engine/versions/kept.js";
import { letGo } from "../engine/versions/retention.js";

type Space = { heldBytes: number; freedBytes: number };

/** From the records alone, so that nothing is hashed only to be kept. */
function reasonToKeep(
  state: State,
  standing: Standing,
  intent: Intent,
  copies: readonly OnlyCopy[],
  olderThan: number,
): Outcome<Problem | null> {
  const { name, id, sequence, marker } = standing;
  const seal = state.store.sealCovering(name, sequence);
  if (!seal.ok) return seal;
  if (seal.value === null) return ok({ is: "unsealed", name, id });
  const age = state.context.host.now() - Math.max(marker.time, seal.value.time);
  if (age < olderThan) return ok({ is: "too-recent", name, id, age });
  const path = intent.manifest.entries.flatMap((entry) => kindOf(entry).onlyCopies(entry))[0] ?? copies[0]?.path;
  return ok(path === undefined ? null : { is: "only-copy/kept", name, id, path });
}

function namesRun({ store }: State, identities: readonly Identity[]): Set<NotifierName> {
  const isOfRun = (identity: Identity): boolean => {
    const manifest = store.manifest(identity);
    return manifest.ok && isRun(manifest.value);
  };
  return new Set(identities.filter(isOfRun).map(({ name }) => name));
}

function collect(state: State, identity: Identity, olderThan: number, space: Space): Outcome<void> {
  const { context, store } = state;
  const standing = standingOf(state, identity);
  if (!standing.ok) return standing;
  if (standing.value.marker.phase === "abandoned") {
    context.report.note({ is: "abandoned/kept", name: identity.name, id: identity.id });
    return OK;
  }
  const intent = store.intent(identity);
  if (!intent.ok) return intent;
  if (standing.value.marker.phase !== "retired") {
    const held = reportLeftovers(context, standing.value, intent.value, null);
    if (held.ok) space.heldBytes += held.value;
    return held.ok ? OK : held;
  }
  const copies = isRun(intent.value.manifest) ? onlyCopiesIn(state, identity) : ok([]);
  if (!copies.ok) return copies;
  using audit = new Audit(context, intent.value);
  const contents = audit.contents();
  if (!contents.ok) return contents;
  space.heldBytes += totalSize(intent.value.manifest.entries) + totalSize(contents.value.unlisted);
  const reason = reasonToKeep(state, standing.value, intent.value, copies.value, olderThan);
  if (!reason.ok) return reason;
  if (reason.value !== null) {
    context.report.note(reason.value);
    return OK;
  }
  const assessed = assess(state, standing.value);
  if (!assessed.ok) return assessed;
  // Without `force`, an occupant in the claim is reported and stays.
  const freed = discard(state, assessed.value, false);
  if (!freed.ok) return freed;
  space.freedBytes += freed.value;
  space.heldBytes -= freed.value;
  return OK;
}

/** Lets go of the versions that NAME's `old` transactions have replaced, and of what the failed ones among them have left. */
function collectVersions(state: State, name: NotifierName, old: ReadonlySet<string>, space: Space): Outcome<void> {
  const pending = pendingIn(state);
  if (!pending.ok) return pending;
  const freed = pending.value.some(({ identity }) => identity?.name === name)
    ? ok(0)
    : letGo(state, name, ({ id }) => old.has(id));
  const held = freed.ok ? bytesPooled(state, name) : freed;
  if (!freed.ok || !held.ok) return held as Outcome<never>;
  space.freedBytes += freed.value;
  // In a preview all is still there, and is counted as held.
  space.heldBytes += held.value - (state.owner === null ? freed.value : 0);
  return OK;
}

function collectSpare(state: State, olderThan: number, space: Space): Outcome<unknown> {
  const spare = spareExecutableIn(state);
  if (spare === null) return OK;
  const isOld = state.context.host.now() - spare.usedAt >= olderThan;
  space[isOld ? "freedBytes" : "heldBytes"] += spare.bytes;
  if (isOld) state.context.report.noteChange();
  return isOld && state.owner !== null ? removeSpareExecutable(state.owner) : OK;
}

/** `olderThan` is in milliseconds. */
export function gcCommand(context: Context, olderThan: number): Outcome<void> {
  const { report } = context;
  return withState({ ...context, waitSeconds: 0 }, "own", (state) => {
    const space: Space = { heldBytes: 0, freedBytes: 0 };
    report.extras.space = space;
    const recovery = recoverPending(state, () => UNRELATED);
    if (!recovery.ok) return recovery;
    const settled = settledAmong(state, null);
    if (!settled.ok) return settled;
    const failures = recovery.value.stuck.map(({ failure }) => failure);
    const isOld = (identity: Identity): boolean => {
      const marker = state.store.markerOf(identity.id, identity);
      return marker.ok && context.host.now() - marker.value.time >= olderThan;
    };
    const old = new Set(settled.value.filter(isOld).map(({ id }) => id));
    for (const name of namesRun(state, settled.value)) {
      const collected = collectVersions(state, name, old, space);
      if (!collected.ok) failures.push(unfinished(collected.error));
    }
    for (const identity of settled.value) {
      const collected = collect(state, identity, olderThan, space);
      if (!collected.ok) failures.push(unfinished(collected.error));
    }

    const collected = collectSpare(state, olderThan, space);
    if (!collected.ok) failures.push(unfinished(collected.error));
    report.abridge(MAX_LISTED);
    return firstOf(failures, report);
  });
}
