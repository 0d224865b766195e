import { constants } from "node:fs";
import type { Addon } from "../addon/addon.js";
import { fromBinary, toBinary } from "../base/bytes.js";
import type { FileName } from "../base/path.js";
import { type Err, err, OK, ok } from "../base/result.js";
import type { Call, Disk, Fd, FileType, OpenAs, Stat } from "./disk.js";

const { O_CREAT, O_DIRECTORY, O_EXCL, O_NOATIME, O_NONBLOCK, O_RDONLY, O_RDWR, O_WRONLY } = constants;
const { S_IFDIR, S_IFLNK, S_IFMT, S_IFREG } = constants;

/**
 * Starts with the errors of an ordinary run, which have these numbers on every architecture and spare
 * loading node:os. Others are added as they come: `EPERM` can come once for each file.
 */
const errnoNames: Record<number, string> = { 2: "ENOENT", 17: "EEXIST", 20: "ENOTDIR", 22: "EINVAL" };

/** Of two names for one number the first wins: EAGAIN, not EWOULDBLOCK. */
function errnoName(number: number): string {
  const known = Object.entries(process.getBuiltinModule("node:os").constants.errno);
  return known.find((entry) => entry[1] === number)?.[0] ?? `errno ${number}`;
}

function fault(negated: number): Err<string> {
  const name = errnoNames[-negated] ?? errnoName(-negated);
  errnoNames[-negated] = name;
  return err(name);
}

const done = (result: number): Call<void> => (result < 0 ? fault(result) : OK);
const count = (result: number): Call<number> => (result < 0 ? fault(result) : ok(result));
const descriptor = (result: number): Call<Fd> => (result < 0 ? fault(result) : ok(result as Fd));
const optional = (name: FileName | null): string | null => (name === null ? null : toBinary(name));

function terminated(result: string | number, terminator: string): Call<string[]> {
  if (typeof result === "number") return fault(result);
  return ok(result === "" ? [] : fromBinary(result.slice(0, -1)).split(terminator));
}

function typeOf(format: number): FileType {
  return format === S_IFREG ? "file" : format === S_IFDIR ? "directory" : format === S_IFLNK ? "link" : "special";
}

/** The fields are whole already. Truncating them has V8 store them inline rather than each in a box. */
function statFrom(fields: Float64Array): Stat {
  const { trunc } = Math;
  const mode = fields[0] ?? 0;
  const type = typeOf(mode & S_IFMT);
  const device = trunc(fields[6] ?? 0);
  const mount = trunc(fields[8] ?? -1);
  return {
    type,
    mode: mode & 0o7777,
    uid: trunc(fields[1] ?? 0),
    gid: trunc(fields[2] ?? 0),
    size: trunc(fields[3] ?? 0),
    mtime: [trunc(fields[4] ?? 0), trunc(fields[5] ?? 0)],
    device,
    inode: trunc(fields[7] ?? 0),
    // Kernels before 5.8 report no mount ID. There a device stands in for it, and only for a
    // directory, since a file on overlayfs reports the device of its layer.
    mount: mount >= 0 ? mount : type === "directory" ? device : Number.NaN,
    frozen: fields[9] === 1,
  };
}

/** The real disk. */
export function nativeDisk(addon: Addon): Disk {
  const fields = new Float64Array(10);
  const flags: Record<OpenAs, number> = {
    directory: O_RDONLY | O_DIRECTORY,
    // O_NONBLOCK: a FIFO swapped in after the caller looked must not hang the open.
    read: O_RDONLY | O_NONBLOCK,
    update: O_RDWR | O_NONBLOCK,
    create: O_WRONLY | O_CREAT | O_EXCL,
    link: addon.O_PATH,
  };
  return {
    uid: process.geteuid?.() ?? 0,
    openRoot: (path) => descriptor(addon.openRoot(toBinary(path))),
    open(directory, name, as) {
      if (as !== "read") return descriptor(addon.open(directory, optional(name), flags[as]));
      // Hashing should not change a file's access time, but only its owner and root may ask for that.
      const first = descriptor(addon.open(directory, optional(name), flags.read | O_NOATIME));
      if (first.ok || first.error !== "EPERM") return first;
      return descriptor(addon.open(directory, optional(name), flags.read));
    },
    close: (fd) => done(addon.close(fd)),
    stat(directory, name) {
      const result = addon.stat(directory, optional(name), fields);
      return result < 0 ? fault(result) : ok(statFrom(fields));
    },
    list: (directory, name) => terminated(addon.list(directory, optional(name)), "/") as Call<FileName[]>,
    readLink(directory, name) {
      const result = addon.readLink(directory, optional(name));
      return typeof result === "number" ? fault(result) : ok(fromBinary(result));
    },
    read: (fd, into) => count(addon.read(fd, into)),
    write: (fd, bytes) => count(addon.write(fd, bytes)),
    sync: (fd) => done(addon.sync(fd)),
    makeDirectory: (directory, name, mode) => done(addon.makeDirectory(directory, toBinary(name), mode)),
    makeSymlink: (directory, name, target) => done(addon.makeSymlink(directory, toBinary(name), toBinary(target))),
    link: (from, name, to, newName) => done(addon.link(from, toBinary(name), to, toBinary(newName))),
    rename: (from, name, to, newName) => done(addon.rename(from, toBinary(name), to, toBinary(newName))),
    renameOver: (from, name, to, newName) => done(addon.renameOver(from, toBinary(name), to, toBinary(newName))),
    remove: (directory, name, isDirectory) => done(addon.remove(directory, toBinary(name), Number(isDirectory))),
    setOwner: (directory, name, uid, gid) => done(addon.setOwner(directory, optional(name), uid, gid)),
    setMode: (fd, mode) => done(addon.setMode(fd, mode)),
    setMtime: (directory, name, mtime) => done(addon.setMtime(directory, optional(name), mtime[0], mtime[1])),
    listAttributes: (fd) => terminated(addon.listAttributes(fd), "\0"),
    getAttribute(fd, name) {
      const result = addon.getAttribute(fd, toBinary(name));
      return typeof result === "number" ? fault(result) : ok(Buffer.from(result, "latin1"));
    },
    setAttribute: (fd, name, value) => done(addon.setAttribute(fd, toBinary(name), value)),
    lock: (fd, exclusive) => done(addon.lock(fd, Number(exclusive))),
    checkWritable: (directory) => done(addon.checkWritable(directory)),
    freeBytes: (fd) => count(addon.freeBytes(fd)),
  };
}
