/** The recovery that comes before any command on a NAME. */

import type { Identity } from "../../journal/layout.js";
import type { Permit } from "../../journal/marker.js";
import { firstOf, type Outcome } from "../base/problem.js";
import { ok } from "../base/result.js";
import type { Reader } from "../owner/owner.js";
import { pendingIn, recoverPending, type Stuck } from "../owner/recover.js";
import { type Selector, selects } from "./selection.js";

export type Recovered = {
  /** Other names' transactions that are still stuck. They have been reported. */
  readonly stuck: readonly Stuck[];
  /** In a preview: the selected transaction needs recovery first, and what comes after cannot be foreseen. */
  readonly previewEnds: boolean;
};

/** Finishes what a crash left. Fails if the selected transactions themselves are stuck. */
export function recoverFirst(
  state: Reader | null,
  selector: Selector,
  permits: readonly Permit[] = [],
): Outcome<Recovered> {
  if (state === null) return ok({ stuck: [], previewEnds: false });
  const { report, dryRun } = state.context;
  const pending = pendingIn(state);
  if (!pending.ok) return pending;
  const stuck = recoverPending(state, (identity) => (selects(selector, identity) ? permits : []));
  if (!stuck.ok) return stuck;
  const isOwn = ({ identity }: { identity: Identity | null }): boolean => selects(selector, identity);
  for (const other of stuck.value) if (!isOwn(other)) report.warn(other.failure);
  const own = firstOf(
    stuck.value.filter(isOwn).map(({ failure }) => failure),
    report,
  );
  return own.ok ? ok({ stuck: stuck.value, previewEnds: dryRun && pending.value.some(isOwn) }) : own;
}
