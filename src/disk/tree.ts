/** Work on every listed member of a directory, through descriptors and within its file system. */

import { groupBy } from "../base/group.js";
import { type FileName, lastPart } from "../base/path.js";
import { fail, OK, type Outcome, tryEach } from "../base/result.js";
import { compareText } from "../base/text.js";
import type { Directory } from "./directory.js";
import { type Fingerprint, isOtherMount, type Member } from "./fingerprint.js";
import { thawing } from "./flags.js";
import { attributesOf, setMetadata } from "./metadata.js";
import { componentsOf, isMissing } from "./root.js";
import type { WriteRoot } from "./write-root.js";

type TreeLevel = { readonly names: readonly FileName[]; readonly members: readonly Member[] };

/** Each directory of a tree with what is directly in it, parents first. */
function levelsOf(tree: Fingerprint): TreeLevel[] {
  const members = tree.members ?? [];
  const inside = groupBy(members, ({ path }) => path.slice(0, Math.max(0, path.lastIndexOf("/"))));
  const paths = members.filter(({ type }) => type === "directory").map(({ path }) => path);
  return ["", ...paths.sort(compareText)].map((path) => ({
    names: componentsOf(path),
    members: inside.get(path) ?? [],
  }));
}

type Visit = (directory: Directory, level: TreeLevel) => Outcome<unknown>;

const leaf = (member: Member): FileName => lastPart(member.path) as FileName;

/** Calls `visit` with each directory of the tree at `name`, open. */
function eachLevel(parent: Directory, name: FileName, levels: readonly TreeLevel[], visit: Visit): Outcome<void> {
  return tryEach(levels, (level) => {
    const opened = parent.descend([name, ...level.names]);
    if (!opened.ok) return opened;
    using directory = opened.value;
    return visit(directory, level);
  });
}

/** Deletes what `tree` lists at `name`. Anything else stays, with the directories that hold it. */
export function deleteListed(root: WriteRoot, parent: Directory, name: FileName, tree: Fingerprint): Outcome<unknown> {
  if (tree.type !== "directory") return root.remove(parent, name);
  const home = parent.describe();
  if (!home.ok) return home;
  const empty = (directory: Directory, { members }: TreeLevel): Outcome<void> => {
    const stat = directory.describe();
    if (!stat.ok) return stat;
    if (isOtherMount(stat.value, home.value.mount)) return fail({ is: "unsupported-type/mount", path: directory.path });
    // Only root can delete from a read-only directory.
    const writable =
      parent.disk.uid === 0 || stat.value.mode & 0o200 ? OK : root.setMode(directory, stat.value.mode | 0o700);
    if (!writable.ok) return writable;
    return tryEach(members, (member) =>
      thawing(
        root,
        directory,
        leaf(member),
        (): Outcome<unknown> =>
          member.type === "directory"
            ? root.removeIfEmpty(directory, leaf(member))
            : root.remove(directory, leaf(member)),
      ),
    );
  };
  for (const level of levelsOf(tree).reverse()) {
    const emptied = eachLevel(parent, name, [level], empty);
    if (!emptied.ok && !isMissing(emptied.error)) return emptied;
  }
  return root.removeIfEmpty(parent, name);
}

export function syncFile(root: WriteRoot, purpose: string, parent: Directory, name: FileName): Outcome<void> {
  const opened = parent.open(name, "read");
  if (!opened.ok) return opened;
  using file = opened.value;
  return root.sync(purpose, file);
}

function syncFiles(root: WriteRoot, purpose: string, directory: Directory, { members }: TreeLevel): Outcome<void> {
  return tryEach(members, (one) => (one.type === "file" ? syncFile(root, purpose, directory, leaf(one)) : OK));
}

/** Makes the content at `name` durable. The name itself is its parent's to sync. */
export function syncListed(root: WriteRoot, parent: Directory, name: FileName, listed: Fingerprint): Outcome<void> {
  if (listed.type === "file") return syncFile(root, "a file that stands in", parent, name);
  return eachLevel(parent, name, listed.type === "directory" ? levelsOf(listed) : [], (directory, level) => {
    const files = syncFiles(root, "a tree that stands in", directory, level);
    return files.ok ? root.sync("a tree that stands in", directory) : files;
  });
}

export function copyMetadata(root: WriteRoot, from: Directory, to: Directory): Outcome<void> {
  const stat = from.describe();
  if (!stat.ok) return stat;
  const attributes = attributesOf(from);
  return attributes.ok ? setMetadata(root, to, stat.value, attributes.value) : attributes;
}

/**
 * Builds a durable linked copy of the directory `name` beside it: new directories, hard links to the same
 * files. overlayfs refuses to rename a directory of a lower layer, but it will rename the copy.
 */
export function buildLinkedCopy(
  root: WriteRoot,
  parent: Directory,
  name: FileName,
  linkedCopy: FileName,
  listed: Fingerprint,
): Outcome<void> {
  const made = root.makeDirectory(parent, linkedCopy);
  if (!made.ok) return made;
  return eachLevel(parent, name, levelsOf(listed), (from, level) =>
    eachLevel(parent, linkedCopy, [level], (to) => {
      let step = tryEach(level.members, (member) =>
        member.type === "directory" ? root.makeDirectory(to, leaf(member)) : root.link(from, leaf(member), to),
      );
      if (step.ok) step = copyMetadata(root, from, to);
      if (step.ok) step = syncFiles(root, "overlayfs: linking a file copies it to the upper layer", to, level);
      return step.ok ? root.sync("a linked copy", to) : step;
    }),
  );
}
