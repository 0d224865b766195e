import { totalSize } from "../base/group.js";
import { type Failure, firstOf, type Outcome, refused } from "../base/problem.js";
import { OK, ok } from "../base/result.js";
import { counted } from "../base/text.js";
import { recoverFirst } from "../history/recover-first.js";
import { type Selector, selected, selectorText, standingOf } from "../history/selection.js";
import type { Context } from "../owner/context.js";
import { type Assessment, assess, discard } from "../owner/discard.js";
import { Owner, openState, type Reader } from "../owner/owner.js";
import { ensureSealed } from "../owner/phase.js";
import { reportStrangers } from "../owner/strangers.js";

/** Discards one assessed transaction, or previews that. Gives the bytes freed. */
export function discardAssessed(state: Reader, assessment: Assessment, force: boolean): Outcome<number> {
  const { transaction, intent, bytes, occupants, unlisted } = assessment;
  if (state instanceof Owner) {
    // The seal comes first: once the files are gone, nothing else says that the name is closed.
    const sealed =
      transaction.marker.phase === "retired" ? ensureSealed(state, transaction.name, transaction.sequence) : OK;
    return sealed.ok ? discard(state, assessment, force) : sealed;
  }
  const { report } = state.context;
  report.list(transaction, "planned", intent.manifest.entries);
  report.changed = true;
  reportStrangers(transaction.id, unlisted, report);
  return ok(bytes + totalSize(occupants));
}

export function discardCommand(context: Context, selector: Selector, force: boolean): Outcome<void> {
  const { report } = context;
  const opened = openState(context);
  if (!opened.ok) return opened;
  using state = opened.value;
  const recovered = recoverFirst(state, selector);
  if (!recovered.ok || recovered.value.previewEnds) return recovered.ok ? OK : recovered;
  const identities = selected(state, selector);
  if (!identities.ok) return identities;
  const failures: Failure[] = [];
  const doomed: Assessment[] = [];
  const space = { heldBytes: 0, freedBytes: 0 };
  report.extras.space = space;

  for (const identity of identities.value) {
    if (state === null) break;
    const standing = standingOf(state, identity);
    if (standing.ok && standing.value.marker.phase === "abandoned") continue;
    const assessed = standing.ok ? assess(state, standing.value, report) : standing;
    if (!assessed.ok) {
      // A transaction that is over has given its directories up. That they are out of reach now is no fault.
      const isOver = standing.ok && standing.value.marker.phase !== "retired";
      if (isOver && ["not-mounted", "unsafe-path"].includes(assessed.error.code)) report.note(assessed.error);
      else failures.push(assessed.error);
      continue;
    }
    const { transaction, deletions, occupants, unlisted } = assessed.value;
    space.heldBytes += totalSize(unlisted);
    if (transaction.marker.phase === "retired" || deletions.length + occupants.length > 0) doomed.push(assessed.value);
    else reportStrangers(identity.id, unlisted, report);
  }

  const [path, ...others] = doomed.flatMap(({ onlyCopies }) => onlyCopies);
  if (path !== undefined && !force) {
    const more = others.length > 0 ? `, like ${counted(others.length, "other file")}` : "";
    const message = `What is parked for ${path} is an only copy${more}: it matched no pin.`;
    return refused({
      code: "only-copy",
      path,
      message,
      advice: "If it can go for good",
      command: `discard ${selectorText(selector)} --force`,
    });
  }
  for (const assessment of doomed) {
    const freed = state === null ? ok(0) : discardAssessed(state, assessment, force);
    if (freed.ok) space.freedBytes += freed.value;
    else failures.push(freed.error);
  }
  if (!report.changed && failures.length === 0)
    report.note({ code: "nothing-to-do", message: `Nothing is parked for ${selectorText(selector)}.` });
  return firstOf(failures, report);
}
