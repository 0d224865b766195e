/** Finds and hashes what is at a list of paths, refusing whatever must not or cannot be moved. */

import { RESERVED_PREFIX } from "../../journal/claim.js";
import { groupByParent } from "../base/group.js";
import { type FileName, isResolvedPath, join, lastPart, nameOf, ROOT, type RootedPath } from "../base/path.js";
import type { Progress } from "../base/progress.js";
import { fail, OK, type Outcome, ok } from "../base/result.js";
import type { Directory } from "../disk/directory.js";
import type { Stat } from "../disk/disk.js";
import { type Facts, type Fingerprint, fingerprint, isOtherMount } from "../disk/fingerprint.js";
import type { Root } from "../disk/root.js";
import { allowanceFor } from "./allowance.js";
import { checkWithin, type Homes, type Match } from "./homes.js";
import { checkProtected } from "./protected.js";

export type Located = {
  /** Resolved, as far as its directory exists. */
  readonly path: RootedPath;
  readonly name: FileName;
  readonly found: Fingerprint | null;
  readonly frozen: boolean;
};

/** A plain path will do. */
type SoughtPath = Pick<Match, "path"> & Partial<Match>;

type Location = {
  readonly parent: Directory;
  /** Whether it was reached with no link or `..` on the way. */
  readonly direct: boolean;
  readonly stat: Stat;
};

function resolvedStatePath(root: Root): Outcome<RootedPath> {
  const followed = root.follow(root.domain.state);
  return followed.ok ? ok(followed.value.hops.at(-1) ?? root.domain.state) : followed;
}

/** Some file systems keep times that JSON cannot, and a manifest that held one could not be read back. */
const hasWildTime = ({ mtime }: Facts): boolean => !Number.isSafeInteger(mtime[0]);

/** What would refuse the whole retirement later is found out now, while this match alone can be left out. */
function fingerprintOptional(place: Location, path: RootedPath, stat: Stat): Outcome<Fingerprint> {
  const { parent } = place;
  if (stat.flags !== 0 || place.stat.flags !== 0)
    return fail({ is: "io-error/frozen", path: stat.flags !== 0 ? path : parent.path });
  const writable = parent.checkWritable();
  if (!writable.ok) return writable;
  const admit = allowanceFor(path);
  const admitted = admit(nameOf(path), stat);
  return admitted.ok ? fingerprint(parent, nameOf(path), stat, admit) : admitted;
}

function examine(
  place: Location,
  match: SoughtPath,
  state: RootedPath,
  before: (bytes: number) => void,
): Outcome<Located> {
  const { parent, direct } = place;
  const given = match.path;
  const name = nameOf(given);
  const path = direct ? given : join(parent.path, name);
  const within = match.home ? checkWithin(match.home, parent, given) : OK;
  const stat = within.ok ? parent.stat(name) : within;
  if (!stat.ok) return stat;
  const type = stat.value?.type ?? null;
  let allowed = checkProtected(path, type, state);
  if (allowed.ok && !direct && !given.includes("/../")) allowed = checkProtected(given, type, state);
  if (!allowed.ok) return allowed;
  if (stat.value === null) return ok({ path, name, found: null, frozen: false });
  if (!direct && !isResolvedPath(path)) return fail({ is: "limit-exceeded/path", path: given });
  if (type === "special") return fail({ is: "unsupported-type", path });
  if (isOtherMount(stat.value, place.stat.mount)) return fail({ is: "unsupported-type/mount", path });
  before(stat.value.size);
  const found = match.optional ? fingerprintOptional(place, path, stat.value) : fingerprint(parent, name, stat.value);
  if (!found.ok) return found;
  const { members } = found.value;
  const claim = members?.find((member) => lastPart(member.path).startsWith(RESERVED_PREFIX));
  if (claim !== undefined) return fail({ is: "protected-path/holds-claim", path, claim: claim.path });
  if (hasWildTime(found.value) || members?.some(hasWildTime)) return fail({ is: "limit-exceeded/time", path });
  return ok({ path, name, found: found.value, frozen: stat.value.flags !== 0 });
}

function absentWithItsDirectory(path: RootedPath, state: RootedPath): Outcome<Located> {
  const allowed = checkProtected(path, null, state);
  return allowed.ok ? ok({ path, name: nameOf(path), found: null, frozen: false }) : allowed;
}

function placeOf(parent: Directory | null, given: RootedPath): Outcome<Location | null> {
  if (parent === null) return ok(null);
  const stat = parent.describe();
  return stat.ok ? ok({ parent, direct: parent.path === given, stat: stat.value }) : stat;
}

/** Calls `visit` for each match that `homes` does not excuse, a directory at a time, so each directory is walked to once. */
export function locateAll<T extends SoughtPath>(
  root: Root,
  matches: readonly T[],
  progress: Progress,
  visit: (match: T, located: Located) => Outcome<void>,
  homes?: Homes,
): Outcome<void> {
  if (matches.length === 0) return OK;
  if (matches.some(({ path }) => path === ROOT)) return fail({ is: "protected-path", path: ROOT, why: "root" });
  const state = resolvedStatePath(root);
  if (!state.ok) return state;
  let done = 0;
  const before = (bytes: number): void => progress("Hashing", done++, matches.length, bytes);
  const locate = (place: Location | null, match: SoughtPath): Outcome<Located> =>
    place === null ? absentWithItsDirectory(match.path, state.value) : examine(place, match, state.value, before);
  for (const [directory, inside] of groupByParent(matches)) {
    const opened = root.openDirectory(directory);
    using parent = opened.ok ? opened.value : null;
    const place = opened.ok ? placeOf(parent, directory) : opened;
    for (const match of inside) {
      const located = place.ok ? locate(place.value, match) : place;
      const visited = located.ok ? visit(match, located.value) : located;
      const excused = homes?.excuse(match, visited) ?? visited;
      if (!excused.ok) return excused;
    }
  }
  return OK;
}
