import { constants } from "node:fs";
import { constants as system } from "node:os";
import { fromBinary, toBinary } from "../base/bytes.js";
import type { FileName } from "../base/path.js";
import { type Err, err, OK, ok } from "../base/result.js";
import type { Addon } from "./addon/addon.js";
import { type Call, type Disk, type Fd, type FileType, type OpenAs, SEEKS, type Stat } from "./disk.js";

const { O_CREAT, O_DIRECTORY, O_EXCL, O_NOATIME, O_NONBLOCK, O_RDONLY, O_RDWR, O_WRONLY } = constants;
const { S_IFDIR, S_IFLNK, S_IFMT, S_IFREG } = constants;

/** The magic numbers of NFS, SMB (two), 9p, Ceph, eCryptfs and exFAT. */
const WITHOUT_EXCHANGE = [0x6969, 0xff534d42, 0xfe534d42, 0x01021997, 0x00c36400, 0xf15f, 0x2011bab0];

/** XFS, btrfs, bcachefs, ZFS and overlayfs. */
const SHARING = [0x58465342, 0x9123683e, 0xca451a4e, 0x2fc12fc1, 0x794c7630];

/** Of two names for one number the first wins: EAGAIN, not EWOULDBLOCK. */
const ERRNO_NAMES = new Map(
  Object.entries(system.errno)
    .map(([name, number]) => [number, name] as const)
    .reverse(),
);

const fault = (negated: number): Err<string> => err(ERRNO_NAMES.get(-negated) ?? `errno ${-negated}`);

const done = (result: number): Call<void> => (result < 0 ? fault(result) : OK);
const count = (result: number): Call<number> => (result < 0 ? fault(result) : ok(result));
const tested = (result: number, test: (value: number) => boolean): Call<boolean> =>
  result < 0 ? fault(result) : ok(test(result));
const descriptor = (result: number): Call<Fd> => (result < 0 ? fault(result) : ok(result as Fd));
const optional = (name: FileName | null): string | null => (name === null ? null : toBinary(name));

function terminated(result: string | number, terminator: string): Call<string[]> {
  if (typeof result === "number") return fault(result);
  return ok(result === "" ? [] : fromBinary(result.slice(0, -1)).split(terminator));
}

function typeOf(format: number): FileType {
  return format === S_IFREG ? "file" : format === S_IFDIR ? "directory" : format === S_IFLNK ? "link" : "special";
}

/** Where the addon puts what `stat` finds. */
const fields = new Float64Array(15);
const wideFields = new BigUint64Array(fields.buffer);

/** V8 keeps a small integer in place. As it comes from the array, each would be an object of its own in every entry. */
const field = (at: number): number => Math.trunc(fields[at] ?? 0);

function lastStat(): Stat {
  const mode = field(0);
  const type = typeOf(mode & S_IFMT);
  const device = field(6);
  const mount = field(8);
  return {
    type,
    mode: mode & 0o7777,
    uid: field(1),
    gid: field(2),
    size: field(3),
    mtime: [field(4), field(5)],
    links: field(10),
    allocated: field(11),
    ctime: [field(12), field(13)],
    device,
    inode: wideFields[7] ?? 0n,
    // Kernels before 5.8 report no mount ID. There a device stands in for it, and only for a
    // directory, since a file on overlayfs reports the device of its layer.
    mount: mount >= 0 ? mount : type === "directory" ? device : Number.NaN,
    flags: field(9),
    born: field(14),
  };
}

/** The real disk. */
export function nativeDisk(addon: Addon): Disk {
  const flags: Record<OpenAs | "create", number> = {
    directory: O_RDONLY | O_DIRECTORY,
    // O_NONBLOCK: a FIFO swapped in after the caller looked must not hang the open.
    read: O_RDONLY | O_NONBLOCK,
    update: O_RDWR | O_NONBLOCK,
    create: O_WRONLY | O_CREAT | O_EXCL,
    link: addon.O_PATH,
  };
  /** One that may be passed through but not read, as /home often is, still serves as the way to others. */
  const openDirectory = (directory: Fd, name: string | null): Call<Fd> => {
    const opened = descriptor(addon.open(directory, name, flags.directory));
    const pinned =
      !opened.ok && opened.error === "EACCES" ? addon.open(directory, name, addon.O_PATH | O_DIRECTORY) : -1;
    if (pinned < 0) return opened;
    const entered = addon.open(pinned, null, addon.O_PATH);
    addon.close(pinned);
    return descriptor(entered);
  };
  return {
    uid: process.geteuid?.() ?? 0,
    openRoot: (path) => descriptor(addon.openRoot(toBinary(path))),
    open(directory, name, as) {
      if (as === "directory") return openDirectory(directory, optional(name));
      if (as !== "read") return descriptor(addon.open(directory, optional(name), flags[as]));
      // Hashing should not change a file's access time, but only its owner and root may ask for that.
      const first = descriptor(addon.open(directory, optional(name), flags.read | O_NOATIME));
      if (first.ok || first.error !== "EPERM") return first;
      return descriptor(addon.open(directory, optional(name), flags.read));
    },
    close: (fd) => done(addon.close(fd)),
    stat(directory, name) {
      const result = addon.stat(directory, optional(name), fields);
      return result < 0 ? fault(result) : ok(lastStat());
    },
    list: (directory, name) => terminated(addon.list(directory, optional(name)), "/") as Call<FileName[]>,
    readLink(directory, name) {
      const result = addon.readLink(directory, optional(name));
      return typeof result === "number" ? fault(result) : ok(fromBinary(result));
    },
    read: (fd, into) => count(addon.read(fd, into)),
    write: (fd, bytes) => count(addon.write(fd, bytes)),
    seek: (fd, offset, to) => count(addon.seek(fd, offset, SEEKS.indexOf(to))),
    setSize: (fd, size) => done(addon.setSize(fd, size)),
    clone: (from, to) => done(addon.clone(from, to)),
    sync: (fd) => done(addon.sync(fd)),
    syncFileSystem: (fd) => done(addon.syncFileSystem(fd)),
    makeDirectory: (directory, name, mode) => done(addon.makeDirectory(directory, toBinary(name), mode)),
    makeSymlink: (directory, name, target) => done(addon.makeSymlink(directory, toBinary(name), toBinary(target))),
    link: (from, name, to, newName) => done(addon.link(from, toBinary(name), to, toBinary(newName))),
    rename: (from, name, to, newName) => done(addon.rename(from, toBinary(name), to, toBinary(newName))),
    renameOver: (from, name, to, newName) => done(addon.renameOver(from, toBinary(name), to, toBinary(newName))),
    exchange: (from, name, to, otherName) => done(addon.exchange(from, toBinary(name), to, toBinary(otherName))),
    remove: (directory, name, isDirectory) => done(addon.remove(directory, toBinary(name), Number(isDirectory))),
    setOwner: (directory, name, uid, gid) => done(addon.setOwner(directory, optional(name), uid, gid)),
    setMode: (fd, mode) => done(addon.setMode(fd, mode)),
    setModeAt: (directory, name, mode) => done(addon.setModeAt(directory, toBinary(name), mode)),
    setFlags: (fd, bits) => done(addon.setFlags(fd, bits)),
    setMtime: (directory, name, mtime) => done(addon.setMtime(directory, optional(name), mtime[0], mtime[1])),
    listAttributes: (fd) => terminated(addon.listAttributes(fd), "\0"),
    getAttribute(fd, name) {
      const result = addon.getAttribute(fd, toBinary(name));
      return typeof result === "number" ? fault(result) : ok(Buffer.from(result, "latin1"));
    },
    setAttribute: (fd, name, value) => done(addon.setAttribute(fd, toBinary(name), value)),
    removeAttribute: (fd, name) => done(addon.removeAttribute(fd, toBinary(name))),
    hasWriters: (fd) => tested(addon.hasWriters(fd), (answer) => answer === 1),
    mayExchange: (fd) => tested(addon.fileSystemType(fd), (type) => !WITHOUT_EXCHANGE.includes(type)),
    mayShare: (fd) => tested(addon.fileSystemType(fd), (type) => SHARING.includes(type)),
    isProcessRoot: (fd) => tested(addon.isProcessRoot(fd), (answer) => answer === 1),
    lock: (fd, exclusive) => done(addon.lock(fd, Number(exclusive))),
    checkWritable: (directory) => done(addon.checkWritable(directory)),
    freeBytes: (fd) => count(addon.freeBytes(fd)),
  };
}
