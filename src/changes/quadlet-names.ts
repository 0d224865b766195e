/**
 * Most readers pass over a hidden directory. Quadlet's generator does not, so a claim that holds something of its kind has
 * a name that the generator skips, and such a file is parked under a name that it does not know.
 */

import { claimName, quadletSafeName } from "../../journal/claim.js";
import { type Entry, isParked } from "../../journal/manifest.js";
import type { TransactionId } from "../base/names.js";
import { type FileName, isFileName, join, nameOf, type RootedPath } from "../base/path.js";
import type { Root } from "../disk/root.js";

const QUADLET_FILE = /\.(?:container|pod|kube|volume|network|image|build|artifact)$/;

/** The generator's directory may be a link to anywhere, so the names count as well as the place. */
export function needsQuadletSafeName(entry: Entry): boolean {
  const members = (isParked(entry) && entry.members) || [];
  return entry.path.includes("/containers/systemd/") || [entry, ...members].some(({ path }) => QUADLET_FILE.test(path));
}

/** Undefined for a file that is parked under its own name. */
export function disguiseOf(path: RootedPath): FileName | undefined {
  const name = QUADLET_FILE.test(path) ? `${nameOf(path)}.parked` : undefined;
  return isFileName(name) ? name : undefined;
}

/** Where a transaction's claim in a directory is, by whichever name it has. */
export function claimAt(root: Root, id: TransactionId, directory: RootedPath): RootedPath {
  const quadletSafe = join(directory, quadletSafeName(id));
  const stat = root.withParent(quadletSafe, (parent, name) => parent.stat(name));
  return stat.ok && stat.value !== null ? quadletSafe : join(directory, claimName(id));
}
