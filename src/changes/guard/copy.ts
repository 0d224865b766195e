/** Makes the durable copies that a rollback renames back, so that it needs no free space. */

import { ANCHORS, type GuardedFile, type GuardedTree, MIRROR } from "../../../journal/guard.js";
import { bytesOf } from "../../base/bytes.js";
import { type Sha256, sha256 } from "../../base/digest.js";
import { groupBy, groupByParent } from "../../base/group.js";
import { MAX_SINGLE_SYNCS } from "../../base/limits.js";
import { ancestorsOf, type FileName, nameOf, parentOf, type RootedPath } from "../../base/path.js";
import { errnoOf, fail, OK, type Outcome, ok, tryEach } from "../../base/result.js";
import { copyContent, settledStampOf } from "../../disk/content.js";
import type { Directory } from "../../disk/directory.js";
import type { FileId, Stat } from "../../disk/disk.js";
import { fileIdOf } from "../../disk/disk.js";
import { NOTHING } from "../../disk/fingerprint.js";
import type { Handle } from "../../disk/handle.js";
import {
  type Attributes,
  attributesOf,
  digestOfAttributes,
  setMetadata,
  textOfAttributes,
} from "../../disk/metadata.js";
import { componentsOf } from "../../disk/root.js";
import type { Work } from "../kind.js";
import { makeAnchor, UNLINKABLE } from "./anchors.js";
import { contentAt, likenessOfMetadata } from "./evidence.js";
import { type GuardListing, isExcused, type ListedFile } from "./listing.js";
import { enterMade } from "./mirror.js";
import type { Lender, Pool } from "./pool.js";
import { isElsewhere, isWhole } from "./reach.js";

/** Field by field, because spreading gives each of 100,000 files a slow shape of its own. */
export function recordOf(
  path: RootedPath,
  stat: Stat,
  copied: boolean,
  digest = NOTHING,
  attributes: Sha256 | null = null,
  stamp: string | null = null,
): GuardedFile {
  const { type, mode, uid, gid, mtime, flags } = stat;
  const size = type === "file" ? stat.size : 0;
  return {
    path,
    type,
    sha256: digest,
    mode,
    uid,
    gid,
    size,
    mtime,
    copied,
    attributes,
    stamp,
    flags,
    sameFileAs: null,
  };
}

/** `from` is the directory that holds what is listed, and `to` its counterpart among the copies. */
export type CopyRoute = {
  readonly from: Directory;
  readonly to: Directory;
  /** The directory that has the anchors' own. A file with names outside gets one. */
  readonly anchorsIn: Directory;

  readonly lender: Lender | null;
};

export class Copier {
  readonly files: GuardedFile[] = [];
  readonly skipped: RootedPath[];
  /** Each distinct set of extended attributes. */
  readonly attributes = new Set<string>();
  readonly #inside: ReadonlyMap<RootedPath, readonly ListedFile[]>;
  /** With the directories above them. */
  readonly #wanted = new Set<RootedPath>();
  readonly #firstNames = new Map<FileId, GuardedFile>();
  /** How many names are listed of each file that has several. */
  readonly #names: ReadonlyMap<FileId, readonly unknown[]>;
  readonly #began: number;
  #anchors: Outcome<Directory> | null = null;

  constructor(
    private readonly work: Work,
    private readonly route: CopyRoute,
    private readonly listing: GuardListing,
    packaged: ReadonlySet<RootedPath>,
    /** Otherwise the caller syncs the whole file system. */
    private readonly maySyncEach = true,
  ) {
    this.skipped = [...listing.skipped.keys()];
    this.#inside = groupByParent(listing.files);
    this.#names = groupBy(
      listing.files.filter(({ stat }) => stat.type === "file" && stat.links > 1),
      ({ stat }) => fileIdOf(stat),
    );
    this.#began = work.host.now();
    for (const { path, stat, guard } of listing.files) {
      if (guard === null || packaged.has(path) || (stat.type === "directory" && !isWhole(guard))) continue;
      for (const above of this.#wanted.has(parentOf(path)) ? [] : ancestorsOf(path)) this.#wanted.add(above);
      this.#wanted.add(path);
    }
  }

  get syncsEach(): boolean {
    return this.maySyncEach && this.#wanted.size <= MAX_SINGLE_SYNCS;
  }

  #anchor(from: Directory, name: FileName): Outcome<void> {
    this.#anchors ??= enterMade(this.work.root, this.route.anchorsIn, ANCHORS);
    return this.#anchors.ok ? makeAnchor(this.work.root, from, name, this.#anchors.value) : this.#anchors;
  }

  #finish(copy: Handle, stat: Stat, attributes: Attributes): Outcome<void> {
    const set = setMetadata(this.work.root, copy, stat, attributes);
    return set.ok && this.syncsEach ? this.work.root.sync("a guard's copy", copy) : set;
  }

  #digestOf(attributes: Attributes): Sha256 | null {
    if (attributes.size > 0) this.attributes.add(textOfAttributes(attributes));
    return digestOfAttributes(attributes);
  }

  /** A file that is lent mostly has the metadata already, from the last time that it was lent. */
  #finishLent(to: Directory, record: GuardedFile, stat: Stat, attributes: Attributes): Outcome<void> {
    const opened = to.open(nameOf(record.path), "read");
    if (!opened.ok) return opened;
    using copy = opened.value;
    const own = copy.describe();
    const likeness = own.ok ? likenessOfMetadata(record, copy, own.value) : own;
    return !likeness.ok ? likeness : likeness.value === "identical" ? OK : this.#finish(copy, stat, attributes);
  }

  /** Gives the digest. */
  #fill(original: Handle, to: Directory, stat: Stat, attributes: Attributes): Outcome<Sha256> {
    const [{ root }, name] = [this.work, nameOf(original.path)];
    const created = root.create(to, name, new Uint8Array());
    if (!created.ok) return created;
    using copy = created.value;
    const copied = copyContent(root, original, copy, stat);
    const read = copied.ok && copied.value === null ? contentAt(to, name) : copied;
    if (!read.ok) return read;
    const sha256 = read.value ?? NOTHING;
    const finished = this.#finish(copy, stat, attributes);
    const taken = finished.ok ? (this.route.lender?.take?.(to, name, { sha256, flags: stat.flags }) ?? OK) : finished;
    return taken.ok ? ok(sha256) : taken;
  }

  #file(
    from: Directory,
    to: Directory,
    name: FileName,
    { path, stat: listed, guard }: ListedFile,
  ): Outcome<GuardedFile> {
    const isLinkedOutside = listed.links > 1 && listed.links > (this.#names.get(fileIdOf(listed))?.length ?? 0);
    // It comes first, since overlayfs makes a new file of one that gets a name.
    const anchored = isLinkedOutside && !this.#firstNames.has(fileIdOf(listed)) ? this.#anchor(from, name) : OK;
    const opened = anchored.ok ? from.open(name, "read") : anchored;
    if (!opened.ok) return opened;
    using original = opened.value;
    const described = original.describe();
    if (!described.ok) return described;
    const stat = described.value;
    if (stat.type !== "file" || (guard?.optional && stat.size > listed.size))
      return fail({ is: "entry-changed", path });
    const first = listed.links > 1 ? this.#firstNames.get(fileIdOf(stat)) : undefined;
    if (first !== undefined) return this.#linkedCopy(first, to, path);
    const attributes = attributesOf(original);
    const lent = attributes.ok ? (this.route.lender?.lend(original, stat, to) ?? ok(null)) : attributes;
    if (!attributes.ok || !lent.ok) return lent as Outcome<never>;
    const digest = lent.value === null ? this.#fill(original, to, stat, attributes.value) : ok(lent.value);
    if (!digest.ok) return digest;
    const stamp = settledStampOf(stat, this.#began);
    const plain = recordOf(path, stat, true, digest.value, this.#digestOf(attributes.value), stamp);
    const finished = lent.value === null ? OK : this.#finishLent(to, plain, stat, attributes.value);
    if (!finished.ok) return finished;
    const record = isLinkedOutside ? { ...plain, isLinkedOutside } : plain;
    if (listed.links > 1) this.#firstNames.set(fileIdOf(stat), record);
    return ok(record);
  }

  #linkedCopy(first: GuardedFile, to: Directory, path: RootedPath): Outcome<GuardedFile> {
    const opened = this.route.to.descend(componentsOf(parentOf(first.path).slice(this.route.from.path.length)));
    if (!opened.ok) return opened;
    using from = opened.value;
    const linked = this.work.root.link(from, nameOf(first.path), to, nameOf(path));
    return linked.ok ? ok({ ...first, path, sameFileAs: first.path }) : linked;
  }

  /** Nothing can change what a link or a special file is, so another name for it is an exact copy, labels and all. */
  #other(from: Directory, to: Directory, name: FileName, { path, stat }: ListedFile): Outcome<GuardedFile> {
    const { root } = this.work;
    const target = stat.type === "link" ? from.readLink(name) : ok(null);
    if (!target.ok) return target;
    let made = root.link(from, name, to);
    if (!made.ok && target.value !== null && UNLINKABLE.includes(errnoOf(made.error)))
      made = root.makeSymlink(to, name, target.value);
    if (!made.ok) return made;
    if (target.value === null) return ok(recordOf(path, stat, true));
    return ok({ ...recordOf(path, stat, true, sha256(bytesOf(target.value))), target: target.value });
  }

  #directory(from: Directory, to: Directory, name: FileName, { path, stat }: ListedFile): Outcome<void> {
    const opened = from.openDirectory(name);
    if (!opened.ok) return opened;
    using original = opened.value;
    const attributes = attributesOf(original);
    if (!attributes.ok) return attributes;
    const entered = enterMade(this.work.root, to, name);
    if (!entered.ok) return entered;
    using copy = entered.value;
    this.files.push(recordOf(path, stat, true, NOTHING, this.#digestOf(attributes.value)));
    const filled = this.#copyInto(original, copy);
    const own = filled.ok ? copy.describe() : filled;
    if (!own.ok) return own;
    // One that is above the mount point never goes back from here, and this file system may be unable to hold its mode or label.
    if (isElsewhere(stat, own.value)) return this.syncsEach ? this.work.root.sync("a guard's copy", copy) : OK;
    return this.#finish(copy, stat, attributes.value);
  }

  #note({ path, stat }: ListedFile): void {
    this.files.push(recordOf(path, stat, false));
    for (const member of this.#inside.get(path) ?? []) this.#note(member);
  }

  #one(from: Directory, to: Directory, listed: ListedFile): Outcome<unknown> {
    const { path, stat } = listed;
    if (!this.#wanted.has(path)) return ok(this.#note(listed));
    if (stat.type === "directory") return this.#directory(from, to, nameOf(path), listed);
    const record =
      stat.type === "file" ? this.#file(from, to, nameOf(path), listed) : this.#other(from, to, nameOf(path), listed);
    return record.ok ? ok(this.files.push(record.value)) : record;
  }

  /** With `syncsEach`, all is then durable but the names in the route's own directories. */
  copy(): Outcome<void> {
    const copied = this.#copyInto(this.route.from, this.route.to);
    using anchors = this.#anchors?.ok ? this.#anchors.value : null;
    return copied.ok && this.syncsEach ? this.work.root.sync("the anchors", anchors) : copied;
  }

  #copyInto(from: Directory, to: Directory): Outcome<void> {
    const { host } = this.work;
    return tryEach(this.#inside.get(from.path) ?? [], (listed) => {
      if (host.signalled()) return fail({ is: "signalled" });
      host.progress("Copying", this.files.length, this.listing.files.length, listed.stat.size);
      const done = this.#one(from, to, listed);
      // What has gone since it was listed was not there before COMMAND.
      if (done.ok || errnoOf(done.error) === "ENOENT") return OK;
      const isOwnTrouble = done.error.is === "io-error/sync" || done.error.is === "signalled";
      return !isOwnTrouble && isExcused(listed.guard, done.error) ? ok(this.skipped.push(listed.path)) : done;
    });
  }
}

/** Copies what is listed, but for what is `packaged`, into the claim in `directory`. */
export function copyGuarded(
  work: Work,
  directory: RootedPath,
  listing: GuardListing,
  packaged: ReadonlySet<RootedPath>,
  pool: Pool | null,
): Outcome<GuardedTree> {
  const { root, sites } = work;
  const site = sites.claimed(directory);
  if (!site.ok) return site;
  const { claim } = site.value;
  const opened = enterMade(root, claim, MIRROR);
  if (!opened.ok) return opened;
  using mirror = opened.value;
  const route = { from: sites.root.top, to: mirror, anchorsIn: mirror, lender: pool };
  const copier = new Copier(work, route, listing, packaged);
  let step = copier.copy();
  if (step.ok)
    step = copier.syncsEach ? root.sync("a mirror", mirror, claim) : root.syncFileSystem("many copies", claim);
  const { files, skipped, attributes } = copier;
  return step.ok ? ok({ claim: directory, files, skipped, attributes: [...attributes] }) : step;
}
