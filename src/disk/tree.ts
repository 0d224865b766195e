/** Work on every listed member of a directory, through descriptors and within its file system. */

import { groupBy } from "../base/group.js";
import { type FileName, lastPart } from "../base/path.js";
import type { Outcome } from "../base/problem.js";
import { OK } from "../base/result.js";
import { compareText } from "../base/text.js";
import type { Directory } from "./directory.js";
import { type Fingerprint, isOtherMount, type Member, mountPointRefusal } from "./fingerprint.js";
import { attempt } from "./handle.js";
import { componentsOf, isMissing } from "./root.js";

type Level = { readonly names: readonly FileName[]; readonly members: readonly Member[] };

/** Each directory of a tree with what is directly in it, parents first. */
function levelsOf(tree: Fingerprint): Level[] {
  const members = tree.members ?? [];
  const inside = groupBy(members, ({ path }) => path.slice(0, Math.max(0, path.lastIndexOf("/"))));
  const paths = members.filter(({ type }) => type === "directory").map(({ path }) => path);
  return ["", ...paths.sort(compareText)].map((path) => ({
    names: componentsOf(path),
    members: inside.get(path) ?? [],
  }));
}

const leaf = (member: Member): FileName => lastPart(member.path) as FileName;

function removeOne(parent: Directory, name: FileName, isDirectory: boolean): Outcome<unknown> {
  return isDirectory ? parent.removeIfEmpty(name) : parent.remove(name);
}

/** Deletes what `listed` lists at `name`. Anything else stays, with the directories that hold it. */
export function deleteListed(parent: Directory, name: FileName, listed: Fingerprint): Outcome<unknown> {
  if (listed.type !== "directory") return parent.remove(name);
  const home = parent.describe();
  if (!home.ok) return home;
  for (const level of levelsOf(listed).reverse()) {
    const opened = parent.descend([name, ...level.names]);
    if (!opened.ok && isMissing(opened.error.errno)) continue;
    if (!opened.ok) return opened;
    using directory = opened.value;
    const stat = directory.describe();
    if (!stat.ok) return stat;
    if (isOtherMount(stat.value, home.value.mount)) return mountPointRefusal(directory.path);
    // Only root can delete from a read-only directory.
    const writable = parent.disk.uid === 0 || stat.value.mode & 0o200 ? OK : directory.setMode(stat.value.mode | 0o700);
    if (!writable.ok) return writable;
    for (const member of level.members) {
      const removed = removeOne(directory, leaf(member), member.type === "directory");
      if (!removed.ok) return removed;
    }
  }
  return removeOne(parent, name, true);
}

function syncFile(parent: Directory, name: FileName): Outcome<void> {
  const opened = parent.open(name, "read");
  if (!opened.ok) return opened;
  using file = opened.value;
  return file.sync();
}

function syncLevel(directory: Directory, { members }: Level): Outcome<void> {
  for (const member of members) {
    const synced = member.type === "file" ? syncFile(directory, leaf(member)) : OK;
    if (!synced.ok) return synced;
  }
  return directory.sync();
}

/** Makes the content at `name` durable. The name itself is its parent's to sync. */
export function syncListed(parent: Directory, name: FileName, listed: Fingerprint): Outcome<void> {
  if (listed.type !== "directory") return listed.type === "file" ? syncFile(parent, name) : OK;
  for (const level of levelsOf(listed)) {
    const opened = parent.descend([name, ...level.names]);
    if (!opened.ok) return opened;
    using directory = opened.value;
    const synced = syncLevel(directory, level);
    if (!synced.ok) return synced;
  }
  return OK;
}

function copyMetadata(from: Directory, to: Directory): Outcome<void> {
  const { disk } = from;
  const stat = from.describe();
  if (!stat.ok) return stat;
  const owned = to.setOwner(null, stat.value);
  if (!owned.ok) return owned;
  const names = attempt("read the attributes of", from.path, () => disk.listAttributes(from.fd));
  if (!names.ok && names.error.errno !== "ENOTSUP") return names;
  for (const name of names.ok ? names.value : []) {
    const value = attempt("read the attributes of", from.path, () => disk.getAttribute(from.fd, name));
    if (!value.ok) return value;
    const set = attempt("set the attributes of", to.path, () => disk.setAttribute(to.fd, name, value.value));
    if (!set.ok) return set;
  }
  const moded = to.setMode(stat.value.mode);
  return moded.ok ? to.setMtime(null, stat.value.mtime) : moded;
}

/**
 * Builds a durable twin of the directory `name` beside it: new directories, hard links to the same
 * files. overlayfs refuses to rename a directory of a lower layer, but it will rename the twin.
 */
export function buildTwin(parent: Directory, name: FileName, twin: FileName, listed: Fingerprint): Outcome<void> {
  const made = parent.makeDirectory(twin);
  if (!made.ok) return made;
  for (const level of levelsOf(listed)) {
    const source = parent.descend([name, ...level.names]);
    if (!source.ok) return source;
    using from = source.value;
    const destination = parent.descend([twin, ...level.names]);
    if (!destination.ok) return destination;
    using to = destination.value;
    for (const member of level.members) {
      const added =
        member.type === "directory" ? to.makeDirectory(leaf(member)) : from.link(leaf(member), to, leaf(member));
      if (!added.ok) return added;
    }
    const copied = copyMetadata(from, to);
    // On overlayfs, linking a file copies it to the upper layer, so the files are synced too.
    const synced = copied.ok ? syncLevel(to, level) : copied;
    if (!synced.ok) return synced;
  }
  return OK;
}
