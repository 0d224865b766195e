/** The ways an entry gets from a claim back to its path. None overwrites. */

import { SCRATCH } from "../../../journal/claim.js";
import { nameInClaim, type ParkEntry } from "../../../journal/manifest.js";
import { nameOf } from "../../base/path.js";
import { errnoOf, expect, type Outcome, ok } from "../../base/result.js";
import { buildLinkedCopy } from "../../disk/tree.js";
import { lacksNoReplace, type WriteRoot } from "../../disk/write-root.js";
import { deleteFromClaim } from "../delete-from-claim.js";
import type { Left, Work } from "../kind.js";
import { setAside } from "../set-aside.js";
import type { ClaimedSite } from "../sites.js";

/** `delete`: it is at its path and still in the claim, to be dropped once that is durable. */
export function moveHome(root: WriteRoot, { parent, claim }: ClaimedSite, entry: ParkEntry): Left<"delete"> {
  const [parked, name] = [nameInClaim(entry), nameOf(entry.path)];
  const renamed = root.rename(claim, parked, parent, name);
  if (renamed.ok) return ok("none");
  if (errnoOf(renamed.error) === "EXDEV" && entry.type === "directory") {
    const cleared = deleteFromClaim(root, claim, SCRATCH);
    let step = cleared.ok ? buildLinkedCopy(root, claim, parked, SCRATCH, entry) : cleared;
    if (step.ok) step = root.move(claim, SCRATCH, parent, name);
    return step.ok ? ok("delete") : step;
  }
  if (!lacksNoReplace(renamed.error)) return renamed;
  // A hard link cannot overwrite either. A directory cannot be linked, but a plain rename of one
  // can at worst replace an empty directory.
  const linked = root.link(claim, parked, parent, name);
  if (linked.ok) return ok("delete");
  if (!["EPERM", "ENOTSUP", "ENOSYS", "EMLINK"].includes(errnoOf(linked.error))) return linked;
  const moved = root.move(claim, parked, parent, name);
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
  return step.ok ? root.move(claim, SCRATCH, claim, nameInClaim(entry)) : step;
}

/** Takes a dangling link out of the way. It waits under the scratch name, and goes with the claim. */
export function dropStaleLink(work: Work, { parent, claim }: ClaimedSite, { path }: ParkEntry): Outcome<unknown> {
  const cleared = deleteFromClaim(work.root, claim, SCRATCH);
  const moved = cleared.ok ? work.root.move(parent, nameOf(path), claim, SCRATCH) : cleared;
  const target = moved.ok ? claim.linkTarget(SCRATCH) : moved;
  // If something else had just taken the link's place, that is kept.
  return target.ok && target.value === null ? setAside(work, claim, SCRATCH, claim) : target;
}
