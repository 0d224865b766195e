/** Reads a file that lines are to be taken from, and refuses one that cannot be edited safely. */

import { RESERVED_PREFIX } from "../../../../journal/claim.js";
import type { Absentee } from "../../../../journal/lines.js";
import { MAX_SHARED_FILE_BYTES } from "../../../base/limits.js";
import { type FileName, join, type RootedPath } from "../../../base/path.js";
import { fail, OK, type Outcome, ok } from "../../../base/result.js";
import type { Directory } from "../../../disk/directory.js";
import { isClosed, isMissing, type Root } from "../../../disk/root.js";
import { checkWithin, type Match } from "../../../survey/homes.js";
import { readVersion, type Version, versionOf } from "../swap/version.js";
import { type Lines, readLines } from "../text.js";
import { absenteesOf } from "./absentees.js";

export type SharedFile = { readonly path: RootedPath; readonly version: Version; readonly lines: Lines };

/** Null if its directory does not exist. */
export function resolveShared(root: Root, { path, home }: Match): Outcome<RootedPath | null> {
  return root.withParent(path, (parent, name) => {
    const within = home === null ? OK : checkWithin(home, parent, path);
    return within.ok ? ok(join(parent.path, name)) : within;
  });
}

/** Null if there is no file. `path` is resolved. */
export function readShared(root: Root, path: RootedPath): Outcome<SharedFile | null> {
  return root.withParent(path, (parent, name) => {
    const stat = parent.stat(name);
    if (!stat.ok || stat.value === null) return stat.ok ? ok(null) : stat;
    const { type, size } = stat.value;
    if (type === "link") {
      const followed = root.follow(path);
      if (!followed.ok) return followed;
      return fail({ is: "unsupported-type/lines-link", path, target: followed.value.hops.at(-1) ?? path });
    }
    if (type !== "file") return fail({ is: "unsupported-type/lines", path, found: type });
    if (size > MAX_SHARED_FILE_BYTES) return fail({ is: "limit-exceeded/shared-file", path });
    const found = readVersion(parent, name);
    if (!found.ok) return found;
    const version = versionOf(found.value);
    if (version === null) return fail({ is: "entry-changed", path });
    const lines = readLines(version.bytes);
    return lines === null
      ? fail({ is: "unsupported-type/lines", path, found: "binary" })
      : ok({ path, version, lines });
  });
}

/** Whether another file can take this one's place, and be the same to everybody. */
export function checkExchangeable(parent: Directory, { path, version: { stat, busy } }: SharedFile): Outcome<void> {
  if (stat.links > 1) return fail({ is: "unsupported-type/hard-link", path, links: stat.links });
  if (stat.flags !== 0) return fail({ is: "io-error/frozen", path });
  if (![0, stat.uid].includes(parent.disk.uid))
    return fail({ is: "io-error", errno: "EPERM", action: "keep the owner of", path });
  const able = parent.mayExchange();
  if (!able.ok) return able;
  if (!able.value) return fail({ is: "unsupported-type/no-exchange", path });
  const writable = parent.checkWritable();
  if (!writable.ok) return writable;
  return busy ? fail({ is: "entry-changed/open", path }) : OK;
}

/**
 * What other names have taken from the file, going by the largest version of it in a claim beside it. That only orders
 * lines in a merge, so the claim need not be trusted, and one that is closed to us is passed over.
 */
export function findAbsentees(parent: Directory, name: FileName, { lines, version }: SharedFile): Outcome<Absentee[]> {
  const names = parent.list();
  if (!names.ok) return names;
  let largest = version.bytes;
  for (const claim of names.value.filter((one) => one.startsWith(RESERVED_PREFIX)).sort()) {
    const opened = parent.openDirectory(claim);
    if (!opened.ok && (isMissing(opened.error) || isClosed(opened.error))) continue;
    if (!opened.ok) return opened;
    using directory = opened.value;
    const found = readVersion(directory, name);
    if (!found.ok && !isClosed(found.error)) return found;
    const bytes = found.ok ? versionOf(found.value)?.bytes : undefined;
    if (bytes !== undefined && bytes.length > largest.length) largest = bytes;
  }
  const earlier = largest === version.bytes ? null : readLines(largest);
  return ok(earlier === null ? [] : absenteesOf(earlier, lines));
}
