import { isUnreadable } from "../../journal/store.js";
import { OK, type Outcome, ok, tryMap } from "../base/result.js";
import { reclaim } from "../engine/restore/reclaim.js";
import { afterRecovery, checkNoRun, pendingIn } from "../engine/restore/recover.js";
import { type State, withState } from "../engine/state/access.js";
import type { Context } from "../engine/state/context.js";
import { type Selector, selected, selectorText } from "../engine/state/selection.js";

/** Takes back the selected transactions' claims, wherever an administrator's work has left them. Gives how many. */
export function reclaimIn(state: State, selector: Selector): Outcome<number> {
  const free = checkNoRun(state, selector);
  const identities = free.ok ? selected(state, selector) : free;
  if (!identities.ok) return identities;
  const counts = tryMap(identities.value, (identity) => {
    const intent = state.store.intent(identity);
    // Without its records nothing can be known of a claim. Recovery reports that.
    return intent.ok ? reclaim(state, intent.value) : isUnreadable(intent.error) ? ok(0) : intent;
  });
  return counts.ok ? ok(counts.value.reduce((sum, count) => sum + count, 0)) : counts;
}

/** It comes before recovery, which may be waiting for that very claim. */
export function reclaimCommand(context: Context, selector: Selector): Outcome<void> {
  return withState(context, "own", (state) => {
    const count = reclaimIn(state, selector);
    if (!count.ok) return count;
    if (count.value === 0) context.report.note({ is: "nothing-to-do/reclaim", subject: selectorText(selector) });
    if (!context.dryRun || count.value === 0) return afterRecovery(state, selector, [], () => OK);
    const pending = pendingIn(state);
    if (pending.ok && pending.value.length > 0)
      context.report.warn({ is: "interrupted/preview", wayOut: ["reclaim", selectorText(selector)] });
    return pending.ok ? OK : pending;
  });
}
