import type { Manifest } from "../../journal/manifest.js";
import type { NotifierName } from "../base/names.js";
import { expect, fail, OK, type Outcome, ok, unfinished } from "../base/result.js";
import { type State, withState } from "../engine/access.js";
import type { Context } from "../engine/context.js";
import type { Owner } from "../engine/owner.js";
import { afterRecovery } from "../engine/recover.js";
import { recordedIn, syncInstalled, syncLinks } from "../engine/running.js";
import { isOpen, newestRetirement, type Selector, type Standing, selected } from "../engine/selection.js";

/** `lenient` is for a package: enabled means running, and a handover that fails is a warning, since dpkg will not unwind. */
export type Handing = "strict" | "lenient" | "none";

function handOver(owner: Owner, manifest: Manifest, handing: Handing): Outcome<void> {
  const { host, services, report } = owner.context;
  const handsOver = handing !== "none" && (manifest.handovers ?? []).length > 0;
  // dpkg and rpm have synced their own files.
  const installed = handing === "strict" && (handsOver || manifest.run) ? syncInstalled(owner, manifest) : OK;
  if (!installed.ok || !handsOver) return installed;
  host.holdSignals();
  const linked = services.handOver(recordedIn(manifest), handing === "lenient");
  if (!linked.ok) return handing === "lenient" ? ok(report.warn(linked.error)) : linked;
  const synced = syncLinks(owner, "a successor's links", linked.value);
  if (synced.ok) return OK;
  report.noteChange();
  return fail(unfinished(synced.error, ["seal", manifest.name]));
}

function foresee({ services, report }: Context, manifest: Manifest, handing: Handing): Outcome<void> {
  const foreseen = handing === "none" ? OK : services.foreseeHandOver(recordedIn(manifest));
  return foreseen.ok || handing === "strict" ? foreseen : ok(report.warn(foreseen.error));
}

/** Seals `open` if there is one, and closes the name either way. Without an owner it is a preview. */
export function sealName(
  { context, store, owner }: State,
  name: NotifierName,
  open: Standing | null,
  handing: Handing,
): Outcome<void> {
  const { report, dryRun } = context;
  const manifest = open === null ? ok(null) : store.manifest(open);
  if (!manifest.ok) return manifest;
  const through = open?.sequence ?? 0;
  const existing = store.sealCovering(name, through);
  if (!existing.ok) return existing;
  if (manifest.value !== null) {
    const handed =
      owner === null ? foresee(context, manifest.value, handing) : handOver(owner, manifest.value, handing);
    if (!handed.ok) return handed;
  }
  const sealed = owner?.ensureSealed(name, through) ?? OK;
  // The successor has taken over, so a seal that could not be written no longer leaves all as it was.
  if (!sealed.ok) return manifest.value?.handovers?.length ? fail(unfinished(sealed.error, ["seal", name])) : sealed;
  if (existing.value === null) report.noteChange();
  if (open !== null) report.list(open, dryRun ? "planned" : "sealed", manifest.value);
  else
    report.note(
      existing.value === null ? { is: "sealed/closed", name, preview: dryRun } : { is: "sealed/already", name },
    );
  return OK;
}

export function sealIn(state: State, selector: Selector, handing: Handing): Outcome<void> {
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
  if (isOpen(standing)) return sealName(state, name, standing, handing);
  const open = "id" in selector ? newestRetirement(state, { name }) : ok(null);
  if (!open.ok) return open;
  if (!("id" in selector) || !isOpen(open.value)) return sealName(state, name, null, handing);
  // An ID names one transaction, and a newer one of that name is open.
  return ok(state.context.report.note({ is: "nothing-to-do/seal", id: selector.id, name, open: open.value.id }));
}

export function sealCommand(context: Context, selector: Selector, handing: Handing = "strict"): Outcome<void> {
  return withState(context, "id" in selector ? "own" : "create", (state) =>
    afterRecovery(state, selector, [], () => sealIn(state, selector, handing)),
  );
}
