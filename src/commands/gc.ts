/** Discards every sealed retirement that is old enough and holds nothing irreplaceable. All else is kept, with its reason. */

import type { Identity } from "../../journal/layout.js";
import type { Intent } from "../../journal/store.js";
import { onlyCopiesIn } from "../../recovery/discard.js";
import { totalSize } from "../base/group.js";
import { MAX_LISTED } from "../base/limits.js";
import { type Failure, firstOf, type Outcome, type Problem, unfinished } from "../base/problem.js";
import { OK, ok } from "../base/result.js";
import { counted } from "../base/text.js";
import { type Standing, standingOf } from "../history/selection.js";
import type { Context } from "../owner/context.js";
import { assess } from "../owner/discard.js";
import { openState, type Reader } from "../owner/owner.js";
import { recoverPending, settledAmong } from "../owner/recover.js";
import { leftoversOf } from "../owner/strangers.js";
import { discardAssessed } from "./discard.js";

type Space = { heldBytes: number; freedBytes: number };

/** From the records alone, so that nothing is hashed only to be kept. */
function reasonToKeep(
  state: Reader,
  standing: Standing,
  { manifest }: Intent,
  olderThan: number,
): Outcome<Problem | null> {
  const { name, id, sequence, marker } = standing;
  const kept = `${name} (${id}) is kept`;
  const seal = state.store.sealCovering(name, sequence);
  if (!seal.ok) return seal;
  if (seal.value === null)
    return ok({ code: "unsealed", message: `${kept}: it is not sealed, so a rollback may still need it.` });
  const age = state.context.host.now() - Math.max(marker.time, seal.value.time);
  if (age < olderThan) {
    const when =
      age < 0 ? "at a time that is still in the future" : `only ${counted(Math.floor(age / 86_400_000), "day")} ago`;
    return ok({ code: "too-recent", message: `${kept}: it was sealed ${when}.` });
  }
  const path = manifest.entries.flatMap(onlyCopiesIn)[0];
  if (path === undefined) return ok(null);
  const message = `${kept}: it holds the only copy of ${path}, which matched no pin.`;
  return ok({
    code: "only-copy",
    path,
    message,
    advice: "If it can go for good",
    command: `discard uid:${id} --force`,
  });
}

function collect(state: Reader, identity: Identity, olderThan: number, space: Space): Outcome<void> {
  const { context, store } = state;
  const standing = standingOf(state, identity);
  if (!standing.ok) return standing;
  if (standing.value.marker.phase === "abandoned") {
    context.report.note({ code: "abandoned", message: `${identity.name} (${identity.id}) is kept: it was abandoned.` });
    return OK;
  }
  const intent = store.intent(identity);
  if (!intent.ok) return intent;
  if (standing.value.marker.phase !== "retired") {
    const held = leftoversOf(context, intent.value);
    if (held.ok) space.heldBytes += held.value;
    return held.ok ? OK : held;
  }
  space.heldBytes += totalSize(intent.value.manifest.entries);
  const reason = reasonToKeep(state, standing.value, intent.value, olderThan);
  if (!reason.ok) return reason;
  if (reason.value !== null) {
    context.report.note(reason.value);
    return OK;
  }
  const assessed = assess(state, standing.value, context.report);
  if (!assessed.ok) return assessed;
  // Without `force`, an occupant in the claim is reported and stays.
  const freed = discardAssessed(state, { ...assessed.value, occupants: [] }, false);
  if (!freed.ok) return freed;
  space.freedBytes += freed.value;
  space.heldBytes -= freed.value;
  return OK;
}

/** `olderThan` is in milliseconds. */
export function gcCommand(context: Context, olderThan: number): Outcome<void> {
  const { report } = context;
  const opened = openState({ ...context, waitSeconds: 0 });
  if (!opened.ok) return opened;
  using state = opened.value;
  const space: Space = { heldBytes: 0, freedBytes: 0 };
  report.extras.space = space;
  if (state === null) return OK;
  const stuck = recoverPending(state, () => []);
  if (!stuck.ok) return stuck;
  const identities = state.store.identities();
  const settled = identities.ok ? settledAmong(state, identities.value) : identities;
  if (!settled.ok) return settled;
  const failures: Failure[] = stuck.value.map(({ failure }) => failure);
  for (const identity of settled.value) {
    const collected = collect(state, identity, olderThan, space);
    if (!collected.ok) failures.push(unfinished(collected.error).error);
  }
  report.abridge(MAX_LISTED);
  return firstOf(failures, report);
}
