import type { NotifierName } from "../base/names.js";
import type { Outcome } from "../base/problem.js";
import { expect, OK, ok } from "../base/result.js";
import { recoverFirst } from "../history/recover-first.js";
import { isOpen, newestRetirement, type Selector, type Standing, selected } from "../history/selection.js";
import type { Context } from "../owner/context.js";
import { Owner, openState, type Reader } from "../owner/owner.js";
import { ensureSealed } from "../owner/phase.js";

/** Seals `open` if there is one, and closes the name either way. Without an owner it is a preview. */
export function sealName(
  context: Context,
  state: Reader | null,
  name: NotifierName,
  open: Standing | null,
): Outcome<void> {
  const { report } = context;
  const manifest = state === null || open === null ? ok(null) : state.store.manifest(open);
  if (!manifest.ok) return manifest;
  const through = open?.sequence ?? 0;
  const existing = state?.store.sealCovering(name, through) ?? ok(null);
  if (!existing.ok) return existing;
  const sealed = state instanceof Owner ? ensureSealed(state, name, through) : OK;
  if (!sealed.ok) return sealed;
  report.changed ||= existing.value === null;
  if (open !== null) report.list(open, context.dryRun ? "planned" : "sealed", manifest.value?.entries);
  else if (existing.value !== null) report.note({ code: "sealed", message: `${name} is sealed already.` });
  else
    report.note({
      code: "sealed",
      message: `${name} has no open retirement; the name ${context.dryRun ? "would be" : "is now"} closed.`,
    });
  return OK;
}

export function sealCommand(context: Context, selector: Selector): Outcome<void> {
  const opened = context.dryRun || "id" in selector ? openState(context) : Owner.ofAny(context);
  if (!opened.ok) return opened;
  using state: Reader | null = opened.value;
  const identities = selected(state, selector);
  if (!identities.ok) return identities;
  const name = "name" in selector ? selector.name : expect(identities.value[0], "a selected ID exists").name;
  const recovered = recoverFirst(state, selector);
  if (!recovered.ok || recovered.value.previewEnds) return recovered.ok ? OK : recovered;
  const newest = newestRetirement(state, selector);
  if (!newest.ok) return newest;
  const standing = newest.value;
  if (standing?.marker.phase === "retired" && standing.sealed) {
    const manifest = state?.store.manifest(standing);
    if (manifest?.ok) context.report.list(standing, "sealed", manifest.value.entries);
  }
  return sealName(context, state, name, isOpen(standing) ? standing : null);
}
