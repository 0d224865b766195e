/** A claim's store of data: finding a set's directories in it, moving them on, and clearing it. */

import type { DataCopy, StoreRole } from "../../../journal/data.js";
import { DATA_STORE, databaseOf, storeName } from "../../../journal/data.js";
import { ANCHORS, isCopiedFile } from "../../../journal/guard.js";
import { groupBy } from "../../base/group.js";
import type { FileName, RootedPath } from "../../base/path.js";
import { fileName, isFileName, join, nameOf, parentOf } from "../../base/path.js";
import type { Outcome } from "../../base/result.js";
import { errnoOf, OK, ok, tryEach, tryMap } from "../../base/result.js";
import type { Directory } from "../../disk/directory.js";
import type { Stat } from "../../disk/disk.js";
import { thawing } from "../../disk/flags.js";
import { unless } from "../../disk/handle.js";
import { componentsOf, type Root, unlessMissing } from "../../disk/root.js";
import type { WriteRoot } from "../../disk/write-root.js";
import { deleteFromClaim } from "../delete-from-claim.js";
import { anchorName } from "../guard/anchors.js";
import { likenessAt } from "../guard/evidence.js";
import type { Sites } from "../sites.js";

/** One set with its claim open. `home` describes the claim's file system. */
export type StoredSet = {
  readonly root: Root;
  readonly set: DataCopy;
  readonly claim: Directory;
  readonly store: Directory;
  readonly home: Stat;
};

/** Visits each store that is there, with its sets. Gives those of the others. */
export function eachStore(
  sites: Sites,
  sets: readonly DataCopy[],
  visit: (stored: readonly StoredSet[], claim: Directory) => Outcome<unknown>,
): Outcome<DataCopy[]> {
  const missing = tryMap(
    groupBy(sets, ({ claim }) => claim),
    ([directory, inside]): Outcome<DataCopy[]> => {
      const site = sites.at(directory);
      const claim = site.ok ? site.value.claim : null;
      if (claim === null) return site.ok ? ok(inside) : site;
      const opened = unless(claim.openDirectory(DATA_STORE), ["ENOENT"], null);
      if (!opened.ok) return opened;
      using store = opened.value;
      if (store === null) return ok(inside);
      const home = store.describe();
      const visited = home.ok
        ? visit(
            inside.map((set) => ({ root: sites.root, set, claim, store, home: home.value })),
            claim,
          )
        : home;
      return visited.ok ? ok([]) : visited;
    },
  );
  return missing.ok ? ok(missing.value.flat()) : missing;
}

export function has({ store, set }: StoredSet, role: StoreRole): Outcome<boolean> {
  const stat = store.stat(storeName(set, role));
  return stat.ok ? ok(stat.value !== null) : stat;
}

export const placeOf = ({ store, set }: StoredSet, role: StoreRole): RootedPath =>
  join(store.path, storeName(set, role));

export function advance(root: WriteRoot, { store, set }: StoredSet, from: StoreRole, to: StoreRole): Outcome<void> {
  const moved = root.move(store, storeName(set, from), store, storeName(set, to));
  return moved.ok ? root.sync(`data that becomes ${to}`, store) : moved;
}

/** The counterpart of one of the set's directories, or of the one that holds it. Null if there is none. */
export function openCopied(
  { store, set }: { readonly store: Directory; readonly set: Pick<DataCopy, "path" | "number"> },
  role: StoreRole,
  path: RootedPath,
): Outcome<Directory | null> {
  const route = componentsOf(path.slice(parentOf(set.path).length));
  return unlessMissing(store.descend([storeName(set, role), ...route]));
}

export function withAnchors<T>(store: Directory, use: (anchors: Directory) => Outcome<T>): Outcome<T | null> {
  const opened = unless(store.openDirectory(ANCHORS), ["ENOENT"], null);
  if (!opened.ok) return opened;
  using anchors = opened.value;
  return anchors === null ? ok(null) : use(anchors);
}

export function anchorOf(store: Directory, path: RootedPath): Outcome<Stat | null> {
  return withAnchors(store, (anchors) => anchors.stat(anchorName(path)));
}

/** One that no record lists. */
export function deleteCopy(root: WriteRoot, store: Directory, set: Pick<DataCopy, "number">): Outcome<void> {
  return tryEach(["copy", "spare"] as const, (role) => deleteFromClaim(root, store, storeName(set, role)));
}

export const asidePrefix = ({ number }: DataCopy): string => `${number}.aside.`;

/** Keeps one file of a set in the store itself, which takes no room. A database and its companions stay side by side. */
export function keepAside(
  root: WriteRoot,
  { store, set }: StoredSet,
  from: Directory,
  name: FileName,
  path: RootedPath,
): Outcome<void> {
  const stem = asidePrefix(set) + anchorName(parentOf(path)).slice(0, 8);
  for (let count = 1; ; count++) {
    const plain = `${stem}.${count}.${nameOf(path)}`;
    const aside = isFileName(plain) ? plain : fileName(`${stem}.${count}`);
    const moved = thawing(root, from, name, () => root.move(from, name, store, aside));
    if (moved.ok) return root.sync("a file of data that is kept aside", store, from);
    if (errnoOf(moved.error) !== "EEXIST") return unless(moved, ["ENOENT"], undefined);
  }
}

/** An anchor that is the last name of a file which was written after the copy has the only record of those writes. */
function keepOrphans(root: WriteRoot, stored: StoredSet, anchors: Directory): Outcome<void> {
  const files = stored.set.files.filter(isCopiedFile);
  const found = tryMap(files, (was): Outcome<{ path: RootedPath; isWritten: boolean }[]> => {
    const stat = anchors.stat(anchorName(was.path));
    if (!stat.ok || stat.value?.links !== 1) return stat.ok ? ok([]) : stat;
    const likeness = likenessAt(was, anchors, anchorName(was.path), stat.value);
    return likeness.ok ? ok([{ path: was.path, isWritten: likeness.value === "different" }]) : likeness;
  });
  if (!found.ok) return found;
  const orphans = new Set(found.value.flat().map(({ path }) => path));
  const wholes = groupBy(found.value.flat(), ({ path }) => databaseOf(path) ?? path);
  // SQLite deletes a companion once its database has all of it.
  const kept = [...wholes].filter(([whole, parts]) => orphans.has(whole) && parts.some(({ isWritten }) => isWritten));
  return tryEach(
    kept.flatMap(([, parts]) => parts),
    ({ path }) => keepAside(root, stored, anchors, anchorName(path), path),
  );
}

/** Ends a set's stay in the store. It can be repeated. Only `before`, `newer` and what was kept aside remain. */
export function closeSet(root: WriteRoot, stored: StoredSet, keepsCopy: boolean): Outcome<void> {
  const { store, set } = stored;
  const kept = withAnchors(store, (anchors) => keepOrphans(root, stored, anchors));
  const hasCopy = kept.ok ? has(stored, "copy") : kept;
  if (!hasCopy.ok) return hasCopy;
  const moved = hasCopy.value ? advance(root, stored, "copy", keepsCopy ? "before" : "gone") : OK;
  const deleted = moved.ok
    ? tryEach(["gone", "spare"] as const, (role) => deleteFromClaim(root, store, storeName(set, role)))
    : moved;
  const emptied = deleted.ok ? root.removeIfEmpty(store, storeName(set, "newer")) : deleted;
  return emptied.ok ? OK : emptied;
}

/** Once all of its sets are closed. Any copy that is still there was superseded, or never finished. */
export function closeStore(root: WriteRoot, claim: Directory): Outcome<void> {
  const opened = claim.openDirectory(DATA_STORE);
  if (!opened.ok) return opened;
  using store = opened.value;
  const kept = withAnchors(store, (anchors) => root.sync("what a killed owner kept of the anchors", store, anchors));
  const names = kept.ok ? store.list() : kept;
  const spent = names.ok ? names.value.filter((name) => name === ANCHORS || /^\d+\.(?:copy|spare)$/.test(name)) : [];
  const deleted = names.ok ? tryEach(spent, (name) => deleteFromClaim(root, store, name)) : names;
  const gone = deleted.ok ? root.removeIfEmpty(claim, DATA_STORE) : deleted;
  return gone.ok ? root.sync("what stays of data", gone.value ? claim : store) : gone;
}
