/**
 * A pool has each distinct content once, under its content digest. A copy that would be the same as one of its files is a further
 * name for that file, which takes neither room nor time. The owner, mode and time of a file in it mean nothing: the records have those.
 */

import { SCRATCH } from "../../../journal/claim.js";
import type { GuardedFile } from "../../../journal/guard.js";
import { isCopiedFile } from "../../../journal/guard.js";
import type { Sha256 } from "../../base/digest.js";
import type { FileName, RootedPath } from "../../base/path.js";
import { fileName, join, nameOf } from "../../base/path.js";
import type { Outcome } from "../../base/result.js";
import { errnoOf, fail, NO_ROOM, OK, ok } from "../../base/result.js";
import { digestOf, stampOf } from "../../disk/content.js";
import type { Directory } from "../../disk/directory.js";
import type { Stat } from "../../disk/disk.js";
import { fileIdOf } from "../../disk/disk.js";
import { THAWED } from "../../disk/flags.js";
import { type Handle, unless } from "../../disk/handle.js";
import type { Root } from "../../disk/root.js";
import type { WriteRoot } from "../../disk/write-root.js";
import { duplicate, UNLINKABLE } from "./anchors.js";
import { contentAt } from "./evidence.js";

/** What is known of the files that are about to be copied, from earlier copies of them. */
export type Earlier = {
  /** Null unless the file is known to be as it was then. */
  digestOf(path: RootedPath, stat: Stat): Sha256 | null;
  readonly sizes: ReadonlySet<number>;
};

export function earlierCopies(files: readonly GuardedFile[]): Earlier {
  const copied = files.filter(isCopiedFile);
  const byPath = new Map(copied.map((file) => [file.path, file]));
  return {
    digestOf(path, stat) {
      const was = byPath.get(path);
      return was?.stamp === stampOf(stat) && was.size === stat.size ? was.sha256 : null;
    },
    sizes: new Set(copied.map(({ size }) => size)),
  };
}

/** Earlier copies, which a new one shares its files with. */
export interface Lender {
  /** Gives `to` the content of an open file under that file's name, and gives its digest. Null if it has to be copied. */
  lend(original: Handle, stat: Stat, to: Directory): Outcome<Sha256 | null>;
  /** Is shown each file that had to be. */
  take?(from: Directory, name: FileName, file: Pick<GuardedFile, "sha256" | "flags">): Outcome<unknown>;
}

/** Null if there is none. Anybody could have filled one that others can write to. */
export function openPool(root: Root, home: RootedPath, name: FileName): Outcome<Directory | null> {
  const opened = root.withParent(join(home, name), (parent) => unless(parent.openDirectory(name), ["ENOENT"], null));
  if (!opened.ok || opened.value === null) return opened;
  const [stat, top] = [opened.value.describe(), root.top.describe()];
  if (stat.ok && top.ok && [0, root.uid, top.value.uid].includes(stat.value.uid) && (stat.value.mode & 0o022) === 0)
    return opened;
  opened.value[Symbol.dispose]();
  return !stat.ok ? stat : top.ok ? fail({ is: "unsafe-path/state", path: join(home, name), why: "shared" }) : top;
}

export class Pool implements Lender, Disposable {
  constructor(
    private readonly root: WriteRoot,
    readonly directory: Directory,
    private readonly earlier: Earlier = earlierCopies([]),
  ) {}

  /** Makes it if need be. Nothing relies on that until `sync`. */
  static in(root: WriteRoot, reader: Root, home: RootedPath, name: FileName, earlier?: Earlier): Outcome<Pool> {
    const made = reader.withParent(join(home, name), (parent) =>
      unless(root.makeDirectory(parent, name), ["EEXIST"], undefined),
    );
    const opened = made.ok ? openPool(reader, home, name) : made;
    if (!opened.ok) return opened;
    return opened.value === null
      ? fail({ is: "entry-changed", path: home })
      : ok(new Pool(root, opened.value, earlier));
  }

  /** A write to it would have changed its time, which is its original's until that is written again. */
  #holds(digest: Sha256, original: Stat): Outcome<boolean> {
    const name = fileName(digest);
    const stat = this.directory.stat(name);
    // With a further name it is the copy of another file, or has been put back in service.
    if (!stat.ok || stat.value?.type !== "file" || stat.value.links > 1) return stat.ok ? ok(false) : stat;
    if (stat.value.size === original.size && String(stat.value.mtime) === String(original.mtime)) return ok(true);
    const found = contentAt(this.directory, name);
    if (!found.ok || found.value === digest) return found.ok ? ok(true) : found;
    const removed = this.root.remove(this.directory, name);
    return removed.ok ? ok(false) : removed;
  }

  lend(original: Handle, stat: Stat, to: Directory): Outcome<Sha256 | null> {
    if (stat.flags !== THAWED || !this.earlier.sizes.has(stat.size)) return ok(null);
    const known = this.earlier.digestOf(original.path, stat);
    const digest = known === null ? digestOf(original, stat) : ok(known);
    const holds = digest.ok ? this.#holds(digest.value, stat) : digest;
    if (!digest.ok || !holds.ok) return holds as Outcome<never>;
    const linked = holds.value
      ? this.root.link(this.directory, fileName(digest.value), to, nameOf(original.path))
      : null;
    if (linked?.ok) return digest;
    const rewound = linked === null || UNLINKABLE.includes(errnoOf(linked.error)) ? original.seek(0) : linked;
    return rewound.ok ? ok(null) : rewound;
  }

  /** Takes in a durable copy that nobody writes. One that will be frozen if it goes back could never be parted from the pool again. */
  take(from: Directory, name: FileName, { sha256, flags }: Pick<GuardedFile, "sha256" | "flags">): Outcome<unknown> {
    const linked = flags
      ? null
      : unless(this.root.link(from, name, this.directory, fileName(sha256)), ["EEXIST"], undefined);
    if (linked !== null && (linked.ok || !UNLINKABLE.includes(errnoOf(linked.error)))) return linked;
    const present = this.directory.stat(fileName(sha256));
    return present.ok && present.value === null ? this.copyIn(from, name) : present;
  }

  /** Copies a file in, in the place of any that has that content. Gives its digest. */
  copyIn(from: Directory, name: FileName): Outcome<Sha256 | null> {
    const { root, directory } = this;
    const copied = duplicate(root, from, name, directory);
    const digest = copied.ok ? contentAt(directory, SCRATCH) : copied;
    const placed =
      digest.ok && digest.value !== null ? root.replace(directory, SCRATCH, directory, fileName(digest.value)) : digest;
    return placed.ok ? digest : placed;
  }

  /** For a file that is in service. If it is one of the pool's, a write to it would change a kept version, so the pool gets a copy. */
  partFrom({ sha256 }: GuardedFile, inService: () => Outcome<Stat | null>): Outcome<unknown> {
    const name = fileName(sha256);
    const own = this.directory.stat(name);
    const live = own.ok && (own.value?.links ?? 0) > 1 ? inService() : ok(null);
    if (!own.ok || !live.ok || own.value === null || live.value === null) return own.ok ? live : own;
    if (fileIdOf(own.value) !== fileIdOf(live.value)) return OK;
    // Without room, the file stays shared. Its digest tells if it is ever written.
    const copied = unless(this.copyIn(this.directory, name), NO_ROOM, sha256);
    if (!copied.ok) return copied;
    return this.root.remove(this.directory, copied.value === sha256 ? SCRATCH : name);
  }

  [Symbol.dispose](): void {
    this.directory[Symbol.dispose]();
  }
}
