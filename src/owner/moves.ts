/** The ways an entry gets from a claim back to its path. None overwrites. */
import { type Claim, occupantName, SCRATCH } from "../../journal/claim.js";
import type { Entry } from "../../journal/manifest.js";
import { ancestorsOf, type FileName, fileName, join, nameOf, type RootedPath } from "../base/path.js";
import type { Outcome } from "../base/problem.js";
import { expect, OK, ok } from "../base/result.js";
import { type Directory, lacksNoReplace, syncIfWritable } from "../disk/directory.js";
import { changedUnderfoot, fingerprint } from "../disk/fingerprint.js";
import { buildTwin, deleteListed } from "../disk/tree.js";
import type { ClaimedSite, Sites } from "./sites.js";

/** Deletes whatever has this name in a claim, and gives its size. */
export function deleteFromClaim(claim: Directory, name: FileName): Outcome<number> {
  const stat = claim.stat(name);
  if (!stat.ok) return stat;
  if (stat.value === null) return ok(0);
  const listed = fingerprint(claim, name, stat.value);
  if (!listed.ok) return listed;
  const deleted = deleteListed(claim, name, listed.value);
  return deleted.ok ? ok(listed.value.size) : deleted;
}

/** `copied`: it is at its path and still in the claim, to be dropped once that is durable. */
export function moveHome({ parent, claim }: ClaimedSite, entry: Entry): Outcome<"moved" | "copied"> {
  const name = nameOf(entry.path);
  const renamed = claim.rename(name, parent, name);
  if (renamed.ok) return ok("moved");
  if (renamed.error.errno === "EXDEV" && entry.type === "directory") {
    const cleared = deleteFromClaim(claim, SCRATCH);
    let step = cleared.ok ? buildTwin(claim, name, SCRATCH, entry) : cleared;
    if (step.ok) step = claim.move(SCRATCH, parent, name);
    return step.ok ? ok("copied") : step;
  }
  if (!lacksNoReplace(renamed.error.errno)) return renamed;
  // A hard link cannot overwrite either. A directory cannot be linked, but a plain rename of one
  // can at worst replace an empty directory.
  const linked = claim.link(name, parent, name);
  if (linked.ok) return ok("copied");
  if (!["EPERM", "ENOTSUP", "ENOSYS", "EMLINK"].includes(linked.error.errno ?? "")) return linked;
  const moved = claim.move(name, parent, name);
  return moved.ok ? ok("moved") : moved;
}

/** Moves what is at an entry's path into the claim, and says where. */
export function parkOccupant({ parent, claim }: ClaimedSite, entry: Entry, from: number): Outcome<RootedPath> {
  for (let number = from; ; number++) {
    const moved = parent.move(nameOf(entry.path), claim, occupantName(number));
    if (moved.ok) return ok(join(claim.path, occupantName(number)));
    if (moved.error.errno !== "EEXIST") return moved;
  }
}

/**
 * Makes a lost link again, inside the claim: nobody can swap it there while it is given its owner,
 * and it takes the entry's name only once it is whole.
 */
export function rebuildLink({ claim }: ClaimedSite, entry: Entry): Outcome<void> {
  const cleared = deleteFromClaim(claim, SCRATCH);
  let step = cleared.ok ? claim.makeSymlink(SCRATCH, expect(entry.target, "a link has a target")) : cleared;
  if (step.ok) step = claim.setOwner(SCRATCH, entry);
  if (step.ok) step = claim.setMtime(SCRATCH, entry.mtime);
  if (step.ok) step = claim.sync();
  return step.ok ? claim.move(SCRATCH, claim, nameOf(entry.path)) : step;
}

/** It appears under its own name only once it has its owner and mode. */
function makeDirectoryLike(parent: Directory, name: FileName, draft: FileName, record: Claim): Outcome<void> {
  const cleared = parent.remove(draft, true);
  const made = cleared.ok ? parent.makeDirectory(draft) : cleared;
  const opened = made.ok ? parent.openDirectory(draft) : made;
  if (!opened.ok) return opened;
  using directory = opened.value;
  const names = directory.list();
  if (!names.ok) return names;
  // Whoever owns the parent could have swapped in a directory that they want handed to them.
  if (names.value.length > 0) return changedUnderfoot(directory.path);
  let step = directory.setOwner(null, record);
  if (step.ok) step = directory.setMode(record.mode);
  if (step.ok) step = directory.sync();
  return step.ok ? parent.move(draft, parent, name) : step;
}

/**
 * Makes a removed directory again, with any that are missing above it, for the links that it held.
 * Each level is durable before anything goes into it, even if a killed run made it.
 */
export function rebuildDirectory(sites: Sites, directory: RootedPath): Outcome<void> {
  const record = sites.recordOf(directory);
  sites.forget(directory);
  for (const path of [...ancestorsOf(directory).reverse(), directory]) {
    const made = sites.root.withParent(path, (parent, name) => {
      const stat = parent.stat(name);
      if (!stat.ok) return stat;
      if (stat.value !== null) return syncIfWritable(parent);
      const step = makeDirectoryLike(parent, name, fileName(`${sites.claimName}.new`), record);
      return step.ok ? parent.sync() : step;
    });
    if (!made.ok) return made;
  }
  return OK;
}
