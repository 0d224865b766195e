import type { Manifest } from "../../journal/manifest.js";
import type { NotifierName } from "../base/names.js";
import { codeOf, expect, fail, OK, type Outcome, ok, type Problem, unfinished } from "../base/result.js";
import { planHandOver, revertHandOver } from "../engine/handover/hand-over.js";
import { finishTakeOver, takeOver } from "../engine/handover/take-over.js";
import type { CheckLine } from "../engine/handover/verify.js";
import { verify } from "../engine/handover/verify.js";
import { afterRecovery } from "../engine/restore/recover.js";
import { type State, withState } from "../engine/state/access.js";
import type { Context } from "../engine/state/context.js";
import { isOpen, newestRetirement, type Selector, type Standing, selected } from "../engine/state/selection.js";

/** What the caller says of a seal. A null `settle` is the one that the retirement recorded. */
export type Sealing = {
  readonly settle?: number | null;
  readonly check?: CheckLine | null;
  readonly fallback?: Fallback;
};

/** All that must be true before an open retirement is sealed. Without an owner, only what can be foreseen of that. */
function proveSuccessors(state: State, recorded: Manifest, { settle = null, check = null }: Sealing): Outcome<void> {
  const { owner } = state;
  const manifest = settle === null ? recorded : { ...recorded, settleMs: Math.round(1000 * settle) };
  if (owner === null) {
    const plan = planHandOver(state, manifest);
    return plan.ok ? OK : plan;
  }
  const taken = takeOver(state, owner, manifest, true);
  if (!taken.ok) return taken;
  const verified = verify(state.context, taken.value.handed, check);
  const { handed } = taken.value;
  if (!verified.ok && !handed.plan.replacesPackage) return revertHandOver(owner, manifest, handed, verified.error);
  if (!verified.ok) state.context.report.warn({ is: "cause/no-way-back", cause: verified.error });
  return finishTakeOver(owner, taken.value);
}

/** What becomes of a failure to take over: whether NAME is sealed all the same, or else how the command ends. */
export type Fallback = (open: Standing, manifest: Manifest, failure: Problem) => Outcome<"seal" | "done">;

/** dpkg would not unwind. Only a failing disk fails the script, so that dpkg runs it again. */
export function sealAnyway({ report }: Context): Fallback {
  return (_open, _manifest, failure) => {
    if (codeOf(failure) === "io-error") return fail(failure);
    report.warn(failure);
    return ok("seal");
  };
}

const giveUp: Fallback = (_open, _manifest, failure) => fail(failure);

/** Seals `open` if there is one, and closes the name either way. Without an owner it is a preview. */
export function sealName(
  state: State,
  name: NotifierName,
  open: Standing | null,
  sealing: Sealing = {},
): Outcome<void> {
  const { fallback = giveUp } = sealing;
  const { context, store, owner } = state;
  const { report, dryRun } = context;
  const manifest = open === null ? ok(null) : store.manifest(open);
  if (!manifest.ok) return manifest;
  const through = open?.sequence ?? 0;
  const existing = store.sealCovering(name, through);
  if (!existing.ok) return existing;
  if (open !== null && manifest.value !== null) {
    const taken = proveSuccessors(state, manifest.value, sealing);
    const then = taken.ok ? ok("seal") : fallback(open, manifest.value, taken.error);
    if (!then.ok || then.value === "done") return then.ok ? OK : then;
  }
  const sealed = owner?.ensureSealed(name, through) ?? OK;
  // The successor has taken over, so a seal that could not be written no longer leaves all as it was.
  if (!sealed.ok) return manifest.value?.handovers.length ? fail(unfinished(sealed.error, ["seal", name])) : sealed;
  if (existing.value === null) report.noteChange();
  if (open !== null) report.list(open, dryRun ? "planned" : "sealed", manifest.value);
  else
    report.note(
      existing.value === null ? { is: "sealed/closed", name, preview: dryRun } : { is: "sealed/already", name },
    );
  return OK;
}

export function sealIn(state: State, selector: Selector, sealing: Sealing): Outcome<void> {
  const identities = selected(state, selector);
  if (!identities.ok) return identities;
  const name = "name" in selector ? selector.name : expect(identities.value[0], "a selected ID exists").name;
  const newest = newestRetirement(state, selector);
  if (!newest.ok) return newest;
  const standing = newest.value;
  if (standing?.marker.phase === "retired" && standing.sealed) {
    const manifest = state.store.manifest(standing);
    if (manifest.ok) state.context.report.list(standing, "sealed", manifest.value);
  }
  if (isOpen(standing)) return sealName(state, name, standing, sealing);
  const open = "id" in selector ? newestRetirement(state, { name }) : ok(null);
  if (!open.ok) return open;
  if (!("id" in selector) || !isOpen(open.value)) return sealName(state, name, null);
  // An ID names one transaction, and a newer one of that name is open.
  return ok(state.context.report.note({ is: "nothing-to-do/seal", id: selector.id, name, open: open.value.id }));
}

export function sealCommand(context: Context, selector: Selector, sealing: Sealing): Outcome<void> {
  return withState(context, "id" in selector ? "own" : "create", (state) =>
    afterRecovery(state, selector, [], () => sealIn(state, selector, sealing)),
  );
}
