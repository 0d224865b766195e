import type { NotifierName } from "../base/names.js";
import { expect, OK, type Outcome, ok } from "../base/result.js";
import { type State, withState } from "../engine/access.js";
import type { Context } from "../engine/context.js";
import { afterRecovery } from "../engine/recover.js";
import { isOpen, newestRetirement, type Selector, type Standing, selected } from "../engine/selection.js";

/** Seals `open` if there is one, and closes the name either way. Without an owner it is a preview. */
export function sealName({ context, store, owner }: State, name: NotifierName, open: Standing | null): Outcome<void> {
  const { report, dryRun } = context;
  const manifest = open === null ? ok(null) : store.manifest(open);
  if (!manifest.ok) return manifest;
  const through = open?.sequence ?? 0;
  const existing = store.sealCovering(name, through);
  if (!existing.ok) return existing;
  const sealed = owner?.ensureSealed(name, through) ?? OK;
  if (!sealed.ok) return sealed;
  if (existing.value === null) report.noteChange();
  if (open !== null) report.list(open, dryRun ? "planned" : "sealed", manifest.value?.entries);
  else
    report.note(
      existing.value === null ? { is: "sealed/closed", name, preview: dryRun } : { is: "sealed/already", name },
    );
  return OK;
}

export function sealIn(state: State, selector: Selector): Outcome<void> {
  const identities = selected(state, selector);
  if (!identities.ok) return identities;
  const name = "name" in selector ? selector.name : expect(identities.value[0], "a selected ID exists").name;
  const newest = newestRetirement(state, selector);
  if (!newest.ok) return newest;
  const standing = newest.value;
  if (standing?.marker.phase === "retired" && standing.sealed) {
    const manifest = state.store.manifest(standing);
    if (manifest.ok) state.context.report.list(standing, "sealed", manifest.value.entries);
  }
  return sealName(state, name, isOpen(standing) ? standing : null);
}

export function sealCommand(context: Context, selector: Selector): Outcome<void> {
  return withState(context, "id" in selector ? "own" : "create", (state) =>
    afterRecovery(state, selector, [], () => sealIn(state, selector)),
  );
}
