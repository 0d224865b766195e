/** Discards every sealed retirement that is old enough and holds nothing irreplaceable. All else is kept, with its reason. */

import type { OnlyCopy } from "../../journal/install.js";
import type { Identity } from "../../journal/layout.js";
import { isRun } from "../../journal/manifest.js";
import type { Intent } from "../../journal/store.js";
import { totalSize } from "../base/group.js";
import { MAX_LISTED } from "../base/limits.js";
import { firstOf, OK, type Outcome, ok, type Problem, unfinished } from "../base/result.js";
import { Audit } from "../engine/audit/audit.js";
import { reportLeftovers } from "../engine/audit/audit-report.js";
import { onlyCopiesIn } from "../engine/audit/copies.js";
import { assess, discard } from "../engine/audit/discard.js";
import { recoverPending, settledAmong, UNRELATED } from "../engine/restore/recover.js";
import { type State, withState } from "../engine/state/access.js";
import type { Context } from "../engine/state/context.js";
import { kindOf } from "../engine/state/kinds.js";
import { type Standing, standingOf } from "../engine/state/selection.js";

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
    for (const identity of settled.value) {
      const collected = collect(state, identity, olderThan, space);
      if (!collected.ok) failures.push(unfinished(collected.error));
    }
    report.abridge(MAX_LISTED);
    return firstOf(failures, report);
  });
}
