import { type FileName, join, type RootedPath } from "../base/path.js";
import { errnoOf, fail, type Outcome, ok } from "../base/result.js";
import type { Call, Fd, ReadDisk, SeekTo, Stat } from "./disk.js";

/** Makes one call, and repeats it if a signal cut it short. `name` is in the directory at `path`. */
export function attempt<T>(action: string, path: RootedPath, name: FileName | null, call: () => Call<T>): Outcome<T> {
  for (;;) {
    const result = call();
    if (result.ok) return result;
    if (result.error !== "EINTR")
      return fail({ is: "io-error", errno: result.error, action, path: name === null ? path : join(path, name) });
  }
}

/** Gives `value` in place of a failure with one of these errnos. */
export function unless<T, U>(result: Outcome<T>, errnos: readonly string[], value: U): Outcome<T | U> {
  return !result.ok && errnos.includes(errnoOf(result.error)) ? ok(value) : result;
}

/** Owns one descriptor, and only reads through it. Declare it with `using`. */
export class Handle implements Disposable {
  #open = true;

  constructor(
    readonly disk: ReadDisk,
    readonly fd: Fd,
    readonly path: RootedPath,
  ) {}

  describe(): Outcome<Stat> {
    return attempt("examine", this.path, null, () => this.disk.stat(this.fd, null));
  }

  read(into: Uint8Array): Outcome<number> {
    return attempt("read", this.path, null, () => this.disk.read(this.fd, into));
  }

  /** Gives the part of `bytes` that there was enough left to fill. */
  fill(bytes: Buffer): Outcome<Buffer> {
    let filled = 0;
    while (filled < bytes.length) {
      const read = this.read(bytes.subarray(filled));
      if (!read.ok) return read;
      if (read.value === 0) break;
      filled += read.value;
    }
    return ok(bytes.subarray(0, filled));
  }

  /** The next `size` bytes, or as many as there are. */
  readUpTo(size: number): Outcome<Buffer> {
    return this.fill(Buffer.allocUnsafe(size));
  }

  /** Null if there is no more data. */
  seek(offset: number, to: SeekTo = "offset"): Outcome<number | null> {
    const sought = attempt("read", this.path, null, () => this.disk.seek(this.fd, offset, to));
    return unless(sought, ["ENXIO"], null);
  }

  /** Does not wait: a held lock is `EAGAIN`. It lasts as long as the descriptor. */
  lock(exclusive: boolean): Outcome<void> {
    return attempt("lock", this.path, null, () => this.disk.lock(this.fd, exclusive));
  }

  hasWriters(): Outcome<boolean> {
    return attempt("examine", this.path, null, () => this.disk.hasWriters(this.fd));
  }

  /** Its extended attributes. A file system without them has none, and nor has a directory that may not be read. */
  attributes(): Outcome<Map<string, Uint8Array>> {
    const { disk, fd, path } = this;
    const names = unless(
      attempt("read the attributes of", path, null, () => disk.listAttributes(fd)),
      ["ENOTSUP", "EBADF"],
      [],
    );
    if (!names.ok) return names;
    const attributes = new Map<string, Uint8Array>();
    for (const name of names.value) {
      const value = attempt("read the attributes of", path, null, () => disk.getAttribute(fd, name));
      if (!value.ok) return value;
      attributes.set(name, value.value);
    }
    return ok(attributes);
  }

  /** Whatever must be durable has been synced by now, so an error from `close` carries no news. */
  [Symbol.dispose](): void {
    if (this.#open) this.disk.close(this.fd);
    this.#open = false;
  }
}
