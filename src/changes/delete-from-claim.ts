import type { FileName } from "../base/path.js";
import { type Outcome, ok } from "../base/result.js";
import type { Directory } from "../disk/directory.js";
import { outline } from "../disk/fingerprint.js";
import { deleteListed } from "../disk/tree.js";
import type { WriteRoot } from "../disk/write-root.js";

/** Deletes whatever has this name in a claim, and gives its size. */
export function deleteFromClaim(root: WriteRoot, claim: Directory, name: FileName): Outcome<number> {
  const stat = claim.stat(name);
  if (!stat.ok) return stat;
  if (stat.value === null) return ok(0);
  const listed = outline(claim, name, stat.value);
  if (!listed.ok) return listed;
  const deleted = deleteListed(root, claim, name, listed.value);
  return deleted.ok ? ok(listed.value.size) : deleted;
}
