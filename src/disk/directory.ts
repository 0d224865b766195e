import { type FileName, join } from "../base/path.js";
import { fail, type Outcome, ok } from "../base/result.js";
import type { OpenAs, Stat } from "./disk.js";
import { attempt, Handle, unless } from "./handle.js";

/** An open directory. Everything in it is reached by name, through its descriptor. It only reads: see `WriteRoot`. */
export class Directory extends Handle {
  /** Null if nothing has that name. */
  stat(name: FileName): Outcome<Stat | null> {
    return attempt<Stat | null>("examine", this.path, name, () => {
      const found = this.disk.stat(this.fd, name);
      return !found.ok && found.error === "ENOENT" ? ok(null) : found;
    });
  }

  list(name: FileName | null = null): Outcome<FileName[]> {
    return attempt("list", this.path, name, () => this.disk.list(this.fd, name));
  }

  readLink(name: FileName): Outcome<string> {
    return attempt("read the link", this.path, name, () => this.disk.readLink(this.fd, name));
  }

  /** Null if it is not a link. */
  linkTarget(name: FileName): Outcome<string | null> {
    return unless(this.readLink(name), ["EINVAL", "ENOENT"], null);
  }

  open(name: FileName, as: Exclude<OpenAs, "directory">): Outcome<Handle> {
    const opened = attempt("open", this.path, name, () => this.disk.open(this.fd, name, as));
    return opened.ok ? ok(new Handle(this.disk, opened.value, join(this.path, name))) : opened;
  }

  /** A null name opens this directory again, for another owner. */
  openDirectory(name: FileName | null): Outcome<Directory> {
    const opened = attempt("open", this.path, name, () => this.disk.open(this.fd, name, "directory"));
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

  checkWritable(): Outcome<void> {
    return attempt("write to", this.path, null, () => this.disk.checkWritable(this.fd));
  }

  mayExchange(): Outcome<boolean> {
    return attempt("examine", this.path, null, () => this.disk.mayExchange(this.fd));
  }

  mayShare(): Outcome<boolean> {
    return attempt("examine", this.path, null, () => this.disk.mayShare(this.fd));
  }

  isProcessRoot(): Outcome<boolean> {
    return attempt("examine", this.path, null, () => this.disk.isProcessRoot(this.fd));
  }

  freeBytes(): Outcome<number> {
    return attempt("measure", this.path, null, () => this.disk.freeBytes(this.fd));
  }

  /** Reads the start of a file with one call, and says how many bytes that gave. */
  readStart(name: FileName, into: Uint8Array): Outcome<number> {
    const opened = attempt("open", this.path, name, () => this.disk.open(this.fd, name, "read"));
    if (!opened.ok) return opened;
    const read = attempt("read", this.path, name, () => this.disk.read(opened.value, into));
    this.disk.close(opened.value);
    return read;
  }

  /** A regular file's bytes; null if there is none of that name. One that is larger than `limit` is a failure. */
  readFile(name: FileName, limit: number): Outcome<Buffer | null> {
    const found = this.stat(name);
    if (!found.ok) return found;
    if (found.value?.type !== "file") return ok(null);
    if (found.value.size > limit) return fail({ is: "limit-exceeded/file", path: join(this.path, name), limit });
    const opened = this.open(name, "read");
    if (!opened.ok) return opened;
    using file = opened.value;
    return file.readUpTo(found.value.size);
  }
}
