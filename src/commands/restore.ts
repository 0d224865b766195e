import type { Permit } from "../../journal/marker.js";
import type { Outcome } from "../base/problem.js";
import { OK } from "../base/result.js";
import { recoverFirst } from "../history/recover-first.js";
import { newestRetirement, type Selector, selectorText } from "../history/selection.js";
import type { Context } from "../owner/context.js";
import { Owner, openState } from "../owner/owner.js";
import { ensureSealed } from "../owner/phase.js";
import { restore } from "../owner/restore.js";

export type RestoreRequest = {
  readonly selector: Selector;
  readonly sealed: boolean;
  readonly permits: readonly Permit[];
  /** From an aborting maintainer script: a retirement that a preinst made for another old version is not its to undo. */
  readonly onlyFor?: string;
};

export function restoreCommand(
  context: Context,
  { selector, sealed, permits, onlyFor }: RestoreRequest,
): Outcome<void> {
  const { report } = context;
  const opened = openState(context);
  if (!opened.ok) return opened;
  using state = opened.value;
  const recovered = recoverFirst(state, selector, permits);
  if (!recovered.ok || recovered.value.previewEnds) return recovered.ok ? OK : recovered;
  const newest = newestRetirement(state, selector);
  if (!newest.ok) return newest;
  const standing = newest.value;
  const text = selectorText(selector);
  if (state === null || standing?.marker.phase !== "retired") {
    const why = standing === null ? "nothing is retired under it" : `its newest retirement is ${standing.marker.phase}`;
    report.note({ code: "nothing-to-do", message: `Nothing to restore for ${text}: ${why}.` });
    return OK;
  }
  const durable =
    standing.sealed && state instanceof Owner ? ensureSealed(state, standing.name, standing.sequence) : OK;
  if (!durable.ok) return durable;
  if (standing.sealed && !sealed) {
    const manifest = state.store.manifest(standing);
    if (manifest.ok) report.list(standing, "sealed", manifest.value.entries);
    report.note({
      code: "sealed",
      message: `${text} is sealed, so it stays retired.`,
      advice: "If it really should come back",
      command: `restore ${text} --sealed`,
    });
    return OK;
  }
  if (onlyFor !== undefined) {
    const manifest = state.store.manifest(standing);
    if (!manifest.ok) return manifest;
    if ((manifest.value.oldVersion ?? onlyFor) !== onlyFor) {
      report.note({
        code: "nothing-to-do",
        message: `${text} stays retired: an earlier package retired it, and was unpacked.`,
      });
      return OK;
    }
  }
  return restore(state, standing, permits, `restore ${text}${standing.sealed ? " --sealed" : ""}`);
}
