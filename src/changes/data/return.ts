/**
 * Gives a set back the very files that an installer took from it, through their anchors. A process that still has one open
 * goes on writing into the right file. The copy stays whole, in case the install fails after all.
 */

import { SCRATCH } from "../../../journal/claim.js";
import { companionsOf, databaseOf } from "../../../journal/data.js";
import type { GuardedFile } from "../../../journal/guard.js";
import type { RootedPath } from "../../base/path.js";
import { nameOf, parentOf, ROOT } from "../../base/path.js";
import type { Outcome } from "../../base/result.js";
import { fail, OK, ok, tryEach } from "../../base/result.js";
import type { Directory } from "../../disk/directory.js";
import type { Stat } from "../../disk/disk.js";
import { fileIdOf } from "../../disk/disk.js";
import { anchorName, duplicate } from "../guard/anchors.js";
import type { Inventory } from "../guard/compare.js";
import type { Work } from "../kind.js";
import { makeDirectoryLike } from "../rebuild.js";
import { inventoryOf } from "./compare.js";
import type { OpenFiles } from "./listing.js";
import { millisecondsOf } from "./signs.js";
import type { StoredSet } from "./store.js";
import { anchorOf, keepAside, openCopied, placeOf, withAnchors } from "./store.js";

/** Whether a file that has taken an original's place makes way. `isSameFile` says that it is the original, written over. */
export type MakesWay = (was: GuardedFile, home: Directory, stat: Stat, isSameFile: boolean) => Outcome<boolean>;

/** The directory that holds a set, through any link that an installer has put on the way. What is missing of it is made. */
export function makeHome({ root, sites }: Work, { set }: StoredSet): Outcome<Directory> {
  const made = tryEach(
    set.files.filter(({ copied }) => !copied),
    (way) =>
      sites.root.withParent(way.path, (parent, name): Outcome<unknown> => {
        const stat = parent.stat(name);
        return stat.ok && stat.value === null
          ? makeDirectoryLike(root, sites.intent.manifest.id, parent, name, way)
          : stat;
      }),
  );
  const opened = made.ok ? sites.root.openDirectory(parentOf(set.path)) : made;
  if (!opened.ok) return opened;
  return opened.value === null
    ? fail({ is: "io-error", errno: "ENOTDIR", action: "open", path: parentOf(set.path) })
    : ok(opened.value);
}

class Returning {
  readonly returned: RootedPath[] = [];
  readonly #inventory: Inventory;

  constructor(
    private readonly work: Work,
    private readonly stored: StoredSet,
    private readonly open: OpenFiles,
    private readonly makesWay: MakesWay,
  ) {
    this.#inventory = inventoryOf(stored.set);
  }

  #fromAnchor(home: Directory, { path }: GuardedFile): Outcome<unknown> {
    return withAnchors(this.stored.store, (anchors) =>
      this.work.root.link(anchors, anchorName(path), home, nameOf(path)),
    );
  }

  #fromCopy(home: Directory, { path, type }: GuardedFile): Outcome<unknown> {
    const [{ root }, { claim }, name] = [this.work, this.stored, nameOf(path)];
    const opened = openCopied(this.stored, "copy", parentOf(path));
    if (!opened.ok) return opened;
    using copied = opened.value;
    if (copied === null) return fail({ is: "parked-missing", path, parked: placeOf(this.stored, "copy") });
    if (type === "link") return root.link(copied, name, home);
    const made = duplicate(root, copied, name, claim);
    return made.ok ? root.move(claim, SCRATCH, home, name) : made;
  }

  /** SQLite deletes a companion once the database has all of it. After later writes, its return would take the database back in time. */
  #isCurrent(database: GuardedFile, now: Stat, path: RootedPath, companion: Stat): boolean {
    const written = millisecondsOf(now.mtime);
    const isLogOfNow = !path.endsWith("-journal") && millisecondsOf(companion.mtime) >= written;
    return written === millisecondsOf(database.mtime) || isLogOfNow || this.open.of(companion).length > 0;
  }

  #companion(home: Directory, path: RootedPath, database: GuardedFile, anchor: Stat | null): Outcome<unknown> {
    const { root } = this.work;
    const was = this.#inventory.at(path);
    const [own, present] = [anchorOf(this.stored.store, path), home.stat(nameOf(path))];
    if (!own.ok || !present.ok) return own.ok ? present : own;
    const isOwn =
      anchor !== null &&
      present.value !== null &&
      own.value !== null &&
      fileIdOf(own.value) === fileIdOf(present.value);
    const cleared = present.value === null || isOwn ? OK : keepAside(root, this.stored, home, nameOf(path), path);
    if (!cleared.ok || was === null || isOwn) return cleared;
    if (anchor === null) return this.#fromCopy(home, was);
    if (own.value === null) return OK;
    if (this.#isCurrent(database, anchor, path, own.value)) return this.#fromAnchor(home, was);
    return withAnchors(this.stored.store, (anchors) => keepAside(root, this.stored, anchors, anchorName(path), path));
  }

  #file(home: Directory, was: GuardedFile): Outcome<unknown> {
    const { root } = this.work;
    const { path } = was;
    const [found, present] = [anchorOf(this.stored.store, path), home.stat(nameOf(path))];
    if (!found.ok || !present.ok) return found.ok ? present : found;
    const isSameFile =
      found.value !== null && present.value !== null && fileIdOf(found.value) === fileIdOf(present.value);
    if (present.value !== null) {
      const isFree = this.open.of(present.value).length === 0 && present.value.type !== "directory";
      const goes = isFree ? this.makesWay(was, home, present.value, isSameFile) : ok(false);
      if (!goes.ok || !goes.value) return goes;
    }
    const anchor = isSameFile ? null : found.value;
    const companions = was.type === "file" ? companionsOf(path) : [];
    let step: Outcome<unknown> = present.value === null ? OK : keepAside(root, this.stored, home, nameOf(path), path);

    if (step.ok) step = tryEach(companions, (one) => this.#companion(home, one, was, anchor));
    if (step.ok && companions.some((one) => this.#inventory.at(one)))
      step = root.sync("a database's companions, before it", home);
    if (step.ok) step = anchor === null ? this.#fromCopy(home, was) : this.#fromAnchor(home, was);
    if (step.ok) this.returned.push(path);
    return step;
  }

  /** One that the installer has made again as root's is given back to the service. */
  #directory(home: Directory, was: GuardedFile): Outcome<unknown> {
    const { root, sites } = this.work;
    const name = nameOf(was.path);
    const stat = home.stat(name);
    if (!stat.ok || (stat.value !== null && stat.value.type !== "directory")) return stat;
    const made = stat.value === null ? makeDirectoryLike(root, sites.intent.manifest.id, home, name, was) : OK;
    const opened = made.ok ? home.openDirectory(name) : made;
    if (!opened.ok) return opened;
    using own = opened.value;
    if (stat.value === null) this.returned.push(was.path);
    let step = stat.value?.uid === 0 && was.uid !== 0 ? root.setOwner(own, null, was) : OK;
    if (step.ok && stat.value?.uid === 0 && was.uid !== 0) step = root.setMode(own, was.mode);
    return step.ok ? this.level(own, was.path) : step;
  }

  level(home: Directory, path: RootedPath): Outcome<void> {
    const members = this.#inventory
      .membersOf(path)
      .filter((one) => one.type !== "special" && this.#inventory.at(databaseOf(one.path) ?? ROOT) === null);
    const done = tryEach(members, (was) =>
      was.type === "directory" ? this.#directory(home, was) : this.#file(home, was),
    );
    return done.ok ? this.work.root.sync("data that has returned", home) : done;
  }
}

/** Gives the paths that have returned. Nothing is taken from under a writer. */
export function returnData(work: Work, stored: StoredSet, open: OpenFiles, makesWay: MakesWay): Outcome<RootedPath[]> {
  const opened = makeHome(work, stored);
  if (!opened.ok) return opened;
  using home = opened.value;
  const returning = new Returning(work, stored, open, makesWay);
  const done = returning.level(home, parentOf(stored.set.path));
  return done.ok ? ok(returning.returned) : done;
}
