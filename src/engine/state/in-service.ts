/** What a NAME has in service. `run`, `retire-notifier` and `status` all ask here, so they cannot disagree. */

import type { Identity } from "../../../journal/layout.js";
import type { Manifest } from "../../../journal/manifest.js";
import { isRun } from "../../../journal/manifest.js";
import { isUnreadable } from "../../../journal/store.js";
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
  | { readonly is: "new"; readonly records: readonly Identity[] };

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
    const manifest: Outcome<Manifest | null> = isUndone ? readable(store.manifest(identity)) : ok(null);
    if (!manifest.ok) return manifest;
    const isBack = marker.value?.phase === "restored" || marker.value?.outstanding.wasBack === true;
    isUndone = isBack || manifest.value?.kind === "upgrade";
    if (!isUndone) holding.push(identity);
  }
  return ok(holding);
}

export function inService(state: State, name: NotifierName): Outcome<InService> {
  const newest = newestRetirement(state, { name });
  if (!newest.ok) return newest;
  if (isOpen(newest.value)) return ok({ is: "open", standing: newest.value });
  const seal = state.store.sealCovering(name, 0);
  if (!seal.ok || seal.value === null) return seal.ok ? ok({ is: "unknown" }) : seal;
  const sealed = sealedOnes(state, name);
  const holding = sealed.ok ? stillHolding(state, sealed.value) : sealed;
  if (!sealed.ok || !holding.ok) return holding as Outcome<never>;
  return ok(
    sealed.value.length > 0 && holding.value.length === 0 ? { is: "old" } : { is: "new", records: holding.value },
  );
}

/** The newest that any of these transactions brought. Null if no `run` made one of them. */
export function versionAmong({ store }: State, records: readonly Identity[]): Outcome<number | null> {
  for (const identity of records.toReversed()) {
    const manifest = readable(store.manifest(identity));
    if (!manifest.ok) return manifest;
    if (manifest.value !== null && isRun(manifest.value)) return ok(manifest.value.version);
  }
  return ok(null);
}

/** A number is used once, even if that version has been taken back. */
export function nextVersion(state: State, name: NotifierName): Outcome<number> {
  const sealed = sealedOnes(state, name);
  const last = sealed.ok ? versionAmong(state, sealed.value) : sealed;
  return last.ok ? ok((last.value ?? 0) + 1) : last;
}
