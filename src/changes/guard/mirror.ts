/** The tree of copies in a claim: finding a path in it, checking a copy, and deleting what is not needed. */

import { type GuardedFile, MIRROR } from "../../../journal/guard.js";
import type { InMirror } from "../../../journal/install.js";
import type { GuardObservation } from "../../../recovery/guard.js";
import { type FileName, join, nameOf, ROOT, type RootedPath } from "../../base/path.js";
import { errnoOf, OK, type Outcome, ok, tryEach } from "../../base/result.js";
import type { Directory } from "../../disk/directory.js";
import { unless } from "../../disk/handle.js";
import { componentsOf, unlessMissing } from "../../disk/root.js";
import type { WriteRoot } from "../../disk/write-root.js";
import type { Sites } from "../sites.js";
import type { Inventory } from "./compare.js";
import { likenessAt } from "./evidence.js";

export function mirroredAt(claims: Pick<Sites, "claimPath">, { claim, path }: InMirror): RootedPath {
  return `${claims.claimPath(claim)}/${MIRROR}${path}` as RootedPath;
}

/** The mirror's counterpart of a directory. Null if it has none. */
export function openMirrored(claim: Directory | null, path: RootedPath): Outcome<Directory | null> {
  return unlessMissing(claim?.descend([MIRROR, ...componentsOf(path)]) ?? ok(null));
}

/** Opens a directory, and makes it first if need be. */
export function enterMade(root: WriteRoot, parent: Directory, name: FileName): Outcome<Directory> {
  const opened = parent.openDirectory(name);
  if (opened.ok || errnoOf(opened.error) !== "ENOENT") return opened;
  const made = root.makeDirectory(parent, name);
  return made.ok ? parent.openDirectory(name) : made;
}

/** Makes it if need be. Each new level is durable before anything is moved into it. */
export function makeMirrored(root: WriteRoot, claim: Directory, path: RootedPath): Outcome<Directory> {
  let reached = claim.openDirectory(null);
  for (const name of [MIRROR, ...componentsOf(path)]) {
    if (!reached.ok) break;
    using above = reached.value;
    const made = unless(root.makeDirectory(above, name), ["EEXIST"], undefined);
    const synced = made.ok ? root.sync("a new level of a mirror", above) : made;
    reached = synced.ok ? above.openDirectory(name) : synced;
  }
  return reached;
}

/** `parent` is where in the mirror the copy should be. A directory is intact if all that was copied with it is. */
export function stateOfCopy(
  inventory: Inventory,
  parent: Directory | null,
  was: GuardedFile,
): Outcome<GuardObservation["copy"]> {
  const name = nameOf(was.path);
  const stat = parent?.stat(name) ?? ok(null);
  if (!stat.ok || parent === null || stat.value === null) return stat.ok ? ok("absent") : stat;
  if (was.type !== "directory" || stat.value.type !== "directory") {
    const likeness = likenessAt(was, parent, name, stat.value);
    if (!likeness.ok || likeness.value === "different") return likeness.ok ? ok("altered") : likeness;
    // Anything but a file is mended as it goes back.
    return ok(likeness.value === "drifted" && was.type === "file" ? "stale" : "intact");
  }
  const opened = parent.openDirectory(name);
  if (!opened.ok) return opened;
  using directory = opened.value;
  for (const member of inventory.membersOf(was.path).filter(({ copied }) => copied)) {
    const state = stateOfCopy(inventory, directory, member);
    if (!state.ok || state.value === "absent" || state.value === "altered") return state.ok ? ok("altered") : state;
  }
  return ok("intact");
}

/** Whether something in a mirror may be deleted. A directory that may is entered, and goes if that leaves it empty. */
export type IsSpare = (path: RootedPath, directory: Directory, name: FileName) => Outcome<boolean>;

function sweepBelow(
  root: WriteRoot,
  parent: Directory,
  name: FileName,
  path: RootedPath,
  isSpare: IsSpare,
): Outcome<boolean> {
  const opened = parent.openDirectory(name);
  if (!opened.ok) return unless(opened, ["ENOENT"], true);
  using directory = opened.value;
  // Only root can delete from a read-only directory.
  const writable = directory.disk.uid === 0 ? OK : root.setMode(directory, 0o700);
  const names = writable.ok ? directory.list() : writable;
  if (!names.ok) return names;
  const swept = tryEach(names.value, (member): Outcome<unknown> => {
    const spare = isSpare(join(path, member), directory, member);
    const removed = spare.ok && spare.value ? root.remove(directory, member) : spare;
    if (removed.ok || errnoOf(removed.error) !== "EISDIR") return removed;
    return sweepBelow(root, directory, member, join(path, member), isSpare);
  });
  const gone = swept.ok ? root.removeIfEmpty(parent, name) : swept;
  const synced = gone.ok && !gone.value ? root.sync("what stays of a mirror", directory) : gone;
  return synced.ok ? gone : synced;
}

/** Gives whether the whole mirror has gone. That is durable once the claim is synced or removed. */
export function sweep(
  root: WriteRoot,
  claim: Directory,
  isSpare: IsSpare = () => ok(true),
  name = MIRROR,
): Outcome<boolean> {
  return sweepBelow(root, claim, name, ROOT, isSpare);
}
