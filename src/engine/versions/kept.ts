/** Which earlier versions of a NAME are kept, where their content is, and how much room it takes. It writes nothing. */

import { isCopiedFile } from "../../../journal/guard.js";
import type { Identity } from "../../../journal/layout.js";
import { guardedClaims } from "../../../journal/manifest.js";
import { isUnreadable, type Store } from "../../../journal/store.js";
import type { KeptVersion } from "../../../journal/version.js";
import { poolName } from "../../../journal/version.js";
import type { NotifierName } from "../../base/names.js";
import type { RootedPath } from "../../base/path.js";
import { fileName, join } from "../../base/path.js";
import type { Outcome } from "../../base/result.js";
import { ok, tryEach, tryMap } from "../../base/result.js";
import { openPool } from "../../changes/guard/pool.js";
import type { Directory } from "../../disk/directory.js";
import type { State } from "../state/access.js";
import { selected } from "../state/selection.js";

/** `identity` is the transaction that replaced it. */
export type Kept = { readonly identity: Identity; readonly kept: KeptVersion };

/** Newest first. One whose record cannot be read is not kept. */
export function keptVersions(store: Store, name: NotifierName): Outcome<Kept[]> {
  const identities = store.identities();
  if (!identities.ok) return identities;
  const all = tryMap(identities.value.filter((one) => one.name === name).reverse(), (identity): Outcome<Kept[]> => {
    const kept = store.kept(identity);
    if (!kept.ok) return isUnreadable(kept.error) ? ok([]) : kept;
    return ok(kept.value === null ? [] : [{ identity, kept: kept.value }]);
  });
  return all.ok ? ok(all.value.flat()) : all;
}

/** Each content of a version, by its path in a pool. */
export function contentOf(name: NotifierName, { trees, data }: KeptVersion): RootedPath[] {
  return [...trees, ...data].flatMap(({ claim, files }) =>
    files.filter(isCopiedFile).map(({ sha256 }) => join(join(claim, poolName(name)), fileName(sha256))),
  );
}

/** Visits each of NAME's pools that is there. There is one for each file system that a run of it has guarded. */
export function eachPool(
  state: State,
  name: NotifierName,
  visit: (pool: Directory) => Outcome<unknown>,
): Outcome<void> {
  const { root } = state.context;
  const identities = selected(state, { name });
  if (!identities.ok) return identities;
  const homes = identities.value.flatMap((identity) => {
    const manifest = state.store.manifest(identity);
    return manifest.ok ? guardedClaims(manifest.value) : [];
  });
  const seen = new Set<RootedPath>();
  return tryEach(new Set([root.domain.state, ...homes]), (home) => {
    const opened = openPool(root, home, poolName(name));
    using pool = opened.ok ? opened.value : null;
    return pool === null || seen.has(pool.path) || !seen.add(pool.path) ? opened : visit(pool);
  });
}

/** What each file in NAME's pools takes on the disk. One that is an only copy too has half of that counted there. */
export function sizesPooled(state: State, name: NotifierName): Outcome<Map<RootedPath, number>> {
  const sizes = new Map<RootedPath, number>();
  const measured = eachPool(state, name, (pool) => {
    const names = pool.list();
    if (!names.ok) return names;
    return tryEach(names.value, (one) => {
      const stat = pool.stat(one);
      if (stat.ok && stat.value !== null)
        sizes.set(join(pool.path, one), Math.floor(stat.value.allocated / stat.value.links));
      return stat;
    });
  });
  return measured.ok ? ok(sizes) : measured;
}

export function bytesPooled(state: State, name: NotifierName): Outcome<number> {
  const sizes = sizesPooled(state, name);
  return sizes.ok ? ok([...sizes.value.values()].reduce((sum, bytes) => sum + bytes, 0)) : sizes;
}
