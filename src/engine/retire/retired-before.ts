/** What a sealed NAME knows of its notifier, for an install that may take only what it recognises. */

import type { Sha256 } from "../../base/digest.js";
import type { NotifierName } from "../../base/names.js";
import { type Outcome, ok } from "../../base/result.js";
import type { State } from "../state/access.js";
import { selected } from "../state/selection.js";

export type RetiredBefore = {
  readonly digests: ReadonlySet<Sha256>;
  /** Directories that overlayfs would not move. They are retired already, and hold their own claims. */
  readonly emptied: ReadonlySet<string>;
};

/** An unreadable manifest recognises nothing. */
export function retiredBefore(state: State, name: NotifierName): Outcome<RetiredBefore> {
  const identities = selected(state, { name });
  if (!identities.ok) return identities;
  const known = { digests: new Set<Sha256>(), emptied: new Set<string>() };
  for (const identity of identities.value) {
    const marker = state.store.markerOf(identity.id, identity);
    if (!marker.ok || marker.value.phase === "rolled-back") continue;
    const manifest = state.store.manifest(identity);
    if (!manifest.ok) continue;
    for (const { sha256 } of manifest.value.entries) known.digests.add(sha256);
    if (marker.value.phase === "retired") for (const { path } of manifest.value.emptied) known.emptied.add(path);
  }
  return ok(known);
}
