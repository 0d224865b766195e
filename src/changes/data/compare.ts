/** How a set differs from its copy. It writes nothing. */

import type { DataCopy } from "../../../journal/data.js";
import { databaseOf } from "../../../journal/data.js";
import type { GuardedFile } from "../../../journal/guard.js";
import type { DataObservation } from "../../../recovery/data.js";
import { groupByParent } from "../../base/group.js";
import type { RootedPath } from "../../base/path.js";
import { nameOf, parentOf, ROOT } from "../../base/path.js";
import type { Outcome } from "../../base/result.js";
import { ok, tryEach } from "../../base/result.js";
import { digestOf } from "../../disk/content.js";
import type { Directory } from "../../disk/directory.js";
import type { FileType, Stat } from "../../disk/disk.js";
import { fileIdOf } from "../../disk/disk.js";
import { unless } from "../../disk/handle.js";
import type { Root } from "../../disk/root.js";
import { Inventory } from "../guard/compare.js";
import type { Likeness } from "../guard/evidence.js";
import { likenessAt, likenessOfMetadata } from "../guard/evidence.js";
import type { GuardListing } from "../guard/listing.js";
import { listData, membersIn } from "./listing.js";
import { schemaOf } from "./sqlite.js";
import type { StoredSet } from "./store.js";
import { anchorOf, openCopied } from "./store.js";

export type DataLook = DataObservation & {
  readonly listing: GuardListing;
  /** What is there now, by its path. */
  readonly present: ReadonlyMap<RootedPath, Stat>;
  /** The recorded files that are there with other content. */
  readonly written: readonly GuardedFile[];
  /** What is there with its content, but with other metadata. */
  readonly drifted: ReadonlySet<RootedPath>;
  /** Its directory is the one that it was copied from. */
  readonly hasSameHome: boolean;
};

const ABSENT = -1;

export function bornAt(root: Root, path: RootedPath): Outcome<DataCopy["born"]> {
  const found = root.withParent(path, (parent, name) => {
    const [own, above] = [parent.stat(name), parent.describe()];
    if (!own.ok || !above.ok) return (own.ok ? above : own) as Outcome<never>;
    return ok({ own: own.value?.born ?? ABSENT, above: above.value.born });
  });
  return found.ok ? ok(found.value ?? { own: ABSENT, above: ABSENT }) : found;
}

/** A socket is made anew at every start, and SQLite's `-shm` is only an index of its log. */
const holdsData = (path: RootedPath, type: FileType): boolean => type !== "special" && !path.endsWith("-shm");

export const copiedOf = (set: DataCopy): GuardedFile[] => set.files.filter(({ copied }) => copied);

export const inventoryOf = ({ claim, files }: DataCopy): Inventory => new Inventory({ claim, files, skipped: [] });

function beginsAs(was: GuardedFile, directory: Directory, stat: Stat): Outcome<boolean> {
  if (was.type !== "file" || stat.type !== "file" || stat.size <= was.size) return ok(false);
  const opened = directory.open(nameOf(was.path), "read");
  if (!opened.ok) return unless(opened, ["ENOENT", "ELOOP"], false);
  using file = opened.value;
  const digest = digestOf(file, { ...stat, size: was.size });
  return digest.ok ? ok(digest.value === was.sha256) : digest;
}

function likenessOf(was: GuardedFile, directory: Directory, stat: Stat): Outcome<Likeness> {
  if (was.type !== "directory" || stat.type !== "directory") return likenessAt(was, directory, nameOf(was.path), stat);
  const opened = directory.openDirectory(nameOf(was.path));
  if (!opened.ok) return opened;
  using own = opened.value;
  return likenessOfMetadata(was, own, { ...stat, mtime: was.mtime });
}

function isLost({ set, store }: StoredSet, present: ReadonlyMap<RootedPath, Stat>): Outcome<boolean> {
  const [was, now] = [set.files.find(({ path }) => path === set.path), present.get(set.path)];
  if (was === undefined || now === undefined || now.type !== was.type) return ok(was !== undefined);
  const anchor = was.type === "file" ? anchorOf(store, set.path) : ok(null);
  if (!anchor.ok) return anchor;

  return ok(anchor.value === null ? now.born !== set.born.own : fileIdOf(anchor.value) !== fileIdOf(now));
}

const LOOKS: readonly DataObservation["looks"][] = ["works", "rewritten", "gone", "migrated"];

/** For a file that has other content, and has not merely grown. A companion counts with its database. */
function lookOfWritten(
  stored: StoredSet,
  was: GuardedFile,
  home: Directory,
  stat: Stat,
): Outcome<DataObservation["looks"]> {
  const path = databaseOf(was.path) ?? was.path;
  const opened = openCopied(stored, "copy", parentOf(path));
  if (!opened.ok) return opened;
  using copied = opened.value;
  const [before, now] = [copied === null ? ok(null) : schemaOf(copied, nameOf(path)), schemaOf(home, nameOf(path))];
  if (!before.ok || !now.ok) return (before.ok ? now : before) as Outcome<never>;
  const wasOpen = stored.set.open.includes(was.path);
  const anchor = wasOpen && path === was.path ? anchorOf(stored.store, path) : ok(null);
  if (!anchor.ok) return anchor;
  if (anchor.value !== null && fileIdOf(anchor.value) !== fileIdOf(stat)) return ok("gone");
  if (before.value !== null)
    return ok(
      before.value.version === now.value?.version || (path !== was.path && now.value === null) ? "works" : "migrated",
    );
  return ok(wasOpen ? "works" : "rewritten");
}

/** A link on the way to the set is not followed: the set is then not there. */
export function lookAtData(stored: StoredSet): Outcome<DataLook> {
  const { root, set, home } = stored;
  const [listing, born] = [listData(root, set.path, home), bornAt(root, set.path)];
  if (!listing.ok || !born.ok) return (listing.ok ? born : listing) as Outcome<never>;
  const present = new Map(membersIn(listing.value).map(({ path, stat }) => [path, stat]));
  const recorded = copiedOf(set).filter(({ path, type }) => holdsData(path, type));
  const [written, drifted] = [[] as GuardedFile[], new Set<RootedPath>()];
  let hasOnlyGrown = true;
  const seen = new Set<DataObservation["looks"]>(["works"]);
  const compared = tryEach(groupByParent(recorded.filter(({ path }) => present.has(path))), ([parent, inside]) => {
    const opened = root.openResolved(parent);
    if (!opened.ok) return opened;
    using directory = opened.value;
    return tryEach(inside, (was): Outcome<unknown> => {
      const stat = present.get(was.path) as Stat;
      const likeness = likenessOf(was, directory, stat);
      if (likeness.ok && likeness.value === "drifted") drifted.add(was.path);
      if (!likeness.ok || likeness.value !== "different") return likeness;
      written.push(was);
      const looks = lookOfWritten(stored, was, directory, stat);
      const grown =
        looks.ok && (hasOnlyGrown || looks.value === "rewritten") ? beginsAs(was, directory, stat) : ok(false);
      if (!looks.ok || !grown.ok) return looks.ok ? grown : looks;
      hasOnlyGrown &&= grown.value;
      return ok(seen.add(grown.value && looks.value === "rewritten" ? "works" : looks.value));
    });
  });
  const lost = compared.ok ? isLost(stored, present) : compared;
  if (!lost.ok) return lost;
  const known = new Set(recorded.map(({ path }) => path));
  const isMore =
    written.length > 0 || [...present].some(([path, { type }]) => holdsData(path, type) && !known.has(path));
  const isLess = recorded.some(({ path }) => !present.has(path));
  const change = !isMore ? (isLess ? "deleted" : "none") : hasOnlyGrown && !isLess ? "grown" : "written";
  if (recorded.some(({ path }) => !present.has(path) && !known.has(databaseOf(path) ?? ROOT))) seen.add("gone");
  const { why, writers } = set;
  const hasSameHome = born.value.above === set.born.above;
  return ok({
    why,
    writers,
    change,
    isLost: lost.value,
    looks: LOOKS.findLast((one) => seen.has(one)) ?? "works",
    listing: listing.value,
    present,
    written,
    drifted,
    hasSameHome,
  });
}
