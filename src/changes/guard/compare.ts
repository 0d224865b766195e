/** How the guarded paths differ from their inventory. It writes nothing. */

import type { Guard, GuardedFile, GuardedTree } from "../../../journal/guard.js";
import type { GuardObservation } from "../../../recovery/guard.js";
import { groupByParent } from "../../base/group.js";
import { MAX_TREE_DEPTH } from "../../base/limits.js";
import { type FileName, join, nameOf, type RootedPath } from "../../base/path.js";
import { OK, type Outcome, ok, tryEach } from "../../base/result.js";
import type { Directory } from "../../disk/directory.js";
import type { Stat } from "../../disk/disk.js";
import { isClosed, isMissing, type Root } from "../../disk/root.js";
import { isSharedDirectory } from "../../survey/shared-directories.js";
import { likenessAt, likenessOfMetadata } from "./evidence.js";
import { type GuardedReach, isElsewhere, isWhole, stronger } from "./reach.js";

/** A tree's files, ready to be looked up. */
export class Inventory {
  readonly #files: ReadonlyMap<RootedPath, GuardedFile>;
  readonly #inside: ReadonlyMap<RootedPath, readonly GuardedFile[]>;

  constructor(readonly tree: GuardedTree) {
    this.#files = new Map(tree.files.map((file) => [file.path, file]));
    this.#inside = groupByParent(tree.files);
  }

  at(path: RootedPath): GuardedFile | null {
    return this.#files.get(path) ?? null;
  }

  membersOf(path: RootedPath): readonly GuardedFile[] {
    return this.#inside.get(path) ?? [];
  }

  /** What was at a path, and all below it. */
  *from(path: RootedPath): Generator<GuardedFile> {
    const file = this.at(path);
    if (file !== null) yield file;
    for (const member of this.membersOf(path)) yield* this.from(member.path);
  }
}

export type Difference = Pick<GuardObservation, "now"> & {
  readonly path: RootedPath;
  readonly guard: Guard;
  readonly was: GuardedFile | null;
  readonly stat: Stat | null;
  /** It is on another file system, or is a system directory that has become something else. */
  readonly isFixed: boolean;
  /** Somebody has it open for writing. */
  readonly isOpen: boolean;
};

export type Comparison = {
  /** A directory comes after what is in it. */
  readonly differences: readonly Difference[];
  /** Files that had to be read to be found the same. They may have been written again, and not be durable. */
  readonly reread: ReadonlySet<RootedPath>;
};

/** For a look that leads to no move, and so need not know. */
export const NOTHING_OPEN = (): boolean => false;

const hasOtherFlags = (was: GuardedFile | null, { flags }: Stat): boolean => (was?.flags ?? flags) !== flags;

/** `home` describes the file system of the claim. */
export function compareGuarded(
  root: Root,
  reach: GuardedReach,
  inventory: Inventory,
  home: Stat,
  isOpen: (stat: Stat) => boolean,
): Outcome<Comparison> {
  const [differences, reread] = [[] as Difference[], new Set<RootedPath>()];

  function add(path: RootedPath, own: Guard | null, stat: Stat | null, now: Difference["now"]): Outcome<void> {
    const was = inventory.at(path);
    const guard = stronger(own, now === "drifted" ? null : reach.guardBelow(path));
    const isWay = guard !== own;
    // A way that held no copy is missed by no guard, and one that is new matters only to a guard of the product's own.
    if (guard === null || (isWay && now !== "made" && (was === null ? !isWhole(guard) : !was.copied))) return OK;
    const isFixed = stat !== null && now !== "made" && (isElsewhere(stat, home) || (isWay && isSharedDirectory(path)));
    differences.push({ path, guard, was, stat, now, isFixed, isOpen: stat !== null && isOpen(stat) });
    return OK;
  }

  function enter(parent: Directory, name: FileName, guard: Guard | null, stat: Stat, depth: number): Outcome<void> {
    const opened = parent.openDirectory(name);
    if (!opened.ok) return isMissing(opened.error) ? OK : opened;
    using directory = opened.value;
    const [was, count] = [inventory.at(directory.path), differences.length];
    const walked = walk(directory, guard, depth + 1);
    if (!walked.ok) return walked;
    // A new directory of the product's goes as a whole, unless a file in it has to stay.
    const isOne = was === null && isWhole(guard) && !differences.slice(count).some((one) => one.isOpen);
    if (isOne) differences.length = count;
    if (was === null) return add(directory.path, guard, stat, isOne ? "different" : "made");
    if (!isWhole(guard) || !was.copied) return OK;
    // Putting a member back will change its time.
    const likeness =
      differences.length > count || hasOtherFlags(was, stat) ? ok("drifted") : likenessOfMetadata(was, directory, stat);
    return !likeness.ok ? likeness : likeness.value === "drifted" ? add(directory.path, guard, stat, "drifted") : OK;
  }

  function look(
    parent: Directory,
    name: FileName,
    path: RootedPath,
    guard: Guard | null,
    depth: number,
  ): Outcome<void> {
    const [was, found] = [inventory.at(path), parent.stat(name)];
    if (!found.ok) return found;
    const stat = found.value;
    if (stat === null) return was === null ? OK : add(path, guard, null, "absent");
    if (guard !== null && isElsewhere(stat, home)) return add(path, guard, stat, "different");
    const isEntered =
      was === null ? (!isWhole(guard) || isOpen !== NOTHING_OPEN) && depth <= MAX_TREE_DEPTH : was.type === "directory";
    if (stat.type === "directory" && isEntered) return enter(parent, name, guard, stat, depth);
    const likeness = was === null ? ok("different" as const) : likenessAt(was, parent, name, stat);
    if (!likeness.ok) return likeness;
    if (stat.type === "file" && likeness.value !== "untouched" && likeness.value !== "different") reread.add(path);
    if (likeness.value === "different") return add(path, guard, stat, "different");
    return likeness.value === "drifted" || hasOtherFlags(was, stat) ? add(path, guard, stat, "drifted") : OK;
  }

  function walk(directory: Directory, above: Guard | null, depth: number): Outcome<void> {
    const present = reach.namesIn(directory, above);
    if (!present.ok) return present;
    const names = new Set([
      ...inventory.membersOf(directory.path).map(({ path }) => nameOf(path)),
      ...present.value.toSorted(),
    ]);
    return tryEach(names, (name) => {
      const path = join(directory.path, name);
      if (reach.passesOver(path, name)) return OK;
      const guard = reach.guardAt(path, above);
      const looked = look(directory, name, path, guard, depth);
      return !looked.ok && isClosed(looked.error) && !isWhole(guard ?? reach.guardBelow(path)) ? OK : looked;
    });
  }

  const walked = walk(root.top, null, 0);
  return walked.ok ? ok({ differences, reread }) : walked;
}
