/** What a claim holds beyond the entries of its manifest. */
import { claimPath, isOccupantName, SCRATCH } from "../../journal/claim.js";
import type { Intent } from "../../journal/store.js";
import { groupByParent, totalSize } from "../base/group.js";
import type { TransactionId } from "../base/names.js";
import { type FileName, join, nameOf, type RootedPath } from "../base/path.js";
import type { Outcome, Problem, Warnings } from "../base/problem.js";
import { OK, ok } from "../base/result.js";
import type { Context } from "./context.js";
import { Sites } from "./sites.js";

export type Stranger = { readonly directory: RootedPath; readonly name: FileName; readonly size: number };

export function findStrangers(sites: Sites): Outcome<Stranger[]> {
  const entries = groupByParent(sites.intent.manifest.entries);
  const strangers: Stranger[] = [];
  const listed = sites.each(({ claim }, { directory }) => {
    if (claim === null) return OK;
    const names = claim.list();
    if (!names.ok) return names;
    const known = new Set(entries.get(directory)?.map(({ path }) => nameOf(path)));
    for (const name of names.value.filter((name) => !known.has(name) && name !== SCRATCH).sort()) {
      const stat = claim.stat(name);
      if (!stat.ok) return stat;
      strangers.push({ directory, name, size: stat.value?.type === "file" ? stat.value.size : 0 });
    }
    return OK;
  });
  return listed.ok ? ok(strangers) : listed;
}

export function leftInClaim(id: string, claim: RootedPath, name: FileName): Problem {
  const path = join(claim, name);
  if (isOccupantName(name)) {
    return {
      code: "occupant-parked",
      path,
      message: `What --replace moved aside is kept at ${path}.`,
      advice: "When it is not needed",
      command: `discard uid:${id} --force`,
    };
  }
  const message = `${path} stays: it is not something that mothball may delete.`;
  return { code: "left-in-claim", path, message, advice: "Look at it, then move or delete it yourself" };
}

/** Reports what a claim holds beyond its entries, and gives the bytes. */
export function reportStrangers(id: TransactionId, strangers: readonly Stranger[], warnings: Warnings): number {
  for (const { directory, name } of strangers) warnings.warn(leftInClaim(id, claimPath(id, directory), name));
  return totalSize(strangers);
}

/** What is still in the claims of a transaction that is over. */
export function leftoversOf(context: Context, intent: Intent): Outcome<number> {
  using sites = new Sites(context.root, { ...intent, manifest: { ...intent.manifest, entries: [] } });
  const strangers = findStrangers(sites);
  // Its directories are no longer mothball's business, whatever has become of them.
  if (!strangers.ok) return strangers.error.code === "unsafe-path" ? ok(0) : strangers;
  return ok(reportStrangers(intent.manifest.id, strangers.value, context.report));
}
