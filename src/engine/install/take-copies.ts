/** Before the commit of a `run`: the copies of what it guards, and their inventory. */

import type { DataCopy } from "../../../journal/data.js";
import { DATA_STORE } from "../../../journal/data.js";
import type { GuardedFile, GuardedTree } from "../../../journal/guard.js";
import { MIRROR } from "../../../journal/guard.js";
import type { Identity } from "../../../journal/layout.js";
import { DATA, INVENTORY } from "../../../journal/layout.js";
import type { Manifest } from "../../../journal/manifest.js";
import { guardedClaims, hasPool } from "../../../journal/manifest.js";
import type { Store } from "../../../journal/store.js";
import { poolName } from "../../../journal/version.js";
import { isVolatile, sparesPackages } from "../../../recovery/guard.js";
import { groupBy } from "../../base/group.js";
import { MAX_WATCHED_DIRECTORIES } from "../../base/limits.js";
import type { NotifierName } from "../../base/names.js";
import { once } from "../../base/once.js";
import type { RootedPath } from "../../base/path.js";
import { coveredBy } from "../../base/path.js";
import type { Warnings } from "../../base/result.js";
import { fail, OK, type Outcome, ok, tryEach, tryMap } from "../../base/result.js";
import { namesOf, servingIn } from "../../base/units.js";
import type { DraftCopy } from "../../changes/data/copy.js";
import { copyAhead, copyData, setsOf } from "../../changes/data/copy.js";
import { copyGuarded } from "../../changes/guard/copy.js";
import { type GuardListing, listGuarded } from "../../changes/guard/listing.js";
import { sweep } from "../../changes/guard/mirror.js";
import { sparedForPackages } from "../../changes/guard/packaged.js";
import { earlierCopies, Pool } from "../../changes/guard/pool.js";
import { GuardedReach } from "../../changes/guard/reach.js";
import type { GuardSurvey } from "../../changes/guard/survey.js";
import { exemptIn } from "../../changes/guard/survey.js";
import type { Work } from "../../changes/kind.js";
import type { Sites } from "../../changes/sites.js";
import type { Witness } from "../../os/witness.js";
import type { Owners } from "../../packages/owners.js";
import { stateOfPackages } from "../../packages/packaged.js";
import type { Owner } from "../state/owner.js";
import { workOn } from "../state/perform.js";
import { Remarks } from "../state/report.js";
import { keptVersions } from "../versions/kept.js";

/** Syncing a whole file system waits for what others have written too. That is done while the old version still runs. */
export function flushOthers({ root, context }: Owner, manifest: Manifest): Outcome<void> {
  return tryEach(guardedClaims(manifest), (path) => {
    const opened = context.root.openResolved(path);
    if (!opened.ok) return opened;
    using directory = opened.value;
    return root.syncFileSystem("what others wrote, to shorten the outage", directory);
  });
}

/** The files of the version that was kept last. What cannot be read only makes the copy slower. */
function filesKept(store: Store, name: NotifierName): GuardedFile[] {
  const all = keptVersions(store, name);
  return (all.ok ? all.value : []).slice(0, 1).flatMap(({ kept }) => kept.trees.flatMap((tree) => tree.files));
}

/** `ahead` is what an earlier pass has copied. */
function copyGuards(
  owner: Owner,
  sites: Sites,
  owners: Owners,
  ahead: readonly GuardedFile[],
  report: Warnings,
): Outcome<GuardedTree[]> {
  const { root } = owner.context;
  const { manifest } = sites.intent;
  const exempt = exemptIn(manifest);
  const listed = tryMap(
    groupBy(manifest.guards, ({ claim }) => claim),
    ([claim, guards]): Outcome<[RootedPath, GuardListing]> => {
      const site = sites.claimed(claim);
      const home = site.ok ? site.value.claim.describe() : site;
      const listing = home.ok ? listGuarded(root, new GuardedReach(guards, exempt), home.value) : home;
      return listing.ok ? ok([claim, listing.value]) : listing;
    },
  );
  if (!listed.ok) return listed;
  for (const [, { skipped }] of listed.value)
    for (const [path, cause] of skipped) report.warn({ is: "not-guarded", path, cause });

  // A shared file is copied whoever owns it, since it is there for others to add to.
  const all = listed.value.flatMap(([, { files }]) =>
    files.flatMap(({ path, stat: { type }, guard }) =>
      guard === null || guard.reason === "shared" ? [] : [{ path, type, reason: guard.reason }],
    ),
  );
  const packaged = sparedForPackages(owners, all);
  const work = workOn(owner, sites);
  const earlier = once(() => earlierCopies(ahead.length > 0 ? ahead : filesKept(owner.store, manifest.name)));
  return tryMap(listed.value, ([claim, listing]): Outcome<GuardedTree> => {
    const isKept = hasPool(manifest) && !isVolatile(claim);
    const opened = isKept ? Pool.in(owner.root, root, claim, poolName(manifest.name), earlier()) : ok(null);
    using pool = opened.ok ? opened.value : null;
    return opened.ok ? copyGuarded(work, claim, listing, packaged, pool) : opened;
  });
}

export type CopiedAhead = { readonly guarded: readonly GuardedFile[]; readonly data: readonly DraftCopy[] };

/** A first pass, before anything is stopped or paused. What it leaves in the pools and the stores spares the second all but the changes. */
export function copyWhileRunning(
  owner: Owner,
  sites: Sites,
  owners: Owners,
  { copiesAhead, isLarge }: GuardSurvey,
): Outcome<CopiedAhead> {
  const { manifest } = sites.intent;
  const [ofGuards, ofData] = [copiesAhead.guards && hasPool(manifest), copiesAhead.data];
  if (!ofGuards && !ofData) return ok({ guarded: [], data: [] });
  const work = workOn(owner, sites);
  const claimed = tryEach(guardedClaims(manifest), (directory) =>
    sites.makeClaim(owner.root, "a new claim", directory),
  );
  const trees = !claimed.ok ? claimed : ofGuards ? copyGuards(owner, sites, owners, [], new Remarks()) : ok([]);
  const swept = trees.ok ? deleteCopies(work, manifest) : trees;
  const data = swept.ok ? copyAhead(work, ofData ? setsOf(manifest.data) : [], isLarge) : swept;
  return trees.ok && data.ok
    ? ok({ guarded: trees.value.flatMap(({ files }) => files), data: data.value })
    : (data as Outcome<never>);
}

export function makeCopies(owner: Owner, sites: Sites, owners: Owners, ahead: readonly GuardedFile[]): Outcome<void> {
  const { root, report } = owner.context;
  const { manifest } = sites.intent;
  if (manifest.guards.length === 0) return OK;
  const trees = copyGuards(owner, sites, owners, ahead, report);
  if (!trees.ok) return trees;
  const inventory = { id: manifest.id, packages: stateOfPackages(root), trees: trees.value };
  return owner.writer.record(manifest, INVENTORY, inventory, "an inventory");
}

/** Shows a witness the directories that hold guarded files. If they are too many, the product's own go without. */
export function showGuards({ context, store }: Owner, identity: Identity, witness: Witness): void {
  const inventory = store.inventory(identity);
  const manifest = store.manifest(identity);
  if (!inventory.ok || !manifest.ok) return;
  const own = new Set(manifest.value.guards.filter(({ reason }) => !sparesPackages(reason)).map(({ path }) => path));
  const all = inventory.value.trees.flatMap(({ files }) =>
    files.filter(({ type }) => type === "directory").map(({ path }) => path),
  );
  const shared = all.filter((path) => coveredBy(own, path) === undefined);
  for (const path of (all.length > MAX_WATCHED_DIRECTORIES ? shared : all).slice(0, MAX_WATCHED_DIRECTORIES)) {
    const opened = context.root.openResolved(path);
    using directory = opened.ok ? opened.value : null;
    if (directory !== null) witness.watch(directory);
  }
}

/** Fails if a service that goes on running will not hold still for it. The copies made `ahead` stay until the store is closed. */
export function makeDataCopies(
  owner: Owner,
  sites: Sites,
  isLarge: boolean,
  ahead: readonly DraftCopy[],
): Outcome<void> {
  const { manifest } = sites.intent;
  const [work, serving] = [workOn(owner, sites), namesOf(servingIn(manifest))];
  const sets = copyData({ work, syncsEach: !isLarge, serving }, setsOf(manifest.data), ahead);
  if (!sets.ok || sets.value.length === 0) return sets.ok ? OK : sets;
  const restless = serving.length === 0 ? undefined : sets.value.find(({ writers }) => writers === "restless");
  if (restless !== undefined) return fail({ is: "stopped-first/restless", path: restless.path });
  return owner.writer.record(manifest, DATA, { id: manifest.id, sets: sets.value }, "the record of data");
}

/** Once every store is closed. The `missing` sets' was closed by an earlier owner, and perhaps only in the cache. */
export function forgetData({ root, writer }: Owner, sites: Sites, missing: readonly DataCopy[]): Outcome<void> {
  const synced = missing.length === 0 ? OK : sites.syncAll(root, "a killed owner's removal of a store");
  return synced.ok ? writer.dropRecord(sites.intent.manifest, DATA) : synced;
}

/** Before the commit COMMAND has not run, so every copy is only that. */
export function deleteCopies({ root, sites }: Work, manifest: Manifest): Outcome<void> {
  return tryEach(guardedClaims(manifest), (directory) => {
    const site = sites.at(directory);
    const claim = site.ok ? site.value.claim : null;
    return claim === null ? site : tryEach([MIRROR, DATA_STORE], (name) => sweep(root, claim, undefined, name));
  });
}
