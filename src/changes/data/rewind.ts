/**
 * Puts the copy of a set in its place, by renames alone. All of the newer state has durably left before any of the copy
 * arrives, so that no crash leaves a database beside another state's log.
 */

import { RESERVED_PREFIX } from "../../../journal/claim.js";
import { companionsOf, databaseOf, pathsOfData, storeName } from "../../../journal/data.js";
import type { GuardedFile } from "../../../journal/guard.js";
import type { FileName, RootedPath } from "../../base/path.js";
import { ancestorsOf, nameOf, parentOf, ROOT } from "../../base/path.js";
import type { Outcome } from "../../base/result.js";
import { OK, ok, tryEach, tryMap } from "../../base/result.js";
import type { Directory } from "../../disk/directory.js";
import { thawing } from "../../disk/flags.js";
import { unless } from "../../disk/handle.js";
import { unlessMissing } from "../../disk/root.js";
import type { WriteRoot } from "../../disk/write-root.js";
import type { Inventory } from "../guard/compare.js";
import { likenessAt } from "../guard/evidence.js";
import { stateOfCopy } from "../guard/mirror.js";
import { inventoryOf } from "./compare.js";
import type { StoredSet } from "./store.js";
import { keepAside, openCopied } from "./store.js";

/** A database leaves before its companions, and arrives after them. */
const isCompanion = (path: RootedPath): boolean => databaseOf(path) !== null;

function openHome({ root }: StoredSet, path: RootedPath): Outcome<Directory | null> {
  return unlessMissing(root.openResolved(path));
}

/** The installer may have made a directory on the way anew, and never synced. A power cut would then take whatever is moved into it. */
export function syncWay(root: WriteRoot, stored: StoredSet): Outcome<void> {
  return tryEach([ROOT, ...ancestorsOf(stored.set.path)], (path) => {
    const opened = openHome(stored, path);
    using directory = opened.ok ? opened.value : null;
    return directory === null ? opened : root.syncIfWritable("the way to data", directory);
  });
}

function moveAll(root: WriteRoot, from: Directory, names: readonly FileName[], newer: Directory): Outcome<void> {
  const moved = tryEach(names.toSorted(), (name) =>
    unless(
      thawing(root, from, name, () => root.move(from, name, newer)),
      ["ENOENT"],
      undefined,
    ),
  );
  return moved.ok ? root.sync("the newer state of data, kept aside", newer, from) : moved;
}

/** A directory that was there before stays, since it may be a mount point, or be mounted elsewhere. */
export function moveOut(root: WriteRoot, stored: StoredSet): Outcome<void> {
  const { set, store } = stored;
  const wasDirectory = set.files.some(({ path, type }) => path === set.path && type === "directory");
  const own = wasDirectory ? openHome(stored, set.path) : ok(null);
  if (!own.ok) return own;
  using directory = own.value;
  const above = directory === null ? openHome(stored, parentOf(set.path)) : ok(null);
  if (!above.ok) return above;
  using parent = above.value;
  const opened = store.openDirectory(storeName(set, "newer"));
  if (!opened.ok) return opened;
  using newer = opened.value;
  if (parent !== null) return moveAll(root, parent, pathsOfData([set]).map(nameOf), newer);
  const names = directory?.list() ?? ok([]);
  if (!names.ok || directory === null) return names.ok ? OK : names;
  return moveAll(
    root,
    directory,
    names.value.filter((name) => !name.startsWith(RESERVED_PREFIX) && name !== "lost+found"),
    newer,
  );
}

/** Whatever is there with other content makes way, and so does a companion that came with it. */
function clearWay(
  root: WriteRoot,
  stored: StoredSet,
  inventory: Inventory,
  home: Directory,
  was: GuardedFile,
): Outcome<boolean> {
  const name = nameOf(was.path);
  const stat = home.stat(name);
  if (!stat.ok) return stat;
  if (stat.value?.type === "directory" && was.type === "directory") return ok(false);
  const likeness = stat.value === null ? ok("different") : likenessAt(was, home, name, stat.value);
  if (!likeness.ok || likeness.value !== "different") return likeness.ok ? ok(false) : likeness;
  const strangers = was.type === "file" ? companionsOf(was.path).filter((path) => inventory.at(path) === null) : [];
  const cleared = tryEach([...(stat.value === null ? [] : [was.path]), ...strangers], (path) =>
    keepAside(root, stored, home, nameOf(path), path),
  );
  return cleared.ok ? ok(true) : cleared;
}

function mergeLevel(
  root: WriteRoot,
  stored: StoredSet,
  inventory: Inventory,
  from: Directory,
  home: Directory,
  path: RootedPath,
): Outcome<void> {
  const names = from.list();
  if (!names.ok) return names;
  const waiting = new Set(names.value);
  const members = inventory.membersOf(path).filter((one) => waiting.has(nameOf(one.path)));
  const ordered = [
    ...members.filter((one) => isCompanion(one.path)),
    ...members.filter((one) => !isCompanion(one.path)),
  ];
  const merged = tryEach(ordered, (was): Outcome<unknown> => {
    const name = nameOf(was.path);
    const isFree = clearWay(root, stored, inventory, home, was);
    if (!isFree.ok || isFree.value)
      return isFree.ok ? thawing(root, home, name, () => root.move(from, name, home)) : isFree;
    if (was.type !== "directory") return OK;
    const [copied, own] = [from.openDirectory(name), home.openDirectory(name)];
    using inner = copied.ok ? copied.value : null;
    using innerHome = own.ok ? own.value : null;
    if (inner === null || innerHome === null) return copied.ok ? own : copied;
    return mergeLevel(root, stored, inventory, inner, innerHome, was.path);
  });
  return merged.ok ? root.sync("data that is back", home, from) : merged;
}

/** Moves in what `back` still has and the set lacks. `home` is the directory that holds the set. */
export function moveIn(root: WriteRoot, stored: StoredSet, home: Directory): Outcome<void> {
  const { set, store } = stored;
  const opened = store.openDirectory(storeName(set, "back"));
  if (!opened.ok) return opened;
  using from = opened.value;
  return mergeLevel(root, stored, inventoryOf(set), from, home, parentOf(set.path));
}

export function isCopyIntact(stored: StoredSet): Outcome<boolean> {
  const { set } = stored;
  const opened = openCopied(stored, "copy", parentOf(set.path));
  if (!opened.ok) return opened;
  using copied = opened.value;
  const inventory = inventoryOf(set);
  const states = tryMap(inventory.membersOf(parentOf(set.path)), (was) => stateOfCopy(inventory, copied, was));
  return states.ok
    ? ok(copied !== null && states.value.every((state) => state === "intact" || state === "stale"))
    : states;
}
