/** Copies each set as it is at one moment: with its writers stopped or paused, and with a look afterwards to prove it. */

import type { DataCopy, DataPath, FoundData } from "../../../journal/data.js";
import { DATA_STORE, storeName } from "../../../journal/data.js";
import { ANCHORS } from "../../../journal/guard.js";
import { groupBy, groupByParent } from "../../base/group.js";
import { CLOCK_TICK_MS, MAX_COPY_TRIES } from "../../base/limits.js";
import type { UnitName } from "../../base/names.js";
import type { RootedPath } from "../../base/path.js";
import { nameOf, parentOf } from "../../base/path.js";
import type { Outcome } from "../../base/result.js";
import { OK, ok, tryEach, tryMap } from "../../base/result.js";
import type { Directory } from "../../disk/directory.js";
import type { Stat } from "../../disk/disk.js";
import { fileIdOf } from "../../disk/disk.js";
import { unless } from "../../disk/handle.js";
import { unlessMissing } from "../../disk/root.js";
import { anchorName, UNLINKABLE } from "../guard/anchors.js";
import { Copier, recordOf } from "../guard/copy.js";
import type { GuardListing, ListedFile } from "../guard/listing.js";
import { enterMade } from "../guard/mirror.js";
import type { Lender } from "../guard/pool.js";
import { earlierCopies } from "../guard/pool.js";
import type { Work } from "../kind.js";
import { bornAt } from "./compare.js";
import { listData, membersIn, OpenFiles, stampOfSet } from "./listing.js";
import { millisecondsOf } from "./signs.js";
import { deleteCopy, openCopied } from "./store.js";

/** `serving` are the services that go on running. */
type Copying = {
  readonly work: Work;
  readonly store: Directory;
  readonly home: Stat;
  readonly syncsEach: boolean;
  readonly serving: readonly UnitName[];
};

type SetToCopy = FoundData & Pick<DataCopy, "claim" | "number">;

/** One try at a copy. It `isWhole` if the set held still meanwhile. */
export type DraftCopy = SetToCopy & Pick<DataCopy, "files" | "attributes" | "takenAt"> & { readonly isWhole?: boolean };

/** Shares the files that have not changed since an earlier try. */
function lenderOf({ work: { root }, store }: Copying, set: DraftCopy): Lender {
  const earlier = earlierCopies(set.files);
  return {
    lend({ path }, stat, to) {
      const digest = earlier.digestOf(path, stat);
      const opened = digest === null ? ok(null) : openCopied({ store, set }, "copy", parentOf(path));
      using from = opened.ok ? opened.value : null;
      if (from === null) return opened as Outcome<null>;
      const linked = root.link(from, nameOf(path), to);
      return linked.ok ? ok(digest) : unless(linked, ["ENOENT", ...UNLINKABLE], null);
    },
  };
}

/** A new name changes a file's time, so all are given first. One of a file that has been replaced since is given anew. Gives the paths that have one. */
function anchorAll(
  { work: { root, sites }, store }: Copying,
  members: readonly ListedFile[],
): Outcome<Set<RootedPath>> {
  const [files, anchored] = [members.filter(({ stat }) => stat.type === "file"), new Set<RootedPath>()];
  const made = files.length === 0 ? ok(null) : enterMade(root, store, ANCHORS);
  using anchors = made.ok ? made.value : null;
  if (anchors === null) return made.ok ? ok(anchored) : made;
  const done = tryEach(groupByParent(files), ([directory, inside]) => {
    const opened = unlessMissing(sites.root.openResolved(directory));
    using home = opened.ok ? opened.value : null;
    if (home === null) return opened;
    return tryEach(inside, ({ path, stat }): Outcome<unknown> => {
      const anchor = anchors.stat(anchorName(path));
      if (!anchor.ok) return anchor;
      if (anchor.value !== null && fileIdOf(anchor.value) === fileIdOf(stat)) return ok(anchored.add(path));
      const cleared = anchor.value === null ? OK : root.remove(anchors, anchorName(path));
      const linked = cleared.ok ? root.link(home, nameOf(path), anchors, anchorName(path)) : cleared;
      return linked.ok ? ok(anchored.add(path)) : unless(linked, ["ENOENT", ...UNLINKABLE], undefined);
    });
  });
  const synced = done.ok ? root.sync("the anchors of data", anchors) : done;
  return synced.ok ? ok(anchored) : synced;
}

/** An anchor is no name outside the set. */
function withoutAnchors(listing: GuardListing, anchored: ReadonlySet<RootedPath>): GuardListing {
  const anchors = groupBy(
    listing.files.filter(({ path }) => anchored.has(path)),
    ({ stat }) => fileIdOf(stat),
  );
  const files = listing.files.map((one) => ({
    ...one,
    stat: { ...one.stat, links: one.stat.links - (anchors.get(fileIdOf(one.stat))?.length ?? 0) },
  }));
  return { ...listing, files };
}

function tryCopy(copying: Copying, first: SetToCopy, earlier: DraftCopy | null): Outcome<DraftCopy> {
  const { work, store, home, syncsEach } = copying;
  const { root, sites, host } = work;
  const { path, why, claim } = first;
  const set = {
    path,
    why,
    claim,
    number: earlier === null ? first.number : earlier.number + sites.intent.manifest.data.length,
  };
  const seen = listData(sites.root, path, home);
  const anchored = seen.ok ? anchorAll(copying, membersIn(seen.value)) : seen;
  // overlayfs makes a new file of one that gets a name.
  const before = anchored.ok ? listData(sites.root, path, home) : anchored;
  if (!seen.ok || !anchored.ok || !before.ok) return before as Outcome<never>;
  const members = membersIn(before.value);
  // A write within the same tick of the file system's clock would not show.
  if (members.some(({ stat }) => Math.abs(host.now() - millisecondsOf(stat.ctime)) <= CLOCK_TICK_MS))
    host.sleep(CLOCK_TICK_MS + 1);
  const takenAt = host.now();
  const cleared = earlier === null ? OK : deleteCopy(root, store, set);
  const made = cleared.ok ? enterMade(root, store, storeName(set, "copy")) : cleared;
  if (!made.ok) return made;
  using to = made.value;
  const opened = members.length === 0 ? ok(null) : sites.root.openResolved(parentOf(path));
  if (!opened.ok) return opened;
  using from = opened.value;
  const route = from && { from, to, anchorsIn: store, lender: earlier && lenderOf(copying, earlier) };
  const copier = route && new Copier(work, route, withoutAnchors(before.value, anchored.value), new Set(), syncsEach);
  const copied = copier?.copy() ?? OK;
  const after = copied.ok ? listData(sites.root, path, home) : copied;
  const synced = after.ok && syncsEach ? root.sync("a copy of data", to) : after;
  if (!after.ok || !synced.ok) return synced as Outcome<never>;
  const ways = before.value.files
    .filter(({ guard }) => guard === null)
    .map((way) => recordOf(way.path, way.stat, false));
  const [files, attributes] = [[...ways, ...(copier?.files ?? [])], [...(copier?.attributes ?? [])]];
  const isWhole =
    stampOfSet(after.value) === stampOfSet(before.value) && seen.value.files.length === before.value.files.length;
  return ok({ ...set, takenAt, files, attributes, isWhole });
}

/** A writer that opens the set only for a moment may be caught at a later try, and its pause then holds up the next one. */
function copySet(copying: Copying, set: SetToCopy, earlier: DraftCopy | null, first: OpenFiles): Outcome<DataCopy> {
  const { root, sites, host } = copying.work;
  const ending = new Set(sites.intent.manifest.processesToEnd.map(({ pid }) => pid));
  const pauses: Disposable[] = [];
  const [writers, open, own] = [new Set<number>(), new Set<RootedPath>(), new Set<number>()];
  try {
    for (let [tries, last] = [1, earlier]; ; tries++) {
      const serving = host.writers.inUnits(copying.serving);
      pauses.push(host.writers.pause(serving));
      for (const pid of serving) own.add(pid);
      const listing = listData(sites.root, set.path, copying.home);
      if (!listing.ok) return listing;
      const files = tries === 1 && serving.length === 0 ? first : new OpenFiles(host.writers);
      const found = files.writersOf(membersIn(listing.value)).filter((pid) => !own.has(pid) && !isIn(copying, pid));
      pauses.push(host.writers.pause(found));
      for (const pid of found) writers.add(pid);
      for (const { path, stat } of membersIn(listing.value)) if (files.of(stat).length > 0) open.add(path);
      const tried = tryCopy(copying, set, last);
      const dropped = tried.ok && last !== null && last !== earlier ? deleteCopy(root, copying.store, last) : tried;
      if (!tried.ok || !dropped.ok) return dropped as Outcome<never>;
      const { isWhole, ...copy } = tried.value;
      last = copy;
      if (!isWhole && tries < MAX_COPY_TRIES) continue;
      const born = bornAt(sites.root, set.path);
      const made = born.ok ? root.makeDirectory(copying.store, storeName(copy, "spare")) : born;
      if (!born.ok || !made.ok) return made as Outcome<never>;
      const isOthers = [...writers].some((pid) => !ending.has(pid)) || (writers.size + own.size === 0 && tries > 1);
      const who = !isWhole
        ? "restless"
        : isOthers
          ? "others"
          : own.size > 0
            ? "serving"
            : writers.size > 0
              ? "old"
              : "none";
      return ok({ ...copy, writers: who, open: [...open], stoppedAs: null, born: born.value });
    }
  } finally {
    for (const pause of pauses) pause[Symbol.dispose]();
  }
}

/** It may have been started after the others were paused. */
const isIn = ({ work, serving }: Copying, pid: number): boolean =>
  serving.some((name) => name === work.host.writers.unitOf(pid));

/** Makes each store, and syncs it once `copy` has been called for each of its sets. */
function inStores<T>(
  { work, syncsEach, serving }: Omit<Copying, "store" | "home">,
  sets: readonly SetToCopy[],
  copy: (copying: Copying, set: SetToCopy) => Outcome<T>,
): Outcome<T[]> {
  const { root, sites } = work;
  const copied = tryMap(
    groupBy(sets, ({ claim }) => claim),
    ([directory, inside]): Outcome<T[]> => {
      const site = sites.claimed(directory);
      if (!site.ok) return site;
      const { claim } = site.value;
      const home = claim.describe();
      const made = home.ok ? enterMade(root, claim, DATA_STORE) : home;
      if (!home.ok || !made.ok) return made as Outcome<never>;
      using store = made.value;
      const copies = tryMap(inside, (set) => copy({ work, store, home: home.value, syncsEach, serving }, set));
      if (!copies.ok) return copies;
      const synced = syncsEach
        ? root.sync("the store of data", store, claim)
        : root.syncFileSystem("many copies", claim);
      return synced.ok ? copies : synced;
    },
  );
  return copied.ok ? ok(copied.value.flat()) : copied;
}

export const setsOf = (data: readonly DataPath[]): SetToCopy[] =>
  data.flatMap(({ claim, ...found }, number) => (claim === null ? [] : [{ ...found, claim, number }]));

/** With nobody paused, so it may be torn. It serves only to make the real copy quick. */
export function copyAhead(work: Work, sets: readonly SetToCopy[], isLarge: boolean): Outcome<DraftCopy[]> {
  return inStores({ work, syncsEach: !isLarge, serving: [] }, sets, (copying, set) => tryCopy(copying, set, null));
}

/** The copies are durable when it returns. The `earlier` ones are still there, for the caller to delete. */
export function copyData(
  how: Omit<Copying, "store" | "home">,
  sets: readonly SetToCopy[],
  earlier: readonly DraftCopy[],
): Outcome<DataCopy[]> {
  const open = new OpenFiles(how.work.host.writers);
  return inStores(how, sets, (copying, set) =>
    copySet(copying, set, earlier.find(({ path }) => path === set.path) ?? null, open),
  );
}
