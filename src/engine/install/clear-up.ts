/** After the seal of a `run`: the version before is kept, the other copies go, and so does what retention lets go. It can be repeated. */

import { SCRATCH } from "../../../journal/claim.js";
import type { InMirror, InstallRecord } from "../../../journal/install.js";
import type { Identity } from "../../../journal/layout.js";
import type { Manifest } from "../../../journal/manifest.js";
import { guardedClaims, isRun } from "../../../journal/manifest.js";
import { type Intent, isUnreadable, type Transaction } from "../../../journal/store.js";
import type { RootedPath } from "../../base/path.js";
import { OK, type Outcome, ok, tryEach } from "../../base/result.js";
import { deleteFromClaim } from "../../changes/delete-from-claim.js";
import { sweep } from "../../changes/guard/mirror.js";
import { Sites } from "../../changes/sites.js";
import type { State } from "../state/access.js";
import { versionAfter } from "../state/in-service.js";
import { claimStates } from "../state/observe.js";
import type { Owner } from "../state/owner.js";
import { ownSealOf, selected } from "../state/selection.js";
import { noteInHistory } from "../versions/history.js";
import { keepReplaced, partPoolsFromService } from "../versions/keep.js";
import { retain } from "../versions/retention.js";
import { dropDataCopies } from "./keep-data.js";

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
  const kept = store.kept(identity);
  if (!kept.ok || kept.value !== null || [...states.value.values()].some((claim) => claim !== "missing")) return kept;
  if (later === null && seal.value !== null) return OK;
  noteInHistory(state, owner, identity);
  return owner.writer.forget({ ...identity, marker: marker.value }, seal.value);
}

/** `later` is null if this run has failed. */
function dropEarlier(
  state: State,
  owner: Owner,
  manifest: Manifest,
  later: InstallRecord | null,
  inService: number | null,
): Outcome<void> {
  let step = retain(state, manifest, inService);
  if (step.ok) step = partPoolsFromService(state, owner, manifest);
  const all = step.ok ? selected(state, { name: manifest.name }) : step;
  if (!all.ok) return all;
  return tryEach(
    all.value.filter(({ sequence }) => sequence < manifest.sequence),
    (identity) => {
      const done = supersede(state, owner, identity, later);
      return !done.ok && isUnreadable(done.error) ? OK : done;
    },
  );
}

/** Once the previous version runs again, after a `run` that was never sealed. Any other restore needs nothing. */
export function clearUpFailed(state: State, owner: Owner, manifest: Manifest): Outcome<void> {
  const seal = isRun(manifest) ? ownSealOf(state, manifest) : null;
  if (!seal?.ok || seal.value !== null) return seal?.ok === false ? seal : OK;
  return dropEarlier(state, owner, manifest, null, null);
}

/** The marker leaves last, so that recovery does whatever a crash has left of this. */
export function clearUp(state: State, owner: Owner, transaction: Transaction, intent: Intent): Outcome<void> {
  const { manifest } = intent;
  using sites = new Sites(state.context.root, intent);
  // Without its record nobody knows which copies are only copies, so all stay.
  const install = state.store.install(transaction);
  if (!install.ok && !isUnreadable(install.error)) return install;
  const record = install.ok ? install.value : null;
  let step = record === null ? OK : keepReplaced(state, owner, sites, record);
  if (step.ok) step = dropDataCopies(owner, sites, record?.dataCopies ?? null);
  if (step.ok && record !== null) step = dropAllBut(owner, sites, [...record.copies, ...record.notApplied]);
  const version = step.ok ? versionAfter(state.store, manifest) : step;
  step = version.ok ? dropEarlier(state, owner, manifest, record, version.value) : version;
  return step.ok ? owner.finish(transaction, manifest) : step;
}
