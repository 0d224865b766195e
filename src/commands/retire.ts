/** `retire-notifier`, and the same step of a maintainer script. */

import type { Outcome } from "../base/result.js";
import { OK } from "../base/result.js";
import type { Stuck } from "../engine/restore/recover.js";
import type { Attempt } from "../engine/retire/attempt.js";
import { carryOut, finishAttempt } from "../engine/retire/attempt.js";
import type { Prepared } from "../engine/retire/prepare.js";
import { prepare, withPrepared } from "../engine/retire/prepare.js";
import type { RetireRequest } from "../engine/retire/scope.js";
import type { State } from "../engine/state/access.js";
import type { Context } from "../engine/state/context.js";
import type { Owner } from "../engine/state/owner.js";
import { sealAnyway, sealName } from "./seal.js";

function retire(owner: Owner, attempt: Attempt): Outcome<void> {
  const tried = carryOut(owner, attempt, owner.context.host.randomId());
  if (!tried.ok || tried.value === null) return tried.ok ? OK : tried;
  return "again" in tried.value ? retire(owner, tried.value.again) : finishAttempt(owner, attempt, tried.value);
}

/** The seal of an earlier package's retirement has waited until nothing can be refused any more. */
function sealAndRetire(state: State, { attempt, unpacked }: Prepared): Outcome<void> {
  const sealed =
    unpacked === null ? OK : sealName(state, unpacked.name, unpacked, { fallback: sealAnyway(state.context) });
  return sealed.ok && attempt !== null && state.owner !== null ? retire(state.owner, attempt) : sealed;
}

export function retireIn(state: State, request: RetireRequest, stuck: readonly Stuck[]): Outcome<void> {
  const prepared = prepare(state, request, stuck);
  return prepared.ok ? sealAndRetire(state, prepared.value) : prepared;
}

export function retireCommand(context: Context, request: RetireRequest): Outcome<void> {
  return withPrepared(context, request, sealAndRetire);
}
