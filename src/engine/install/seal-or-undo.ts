/** How a `run` ends once COMMAND has: hand over, verify, and seal. If COMMAND or any of those fails, the install is undone. */

import type { Manifest } from "../../../journal/manifest.js";
import type { Outcome, Problem } from "../../base/result.js";
import { fail, OK, unfinished } from "../../base/result.js";
import { warnOfDecay } from "../audit/audit-report.js";
import { changesNothing } from "../handover/hand-over.js";
import type { TakenOver } from "../handover/take-over.js";
import { finishTakeOver, takeOver } from "../handover/take-over.js";
import type { CheckLine } from "../handover/verify.js";
import { verify } from "../handover/verify.js";
import { undoRun } from "../restore/restore-reasons.js";
import type { State } from "../state/access.js";
import { versionAfter } from "../state/in-service.js";
import type { Owner } from "../state/owner.js";
import type { Standing } from "../state/selection.js";
import { standingOf } from "../state/selection.js";
import { clearUp } from "./clear-up.js";
import type { Installing } from "./installer.js";
import { removeStopHooks } from "./serving.js";

export type Concluding = {
  readonly check: CheckLine | null;
  /** An edited unit or cron file stays in force. */
  readonly editsWin: boolean;
};

/** The restore that follows finishes whatever was left unfinished. */
export const causeOf = (problem: Problem): Problem => (problem.is === "cause/unfinished" ? problem.cause : problem);

function versionBefore({ kind, currentUnits }: Manifest): "old" | "previous" | "nothing" {
  if (kind === "retirement") return "old";
  return kind === "upgrade" || currentUnits.some(({ managed }) => managed) ? "previous" : "nothing";
}

/** The restore looks at the version that it has put back, as the seal would have at the new one. Exit 1 needs that to pass. */
function undo(
  state: State,
  standing: Standing,
  manifest: Manifest,
  installer: Installing,
  failure: Problem,
): Outcome<void> {
  const calm = installer.endSteps();
  const undone = calm.ok ? undoRun(state, standing, []) : calm;
  if (undone.ok) return fail({ is: "cause/restored", cause: causeOf(failure), to: versionBefore(manifest) });
  state.context.report.warn(failure);
  // The transaction is over, so recovery would have nothing to add.
  return undone.error.is === "still-differs/product" ? undone : fail(unfinished(undone.error));
}

/** The seal is the commit, so nothing that fails from here on is undone. */
function afterSeal(
  state: State,
  owner: Owner,
  standing: Standing,
  { manifest, installed, handed }: TakenOver,
): Outcome<void> {
  const { report } = state.context;
  const intent = state.store.intent(standing);
  const cleared = intent.ok ? clearUp(state, owner, standing, intent.value) : intent;
  report.list(standing, "sealed", intent.ok ? intent.value.manifest : manifest);
  if (!cleared.ok) return fail(unfinished(cleared.error));
  warnOfDecay(state, standing);
  if (installed.isIdle && changesNothing(handed.plan)) report.noteIdle();
  const version = versionAfter(state.store, manifest);
  if (version.ok) report.extras.inService = [{ name: manifest.name, version: version.value }];
  return OK;
}

/** `ran` is how COMMAND has ended. */
export function sealOrUndo(
  state: State,
  owner: Owner,
  installer: Installing,
  ran: Outcome<void>,
  { check, editsWin }: Concluding,
): Outcome<void> {
  const { id, name, sequence } = installer.transaction;
  const standing = standingOf(state, installer.transaction);
  if (!standing.ok) return fail(unfinished(standing.error));
  // Another executable's `recover --abandon` may have ended this one.
  if (standing.value.marker.phase !== "retired") return fail(unfinished({ is: "interrupted/run", id, name }));
  const manifest = state.store.manifest(installer.transaction);
  if (!manifest.ok) return fail(unfinished(manifest.error));
  const failed = (failure: Problem): Outcome<void> => undo(state, standing.value, manifest.value, installer, failure);

  if (!ran.ok) return failed(ran.error);
  const unhooked = removeStopHooks(owner, manifest.value);
  if (!unhooked.ok) return failed(unhooked.error);
  const taken = takeOver(state, owner, manifest.value, editsWin);
  if (!taken.ok) return failed(taken.error);
  const verified = verify(state.context, taken.value.handed, check);
  if (!verified.ok) return failed(verified.error);
  const finished = finishTakeOver(owner, taken.value);
  if (!finished.ok) return failed(finished.error);
  const sealed = owner.ensureSealed(name, sequence);
  if (sealed.ok) return afterSeal(state, owner, standing.value, taken.value);
  // A seal that was written but not synced may be the one that a power cut leaves.
  const found = state.store.sealCovering(name, sequence);
  return found.ok && found.value === null ? failed(sealed.error) : fail(unfinished(sealed.error));
}
