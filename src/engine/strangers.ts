/** What a claim holds beyond the entries of its manifest. */

import { isOccupantName, SCRATCH } from "../../journal/claim.js";
import { groupByParent, totalSize } from "../base/group.js";
import type { TransactionId } from "../base/names.js";
import { join, nameOf, type RootedPath } from "../base/path.js";
import { OK, type Outcome, ok, type Problem, type Warnings } from "../base/result.js";
import type { Sites } from "../changes/sites.js";
import { kindOf } from "./kinds.js";

export type Stranger = { readonly directory: RootedPath; readonly path: RootedPath; readonly size: number };

export function findStrangers(sites: Sites): Outcome<Stranger[]> {
  const entries = groupByParent(sites.intent.manifest.entries);
  const strangers: Stranger[] = [];
  const listed = sites.each(({ claim }, { directory }) => {
    if (claim === null) return OK;
    const names = claim.list();
    if (!names.ok) return names;
    const known = new Set(entries.get(directory)?.flatMap((entry) => kindOf(entry).namesInClaim(entry)));
    for (const name of names.value.filter((name) => !known.has(name) && name !== SCRATCH).sort()) {
      const stat = claim.stat(name);
      if (!stat.ok) return stat;
      strangers.push({
        directory,
        path: join(claim.path, name),
        size: stat.value?.type === "file" ? stat.value.size : 0,
      });
    }
    return OK;
  });
  return listed.ok ? ok(strangers) : listed;
}

export function leftInClaim(id: string, path: RootedPath): Problem {
  return isOccupantName(nameOf(path)) ? { is: "occupant-parked", id, path, from: null } : { is: "left-in-claim", path };
}

/** Reports what a claim holds beyond its entries, and gives the bytes. */
export function reportStrangers(id: TransactionId, strangers: readonly Stranger[], warnings: Warnings): number {
  for (const { path } of strangers) warnings.warn(leftInClaim(id, path));
  return totalSize(strangers);
}
