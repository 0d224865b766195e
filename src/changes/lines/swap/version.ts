/** One version of a shared file: read whole through one descriptor, or built in a claim to look like another. */

import { SCRATCH } from "../../../../journal/claim.js";
import { type Sha256, sha256 } from "../../../base/digest.js";
import { MAX_SHARED_FILE_BYTES } from "../../../base/limits.js";
import type { FileName } from "../../../base/path.js";
import { fail, OK, type Outcome, ok } from "../../../base/result.js";
import type { Directory } from "../../../disk/directory.js";
import type { Mtime, Stat } from "../../../disk/disk.js";
import { type Handle, unless } from "../../../disk/handle.js";
import { attributesOf, setMetadata } from "../../../disk/metadata.js";
import type { Permissions, WriteRoot } from "../../../disk/write-root.js";
import { deleteFromClaim } from "../../delete-from-claim.js";

export type Version = {
  readonly stat: Stat;
  readonly bytes: Buffer;
  readonly sha256: Sha256;
  readonly attributes: ReadonlyMap<string, Uint8Array>;
  /** Someone had it open for writing. If not, and it is in a claim, nobody can change it any more. */
  readonly busy: boolean;
};

/** `opaque` is no regular file, or one that is too large. */
export type FoundVersion = Version | "opaque" | null;

export const versionOf = (found: FoundVersion): Version | null => (found === "opaque" ? null : found);

const isReadable = ({ type, size }: Stat): boolean => type === "file" && size <= MAX_SHARED_FILE_BYTES;

function readOpen(file: Handle): Outcome<FoundVersion> {
  const busy = file.hasWriters();
  if (!busy.ok) return busy;
  const stat = file.describe();
  if (!stat.ok) return stat;
  if (!isReadable(stat.value)) return ok("opaque");
  const bytes = file.readUpTo(stat.value.size);
  if (!bytes.ok) return bytes;
  const attributes = attributesOf(file);
  if (!attributes.ok) return attributes;
  const content = { bytes: bytes.value, sha256: sha256(bytes.value) };
  return ok({ stat: stat.value, ...content, attributes: attributes.value, busy: busy.value });
}

export function readVersion(directory: Directory | null, name: FileName): Outcome<FoundVersion> {
  const stat = directory?.stat(name) ?? ok(null);
  if (!stat.ok) return stat;
  if (directory === null || stat.value === null) return ok(null);
  if (!isReadable(stat.value)) return ok("opaque");
  const opened = unless(directory.open(name, "read"), ["ENOENT", "ELOOP", "ENXIO", "EAGAIN"], null);
  if (!opened.ok) return opened;
  if (opened.value === null) return ok("opaque");
  using file = opened.value;
  return readOpen(file);
}

export function samePermissions(a: Permissions, b: Permissions): boolean {
  return a.mode === b.mode && a.uid === b.uid && a.gid === b.gid;
}

export function sameAttributes({ attributes: a }: Version, { attributes: b }: Version): boolean {
  return (
    a.size === b.size &&
    [...a].every(([name, value]) => b.has(name) && Buffer.compare(value, b.get(name) ?? value) === 0)
  );
}

/** Cron reads a file again only if its mtime is another second. Each is later than the last, so none comes twice. */
function mtimeAfter([seconds, nanoseconds]: Mtime, now: number): Mtime {
  return [Math.max(seconds + 1, Math.floor(now / 1000)), nanoseconds];
}

function makeLike(root: WriteRoot, file: Handle, { stat, attributes }: Version, now: number): Outcome<void> {
  const step = setMetadata(root, file, { ...stat, mtime: mtimeAfter(stat.mtime, now) }, attributes);
  const made = step.ok ? file.describe() : step;
  if (!made.ok) return made;
  if (samePermissions(made.value, stat)) return OK;
  return fail({ is: "io-error", errno: "EPERM", action: "set the owner of", path: file.path });
}

/** Builds a durable successor of `like`. It takes `name` only once it is whole. */
export function buildVersion(
  root: WriteRoot,
  claim: Directory,
  name: FileName,
  { bytes, like, now }: { readonly bytes: Buffer; readonly like: Version; readonly now: number },
): Outcome<void> {
  const cleared = deleteFromClaim(root, claim, SCRATCH);
  const created = cleared.ok ? root.create(claim, SCRATCH, bytes) : cleared;
  if (!created.ok) return created;
  {
    // Closed before it can reach the path: a script that is open for writing cannot be run.
    using file = created.value;
    const made = makeLike(root, file, like, now);
    const synced = made.ok ? root.sync("a shared file's next version", file) : made;
    if (!synced.ok) return synced;
  }
  return root.move(claim, SCRATCH, claim, name);
}
