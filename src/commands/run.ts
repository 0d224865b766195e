/**
 * `run`, step by step: survey, copy, COMMAND, then seal or undo. The marker stays `retired` in `pending/` all the while,
 * so if mothball or the machine dies before the seal, recovery restores.
 */

import { isSlash } from "../base/path.js";
import type { Outcome } from "../base/result.js";
import { expect, fail, ok } from "../base/result.js";
import type { CheckLine } from "../engine/handover/verify.js";
import { checkOf } from "../engine/handover/verify.js";
import type { CommandLine } from "../engine/install/command.js";
import { commandInstaller } from "../engine/install/command.js";
import type { StartInstaller } from "../engine/install/installer.js";
import { Installing } from "../engine/install/installer.js";
import { arrangeRecovery, withoutRescue } from "../engine/install/rescue.js";
import { causeOf, sealOrUndo } from "../engine/install/seal-or-undo.js";
import { addStopHooks } from "../engine/install/serving.js";
import type { Attempt } from "../engine/retire/attempt.js";
import { carryOut, finishAttempt } from "../engine/retire/attempt.js";
import { withPrepared } from "../engine/retire/prepare.js";
import type { RetireRequest, Wanted } from "../engine/retire/scope.js";
import { withState } from "../engine/state/access.js";
import type { Context } from "../engine/state/context.js";
import type { Owner } from "../engine/state/owner.js";
import type { Plan } from "../plan/plan.js";

export type RunRequest = Wanted & CommandLine & Pick<RetireRequest, "whenSealed">;

/** A committed transaction, and its installer. Unless it is `ready`, that is not to be run. */
export type Begun = { readonly installer: Installing; readonly ready: Outcome<unknown>; readonly plan: Plan };

/** Stops, parks and copies. Null if a second survey has found nothing to do. */
export function begin(owner: Owner, attempt: Attempt, start: StartInstaller): Outcome<Begun | null> {
  const id = owner.context.host.randomId();
  const arranged = arrangeRecovery(owner, id);
  const tried = arranged.ok ? carryOut(owner, attempt, id) : arranged;
  if (!tried.ok || tried.value === null) {
    const over = withoutRescue(owner, tried);
    owner.context.services.watchers.stopAll();
    return over.ok ? ok(null) : over;
  }
  if ("again" in tried.value) return begin(owner, tried.value.again, start);
  const installer = new Installing(owner, tried.value.transaction, start);
  const finished = finishAttempt(owner, attempt, tried.value);
  const { plan } = expect(attempt.seen.request.guarding, "a run guards");
  const ready = finished.ok ? addStopHooks(owner, tried.value.manifest) : fail(causeOf(finished.error));
  return ok({ installer, plan, ready });
}

/** A default plan inside another root is that root's text, and is not run on this machine. */
function checkFor({ rootPath, report }: Context, given: Plan, plan: Plan): CheckLine | null {
  if (plan.check === null || given.check !== null || isSlash(rootPath)) return checkOf(plan);
  report.skipCheck("it comes from a plan inside the root; name that file with --plan to run it");
  return null;
}

/** The lock is free while the installer runs, so that COMMAND can call mothball for other names. */
export function installAndConclude(
  context: Context,
  begun: Begun,
  request: Pick<Wanted, "given" | "ifModified">,
): Outcome<void> {
  using installer = begun.installer;
  const ran = installer.run(begun.ready);
  const { transaction, testimony } = installer;
  return withState(
    { ...context, ownRun: transaction.id, testimony, waitSeconds: Number.POSITIVE_INFINITY },
    "own",
    (state) => {
      const owner = expect(state.owner, "a run writes");
      const concluding = {
        check: checkFor(context, request.given, begun.plan),
        editsWin: request.ifModified !== "retire",
      };
      return withoutRescue(owner, sealOrUndo(state, owner, installer, ran, concluding));
    },
  );
}

export function runCommand(context: Context, request: RunRequest): Outcome<void> {
  const [program = ""] = request.words;
  const needs = context.launcher.needsOf(program, context.rootPath);
  if (needs === null) return fail({ is: "command-not-found", program });
  const install = { needs, command: request.words };
  const begun = withPrepared(context, { ...request, oldVersion: null, install }, ({ owner }, { attempt }) =>
    owner === null || attempt === null ? ok(null) : begin(owner, attempt, commandInstaller(request)),
  );
  if (!begun.ok) return begun;
  return begun.value === null
    ? ok(context.report.note({ is: "nothing-to-do/run", program }))
    : installAndConclude(context, begun.value, request);
}
