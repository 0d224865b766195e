import type { Permit } from "../../journal/marker.js";
import { PHASES } from "../../recovery/phases.js";
import { OK, type Outcome, ok } from "../base/result.js";
import { type State, withState } from "../engine/access.js";
import type { Context } from "../engine/context.js";
import { afterRecovery } from "../engine/recover.js";
import { newestRetirement, type Selector, selectorText } from "../engine/selection.js";
import { undo } from "../engine/undo.js";

export type RestoreRequest = {
  readonly selector: Selector;
  readonly sealed: boolean;
  readonly permits: readonly Permit[];
  /** From an aborting maintainer script: a retirement that a preinst made for another old version is not its to undo. */
  readonly onlyFor?: string;
};

export function restoreIn(state: State, { selector, sealed, permits, onlyFor }: RestoreRequest): Outcome<void> {
  const { report } = state.context;
  const newest = newestRetirement(state, selector);
  if (!newest.ok) return newest;
  const standing = newest.value;
  const subject = selectorText(selector);
  if (standing === null || PHASES[standing.marker.phase].restore === null)
    return ok(report.note({ is: "nothing-to-do/restore", subject, phase: standing?.marker.phase ?? null }));
  const durable = standing.sealed ? (state.owner?.ensureSealed(standing.name, standing.sequence) ?? OK) : OK;
  if (!durable.ok) return durable;
  if (standing.sealed && !sealed) {
    const manifest = state.store.manifest(standing);
    if (manifest.ok) report.list(standing, "sealed", manifest.value.entries);
    return ok(report.note({ is: "sealed/restore", subject }));
  }
  if (onlyFor !== undefined) {
    const manifest = state.store.manifest(standing);
    if (!manifest.ok) return manifest;
    if ((manifest.value.oldVersion ?? onlyFor) !== onlyFor)
      return ok(report.note({ is: "nothing-to-do/unpacked", subject }));
  }
  return undo(state, standing, permits, ["restore", subject, ...(standing.sealed ? ["--sealed"] : [])]);
}

export function restoreCommand(context: Context, request: RestoreRequest): Outcome<void> {
  return withState(context, "own", (state) =>
    afterRecovery(state, request.selector, request.permits, () => restoreIn(state, request)),
  );
}
