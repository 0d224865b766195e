/** Copies each set as it is at one moment: with its writers stopped or paused, and with a look afterwards to prove it. */

import type { DataCopy, DataPath } from "../../../journal/data.js";
import { DATA_STORE, storeName } from "../../../journal/data.js";
import { groupBy } from "../../base/group.js";
import { CLOCK_TICK_MS, MAX_COPY_TRIES } from "../../base/limits.js";
import { parentOf } from "../../base/path.js";
import type { Outcome } from "../../base/result.js";
import { OK, ok, tryEach, tryMap } from "../../base/result.js";
import type { Directory } from "../../disk/directory.js";
import type { Stat } from "../../disk/disk.js";
import { deleteFromClaim } from "../delete-from-claim.js";
import { Copier, recordOf } from "../guard/copy.js";
import type { GuardListing } from "../guard/listing.js";
import { enterMade } from "../guard/mirror.js";
import type { Work } from "../kind.js";
import { bornAt } from "./compare.js";
import { listData, membersIn, OpenFiles, stampOfSet } from "./listing.js";
import { millisecondsOf } from "./signs.js";
import { dropAnchor } from "./store.js";

type Copying = { readonly work: Work; readonly store: Directory; readonly home: Stat; readonly syncsEach: boolean };

/** Null if the set changed while it was copied. With `regardless` the copy stands even then. */
function tryCopy(
  { work, store, home, syncsEach }: Copying,
  set: DataPath & Pick<DataCopy, "number">,
  before: GuardListing,
  regardless: boolean,
): Outcome<(Pick<DataCopy, "files" | "attributes"> & { readonly isWhole: boolean }) | null> {
  const { root, sites, host } = work;
  const members = membersIn(before);
  // A write within the same tick of the file system's clock would not show.
  if (members.some(({ stat }) => Math.abs(host.now() - millisecondsOf(stat.mtime)) < CLOCK_TICK_MS))
    host.sleep(CLOCK_TICK_MS);
  const made = enterMade(root, store, storeName(set, "copy"));
  if (!made.ok) return made;
  using to = made.value;
  const opened = members.length === 0 ? ok(null) : sites.root.openResolved(parentOf(set.path));
  if (!opened.ok) return opened;
  using from = opened.value;
  const copier =
    from &&
    new Copier(work, { from, to, anchorsIn: store, anchorsAll: true, pool: null }, before, new Set(), syncsEach);
  const copied = copier?.copy() ?? OK;
  const after = copied.ok ? listData(sites.root, set.path, home) : copied;
  if (!after.ok) return after;
  const isWhole = stampOfSet(after.value) === stampOfSet(before);
  if (!isWhole && !regardless) {
    const cleared = tryEach(
      members.filter(({ stat }) => stat.type === "file"),
      ({ path }) => dropAnchor(root, store, path),
    );
    const deleted = cleared.ok ? deleteFromClaim(root, store, storeName(set, "copy")) : cleared;
    return deleted.ok ? ok(null) : deleted;
  }
  const ways = before.files.filter(({ guard }) => guard === null).map(({ path, stat }) => recordOf(path, stat, false));
  const synced = syncsEach ? root.sync("a copy of data", to) : OK;
  return synced.ok
    ? ok({ files: [...ways, ...(copier?.files ?? [])], attributes: [...(copier?.attributes ?? [])], isWhole })
    : synced;
}

/** A writer that opens the set only for a moment may be caught at a later try, and its pause then holds up the next one. */
function copySet(
  copying: Copying,
  set: DataPath & Pick<DataCopy, "number" | "claim">,
  first: OpenFiles,
): Outcome<DataCopy> {
  const { root, sites, host } = copying.work;
  const ending = new Set(sites.intent.manifest.processesToEnd.map(({ pid }) => pid));
  const pauses: Disposable[] = [];
  const writers = new Set<number>();
  try {
    for (let tries = 1; ; tries++) {
      let listing = listData(sites.root, set.path, copying.home);
      if (!listing.ok) return listing;
      const found = (tries === 1 ? first : new OpenFiles(host.writers)).writersOf(membersIn(listing.value));
      pauses.push(host.writers.pause(found));
      for (const pid of found) writers.add(pid);
      if (found.length > 0) listing = listData(sites.root, set.path, copying.home);
      const takenAt = host.now();
      const copy = listing.ok ? tryCopy(copying, set, listing.value, tries === MAX_COPY_TRIES) : listing;
      if (!copy.ok) return copy;
      if (copy.value === null) continue;
      const born = bornAt(sites.root, set.path);
      const made = born.ok ? root.makeDirectory(copying.store, storeName(set, "spare")) : born;
      if (!born.ok || !made.ok) return made as Outcome<never>;
      const isOthers = [...writers].some((pid) => !ending.has(pid)) || (writers.size === 0 && tries > 1);
      const who = !copy.value.isWhole ? "restless" : isOthers ? "others" : writers.size > 0 ? "old" : "none";
      return ok({
        ...set,
        writers: who,
        takenAt,
        born: born.value,
        files: copy.value.files,
        attributes: copy.value.attributes,
      });
    }
  } finally {
    for (const pause of pauses) pause[Symbol.dispose]();
  }
}

/** Of all the sets that have a claim. The copies are durable when it returns. */
export function copyData(work: Work, data: readonly DataPath[], isLarge: boolean): Outcome<DataCopy[]> {
  const { root, sites, host } = work;
  const open = new OpenFiles(host.writers);
  const sets = data.flatMap(({ claim, ...found }, number) => (claim === null ? [] : [{ ...found, claim, number }]));
  const copied = tryMap(
    groupBy(sets, ({ claim }) => claim),
    ([directory, inside]): Outcome<DataCopy[]> => {
      const site = sites.claimed(directory);
      if (!site.ok) return site;
      const { claim } = site.value;
      const home = claim.describe();
      const made = home.ok ? enterMade(root, claim, DATA_STORE) : home;
      if (!home.ok || !made.ok) return made as Outcome<never>;
      using store = made.value;
      const copies = tryMap(inside, (set) =>
        copySet({ work, store, home: home.value, syncsEach: !isLarge }, set, open),
      );
      if (!copies.ok) return copies;
      const synced = isLarge ? root.syncFileSystem("many copies", claim) : root.sync("the store of data", store, claim);
      return synced.ok ? copies : synced;
    },
  );
  return copied.ok ? ok(copied.value.flat()) : copied;
}
