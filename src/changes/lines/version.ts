/** One version of a shared file: read whole through one descriptor, or built in a claim to look like another. */

import { SCRATCH } from "../../../journal/claim.js";
import { type Sha256, sha256 } from "../../base/digest.js";
import { MAX_SHARED_FILE_BYTES } from "../../base/limits.js";
import type { FileName } from "../../base/path.js";
import { fail, OK, type Outcome, ok, tryEach } from "../../base/result.js";
import type { Directory } from "../../disk/directory.js";
import type { Mtime, Stat } from "../../disk/disk.js";
import { type Handle, unless } from "../../disk/handle.js";
import type { Permissions, WriteRoot } from "../../disk/write-root.js";
import { deleteFromClaim } from "../delete-from-claim.js";

export type Version = {
  readonly stat: Stat;
  readonly bytes: Buffer;
  readonly sha256: Sha256;
  readonly attributes: ReadonlyMap<string, Uint8Array>;
  /** Someone had it open for writing. If not, and it is in a claim, nobody can change it any more. */
  readonly busy: boolean;
};

/** `opaque` is no regular file, or one that is too large. */
export type Found = Version | "opaque" | null;

/** These sign the content, so the kernel makes them anew. */
const SIGNATURES = ["security.ima", "security.evm"];

export const versionOf = (found: Found): Version | null => (found === "opaque" ? null : found);

const isReadable = ({ type, size }: Stat): boolean => type === "file" && size <= MAX_SHARED_FILE_BYTES;

function readOpen(file: Handle): Outcome<Found> {
  const busy = file.hasWriters();
  if (!busy.ok) return busy;
  const stat = file.describe();
  if (!stat.ok) return stat;
  if (!isReadable(stat.value)) return ok("opaque");
  const bytes = file.readUpTo(stat.value.size);
  if (!bytes.ok) return bytes;
  const attributes = file.attributes();
  if (!attributes.ok) return attributes;
  for (const name of SIGNATURES) attributes.value.delete(name);
  const content = { bytes: bytes.value, sha256: sha256(bytes.value) };
  return ok({ stat: stat.value, ...content, attributes: attributes.value, busy: busy.value });
}

export function readVersion(directory: Directory | null, name: FileName): Outcome<Found> {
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

/** An ACL sets the mode, which may then forbid setting the rest. */
const aclsLast = ([a]: [string, unknown], [b]: [string, unknown]): number =>
  Number(a.startsWith("system.")) - Number(b.startsWith("system."));

/** The owner comes first, since changing it clears setuid bits and capabilities. */
function makeLike(root: WriteRoot, file: Handle, { stat, attributes }: Version, now: number): Outcome<void> {
  const owned = root.setOwner(file, null, stat);
  const inherited = owned.ok ? file.attributes() : owned;
  if (!inherited.ok) return inherited;
  const unwanted = [...inherited.value.keys()].filter((name) => !attributes.has(name) && !name.startsWith("security."));
  let step = tryEach(unwanted, (name) => root.removeAttribute(file, name));
  if (step.ok) step = tryEach([...attributes].sort(aclsLast), ([name, value]) => root.setAttribute(file, name, value));
  if (step.ok) step = root.setMode(file, stat.mode);
  if (step.ok) step = root.setMtime(file, null, mtimeAfter(stat.mtime, now));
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
