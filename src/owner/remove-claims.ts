import { SCRATCH } from "../../journal/claim.js";
import { join } from "../base/path.js";
import type { Outcome, Warnings } from "../base/problem.js";
import { OK } from "../base/result.js";
import { deleteFromClaim } from "./moves.js";
import type { Sites } from "./sites.js";
import { leftInClaim } from "./strangers.js";

/** Removes every claim that is empty, durably, and reports what is in the others. */
export function removeClaims(
  sites: Sites,
  warnings: Warnings,
  alreadyReported: ReadonlySet<string> = new Set(),
): Outcome<void> {
  return sites.each(({ parent, claim, foreign }) => {
    if (parent === null) return OK;
    // Some file systems do not give a new directory the owner or mode asked for. If it is empty, it goes.
    if (foreign) return parent.removeIfEmpty(sites.claimName).ok ? parent.sync() : OK;
    if (claim === null) return OK;
    const cleared = deleteFromClaim(claim, SCRATCH);
    const removed = cleared.ok ? parent.removeIfEmpty(sites.claimName) : cleared;
    if (!removed.ok) return removed;
    if (removed.value) return parent.sync();
    const names = claim.list();
    if (!names.ok) return names;
    for (const name of names.value.sort()) {
      if (!alreadyReported.has(join(claim.path, name)))
        warnings.warn(leftInClaim(sites.intent.manifest.id, claim.path, name));
    }
    return claim.sync();
  });
}
