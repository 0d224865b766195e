import { type FileName, join } from "../base/path.js";
import type { Failure, Outcome } from "../base/problem.js";
import { type Err, err, OK, ok } from "../base/result.js";
import type { Call, Mtime, OpenAs, Stat } from "./disk.js";
import { Handle, isInterrupted, retrying } from "./handle.js";
import { ioFailure } from "./io-failure.js";

export type Permissions = { readonly mode: number; readonly uid: number; readonly gid: number };

/** How a file system, or an old kernel, says that it has no RENAME_NOREPLACE. */
export function lacksNoReplace(errno: string | undefined): boolean {
  return errno === "EINVAL" || errno === "ENOSYS" || errno === "ENOTSUP";
}

/**
 * An open directory. Everything in it is reached by name, through its descriptor. The methods that run
 * once for each entry of a retirement repeat an interrupted call themselves, which spares a closure.
 */
export class Directory extends Handle {
  /** A null name means the directory itself. */
  #failure(errno: string, action: string, name: FileName | null): Err<Failure> {
    return err(ioFailure(errno, action, name === null ? this.path : join(this.path, name)));
  }

  #at<T>(action: string, name: FileName | null, call: () => Call<T>): Outcome<T> {
    const result = retrying(call);
    return result.ok ? result : this.#failure(result.error, action, name);
  }

  /** Null if nothing has that name. */
  stat(name: FileName): Outcome<Stat | null> {
    let found = this.disk.stat(this.fd, name);
    while (isInterrupted(found)) found = this.disk.stat(this.fd, name);
    if (found.ok) return found;
    return found.error === "ENOENT" ? ok(null) : this.#failure(found.error, "examine", name);
  }

  list(name: FileName | null = null): Outcome<FileName[]> {
    return this.#at("list", name, () => this.disk.list(this.fd, name));
  }

  readLink(name: FileName): Outcome<string> {
    return this.#at("read the link", name, () => this.disk.readLink(this.fd, name));
  }

  /** Null if it is not a link. */
  linkTarget(name: FileName): Outcome<string | null> {
    const target = retrying(() => this.disk.readLink(this.fd, name));
    if (target.ok) return target;
    if (target.error === "EINVAL" || target.error === "ENOENT") return ok(null);
    return this.#failure(target.error, "read the link", name);
  }

  open(name: FileName, as: Exclude<OpenAs, "directory">): Outcome<Handle> {
    const opened = this.#at(as === "create" ? "create" : "open", name, () => this.disk.open(this.fd, name, as));
    return opened.ok ? ok(new Handle(this.disk, opened.value, join(this.path, name))) : opened;
  }

  /** A null name opens this directory again, for another owner. */
  openDirectory(name: FileName | null): Outcome<Directory> {
    const opened = this.#at("open", name, () => this.disk.open(this.fd, name, "directory"));
    if (!opened.ok) return opened;
    return ok(new Directory(this.disk, opened.value, name === null ? this.path : join(this.path, name)));
  }

  /** Opens the directory at a relative path, following no link. */
  descend(names: readonly FileName[]): Outcome<Directory> {
    let reached = this.openDirectory(names[0] ?? null);
    for (const name of names.slice(1)) {
      if (!reached.ok) break;
      using above = reached.value;
      reached = above.openDirectory(name);
    }
    return reached;
  }

  makeDirectory(name: FileName, mode = 0o700): Outcome<void> {
    return this.#at("create", name, () => this.disk.makeDirectory(this.fd, name, mode));
  }

  makeSymlink(name: FileName, target: string): Outcome<void> {
    return this.#at("create", name, () => this.disk.makeSymlink(this.fd, name, target));
  }

  createEmpty(name: FileName): Outcome<void> {
    const created = this.open(name, "create");
    if (!created.ok) return created;
    created.value[Symbol.dispose]();
    return OK;
  }

  link(name: FileName, to: Directory, newName: FileName): Outcome<void> {
    return this.#at("link", name, () => this.disk.link(this.fd, name, to.fd, newName));
  }

  /** Fails with `EEXIST` rather than overwrite, atomically, or as `lacksNoReplace` describes. */
  rename(name: FileName, to: Directory, newName: FileName): Outcome<void> {
    let renamed = this.disk.rename(this.fd, name, to.fd, newName);
    while (isInterrupted(renamed)) renamed = this.disk.rename(this.fd, name, to.fd, newName);
    return renamed.ok ? renamed : this.#failure(renamed.error, "move", name);
  }

  /**
   * Like `rename`, but where the file system cannot refuse to overwrite, looks first instead.
   * That is as safe when only the lock's owner can write to `to`: a claim, or the state directory.
   */
  move(name: FileName, to: Directory, newName: FileName): Outcome<void> {
    const renamed = this.rename(name, to, newName);
    if (renamed.ok || !lacksNoReplace(renamed.error.errno)) return renamed;
    const occupant = to.stat(newName);
    if (!occupant.ok) return occupant;
    if (occupant.value !== null) return err(ioFailure("EEXIST", "create", join(to.path, newName)));
    return this.#at("move", name, () => this.disk.renameOver(this.fd, name, to.fd, newName));
  }

  /** Removing what is already gone succeeds. */
  remove(name: FileName, isDirectory = false): Outcome<void> {
    const removed = this.#at("remove", name, () => this.disk.remove(this.fd, name, isDirectory));
    return !removed.ok && removed.error.errno === "ENOENT" ? OK : removed;
  }

  /** False if the directory stays because something is in it. */
  removeIfEmpty(name: FileName): Outcome<boolean> {
    const removed = this.remove(name, true);
    if (removed.ok) return ok(true);
    return removed.error.errno === "ENOTEMPTY" || removed.error.errno === "EEXIST" ? ok(false) : removed;
  }

  /** Only root can give a file away; for anyone else it stays theirs. */
  setOwner(name: FileName | null, { uid, gid }: Permissions): Outcome<void> {
    const set = this.#at("set the owner of", name, () => this.disk.setOwner(this.fd, name, uid, gid));
    return !set.ok && set.error.errno === "EPERM" && this.disk.uid !== 0 ? OK : set;
  }

  setMode(mode: number): Outcome<void> {
    return this.#at("set the mode of", null, () => this.disk.setMode(this.fd, mode));
  }

  setMtime(name: FileName | null, mtime: Mtime): Outcome<void> {
    return this.#at("set the time of", name, () => this.disk.setMtime(this.fd, name, mtime));
  }

  checkWritable(): Outcome<void> {
    return this.#at("write to", null, () => this.disk.checkWritable(this.fd));
  }

  freeBytes(): Outcome<number> {
    return this.#at("measure", null, () => this.disk.freeBytes(this.fd));
  }

  /** Reads the start of a file with one call, and says how many bytes that gave. */
  readStart(name: FileName, into: Uint8Array): Outcome<number> {
    const { disk } = this;
    let opened = disk.open(this.fd, name, "read");
    while (isInterrupted(opened)) opened = disk.open(this.fd, name, "read");
    if (!opened.ok) return this.#failure(opened.error, "open", name);
    let read = disk.read(opened.value, into);
    while (isInterrupted(read)) read = disk.read(opened.value, into);
    disk.close(opened.value);
    return read.ok ? read : this.#failure(read.error, "read", name);
  }

  /** A regular file's bytes; null if there is none of that name, or it is larger than `limit`. */
  readFile(name: FileName, limit: number): Outcome<Buffer | null> {
    const found = this.stat(name);
    if (!found.ok) return found;
    if (found.value?.type !== "file" || found.value.size > limit) return ok(null);
    const opened = this.open(name, "read");
    if (!opened.ok) return opened;
    using file = opened.value;
    const bytes = Buffer.allocUnsafe(found.value.size);
    let filled = 0;
    while (filled < bytes.length) {
      const read = file.read(bytes.subarray(filled));
      if (!read.ok) return read;
      if (read.value === 0) break;
      filled += read.value;
    }
    return ok(bytes.subarray(0, filled));
  }
}

export function syncAll(...handles: readonly (Handle | null)[]): Outcome<void> {
  for (const handle of handles) {
    const synced = handle?.sync() ?? OK;
    if (!synced.ok) return synced;
  }
  return OK;
}

/** For a directory that is only on the way. A read-only file system such as squashfs has nothing to sync, and says so. */
export function syncIfWritable(directory: Directory): Outcome<void> {
  const synced = directory.sync();
  return !synced.ok && synced.error.errno === "EINVAL" ? OK : synced;
}
