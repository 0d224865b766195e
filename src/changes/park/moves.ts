/** The ways an entry gets from a claim back to its path. None overwrites. */

import { type Claim, SCRATCH } from "../../../journal/claim.js";
import type { ParkEntry } from "../../../journal/manifest.js";
import { ancestorsOf, type FileName, fileName, nameOf, type RootedPath } from "../../base/path.js";
import { errnoOf, expect, fail, type Outcome, ok, tryEach } from "../../base/result.js";
import type { Directory } from "../../disk/directory.js";
import { buildTwin } from "../../disk/tree.js";
import { lacksNoReplace, type WriteRoot } from "../../disk/write-root.js";
import { deleteFromClaim } from "../delete-from-claim.js";
import type { Left, Work } from "../kind.js";
import type { ClaimedSite } from "../sites.js";

/** `delete`: it is at its path and still in the claim, to be dropped once that is durable. */
export function moveHome(root: WriteRoot, { parent, claim }: ClaimedSite, entry: ParkEntry): Left<"delete"> {
  const name = nameOf(entry.path);
  const renamed = root.rename(claim, name, parent);
  if (renamed.ok) return ok("none");
  if (errnoOf(renamed.error) === "EXDEV" && entry.type === "directory") {
    const cleared = deleteFromClaim(root, claim, SCRATCH);
    let step = cleared.ok ? buildTwin(root, claim, name, SCRATCH, entry) : cleared;
    if (step.ok) step = root.move(claim, SCRATCH, parent, name);
    return step.ok ? ok("delete") : step;
  }
  if (!lacksNoReplace(renamed.error)) return renamed;
  // A hard link cannot overwrite either. A directory cannot be linked, but a plain rename of one
  // can at worst replace an empty directory.
  const linked = root.link(claim, name, parent);
  if (linked.ok) return ok("delete");
  if (!["EPERM", "ENOTSUP", "ENOSYS", "EMLINK"].includes(errnoOf(linked.error))) return linked;
  const moved = root.move(claim, name, parent);
  return moved.ok ? ok("none") : moved;
}

/**
 * Makes a lost link again, inside the claim: nobody can swap it there while it is given its owner,
 * and it takes the entry's name only once it is whole.
 */
export function rebuildLink(root: WriteRoot, { claim }: ClaimedSite, entry: ParkEntry): Outcome<void> {
  const cleared = deleteFromClaim(root, claim, SCRATCH);
  let step = cleared.ok ? root.makeSymlink(claim, SCRATCH, expect(entry.target, "a link has a target")) : cleared;
  if (step.ok) step = root.setOwner(claim, SCRATCH, entry);
  if (step.ok) step = root.setMtime(claim, SCRATCH, entry.mtime);
  if (step.ok) step = root.sync("a rebuilt link", claim);
  return step.ok ? root.move(claim, SCRATCH, claim, nameOf(entry.path)) : step;
}

/** It appears under its own name only once it has its owner and mode. */
function makeDirectoryLike({ root, sites }: Work, parent: Directory, name: FileName, record: Claim): Outcome<void> {
  const draft = fileName(`${sites.claimName}.new`);
  const cleared = root.remove(parent, draft, true);
  const made = cleared.ok ? root.makeDirectory(parent, draft) : cleared;
  const opened = made.ok ? parent.openDirectory(draft) : made;
  if (!opened.ok) return opened;
  using directory = opened.value;
  const names = directory.list();
  if (!names.ok) return names;
  // Whoever owns the parent could have swapped in a directory that they want handed to them.
  if (names.value.length > 0) return fail({ is: "entry-changed", path: directory.path });
  let step = root.setOwner(directory, null, record);
  if (step.ok) step = root.setMode(directory, record.mode);
  if (step.ok) step = root.sync("a rebuilt directory's owner and mode", directory);
  if (step.ok) step = root.move(parent, draft, parent, name);
  return step.ok ? root.sync("a rebuilt directory", parent) : step;
}

/**
 * Makes a lost claim again, with any directories that are missing above it, for the links that it held.
 * Each level is durable before anything goes into it, even if a killed run made it.
 */
export function rebuildClaim(work: Work, directory: RootedPath): Outcome<ClaimedSite> {
  const { root, sites } = work;
  const site = sites.at(directory);
  if (!site.ok || site.value.claim !== null) return site.ok ? sites.claimed(directory) : site;
  sites.forget(directory);
  const made = tryEach([...ancestorsOf(directory).reverse(), directory], (path) =>
    sites.root.withParent(path, (parent, name) => {
      const stat = parent.stat(name);
      if (!stat.ok) return stat;
      if (stat.value !== null) return root.syncIfWritable("a directory that a killed owner rebuilt", parent);
      return makeDirectoryLike(work, parent, name, sites.recordOf(directory));
    }),
  );
  return made.ok ? sites.makeClaim(root, "a rebuilt claim", directory) : made;
}
