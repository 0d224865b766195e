/**
 * An account cannot reach cron's spool. So it is given a disk on which the spool's directory is a folder of its state directory, with
 * the working copy in it. There the crontab is a shared file like any other, with its claims beside it, and to sync that directory
 * is to install it. Without the lock nothing is written: the copy's name then shows what `crontab -l` prints.
 */

import type { FileName } from "../base/path.js";
import { ancestorsOf, fileName, join } from "../base/path.js";
import type { Outcome, Warnings } from "../base/result.js";
import { err, errnoOf, expect, OK, ok } from "../base/result.js";
import type { Call, Disk, Fd, OpenAs, Stat } from "../disk/disk.js";
import { componentsOf, type Root } from "../disk/root.js";
import type { WriteRoot } from "../disk/write-root.js";
import type { CrontabProgram } from "../os/crontab.js";
import { COPY_FOLDER, WorkingCopy } from "./working-copy.js";

/** What a descriptor is: a directory so many levels down the way to the spool, the folder, what stands in for it, or the printed text. */
type Viewed =
  | { readonly is: "way"; readonly depth: number }
  | { readonly is: "folder" | "stand-in" }
  | { readonly is: "text"; readonly bytes: Buffer; at: number };

const asCall = <T>(outcome: Outcome<T>): Call<T> => (outcome.ok ? outcome : err(errnoOf(outcome.error) || "EIO"));

export class CrontabView {
  readonly disk: Disk;
  readonly #viewed = new Map<Fd, Viewed>();
  readonly #way: readonly FileName[];
  /** Only while this process owns the lock. */
  #copy: WorkingCopy | null = null;
  /** What `crontab -l` has printed, or the errno with which the folder is closed. */
  #printed: Call<Buffer | null> | undefined;

  /** `root` is on the `real` disk. */
  constructor(
    private readonly real: Disk,
    private readonly root: Root,
    private readonly program: CrontabProgram,
    private readonly warnings: Warnings,
  ) {
    this.#way = componentsOf(expect(root.domain.spool, "there is a crontab"));
    const ofText = <T>(fd: Fd, call: (text: Viewed & { is: "text" }) => T): Call<T> | null => {
      const viewed = this.#viewed.get(fd);
      return viewed?.is === "text" ? ok(call(viewed)) : null;
    };
    this.disk = {
      ...real,
      openRoot: (path) => this.#note(real.openRoot(path), { is: "way", depth: 0 }),
      open: (fd, name, as) => this.#open(fd, name, as),
      close: (fd) => {
        this.#viewed.delete(fd);
        return real.close(fd);
      },
      stat: (fd, name) => this.#at(fd, name, (own) => this.#stat(own)) ?? real.stat(fd, name),
      list: (fd, name) => this.#at(fd, name, (own) => this.#list(own)) ?? real.list(fd, name),
      readLink: (fd, name) => (this.#isShown(fd, name) ? err("EINVAL") : real.readLink(fd, name)),
      read: (fd, into) =>
        ofText(fd, (text) => {
          const count = text.bytes.copy(into, 0, text.at);
          text.at += count;
          return count;
        }) ?? real.read(fd, into),
      listAttributes: (fd) => ofText(fd, () => []) ?? real.listAttributes(fd),
      hasWriters: (fd) => ofText(fd, () => false) ?? real.hasWriters(fd),
      sync: (fd, purpose) => this.#afterSync(real.sync(fd, purpose), this.#viewed.get(fd)?.is === "folder"),
      syncFileSystem: (fd, purpose) => this.#afterSync(real.syncFileSystem(fd, purpose), true),
    };
  }

  /** From now on, until the result is disposed of, the copy is what is shown. */
  own(writing: WriteRoot): Outcome<Disposable> {
    const opened = WorkingCopy.open(writing, this.program, this.root);
    if (!opened.ok) return opened;
    this.#copy = opened.value;
    this.refresh();
    return ok({
      [Symbol.dispose]: () => {
        opened.value[Symbol.dispose]();
        [this.#copy, this.#printed] = [null, undefined];
      },
    });
  }

  /** Brings others' changes into the copy. If that fails the folder is closed, which holds up only what needs the crontab. */
  refresh(): void {
    const pulled = this.#align("pull");
    this.#printed = pulled.ok
      ? undefined
      : err(pulled.error.is === "io-error/crontab" ? "EACCES" : errnoOf(pulled.error) || "EIO");
  }

  /** The copy's own syncs must not start it again. */
  #align(way: "push" | "pull"): Outcome<unknown> {
    const copy = this.#copy;
    this.#copy = null;
    const aligned = copy?.[way]() ?? OK;
    this.#copy = copy;
    return aligned;
  }

  #afterSync(synced: Call<void>, mayBeCopy: boolean): Call<void> {
    if (!synced.ok || !mayBeCopy || this.#printed?.ok === false) return synced;
    const pushed = this.#align("push");
    if (!pushed.ok) this.warnings.warn(pushed.error);
    return pushed.ok ? OK : asCall(pushed);
  }

  #note(opened: Call<Fd>, viewed: Viewed | undefined): Call<Fd> {
    if (opened.ok && viewed !== undefined) this.#viewed.set(opened.value, viewed);
    return opened;
  }

  /** Undefined if the copy is shown. */
  #print(): Call<Buffer | null> | undefined {
    const read = this.#copy === null && this.#printed === undefined ? this.program.read() : null;
    if (read !== null) this.#printed = read.ok ? read : err("EACCES");
    return this.#printed;
  }

  /** Whether this name is not what the real disk has under it. */
  #isShown(fd: Fd, name: FileName | null): boolean {
    const viewed = name === null ? undefined : this.#viewed.get(fd);
    if (viewed?.is === "way") return viewed.depth === this.#way.length - 1 && name === this.#way.at(-1);
    return (
      viewed?.is === "stand-in" || (viewed?.is === "folder" && this.#copy === null && name === this.root.domain.user)
    );
  }

  /** Until there is a folder, the nearest directory above it says what its file system can do. */
  #openFolder(): Call<Fd> {
    const printed = this.#print();
    if (printed?.ok === false) return printed;
    const folder = join(this.root.domain.state, COPY_FOLDER);
    for (const path of [folder, ...ancestorsOf(folder)]) {
      const opened = asCall(this.root.openDirectory(path));
      if (!opened.ok) return opened;
      if (opened.value !== null)
        return this.#note(ok(opened.value.fd), { is: path === folder ? "folder" : "stand-in" });
    }
    return err("ENOENT");
  }

  #open(fd: Fd, name: FileName | null, as: OpenAs | "create"): Call<Fd> {
    const viewed = this.#viewed.get(fd);
    if (!this.#isShown(fd, name)) {
      const isOnWay = viewed?.is === "way" && name === this.#way[viewed.depth];
      return this.#note(
        this.real.open(fd, name, as),
        isOnWay ? { is: "way", depth: viewed.depth + 1 } : name === null ? viewed : undefined,
      );
    }
    if (viewed?.is === "way") return this.#openFolder();
    const printed = name === this.root.domain.user ? this.#print() : undefined;
    if (!printed?.ok || printed.value === null) return err("ENOENT");
    return as === "directory"
      ? err("ENOTDIR")
      : this.#note(this.real.open(fd, null, "directory"), { is: "text", bytes: printed.value, at: 0 });
  }

  /** Makes a call on what has this name. Null where the real disk has the answer. */
  #at<T>(fd: Fd, name: FileName | null, call: (own: Fd) => Call<T>): Call<T> | null {
    if (!this.#isShown(fd, name)) return name === null ? call(fd) : null;
    const opened = this.#open(fd, name, "read");
    if (!opened.ok) return opened;
    const answer = call(opened.value);
    this.disk.close(opened.value);
    return answer;
  }

  #stat(fd: Fd): Call<Stat> {
    const [viewed, stat] = [this.#viewed.get(fd), this.real.stat(fd, null)];
    if (!stat.ok || viewed?.is !== "text") return stat;
    const size = viewed.bytes.length;
    return ok({
      ...stat.value,
      type: "file",
      mode: 0o600,
      uid: this.real.uid,
      size,
      allocated: size,
      links: 1,
      inode: -1n,
    });
  }

  #list(fd: Fd): Call<FileName[]> {
    const is = this.#viewed.get(fd)?.is;
    const names = is === "stand-in" ? ok([]) : this.real.list(fd, null);
    const printed = is === "folder" || is === "stand-in" ? this.#print() : undefined;
    if (!names.ok || !printed?.ok) return names;
    const own = fileName(this.root.domain.user);
    return ok([...names.value.filter((name) => name !== own), ...(printed.value === null ? [] : [own])]);
  }
}
