import type { Identity } from "../../journal/layout.js";
import { outstandingOf } from "../../journal/marker.js";
import { PHASES } from "../../recovery/phases.js";
import { totalSize } from "../base/group.js";
import { codeOf, fail, firstOf, type Outcome, ok, type Problem, unfinished } from "../base/result.js";
import { Audit } from "../engine/audit/audit.js";
import { reportDisplaced, reportUnlisted } from "../engine/audit/audit-report.js";
import { type Assessment, assess, discard, onlyCopiesOf } from "../engine/audit/discard.js";
import { afterRecovery } from "../engine/restore/recover.js";
import { type State, withState } from "../engine/state/access.js";
import type { Context } from "../engine/state/context.js";
import { type Selector, selected, selectorText, similarTo, standingOf } from "../engine/state/selection.js";
import { letGo } from "../engine/versions/retention.js";

export function discardIn(state: State, selector: Selector, force: boolean): Outcome<void> {
  const { report } = state.context;
  const identities = selected(state, selector);
  if (!identities.ok) return identities;
  const failures: Problem[] = [];
  const doomed: Assessment[] = [];
  const space = { heldBytes: 0, freedBytes: 0 };
  report.extras.space = space;

  for (const identity of identities.value) {
    const standing = standingOf(state, identity);
    const phase = standing.ok ? standing.value.marker.phase : null;
    if (phase !== null && PHASES[phase].discard === null) continue;
    const assessed = standing.ok ? assess(state, standing.value) : standing;
    if (!assessed.ok) {
      // A transaction that is over has given its directories up. That they are out of reach now is no fault.
      if (phase !== "retired" && codeOf(assessed.error) === "not-mounted") report.note(assessed.error);
      else failures.push(assessed.error);
      continue;
    }
    const { intent, deletions, occupants, unlisted } = assessed.value;
    space.heldBytes += totalSize(unlisted);
    using audit = new Audit(state.context, intent);
    const wasLost = standing.ok && outstandingOf(standing.value.marker).lost;
    const found =
      standing.ok && phase !== "retired" ? reportDisplaced(audit, standing.value, true, state.listings) : ok(false);
    if (!found.ok) return found;
    // With --force, what is lost and cannot be found is given up.
    const lost = wasLost && (found.value || !force);
    if (phase === "retired" || deletions.length + occupants.length > 0 || lost !== wasLost)
      doomed.push({ ...assessed.value, lost });
    else reportUnlisted(identity.id, unlisted, report);
  }

  const subject = selectorText(selector);
  const [path, ...others] = force ? [] : doomed.flatMap(onlyCopiesOf);
  if (path !== undefined) return fail({ is: "only-copy", path, others: others.length, subject });
  for (const assessment of doomed) {
    const freed = discard(state, assessment, force);
    if (freed.ok) space.freedBytes += freed.value;
    else failures.push(freed.error);
  }
  // A version that is kept holds no only copy.
  const [first] = identities.value;
  const isMeant = ({ id }: Identity): boolean => identities.value.some((one) => one.id === id);
  const freed =
    first === undefined
      ? ok(0)
      : letGo(state, first.name, (identity, holds) => holds !== "a failed run" && isMeant(identity));
  if (freed.ok) space.freedBytes += freed.value;
  else failures.push(unfinished(freed.error, ["discard", subject]));
  if (doomed.length + failures.length + space.freedBytes > 0) return firstOf(failures, report);
  const similar = similarTo(state, selector);
  return similar.ok ? ok(report.note({ is: "nothing-to-do/discard", subject, similar: similar.value })) : similar;
}

export function discardCommand(context: Context, selector: Selector, force: boolean): Outcome<void> {
  return withState(context, "own", (state) =>
    afterRecovery(state, selector, [], () => discardIn(state, selector, force)),
  );
}
