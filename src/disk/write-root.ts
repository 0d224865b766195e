/** The only way to a write. The owner of the lock has the only one. A null name means the handle itself. */

import { type FileName, join } from "../base/path.js";
import { err, errnoOf, fail, OK, type Outcome, ok, type Problem } from "../base/result.js";
import type { Directory } from "./directory.js";
import type { Disk, Mtime, Stat } from "./disk.js";
import { attempt, Handle, unless } from "./handle.js";

export type Permissions = { readonly mode: number; readonly uid: number; readonly gid: number };

/** How a file system, or an old kernel, says that it has no RENAME_NOREPLACE. */
export function lacksNoReplace(failure: Problem): boolean {
  return ["EINVAL", "ENOSYS", "ENOTSUP"].includes(errnoOf(failure));
}

export class WriteRoot {
  constructor(private readonly disk: Disk) {}

  sync(purpose: string, ...handles: readonly (Handle | null)[]): Outcome<void> {
    for (const { fd, path } of handles.filter((handle) => handle !== null)) {
      const synced = attempt("sync", path, null, () => this.disk.sync(fd, purpose));
      if (!synced.ok) return fail({ is: "io-error/sync", path, errno: errnoOf(synced.error) });
    }
    return OK;
  }

  syncFileSystem(purpose: string, { fd, path }: Directory): Outcome<void> {
    const synced = attempt("sync", path, null, () => this.disk.syncFileSystem(fd, purpose));
    return synced.ok ? synced : fail({ is: "io-error/sync", path, errno: errnoOf(synced.error) });
  }

  /** For a directory that is only on the way. A read-only file system such as squashfs has nothing to sync, and says so. Nor can one be synced that may not be read. */
  syncIfWritable(purpose: string, directory: Directory): Outcome<void> {
    const synced = this.sync(purpose, directory);
    return !synced.ok && synced.error.is === "io-error/sync" && ["EINVAL", "EBADF"].includes(synced.error.errno)
      ? OK
      : synced;
  }

  /** A new file with these bytes, mode 0600 and not yet synced. */
  create({ fd, path }: Directory, name: FileName, bytes: Uint8Array): Outcome<Handle> {
    const opened = attempt("create", path, name, () => this.disk.open(fd, name, "create"));
    if (!opened.ok) return opened;
    const file = new Handle(this.disk, opened.value, join(path, name));
    const written = this.write(file, bytes);
    if (!written.ok) file[Symbol.dispose]();
    return written.ok ? ok(file) : written;
  }

  write({ fd, path }: Handle, bytes: Uint8Array): Outcome<void> {
    for (let rest = bytes; rest.length > 0; ) {
      const written = attempt("write", path, null, () => {
        const count = this.disk.write(fd, rest);
        return count.ok && count.value === 0 ? err("ENOSPC") : count;
      });
      if (!written.ok) return written;
      rest = rest.subarray(written.value);
    }
    return OK;
  }

  setSize({ fd, path }: Handle, size: number): Outcome<void> {
    return attempt("write", path, null, () => this.disk.setSize(fd, size));
  }

  /** False where the two cannot share their data. ZFS cannot for a file that has just been written, and says `EAGAIN`. */
  clone(from: Handle, { fd, path }: Handle): Outcome<boolean> {
    const cloned = attempt("write", path, null, () => this.disk.clone(from.fd, fd));
    return cloned.ok
      ? ok(true)
      : unless(
          cloned,
          ["ENOTSUP", "ENOTTY", "ENOSYS", "EINVAL", "EXDEV", "EPERM", "EAGAIN", "EACCES", "ETXTBSY"],
          false,
        );
  }

  createEmpty(directory: Directory, name: FileName): Outcome<void> {
    const created = this.create(directory, name, new Uint8Array());
    return created.ok ? ok(created.value[Symbol.dispose]()) : created;
  }

  makeDirectory({ fd, path }: Directory, name: FileName, mode = 0o700): Outcome<void> {
    return attempt("create", path, name, () => this.disk.makeDirectory(fd, name, mode));
  }

  makeSymlink({ fd, path }: Directory, name: FileName, target: string): Outcome<void> {
    return attempt("create", path, name, () => this.disk.makeSymlink(fd, name, target));
  }

  link(from: Directory, name: FileName, to: Directory, newName = name): Outcome<void> {
    return attempt("link", from.path, name, () => this.disk.link(from.fd, name, to.fd, newName));
  }

  /** Fails with `EEXIST` rather than overwrite, atomically, or as `lacksNoReplace` describes. */
  rename(from: Directory, name: FileName, to: Directory, newName = name): Outcome<void> {
    return attempt("move", from.path, name, () => this.disk.rename(from.fd, name, to.fd, newName));
  }

  /**
   * Like `rename`, but where the file system cannot refuse to overwrite, looks first instead.
   * That is as safe when only the lock's owner can write to `to`: a claim, or the state directory.
   */
  move(from: Directory, name: FileName, to: Directory, newName = name): Outcome<void> {
    const renamed = this.rename(from, name, to, newName);
    if (renamed.ok || !lacksNoReplace(renamed.error)) return renamed;
    const occupant = to.stat(newName);
    if (!occupant.ok) return occupant;
    if (occupant.value !== null)
      return fail({ is: "io-error", errno: "EEXIST", action: "create", path: join(to.path, newName) });
    return this.replace(from, name, to, newName);
  }

  /** Only for what is mothball's own: whatever has the new name goes. */
  replace(from: Directory, name: FileName, to: Directory, newName: FileName): Outcome<void> {
    return attempt("move", from.path, name, () => this.disk.renameOver(from.fd, name, to.fd, newName));
  }

  exchange(from: Directory, name: FileName, to: Directory, otherName: FileName): Outcome<void> {
    return attempt("exchange", from.path, name, () => this.disk.exchange(from.fd, name, to.fd, otherName));
  }

  /** Removing what is already gone succeeds. */
  remove({ fd, path }: Directory, name: FileName, isDirectory = false): Outcome<void> {
    return unless(
      attempt("remove", path, name, () => this.disk.remove(fd, name, isDirectory)),
      ["ENOENT"],
      undefined,
    );
  }

  /** False if the directory stays because something is in it. */
  removeIfEmpty(parent: Directory, name: FileName): Outcome<boolean> {
    const removed = this.remove(parent, name, true);
    return removed.ok ? ok(true) : unless(removed, ["ENOTEMPTY", "EEXIST"], false);
  }

  /** A file system that forces owners and modes may refuse even those that a file has. */
  #unlessSo(set: Outcome<void>, { fd }: Handle, name: FileName | null, has: (stat: Stat) => boolean): Outcome<void> {
    const stat = !set.ok && ["EPERM", "ENOTSUP"].includes(errnoOf(set.error)) ? this.disk.stat(fd, name) : null;
    return stat?.ok && has(stat.value) ? OK : set;
  }

  /** Only root can give a file away; for anyone else it stays theirs. */
  setOwner(handle: Handle, name: FileName | null, { uid, gid }: Permissions): Outcome<void> {
    const { fd, path } = handle;
    const set = attempt("set the owner of", path, name, () => this.disk.setOwner(fd, name, uid, gid));
    const owned = this.#unlessSo(set, handle, name, (stat) => stat.uid === uid && stat.gid === gid);
    return unless(owned, this.disk.uid === 0 ? [] : ["EPERM"], undefined);
  }

  setMode(handle: Handle, mode: number): Outcome<void> {
    const set = attempt("set the mode of", handle.path, null, () => this.disk.setMode(handle.fd, mode));
    return this.#unlessSo(set, handle, null, (stat) => stat.mode === mode);
  }

  setModeAt({ fd, path }: Directory, name: FileName, mode: number): Outcome<void> {
    return attempt("set the mode of", path, name, () => this.disk.setModeAt(fd, name, mode));
  }

  setFlags({ fd, path }: Handle, flags: number): Outcome<void> {
    return attempt("set the flags of", path, null, () => this.disk.setFlags(fd, flags));
  }

  setMtime({ fd, path }: Handle, name: FileName | null, mtime: Mtime): Outcome<void> {
    return attempt("set the time of", path, name, () => this.disk.setMtime(fd, name, mtime));
  }

  setAttribute({ fd, path }: Handle, name: string, value: Uint8Array): Outcome<void> {
    return attempt("set the attributes of", path, null, () => this.disk.setAttribute(fd, name, value));
  }

  removeAttribute({ fd, path }: Handle, name: string): Outcome<void> {
    return attempt("set the attributes of", path, null, () => this.disk.removeAttribute(fd, name));
  }
}
