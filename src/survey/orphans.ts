/** Claims that no record knows of, as when /var is not mounted or was restored from a backup. */

import { idOfClaim, RESERVED_PREFIX } from "../../journal/claim.js";
import type { FileName } from "../base/path.js";
import { join, type RootedPath, rooted } from "../base/path.js";
import { ok } from "../base/result.js";
import type { Directory } from "../disk/directory.js";
import type { Root } from "../disk/root.js";
import { homesIn } from "../units/directories.js";

/** Where notifiers live, and how deep to look. A search of every disk would take minutes. */
const SEARCHED = [
  ["/", 0],
  ["/etc", 4],
  ["/opt", 2],
  ["/srv", 2],
  ["/usr", 2],
  ["/usr/local", 4],
  ["/usr/lib/systemd", 2],
  ["/lib/systemd", 2],
  ["/var", 2],
] as const;
const SEARCHED_IN_HOMES = [
  [".config", 3],
  [".local", 1],
  [".local/share/systemd", 2],
  ["bin", 0],
] as const;

/** Root and each account have records of their own, and know nothing of each other's claims. */
function isOurs({ uid }: Root, directory: Directory, name: FileName): boolean {
  const stat = directory.stat(name);
  return !stat.ok || stat.value?.uid === uid;
}

function findClaims(root: Root, path: RootedPath, depth: number, found: Set<RootedPath>): void {
  const opened = root.openResolved(path);
  if (!opened.ok) return;
  using directory = opened.value;
  const names = directory.list();
  for (const name of names.ok ? names.value : []) {
    if (idOfClaim(name) !== null && isOurs(root, directory, name)) found.add(join(path, name));
    const stat = depth > 0 && !name.startsWith(RESERVED_PREFIX) ? directory.stat(name) : ok(null);
    if (stat.ok && stat.value?.type === "directory") findClaims(root, join(path, name), depth - 1, found);
  }
}

export function claimsInUsualPlaces(root: Root): RootedPath[] {
  const found = new Set<RootedPath>();
  for (const [path, depth] of root.domain.home === null ? SEARCHED : []) findClaims(root, rooted(path), depth, found);
  const homes = homesIn(root);
  for (const { path } of homes.ok ? homes.value : []) {
    for (const [inside, depth] of SEARCHED_IN_HOMES) findClaims(root, `${path}/${inside}` as RootedPath, depth, found);
  }
  return [...found].sort();
}
