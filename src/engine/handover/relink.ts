/** Making and removing the links that enable units. Every step looks first, so it can be repeated. */

import type { LinkChange, LinkPlace } from "../../../journal/handover.js";
import { isEnablingDirectory, type TransactionId } from "../../base/names.js";
import { ancestorsOf, type FileName, join, parentOf, type RootedPath } from "../../base/path.js";
import { fail, OK, type Outcome, ok, tryEach, tryMap } from "../../base/result.js";
import type { UnitLink } from "../../base/units.js";
import { makeDirectoryLike } from "../../changes/rebuild.js";
import type { Directory } from "../../disk/directory.js";
import { unless } from "../../disk/handle.js";
import { isUntrusted, type Root } from "../../disk/root.js";
import type { Permissions } from "../../disk/write-root.js";
import { linkDirectoryOf } from "../../units/directories.js";
import type { Owner } from "../state/owner.js";

/** The directories above these links that are not there, outermost first. */
export function missingAbove(root: Root, links: readonly Pick<UnitLink, "path">[]): Outcome<RootedPath[]> {
  const found = tryMap(new Set(links.flatMap(({ path }) => ancestorsOf(path).reverse())), (path) => {
    const opened = root.openDirectory(path);
    using directory = opened.ok ? opened.value : null;
    return opened.ok ? ok(directory === null ? [path] : []) : opened;
  });
  return found.ok ? ok(found.value.flat()) : found;
}

/** In a home, only what its user could have done is done, so that nothing there can steer root. `user` is null elsewhere. */
export function within(
  { context }: Owner,
  { audience, home }: LinkPlace,
  path: RootedPath,
  write: (parent: Directory, name: FileName, user: Permissions | null) => Outcome<unknown>,
): Outcome<unknown> {
  return context.root.withParent(path, (parent, name) => {
    const stat = home === null ? ok(null) : parent.describe();
    if (!stat.ok) return stat;
    if (stat.value !== null && stat.value.uid !== audience)
      return fail({ is: "io-error", errno: "EACCES", action: "change", path });
    return write(parent, name, stat.value && { ...stat.value, mode: 0o755 });
  });
}

/** Through a descriptor, since the user could put any file of root's under that name. */
function giveLink({ root }: Owner, parent: Directory, name: FileName, user: Permissions): Outcome<void> {
  const opened = parent.open(name, "link");
  if (!opened.ok) return opened;
  using link = opened.value;
  const stat = link.describe();
  if (!stat.ok) return stat;
  return stat.value.type === "link" ? root.setOwner(link, null, user) : fail({ is: "entry-changed", path: link.path });
}

export function makeDirectoriesAbove(
  owner: Owner,
  id: TransactionId,
  place: LinkPlace,
  files: readonly Pick<UnitLink, "path">[],
): Outcome<void> {
  const { root, context } = owner;
  const missing = missingAbove(context.root, files);
  if (!missing.ok) return missing;
  return tryEach(missing.value, (path) =>
    within(owner, place, path, (parent, name, user) =>
      user === null ? root.makeDirectory(parent, name, 0o755) : makeDirectoryLike(root, id, parent, name, user),
    ),
  );
}

export function relink(owner: Owner, id: TransactionId, change: Omit<LinkChange, "directories">): Outcome<void> {
  const { root } = owner;
  const removed = tryEach(change.remove, ({ path, target }) =>
    within(owner, change, path, (parent, name) => {
      const found = parent.linkTarget(name);
      return found.ok && found.value === target ? root.remove(parent, name) : found;
    }),
  );
  const made = removed.ok ? makeDirectoriesAbove(owner, id, change, change.add) : removed;
  if (!made.ok) return made;
  return tryEach(change.add, ({ path, target }) =>
    within(owner, change, path, (parent, name, user) => {
      const linked = root.makeSymlink(parent, name, target);
      return linked.ok && user !== null ? giveLink(owner, parent, name, user) : unless(linked, ["EEXIST"], undefined);
    }),
  );
}

/** Those that a change made, if nothing else has been put into them. */
export function removeDirectoriesOf(owner: Owner, change: Omit<LinkChange, "add" | "remove">): Outcome<void> {
  return tryEach(change.directories.toReversed(), (path) =>
    within(owner, change, path, (parent, name) => owner.root.removeIfEmpty(parent, name)),
  );
}

export function syncDirectories(owner: Owner, purpose: string, directories: readonly RootedPath[]): Outcome<void> {
  return tryEach(directories, (path) => {
    const opened = owner.context.root.openDirectory(path);
    // A user may have spoilt the way to their own links.
    if (!opened.ok) return isUntrusted(opened.error) ? OK : opened;
    using directory = opened.value;
    return owner.root.sync(purpose, directory);
  });
}

/** Every directory of the place, since an installer or a killed owner may have changed any, and `systemctl` never syncs. */
export function syncLinks(owner: Owner, purpose: string, place: LinkPlace): Outcome<void> {
  const top = linkDirectoryOf(place);
  const opened = owner.context.root.openDirectory(top);
  using directory = opened.ok ? opened.value : null;
  const names = opened.ok ? (directory?.list() ?? ok([])) : opened;
  if (!names.ok) return isUntrusted(names.error) ? OK : names;
  const above = place.home === null ? [parentOf(top)] : ancestorsOf(top).slice(0, 3);
  return syncDirectories(owner, purpose, [
    ...names.value.filter(isEnablingDirectory).map((name) => join(top, name)),
    top,
    ...above,
  ]);
}
