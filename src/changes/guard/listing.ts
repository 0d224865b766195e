/** Everything that one claim's guards reach, by `stat` alone. It refuses what could not be put back. */

import type { Guard } from "../../../journal/guard.js";
import { byteLength } from "../../base/bytes.js";
import { MAX_GUARDED_FILES, MAX_PATH_BYTES, MAX_TREE_DEPTH } from "../../base/limits.js";
import { type FileName, isInside, join, type RootedPath } from "../../base/path.js";
import { fail, OK, type Outcome, ok, type Problem, tryEach } from "../../base/result.js";
import type { Directory } from "../../disk/directory.js";
import type { Stat } from "../../disk/disk.js";
import { isClosed, isMissing, type Root } from "../../disk/root.js";
import { allowanceFor } from "../../survey/allowance.js";
import { type GuardedReach, isElsewhere, isWhole } from "./reach.js";

/** `guard` is null on the way to one. */
export type ListedFile = { readonly path: RootedPath; readonly stat: Stat; readonly guard: Guard | null };

/** Parents first. What is `skipped` had trouble that holds nothing up. */
export type GuardListing = {
  readonly files: readonly ListedFile[];
  readonly skipped: ReadonlyMap<RootedPath, Problem>;
};

/** Whether a failure to list or copy something only leaves it unguarded. */
export function isExcused(guard: Guard | null, problem: Problem): boolean {
  return (
    guard?.optional === true || (!isWhole(guard) && (isClosed(problem) || problem.is === "unsupported-type/guard"))
  );
}

/** `home` describes the file system of the claim. */
export function listGuarded(root: Root, reach: GuardedReach, home: Stat): Outcome<GuardListing> {
  const [files, skipped] = [[] as ListedFile[], new Map<RootedPath, Problem>()];
  const allowances = new Map<Guard, ReturnType<typeof allowanceFor>>();

  function admit(path: RootedPath, stat: Stat, guard: Guard, depth: number): Outcome<void> {
    if (isElsewhere(stat, home)) return fail({ is: "unsupported-type/guard", path });
    if (files.length >= MAX_GUARDED_FILES) return fail({ is: "limit-exceeded/guard", path: guard.path });
    if (depth > MAX_TREE_DEPTH || byteLength(path) > MAX_PATH_BYTES)
      return fail({ is: "limit-exceeded/path", path: guard.path });
    if (!Number.isSafeInteger(stat.mtime[0])) return fail({ is: "limit-exceeded/time", path });
    if (!Number.isSafeInteger(stat.size))
      return fail({ is: "limit-exceeded/file", path, limit: Number.MAX_SAFE_INTEGER });
    if (!guard.optional) return OK;
    const allowance = allowances.get(guard) ?? allowanceFor(guard.path);
    allowances.set(guard, allowance);
    return allowance(path.slice(guard.path.length), stat);
  }

  function add(parent: Directory, name: FileName, path: RootedPath, guard: Guard | null, depth: number): Outcome<void> {
    const stat = parent.stat(name);
    if (!stat.ok || stat.value === null) return stat.ok ? OK : stat;
    const admitted = guard === null ? OK : admit(path, stat.value, guard, depth);
    if (!admitted.ok) return admitted;
    files.push({ path, stat: stat.value, guard });
    if (stat.value.type !== "directory") return OK;
    const opened = parent.openDirectory(name);
    if (!opened.ok) return isMissing(opened.error) ? OK : opened;
    using directory = opened.value;
    return walk(directory, guard, depth + 1);
  }

  function walk(directory: Directory, above: Guard | null, depth: number): Outcome<void> {
    const names = reach.namesIn(directory, above);
    if (!names.ok) return names;
    return tryEach(names.value.toSorted(), (name) => {
      const [path, count] = [join(directory.path, name), files.length];
      if (reach.passesOver(path, name)) return OK;
      const guard = reach.guardAt(path, above);
      const added = add(directory, name, path, guard, depth);
      // All of an optional guard is left out, and not only the file at which its allowance ran out.
      if (
        added.ok ||
        !isExcused(guard ?? reach.guardBelow(path), added.error) ||
        (guard?.optional && isInside(path, guard.path))
      )
        return added;
      files.length = count;
      skipped.set(path, added.error);
      return OK;
    });
  }

  const walked = walk(root.top, null, 0);
  return walked.ok ? ok({ files, skipped }) : walked;
}
