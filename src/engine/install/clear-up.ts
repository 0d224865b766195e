/** After the seal of a `run`: the copies that are not needed go, and so does what earlier upgrades left. It can be repeated. */

import { SCRATCH } from "../../../journal/claim.js";
import type { InMirror, InstallRecord } from "../../../journal/install.js";
import { type Identity, INVENTORY } from "../../../journal/layout.js";
import { isRun } from "../../../journal/manifest.js";
import { type Intent, isUnreadable, type Transaction } from "../../../journal/store.js";
import type { RootedPath } from "../../base/path.js";
import { OK, type Outcome, ok, tryEach } from "../../base/result.js";
import { deleteFromClaim } from "../../changes/delete-from-claim.js";
import { sweep } from "../../changes/guard/mirror.js";
import { Sites } from "../../changes/sites.js";
import type { State } from "../state/access.js";
import { claimStates } from "../state/observe.js";
import type { Owner } from "../state/owner.js";
import { ownSealOf, selected } from "../state/selection.js";
import { dropDataCopies } from "./keep-data.js";
import { guardedClaims } from "./take-copies.js";

function dropAllBut({ root }: Owner, sites: Sites, staying: readonly InMirror[]): Outcome<void> {
  const kept = new Set(staying.map(({ path }) => path));
  return tryEach(guardedClaims(sites.intent.manifest), (directory) => {
    const site = sites.at(directory);
    if (!site.ok) return site;
    const { parent, claim } = site.value;
    if (parent === null || claim === null) return root.sync("a killed owner's removal of a mirror", parent);
    const gone = sweep(root, claim, (path) => ok(!kept.has(path)));
    const cleared = gone.ok ? deleteFromClaim(root, claim, SCRATCH) : gone;
    const removed = cleared.ok ? root.removeIfEmpty(parent, sites.nameIn(directory)) : cleared;
    sites.forget(directory);
    const now = removed.ok ? sites.at(directory) : removed;
    return now.ok ? root.sync("the copies' removal after a seal", now.value.claim ?? now.value.parent) : now;
  });
}

/**
 * A version that it did not apply goes once a later install has written that path too. Until then it could be somebody's edit. If the
 * transaction then holds nothing, and retired nothing, it is forgotten.
 */
function supersede(state: State, owner: Owner, identity: Identity, later: InstallRecord | null): Outcome<unknown> {
  const { store, context } = state;
  const marker = store.markerOf(identity.id, identity);
  if (!marker.ok || marker.value.pending || marker.value.phase === "abandoned") return marker;
  const intent = store.intent(identity);
  if (!intent.ok || !isRun(intent.value.manifest)) return intent;
  using sites = new Sites(context.root, intent.value);
  const install = marker.value.phase === "retired" ? store.install(identity) : ok(null);
  const record = install.ok ? install.value : null;
  const digestIn = (one: InstallRecord | null, path: RootedPath): string | undefined =>
    one?.left.find((file) => file.path === path)?.sha256;
  const staying = (record?.notApplied ?? []).filter(
    ({ path }) =>
      later === null ||
      (digestIn(later, path) === digestIn(record, path) && !later.notApplied.some((one) => one.path === path)),
  );
  const dropped = record?.notApplied.length ? dropAllBut(owner, sites, [...record.copies, ...staying]) : install;
  if (!dropped.ok || intent.value.manifest.kind !== "upgrade") return dropped;
  const [states, seal] = [claimStates(sites), ownSealOf(state, identity)];
  if (!states.ok || !seal.ok) return states.ok ? seal : states;
  const holdsNothing = [...states.value.values()].every((claim) => claim === "missing");
  return holdsNothing ? owner.writer.forget({ ...identity, marker: marker.value }, seal.value) : OK;
}

/** The marker leaves last, so that recovery does whatever a crash has left of this. */
export function clearUp(state: State, owner: Owner, transaction: Transaction, intent: Intent): Outcome<void> {
  const { manifest } = intent;
  using sites = new Sites(state.context.root, intent);
  // Without its record nobody knows which copies are only copies, so all stay.
  const install = state.store.install(transaction);
  if (!install.ok && !isUnreadable(install.error)) return install;
  const record = install.ok ? install.value : null;
  let step = dropDataCopies(owner, sites, record?.dataCopies ?? null);
  if (step.ok && record !== null) step = dropAllBut(owner, sites, [...record.copies, ...record.notApplied]);
  if (step.ok) step = owner.writer.dropRecord(transaction, INVENTORY);
  const all = step.ok ? selected(state, { name: manifest.name }) : step;
  if (!all.ok) return all;
  step = tryEach(
    all.value.filter(({ sequence }) => sequence < manifest.sequence),
    (identity) => {
      const done = supersede(state, owner, identity, record);
      return !done.ok && isUnreadable(done.error) ? OK : done;
    },
  );
  return step.ok ? owner.finish(transaction, manifest) : step;
}
