/** `retire-notifier`, and the same step of a maintainer script. */

import type { TransactionId } from "../base/names.js";
import type { Outcome } from "../base/result.js";
import { OK } from "../base/result.js";
import { arrangeRecovery, withoutRescue } from "../engine/install/rescue.js";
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

/** No package gives an account a boot unit, so its retirements bring their own rescue, as a `run` does. */
function retire(owner: Owner, attempt: Attempt): Outcome<void> {
  const { root, host, services } = owner.context;
  const id = host.randomId();
  if (root.domain.home === null) return retireAs(owner, attempt, id);
  const arranged = arrangeRecovery(owner, id);
  const done = withoutRescue(owner, arranged.ok ? retireAs(owner, attempt, id) : arranged);
  services.watchers.stopAll();
  return done;
}

function retireAs(owner: Owner, attempt: Attempt, id: TransactionId): Outcome<void> {
  const tried = carryOut(owner, attempt, id);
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
