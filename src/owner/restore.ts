import type { Permit } from "../../journal/marker.js";
import type { Transaction } from "../../journal/store.js";
import { decidePutBack } from "../../recovery/put-back.js";
import { type Outcome, unfinished } from "../base/problem.js";
import { OK, ok } from "../base/result.js";
import { gather } from "./gather.js";
import { blockedBy } from "./obstacles.js";
import { Owner, type Reader } from "./owner.js";
import { enterPhase } from "./phase.js";
import { announce, putBack, reportSkipped, type Steps } from "./put-back.js";
import { Sites } from "./sites.js";

function previewReplacements(state: Reader, steps: Steps): void {
  for (const { action, entry } of steps) {
    if (!action.startsWith("replace")) continue;
    const message = `What is at ${entry.path} would be moved aside and kept.`;
    state.context.report.warn({ code: "occupant-parked", path: entry.path, message });
  }
}

/**
 * Returns a transaction's entries to their paths: a retirement at rest, or one that a crash left
 * `retiring` or `restoring`. Given only a reader, it is a preview. `again` is the command to repeat.
 */
export function restore(
  state: Reader,
  transaction: Transaction,
  permits: readonly Permit[],
  again: string,
): Outcome<void> {
  const { root, host, report } = state.context;
  const intent = state.store.intent(transaction);
  if (!intent.ok) return intent;
  const { entries, name } = intent.value.manifest;
  const { phase } = transaction.marker;
  const atRest = phase === "retired";
  const granted = [...new Set([...transaction.marker.permits, ...permits])].sort();
  using sites = new Sites(root, intent.value);

  const evidence = gather(sites, host);
  if (!evidence.ok) return evidence;
  const decision = decidePutBack(evidence.value.sightings, {
    from: atRest ? "at-rest" : "interrupted",
    replace: granted.includes("replace"),
    partial: granted.includes("partial"),
  });
  if (!decision.go) {
    const wayOut = (needed: string[]): string => {
      const flags = new Set([...needed, ...permits.map((permit) => `--${permit}`)]);
      return [atRest ? again : flags.has("--partial") ? `restore ${name}` : "recover", ...flags].join(" ");
    };
    return blockedBy(intent.value, decision.blocked, { warnings: report, untouched: atRest, wayOut });
  }
  const writable = sites.each(({ parent }) => parent?.checkWritable() ?? OK);
  if (!writable.ok) return writable;
  announce(decision.steps, report);

  if (!(state instanceof Owner)) {
    previewReplacements(state, decision.steps);
    report.list(transaction, "planned", entries);
    report.changed = true;
    return reportSkipped(sites, decision.steps, report);
  }
  const isNew = atRest || granted.length > transaction.marker.permits.length;
  const working = isNew ? enterPhase(state, transaction, atRest ? "restoring" : phase, granted) : ok(transaction);
  if (!working.ok) return working;
  report.changed = true;
  report.list(transaction, phase === "retiring" ? phase : "restoring", entries);
  // A killed owner's moves may be only in the cache, and the steps rely on them.
  const synced = atRest ? OK : sites.syncAll();
  const done = synced.ok ? putBack(state, working.value, sites, decision.steps) : synced;
  return done.ok ? reportSkipped(sites, decision.steps, report) : unfinished(done.error);
}
