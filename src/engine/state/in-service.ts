/** What a NAME has in service. `run`, `retire-notifier` and `status` all ask here, so they cannot disagree. */

import type { Identity } from "../../../journal/layout.js";
import type { Manifest } from "../../../journal/manifest.js";
import { isRun } from "../../../journal/manifest.js";
import { isUnreadable, type Store } from "../../../journal/store.js";
import type { NotifierName } from "../../base/names.js";
import type { Outcome } from "../../base/result.js";
import { ok, tryMap } from "../../base/result.js";
import type { State } from "./access.js";
import type { Standing } from "./selection.js";
import { isOpen, newestRetirement, ownSealOf, selected } from "./selection.js";

export type InService =
  /** Nothing of it has been sealed, so whatever is there is not mothball's doing. */
  | { readonly is: "unknown" }
  /** An install is between its retirement and its seal. */
  | { readonly is: "open"; readonly standing: Standing }
  /** What was retired has been put back after its seal. */
  | { readonly is: "old" }
  /** `records` are the sealed transactions that still hold, oldest first. A name can be closed without any. */
  | { readonly is: "new"; readonly records: readonly Identity[] }
  /** What those had put in place has been parked since. */
  | { readonly is: "uninstalled"; readonly records: readonly Identity[]; readonly isFinal: boolean };

/** The transactions that a seal has made final, oldest first. */
export function sealedOnes(state: State, name: NotifierName): Outcome<Identity[]> {
  const identities = selected(state, { name });
  if (!identities.ok) return identities;
  const seals = tryMap(identities.value, (identity) => ownSealOf(state, identity));
  return seals.ok ? ok(identities.value.filter((_, at) => seals.value[at] !== null)) : seals;
}

/** Null if it cannot be read. */
function readable<T>(record: Outcome<T>): Outcome<T | null> {
  return !record.ok && isUnreadable(record.error) ? ok(null) : record;
}

/** A retirement that has been put back takes the upgrades that built on it along. */
function stillHolding({ store }: State, sealed: readonly Identity[]): Outcome<Identity[]> {
  const holding: Identity[] = [];
  let isUndone = false;
  for (const identity of sealed) {
    const marker = readable(store.markerOf(identity.id, identity));
    if (!marker.ok) return marker;
    const isBack = marker.value?.phase === "restored" || marker.value?.outstanding.wasBack === true;
    const manifest: Outcome<Manifest | null> = isUndone || isBack ? readable(store.manifest(identity)) : ok(null);
    if (!manifest.ok) return manifest;
    if (manifest.value?.kind === "uninstall") continue;
    isUndone = isBack || manifest.value?.kind === "upgrade";
    if (!isUndone) holding.push(identity);
  }
  return ok(holding);
}

export function inService(state: State, name: NotifierName): Outcome<InService> {
  const newest = newestRetirement(state, { name });
  if (!newest.ok) return newest;
  const last = newest.value === null ? ok(null) : readable(state.store.manifest(newest.value));
  if (!last.ok) return last;
  const isUninstalled = last.value?.kind === "uninstall";
  if (isOpen(newest.value) && !isUninstalled) return ok({ is: "open", standing: newest.value });
  const seal = state.store.sealCovering(name, 0);
  if (!seal.ok || seal.value === null) return seal.ok ? ok({ is: "unknown" }) : seal;
  const sealed = sealedOnes(state, name);
  const holding = sealed.ok ? stillHolding(state, sealed.value) : sealed;
  if (!sealed.ok || !holding.ok) return holding as Outcome<never>;
  if (isUninstalled) return ok({ is: "uninstalled", records: holding.value, isFinal: !isOpen(newest.value) });
  return ok(
    sealed.value.length > 0 && holding.value.length === 0 ? { is: "old" } : { is: "new", records: holding.value },
  );
}

/** What a sealed `run` left in service. An upgrade that changed nothing brought no version of its own. */
export function versionAfter(store: Store, manifest: Manifest): Outcome<number | null> {
  const install = readable(store.install(manifest));
  return install.ok
    ? ok(install.value?.isIdle ? (manifest.run?.replaces ?? manifest.version) : manifest.version)
    : install;
}

/** Null if no `run` made one of these. */
export function newestRunAmong(store: Store, records: readonly Identity[]): Outcome<Manifest | null> {
  for (const identity of records.toReversed()) {
    const manifest = readable(store.manifest(identity));
    if (!manifest.ok || (manifest.value !== null && isRun(manifest.value))) return manifest;
  }
  return ok(null);
}

/** Null unless a `run` has installed what is there. */
export function versionInService({ store }: State, now: InService): Outcome<number | null> {
  const run = now.is === "new" ? newestRunAmong(store, now.records) : ok(null);
  return run.ok && run.value !== null ? versionAfter(store, run.value) : (run as Outcome<null>);
}

/** A number is used once, even if that version has been taken back. */
export function highestVersion(state: State, name: NotifierName): Outcome<number> {
  const sealed = sealedOnes(state, name);
  const run = sealed.ok ? newestRunAmong(state.store, sealed.value) : sealed;
  if (!run.ok || run.value === null) return run.ok ? ok(0) : run;
  const version = versionAfter(state.store, run.value);
  return version.ok ? ok(Math.max(version.value ?? 0, run.value.run?.highest ?? 0)) : version;
}
