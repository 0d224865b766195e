/** After the seal of a `run`: its copies become the record of the version that it has replaced. It can be repeated. */

import { pathsOfData } from "../../../journal/data.js";
import type { GuardedFile } from "../../../journal/guard.js";
import { isCopiedFile } from "../../../journal/guard.js";
import type { InstallRecord } from "../../../journal/install.js";
import { INVENTORY, KEPT } from "../../../journal/layout.js";
import type { Manifest } from "../../../journal/manifest.js";
import { hasPool, isParked } from "../../../journal/manifest.js";
import { isUnreadable } from "../../../journal/store.js";
import type { KeptTree, KeptVersion, RunRecord } from "../../../journal/version.js";
import { poolName } from "../../../journal/version.js";
import { isVolatile } from "../../../recovery/guard.js";
import { bytesOf } from "../../base/bytes.js";
import { sha256 } from "../../base/digest.js";
import { groupByParent } from "../../base/group.js";
import type { RootedPath } from "../../base/path.js";
import { join, nameOf, parentOf, ROOT } from "../../base/path.js";
import type { Outcome } from "../../base/result.js";
import { errnoOf, NO_ROOM, OK, ok, tryEach, tryMap } from "../../base/result.js";
import { copiedOf } from "../../changes/data/compare.js";
import type { StoredSet } from "../../changes/data/store.js";
import { eachStore, openCopied } from "../../changes/data/store.js";
import { recordOf } from "../../changes/guard/copy.js";
import { openPool, Pool } from "../../changes/guard/pool.js";
import type { Sites } from "../../changes/sites.js";
import { NOTHING } from "../../disk/fingerprint.js";
import { attributesOf, digestOfAttributes, textOfAttributes } from "../../disk/metadata.js";
import type { State } from "../state/access.js";
import { newestRunAmong, sealedOnes } from "../state/in-service.js";
import type { Owner } from "../state/owner.js";
import { keepsOriginal, parkedAt } from "../state/parked-at.js";

/** What was parked has no copy, since it is the original. A shared file is kept with the lines that were taken from it. */
function keepParked({ context: { root } }: Owner, sites: Sites, pool: Pool): Outcome<KeptTree> {
  const attributes = new Set<string>();
  const all = sites.intent.manifest.entries.filter(keepsOriginal).flatMap((entry) => {
    const members = (isParked(entry) && entry.members) || [];
    return ["", ...members.map(({ path }) => `/${path}`)].map(
      (below) => [entry.path + below, parkedAt(sites, entry) + below] as RootedPath[],
    );
  });
  const files = tryMap(all, ([path = ROOT, at = ROOT]) =>
    root.withParent(at, (parent, name): Outcome<GuardedFile | null> => {
      const stat = parent.stat(name);
      if (!stat.ok || stat.value === null || stat.value.type === "special") return stat.ok ? ok(null) : stat;
      const { type } = stat.value;
      const target = type === "link" ? parent.readLink(name) : null;
      if (target !== null)
        return target.ok
          ? ok({ ...recordOf(path, stat.value, true, sha256(bytesOf(target.value))), target: target.value })
          : target;
      const opened = type === "file" ? parent.open(name, "read") : parent.openDirectory(name);
      using file = opened.ok ? opened.value : null;
      const own = opened.ok ? attributesOf(opened.value) : opened;
      const digest = own.ok && file !== null && type === "file" ? pool.copyIn(parent, name) : ok(null);
      if (!own.ok || !digest.ok) return (own.ok ? digest : own) as Outcome<never>;
      attributes.add(textOfAttributes(own.value));
      return ok(recordOf(path, stat.value, true, digest.value ?? NOTHING, digestOfAttributes(own.value)));
    }),
  );
  if (!files.ok) return files;
  return ok({
    claim: parentOf(pool.directory.path),
    files: files.value.filter((one) => one !== null),
    attributes: [...attributes],
  });
}

function keepSet(stored: StoredSet, pool: Pool): Outcome<void> {
  const files = copiedOf(stored.set).filter(({ type }) => type === "file");
  return tryEach(groupByParent(files), ([directory, inside]) => {
    const opened = openCopied(stored, "copy", directory);
    using copied = opened.ok ? opened.value : null;
    return copied === null
      ? opened
      : tryEach(inside, ({ path, sha256 }) => pool.take(copied, nameOf(path), { sha256 }));
  });
}

function withPool<T>(
  { root, context }: Owner,
  { name }: Manifest,
  home: RootedPath,
  use: (pool: Pool) => Outcome<T>,
): Outcome<T> {
  const opened = Pool.in(root, context.root, home, poolName(name));
  if (!opened.ok) return opened;
  using pool = opened.value;
  const used = use(pool);
  const synced = used.ok
    ? context.root.withParent(pool.directory.path, (above) => root.sync("a pool", pool.directory, above))
    : used;
  return synced.ok ? used : synced;
}

/** The plan of the run that had installed the version. An earlier format has none, and the one that replaced it is the nearest. */
function planBefore(state: State, manifest: Manifest, run: RunRecord): Outcome<string> {
  const sealed = sealedOnes(state, manifest.name);
  const before = sealed.ok
    ? newestRunAmong(
        state.store,
        sealed.value.filter(({ sequence }) => sequence < manifest.sequence),
      )
    : sealed;
  return before.ok ? ok(before.value?.run?.plan ?? run.plan) : before;
}

function record(state: State, owner: Owner, sites: Sites, run: RunRecord, version: number): Outcome<unknown> {
  const { manifest } = sites.intent;
  const { id, guards, entries } = manifest;
  const [inventory, data, plan] = [
    state.store.inventory(manifest),
    state.store.data(manifest),
    planBefore(state, manifest, run),
  ];
  if (!inventory.ok || !data.ok || !plan.ok) return !inventory.ok ? inventory : data.ok ? plan : data;
  const trees = inventory.value.trees.filter(({ claim }) => !isVolatile(claim));
  const sets = (data.value?.sets ?? []).filter(
    ({ claim, why, writers }) => !isVolatile(claim) && why !== "cache" && writers !== "restless",
  );
  // Each pool is synced once, with the data that it has taken.
  const pooled = tryEach(new Set([...trees, ...sets].map(({ claim }) => claim)), (claim) =>
    withPool(owner, manifest, claim, (pool) =>
      eachStore(
        sites,
        sets.filter((set) => set.claim === claim),
        (all) => tryEach(all, (stored) => keepSet(stored, pool)),
      ),
    ),
  );
  if (!pooled.ok) return pooled;
  const parked =
    entries.length === 0
      ? null
      : withPool(owner, manifest, state.context.root.domain.state, (pool) => keepParked(owner, sites, pool));
  if (parked?.ok === false) return parked;
  const kept: KeptVersion = {
    id,
    version,
    plan: plan.value,
    guards: [
      ...guards.filter(({ claim }) => !isVolatile(claim)).map(({ path, reason }) => ({ path, reason })),
      ...entries.filter(isParked).map(({ path }) => ({ path, reason: "target" as const })),
    ],
    unknown: [...trees.flatMap(({ skipped }) => skipped), ...pathsOfData(manifest.data)],
    trees: [
      ...trees.map(({ claim, files, attributes = [] }) => ({ claim, files, attributes })),
      ...(parked ? [parked.value] : []),
    ],
    data: sets.map((set) => ({ path: set.path, claim: set.claim, files: copiedOf(set), attributes: set.attributes })),
  };
  return owner.writer.record(manifest, KEPT, kept, "a kept version");
}

/** It comes before any copy is dropped. A full disk costs the way back, and not the upgrade. */
export function keepReplaced(state: State, owner: Owner, sites: Sites, install: InstallRecord): Outcome<unknown> {
  const { manifest } = sites.intent;
  const { run, name } = manifest;
  if (run === null || run.replaces === null || run.keep === 0 || install.isIdle) return OK;
  const earlier = state.store.kept(manifest);
  if (earlier.ok && earlier.value !== null) return OK;
  const recorded = record(state, owner, sites, run, run.replaces);
  // Without its inventory, a killed owner had come past this.
  if (recorded.ok || isUnreadable(recorded.error)) return OK;
  if (!NO_ROOM.includes(errnoOf(recorded.error))) return recorded;
  return ok(
    state.context.report.warn({ is: "version-not-kept/no-room", name, version: run.replaces, cause: recorded.error }),
  );
}

/** Once a `run` has put back whatever it will. Then its inventory has served. */
export function partPoolsFromService(state: State, owner: Owner, manifest: Manifest): Outcome<void> {
  const { root } = state.context;
  const inventory = hasPool(manifest) ? state.store.inventory(manifest) : null;
  if (inventory?.ok === false && !isUnreadable(inventory.error)) return inventory;
  const parted = tryEach(
    inventory?.ok ? inventory.value.trees.filter(({ claim }) => !isVolatile(claim)) : [],
    ({ claim, files }) => {
      const opened = openPool(root, claim, poolName(manifest.name));
      if (!opened.ok) return opened;
      const purpose = "a pool without the files that are in service";
      if (opened.value === null)
        return root.withParent(join(claim, poolName(manifest.name)), (home) => owner.root.sync(purpose, home));
      using pool = new Pool(owner.root, opened.value);
      const done = tryEach(files.filter(isCopiedFile), (file) =>
        pool.partFrom(file, () => root.withParent(file.path, (parent, name) => parent.stat(name))),
      );
      return done.ok ? owner.root.sync(purpose, pool.directory) : done;
    },
  );
  return parted.ok ? owner.writer.dropRecord(manifest, INVENTORY) : parted;
}
