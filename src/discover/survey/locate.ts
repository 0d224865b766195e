/** Finds and hashes what is at a list of paths, refusing whatever must not or cannot be moved. */

import { RESERVED_PREFIX } from "../../../journal/claim.js";
import { STATE_PATH } from "../../../journal/layout.js";
import { groupByParent } from "../../base/group.js";
import { type FileName, isResolvedPath, join, lastPart, nameOf, ROOT, type RootedPath } from "../../base/path.js";
import type { Progress } from "../../base/progress.js";
import { fail, OK, type Outcome, ok } from "../../base/result.js";
import type { Directory } from "../../disk/directory.js";
import { type Fingerprint, fingerprint, isOtherMount } from "../../disk/fingerprint.js";
import type { Root } from "../../disk/root.js";
import { checkProtected } from "./protected.js";

export type Located = {
  /** Resolved, as far as its directory exists. */
  readonly path: RootedPath;
  readonly name: FileName;
  readonly found: Fingerprint | null;
  readonly frozen: boolean;
};

type Place = {
  readonly parent: Directory;
  /** Whether it was reached with no link or `..` on the way. */
  readonly direct: boolean;
  readonly mount: number;
  readonly state: RootedPath;
};

function resolvedStatePath(root: Root): Outcome<RootedPath> {
  const followed = root.follow(STATE_PATH);
  return followed.ok ? ok(followed.value.hops.at(-1) ?? STATE_PATH) : followed;
}

function examine(
  { parent, direct, mount, state }: Place,
  given: RootedPath,
  before: (bytes: number) => void,
): Outcome<Located> {
  const name = nameOf(given);
  const path = direct ? given : join(parent.path, name);
  const stat = parent.stat(name);
  if (!stat.ok) return stat;
  const type = stat.value?.type ?? null;
  let allowed = checkProtected(path, type, state);
  if (allowed.ok && !direct && !given.includes("/../")) allowed = checkProtected(given, type, state);
  if (!allowed.ok) return allowed;
  if (stat.value === null) return ok({ path, name, found: null, frozen: false });
  if (!direct && !isResolvedPath(path)) return fail({ is: "limit-exceeded/path", path: given });
  if (type === "special") return fail({ is: "unsupported-type", path });
  if (isOtherMount(stat.value, mount)) return fail({ is: "unsupported-type/mount", path });
  before(stat.value.size);
  const found = fingerprint(parent, name, stat.value);
  if (!found.ok) return found;
  const claim = found.value.members?.find((member) => lastPart(member.path).startsWith(RESERVED_PREFIX));
  if (claim !== undefined) return fail({ is: "protected-path/holds-claim", path, claim: claim.path });
  return ok({ path, name, found: found.value, frozen: stat.value.frozen });
}

function absentWithItsDirectory(path: RootedPath, state: RootedPath): Outcome<Located> {
  const allowed = checkProtected(path, null, state);
  return allowed.ok ? ok({ path, name: nameOf(path), found: null, frozen: false }) : allowed;
}

/** Calls `visit` for each item, a directory at a time, so each directory is walked to once. */
export function locateAll<T extends { readonly path: RootedPath }>(
  root: Root,
  items: readonly T[],
  progress: Progress,
  visit: (item: T, located: Located) => Outcome<void>,
): Outcome<void> {
  if (items.length === 0) return OK;
  if (items.some(({ path }) => path === ROOT)) return fail({ is: "protected-path", path: ROOT, why: "root" });
  const state = resolvedStatePath(root);
  if (!state.ok) return state;
  let done = 0;
  const before = (bytes: number): void => progress("Hashing", done++, items.length, bytes);
  for (const [directory, inside] of groupByParent(items)) {
    const opened = root.openDirectory(directory);
    if (!opened.ok) return opened;
    using parent = opened.value;
    const stat = parent?.describe() ?? ok({ mount: 0 });
    if (!stat.ok) return stat;
    const place = parent && { parent, direct: parent.path === directory, mount: stat.value.mount, state: state.value };
    for (const item of inside) {
      const located = place ? examine(place, item.path, before) : absentWithItsDirectory(item.path, state.value);
      const visited = located.ok ? visit(item, located.value) : located;
      if (!visited.ok) return visited;
    }
  }
  return OK;
}
