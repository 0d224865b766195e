/** For a rollback, which leaves packages as they are: which files are a package's, and whether any package has changed. */

import { textOf } from "../base/bytes.js";
import { MAX_CONFIG_BYTES } from "../base/limits.js";
import { type RootedPath, rooted } from "../base/path.js";
import type { Root } from "../disk/root.js";
import type { Owners, Ownership } from "./owners.js";

/** snapd writes these for its packages, and keeps no list of them. */
const OF_SNAP = /\/(?:(?:\d\d-)?snap\.[^/]+|(?:var-lib-snapd-)?snap-[^/]+\.mount)$/;

const DATABASES = [
  "/var/lib/dpkg/status",
  "/var/lib/pacman/local",
  "/lib/apk/db/installed",
  ...["/var/lib/rpm", "/usr/lib/sysimage/rpm"].flatMap((at) => [
    `${at}/rpmdb.sqlite`,
    `${at}/Packages`,
    `${at}/Packages.db`,
  ]),
];

/** A configuration file that a package manages through ucf counts. `ownerOf` takes resolved paths, and so does the result. */
export function testOfPackaged(
  root: Root,
  ownerOf: (path: RootedPath) => Ownership | null | undefined,
): (path: RootedPath) => boolean {
  const registry = root.readFile(rooted("/var/lib/ucf/registry"), MAX_CONFIG_BYTES);
  const managed = new Set(registry.ok && registry.value !== null ? textOf(registry.value).match(/\/.*/g) : []);
  return (path) => ownerOf(path)?.installed || managed.has(path) || OF_SNAP.test(path);
}

export function packagedAmong(owners: Owners, paths: readonly RootedPath[]): Set<RootedPath> {
  if (paths.length === 0) return new Set();
  const found = owners.of(paths);
  return new Set(paths.filter(testOfPackaged(owners.reader.root, (path) => found.get(path))));
}

/** The same text for as long as no package is installed, upgraded or removed. */
export function stateOfPackages(root: Root): string {
  return DATABASES.map((path) => {
    const followed = root.follow(rooted(path));
    return (followed.ok && followed.value.end?.mtime.join(".")) || "";
  }).join(" ");
}
