/** The digests of what an install has left at a path. */

import { RESERVED_PREFIX } from "../../../journal/claim.js";
import type { LeftFile } from "../../../journal/install.js";
import { groupByParent } from "../../base/group.js";
import { MAX_GUARDED_FILES, MAX_TREE_DEPTH } from "../../base/limits.js";
import { type FileName, isResolvedPath, join, nameOf, type RootedPath } from "../../base/path.js";
import { OK, type Outcome, ok, tryEach } from "../../base/result.js";
import type { Directory } from "../../disk/directory.js";
import type { Stat } from "../../disk/disk.js";
import { isOtherMount } from "../../disk/fingerprint.js";
import { isClosed, isMissing, type Root } from "../../disk/root.js";
import { digestAt } from "./evidence.js";

/** Every file and link at or below these paths. What is past the limits, or closed, goes unrecorded, and so is nobody's to drop. */
export function leftAt(
  root: Root,
  paths: readonly { readonly path: RootedPath }[],
  isData: (path: RootedPath, stat: Stat) => boolean,
): Outcome<LeftFile[]> {
  const left: LeftFile[] = [];

  function addAll(opened: Outcome<Directory | null>, only: readonly FileName[] | null, depth: number): Outcome<void> {
    if (!opened.ok) return isMissing(opened.error) || isClosed(opened.error) ? OK : opened;
    using directory = opened.value;
    if (directory === null) return OK;
    const [names, own] = [only === null ? directory.list() : ok(only), directory.describe()];
    if (!names.ok || !own.ok) return names.ok ? (own as Outcome<never>) : names;
    return tryEach(names.value, (name) => {
      const [path, stat] = [join(directory.path, name), directory.stat(name)];
      if (!stat.ok || stat.value === null) return stat;
      const isBeyond = left.length >= MAX_GUARDED_FILES || depth > MAX_TREE_DEPTH || !isResolvedPath(path);
      if (isBeyond || name.startsWith(RESERVED_PREFIX) || isOtherMount(stat.value, own.value.mount)) return OK;
      if (isData(path, stat.value)) return OK;
      if (stat.value.type === "directory") return addAll(directory.openDirectory(name), null, depth + 1);
      const digest = digestAt(directory, name, stat.value);
      if (digest.ok && digest.value !== null) left.push({ path, sha256: digest.value });
      return !digest.ok && isClosed(digest.error) ? OK : digest;
    });
  }

  const added = tryEach(groupByParent(paths), ([directory, inside]) =>
    addAll(
      root.openDirectory(directory),
      inside.map(({ path }) => nameOf(path)),
      0,
    ),
  );
  return added.ok ? ok(left) : added;
}
