/** Whether what has a name is what an inventory recorded. It reads no more than it must. */

import type { GuardedFile } from "../../../journal/guard.js";
import { bytesOf } from "../../base/bytes.js";
import { type Sha256, sha256 } from "../../base/digest.js";
import type { FileName } from "../../base/path.js";
import { type Outcome, ok } from "../../base/result.js";
import { digestOf, stampOf } from "../../disk/content.js";
import type { Directory } from "../../disk/directory.js";
import type { Stat } from "../../disk/disk.js";
import { type Handle, unless } from "../../disk/handle.js";
import { attributesOf, digestOfAttributes } from "../../disk/metadata.js";

/** `untouched` is known by its stamp, without reading it. `drifted` has the same content, but other metadata. */
export type Likeness = "untouched" | "identical" | "drifted" | "different";

/** Null if it is no regular file, or not any more. */
function withFile<T>(
  directory: Directory,
  name: FileName,
  read: (file: Handle, stat: Stat) => Outcome<T>,
): Outcome<T | null> {
  const opened = unless(directory.open(name, "read"), ["ENOENT", "ELOOP", "ENXIO", "EAGAIN"], null);
  if (!opened.ok || opened.value === null) return opened.ok ? ok(null) : opened;
  using file = opened.value;
  const stat = file.describe();
  return !stat.ok ? stat : stat.value.type === "file" ? read(file, stat.value) : ok(null);
}

export function contentAt(directory: Directory, name: FileName): Outcome<Sha256 | null> {
  return withFile(directory, name, digestOf);
}

/** Of a file's content or a link's target. Null for anything else. */
export function digestAt(directory: Directory, name: FileName, { type }: Stat): Outcome<Sha256 | null> {
  if (type === "file") return contentAt(directory, name);
  const target = type === "link" ? directory.linkTarget(name) : ok(null);
  return target.ok ? ok(target.value === null ? null : sha256(bytesOf(target.value))) : target;
}

function hasMetadata({ mode, uid, gid, mtime }: GuardedFile, stat: Stat): boolean {
  return (
    stat.mode === mode &&
    stat.uid === uid &&
    stat.gid === gid &&
    stat.mtime[0] === mtime[0] &&
    stat.mtime[1] === mtime[1]
  );
}

/** For an open file or directory whose content is as it was. */
export function likenessOfMetadata(was: GuardedFile, open: Handle, stat: Stat): Outcome<"identical" | "drifted"> {
  if (!hasMetadata(was, stat)) return ok("drifted");
  const attributes = attributesOf(open);
  return attributes.ok
    ? ok(digestOfAttributes(attributes.value) === was.attributes ? "identical" : "drifted")
    : attributes;
}

/** `stat` is of that name, and the two are not both directories. */
export function likenessAt(was: GuardedFile, directory: Directory, name: FileName, stat: Stat): Outcome<Likeness> {
  if (stat.type !== was.type || (stat.type === "file" && stat.size !== was.size)) return ok("different");
  // The time of a FIFO or a socket only says when it was last used.
  if (stat.type === "special") return ok(hasMetadata(was, { ...stat, mtime: was.mtime }) ? "untouched" : "drifted");
  if (!was.copied) return ok(hasMetadata(was, stat) ? "untouched" : "different");
  if (stat.type === "link") {
    const digest = digestAt(directory, name, stat);
    return digest.ok
      ? ok(digest.value !== was.sha256 ? "different" : hasMetadata(was, stat) ? "identical" : "drifted")
      : digest;
  }
  if (was.stamp === stampOf(stat) && hasMetadata(was, stat)) return ok("untouched");
  const found = withFile(directory, name, (file, now): Outcome<Likeness> => {
    const digest = digestOf(file, now);
    return !digest.ok ? digest : digest.value === was.sha256 ? likenessOfMetadata(was, file, now) : ok("different");
  });
  return found.ok ? ok(found.value ?? "different") : found;
}
