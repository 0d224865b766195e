/** The files of a version, kept or in service, and how those of two versions differ. It writes nothing. */

import { RESERVED_PREFIX } from "../../../journal/claim.js";
import type { GuardedFile } from "../../../journal/guard.js";
import type { Changed, KeptTree } from "../../../journal/version.js";
import { groupByParent } from "../../base/group.js";
import { MAX_TREE_DEPTH } from "../../base/limits.js";
import type { FileName, RootedPath } from "../../base/path.js";
import { coveredBy, join, nameOf, parentOf } from "../../base/path.js";
import type { Progress } from "../../base/progress.js";
import type { Outcome } from "../../base/result.js";
import { OK, ok, tryEach } from "../../base/result.js";
import { compareText } from "../../base/text.js";
import type { Directory } from "../../disk/directory.js";
import { NOTHING } from "../../disk/fingerprint.js";
import type { Attributes } from "../../disk/metadata.js";
import { attributesIn, digestOfAttributes } from "../../disk/metadata.js";
import { isClosed, type Root, unlessMissing } from "../../disk/root.js";
import { recordOf } from "../guard/copy.js";
import { digestAt } from "../guard/evidence.js";
import { isElsewhere } from "../guard/reach.js";

export type VersionFile = GuardedFile & {
  /** The directory whose pool has its content. Null if that is at its path. */
  readonly claim: RootedPath | null;
  readonly extended: Attributes | null;
};

export type VersionFiles = ReadonlyMap<RootedPath, VersionFile>;

/** Where two trees have a path, the later one counts. */
export function filesOf(trees: readonly KeptTree[]): VersionFiles {
  return new Map(
    trees.flatMap(({ claim, files, attributes }) => {
      const sets = new Map(attributes.map(attributesIn).map((one) => [digestOfAttributes(one), one]));
      return files.map(
        (file) => [file.path, { ...file, claim, extended: sets.get(file.attributes) ?? new Map() }] as const,
      );
    }),
  );
}

/** Some paths, each with all that is below it or else by itself. */
export class Extent {
  readonly #whole: ReadonlySet<RootedPath>;
  readonly #alone: ReadonlySet<RootedPath>;

  constructor(
    paths: readonly Pick<Changed, "path" | "whole">[],
    private readonly isKnown: (path: RootedPath) => boolean,
  ) {
    this.#whole = new Set(paths.filter(({ whole }) => whole).map(({ path }) => path));
    this.#alone = new Set(paths.filter(({ whole }) => !whole).map(({ path }) => path));
  }

  /** Those that are below no other. */
  get tops(): RootedPath[] {
    return [...new Set([...this.#whole, ...this.#alone])].filter(
      (path) => coveredBy(this.#whole, parentOf(path)) === undefined,
    );
  }

  hasContentOf(path: RootedPath): boolean {
    return coveredBy(this.#whole, path) !== undefined && this.isKnown(path);
  }

  has(path: RootedPath): boolean {
    return this.hasContentOf(path) || (this.#alone.has(path) && this.isKnown(path));
  }
}

/** What is at the paths now. Another file system is not entered. */
export function filesInService(root: Root, extent: Extent, progress: Progress): Outcome<VersionFiles> {
  const files = new Map<RootedPath, VersionFile>();
  function add(parent: Directory, name: FileName, depth: number): Outcome<unknown> {
    const path = join(parent.path, name);
    const [stat, home] = [
      extent.has(path) && !name.startsWith(RESERVED_PREFIX) ? parent.stat(name) : ok(null),
      parent.describe(),
    ];
    if (!stat.ok || !home.ok || stat.value === null || stat.value.type === "special") return stat.ok ? home : stat;
    progress("Comparing", files.size, 0, stat.value.size);
    const [digest, target] = [digestAt(parent, name, stat.value), parent.linkTarget(name)];
    if (!target.ok || (!digest.ok && !isClosed(digest.error))) return target.ok ? digest : target;
    const record = recordOf(path, stat.value, digest.ok, (digest.ok && digest.value) || NOTHING);
    files.set(path, { ...record, ...(target.value !== null && { target: target.value }), claim: null, extended: null });
    const isEntered =
      stat.value.type === "directory" && extent.hasContentOf(path) && !isElsewhere(stat.value, home.value);
    if (!isEntered || depth > MAX_TREE_DEPTH) return OK;
    const opened = parent.openDirectory(name);
    using directory = opened.ok ? opened.value : null;
    const names = directory?.list() ?? null;
    if (directory === null || !names?.ok) return names ?? opened;
    return tryEach(names.value, (one) => add(directory, one, depth + 1));
  }
  const added = tryEach(groupByParent(extent.tops.map((path) => ({ path }))), ([directory, inside]) => {
    const opened = unlessMissing(root.openResolved(directory));
    using parent = opened.ok ? opened.value : null;
    return parent === null ? opened : tryEach(inside, ({ path }) => add(parent, nameOf(path), 0));
  });
  return added.ok ? ok(files) : added;
}

/** With `rights`, only the owner or the mode is to change. */
export type FileChange = {
  readonly path: RootedPath;
  readonly is: "added" | "removed" | "changed" | "rights";
  readonly from: VersionFile | null;
  readonly to: VersionFile | null;
};

function kindOfChange(from: VersionFile | null, to: VersionFile | null, hasContent: boolean): FileChange["is"] | null {
  if (from === null || to === null)
    return hasContent || (from ?? to)?.type === "directory" ? (from === null ? "added" : "removed") : null;
  // What a package owned has no copy, and so no digest.
  const isOther =
    from.copied && to.copied
      ? from.sha256 !== to.sha256
      : String([from.size, from.mtime]) !== String([to.size, to.mtime]);
  if (hasContent && (from.type !== to.type || (from.type !== "directory" && isOther))) return "changed";
  return from.type === to.type && (from.mode !== to.mode || from.uid !== to.uid || from.gid !== to.gid)
    ? "rights"
    : null;
}

/** Parents first. */
export function changesBetween(from: VersionFiles, to: VersionFiles, extent: Extent): FileChange[] {
  const paths = [...new Set([...from.keys(), ...to.keys()])].filter((path) => extent.has(path)).sort(compareText);
  return paths.flatMap((path) => {
    const [a, b] = [from.get(path) ?? null, to.get(path) ?? null];
    const is = a?.type === "special" || b?.type === "special" ? null : kindOfChange(a, b, extent.hasContentOf(path));
    return is === null ? [] : [{ path, is, from: a, to: b }];
  });
}
