/** What a file, link or whole directory is: its digest and metadata, read without following a link. */

import { byteLength, bytesOf, toBinary } from "../base/bytes.js";
import { hasher, type Sha256, sha256 } from "../base/digest.js";
import { totalSize } from "../base/group.js";
import { MAX_PATH_BYTES, MAX_TREE_DEPTH, MAX_TREE_MEMBERS, READ_CHUNK_BYTES } from "../base/limits.js";
import { type FileName, join, type RootedPath } from "../base/path.js";
import { errnoOf, fail, OK, type Outcome, ok } from "../base/result.js";
import { compareText } from "../base/text.js";
import type { Directory } from "./directory.js";
import type { FileType, Mtime, Stat } from "./disk.js";
import { componentsOf } from "./root.js";

export type Facts = {
  readonly type: FileType;
  /** Of a file's bytes, a link's target or a directory's tree. Of nothing for anything else. */
  readonly sha256: Sha256;
  readonly mode: number;
  readonly uid: number;
  readonly gid: number;
  /** Bytes of content: a file's length, or the sum over a directory's files. */
  readonly size: number;
  readonly mtime: Mtime;
  readonly target?: string;
};

/** Something inside a directory. Its path is relative; a subdirectory's own digest is of nothing. */
export type Member = Facts & { readonly path: string };

export type Fingerprint = Facts & {
  /** For a directory: everything in it, in byte order of path, so parents come before their contents. */
  readonly members?: readonly Member[];
};

/** Asked before each member of a directory is hashed. It may end the walk, or with false leave that member out. */
export type Admit = (path: string, stat: Stat) => Outcome<unknown>;

export const NOTHING = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855" as Sha256;
/** How opening or reading fails when a regular file has just become something else. */
const SWAPPED = ["ENOENT", "ELOOP", "EISDIR", "EAGAIN", "ENXIO"];
let chunk: Buffer | undefined;

function factsOf(stat: Stat, digest: Sha256, size: number): Facts {
  return { type: stat.type, sha256: digest, mode: stat.mode, uid: stat.uid, gid: stat.gid, size, mtime: stat.mtime };
}

/** False where the kernel does not say. */
export function isOtherMount(stat: Stat, mount: number): boolean {
  return stat.mount !== mount && !Number.isNaN(stat.mount);
}

function hashInPieces(parent: Directory, name: FileName, stat: Stat, into: Buffer): Outcome<Facts> {
  const opened = parent.open(name, "read");
  if (!opened.ok) return opened;
  using file = opened.value;
  const hash = hasher();
  let total = 0;
  let read = file.read(into);
  // A file that outgrows its size has changed already; reading on could last for ever.
  for (; read.ok && read.value > 0 && total <= stat.size; read = file.read(into)) {
    hash.update(into.subarray(0, read.value));
    total += read.value;
  }
  return read.ok ? ok(factsOf(stat, hash.finish(), total)) : read;
}

/**
 * If the file is swapped after `stat`, the digest is of the wrong thing or the read fails; neither
 * blocks. Nothing rests on it until it has been taken again inside a claim, where no swap is possible.
 */
function hashFile(parent: Directory, name: FileName, stat: Stat): Outcome<Facts> {
  const { size } = stat;
  chunk ??= Buffer.allocUnsafeSlow(READ_CHUNK_BYTES);
  if (size < READ_CHUNK_BYTES) {
    const read = parent.readStart(name, chunk);
    if (!read.ok) return read;
    if (read.value === size) return ok(factsOf(stat, sha256(chunk, size), size));
  }
  return hashInPieces(parent, name, stat, chunk);
}

function factsAt(parent: Directory, name: FileName, stat: Stat): Outcome<Facts> {
  if (stat.type === "file") {
    const hashed = hashFile(parent, name, stat);
    return hashed.ok || !SWAPPED.includes(errnoOf(hashed.error))
      ? hashed
      : fail({ is: "entry-changed", path: join(parent.path, name) });
  }
  if (stat.type !== "link") return ok(factsOf(stat, NOTHING, 0));
  const target = parent.readLink(name);
  return target.ok ? ok({ ...factsOf(stat, sha256(bytesOf(target.value)), 0), target: target.value }) : target;
}

const tooLarge = (path: RootedPath, limit: number, of: "levels" | "files" | "bytes a path"): Outcome<never> =>
  fail({ is: "limit-exceeded/tree", path, limit, of });

/** Each subdirectory is opened anew from the top, so a tree of any depth needs three descriptors. */
function listMembers(top: Directory, mount: number, admit: Admit | undefined, read = factsAt): Outcome<Member[]> {
  const members: Member[] = [];
  const waiting = [""];
  for (let prefix = waiting.pop(); prefix !== undefined; prefix = waiting.pop()) {
    const components = componentsOf(prefix);
    if (components.length > MAX_TREE_DEPTH) return tooLarge(top.path, MAX_TREE_DEPTH, "levels");
    const opened = top.descend(components);
    if (!opened.ok) return opened;
    using directory = opened.value;
    const names = directory.list();
    if (!names.ok) return names;
    if (members.length + names.value.length > MAX_TREE_MEMBERS) return tooLarge(top.path, MAX_TREE_MEMBERS, "files");
    for (const name of names.value) {
      const path = prefix + name;
      if (byteLength(path) > MAX_PATH_BYTES) return tooLarge(top.path, MAX_PATH_BYTES, "bytes a path");
      const stat = directory.stat(name);
      if (!stat.ok) return stat;
      if (stat.value === null) continue;
      const admitted = admit?.(path, stat.value) ?? OK;
      if (admitted.ok && admitted.value === false) continue;
      if (isOtherMount(stat.value, mount))
        return fail({ is: "unsupported-type/mount", path: join(directory.path, name) });
      const facts = admitted.ok ? read(directory, name, stat.value) : admitted;
      // Such as a database's journal. Whatever is there when the directory has been parked is looked at again.
      if (!facts.ok && facts.error.is === "entry-changed") continue;
      if (!facts.ok) return facts;
      members.push({ path, ...facts.value });
      if (stat.value.type === "directory") waiting.push(`${path}/`);
    }
  }
  return ok(members.sort((a, b) => compareText(toBinary(a.path), toBinary(b.path))));
}

/** The encoding is part of the on-disk format: see docs/format.md. */
export function treeDigest(members: readonly Member[]): Sha256 {
  const hash = hasher();
  for (const { type, sha256: digest, path } of members) hash.update(bytesOf(`${type} ${digest} ${path}\0`));
  return hash.finish();
}

function fingerprintTree(
  parent: Directory,
  name: FileName,
  stat: Stat,
  admit?: Admit,
  read = factsAt,
): Outcome<Fingerprint> {
  const above = parent.describe();
  if (!above.ok) return above;
  if (isOtherMount(stat, above.value.mount))
    return fail({ is: "unsupported-type/mount", path: join(parent.path, name) });
  const opened = parent.openDirectory(name);
  if (!opened.ok) return opened;
  using top = opened.value;
  const members = listMembers(top, stat.mount, admit, read);
  if (!members.ok) return members;
  const size = totalSize(members.value);
  return ok({ ...factsOf(stat, treeDigest(members.value), size), members: members.value });
}

/** `stat` is what the caller just saw at that name. Only what it showed as a regular file is opened. */
export function fingerprint(parent: Directory, name: FileName, stat: Stat, admit?: Admit): Outcome<Fingerprint> {
  return stat.type === "directory" ? fingerprintTree(parent, name, stat, admit) : factsAt(parent, name, stat);
}

/** The same with no file read, and so with digests that mean nothing. */
export function outline(parent: Directory, name: FileName, stat: Stat): Outcome<Fingerprint> {
  const unread = (_: Directory, __: FileName, one: Stat): Outcome<Facts> =>
    ok(factsOf(one, NOTHING, one.type === "file" ? one.size : 0));
  return stat.type === "directory"
    ? fingerprintTree(parent, name, stat, undefined, unread)
    : unread(parent, name, stat);
}
