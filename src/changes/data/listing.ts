/** The files of one set, by `stat` alone. */

import { pathsOfData } from "../../../journal/data.js";
import type { Guard } from "../../../journal/guard.js";
import { groupBy } from "../../base/group.js";
import { once } from "../../base/once.js";
import type { RootedPath } from "../../base/path.js";
import { ROOT } from "../../base/path.js";
import type { Outcome } from "../../base/result.js";
import type { Stat } from "../../disk/disk.js";
import { fileIdOf } from "../../disk/disk.js";
import type { Root } from "../../disk/root.js";
import type { OpenFile, Writers } from "../../os/processes/writers.js";
import type { GuardListing, ListedFile } from "../guard/listing.js";
import { listGuarded } from "../guard/listing.js";
import { GuardedReach } from "../guard/reach.js";

/** It has the directories on the way too. `home` describes the set's file system. */
export function listData(root: Root, path: RootedPath, home: Stat): Outcome<GuardListing> {
  const guards = pathsOfData([{ path }]).map(
    (one): Guard => ({ path: one, reason: "named", claim: ROOT, unit: null, optional: false }),
  );
  // Where the set is a file system of its own, this is that one's.
  const exempt = new Set([`${path}/lost+found` as RootedPath]);
  return listGuarded(root, new GuardedReach(guards, exempt), home);
}

export const membersIn = ({ files }: GuardListing): ListedFile[] => files.filter(({ guard }) => guard !== null);

/** Equal for two listings only if nothing was written between them. */
export function stampOfSet(listing: GuardListing): string {
  return membersIn(listing)
    .map(({ path, stat }) => (stat.type === "file" ? `${path} ${fileIdOf(stat)} ${stat.size} ${stat.mtime}` : path))
    .join("\0");
}

/** One pass over /proc, for any number of questions. */
export class OpenFiles {
  readonly all = once(() => this.writers.openFiles());
  readonly #byId = once(() => groupBy(this.all(), ({ id }) => id));

  constructor(private readonly writers: Writers) {}

  of(stat: Stat): readonly OpenFile[] {
    return (stat.type === "file" && this.#byId().get(fileIdOf(stat))) || [];
  }

  writersOf(files: readonly Pick<ListedFile, "stat">[]): number[] {
    return [...new Set(files.flatMap(({ stat }) => this.of(stat).map(({ pid }) => pid)))];
  }
}
