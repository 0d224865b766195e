/**
 * The one interface to the root's files. The addon implements it, and so does the simulated disk
 * that the tests cut the power to. A method is one system call; none follows a link or retries.
 */
import type { FileName } from "../base/path.js";
import type { Result } from "../base/result.js";

export type Fd = number & { readonly brand: "Fd" };

/** The error is an errno name, such as `ENOENT`. */
export type Call<T> = Result<T, string>;

export type FileType = "file" | "link" | "directory" | "special";

/** Seconds and nanoseconds since 1970. */
export type Mtime = readonly [number, number];

export type Stat = {
  readonly type: FileType;
  /** Permission, setuid, setgid and sticky bits. */
  readonly mode: number;
  readonly uid: number;
  readonly gid: number;
  readonly size: number;
  readonly mtime: Mtime;
  readonly links: number;
  /** The bytes that it takes up on the disk. */
  readonly allocated: number;
  /** When anything about it last changed. Nobody can set it. */
  readonly ctime: Mtime;
  /** These three tell files and mounts apart within one run. Nothing relies on them after that. */
  readonly device: number;
  readonly inode: bigint;
  readonly mount: number;
  /** The bits of `chattr +i` and `+a`. With either it is _frozen_: it cannot be renamed, linked or deleted. */
  readonly flags: number;
  /** When it was made, in milliseconds since 1970. Zero where the file system does not say. */
  readonly born: number;
};

/** Equal for two names of one file. An inode's number is not enough: overlayfs and btrfs repeat it within a mount. */
export type FileId = string & { readonly brand: "FileId" };

export function fileIdOf({ device, inode }: Pick<Stat, "device" | "inode">): FileId {
  return `${device}:${inode}` as FileId;
}

/** `link` pins a link itself, for `stat` and `readLink`. `update` reads and writes. */
export type OpenAs = "directory" | "read" | "update" | "link";

export const SEEKS = ["offset", "data", "hole"] as const;
export type SeekTo = (typeof SEEKS)[number];

/** The calls that change nothing. A null name means the descriptor itself. */
export interface ReadDisk {
  /** The user that calls are made as. */
  readonly uid: number;
  /** The only call that takes a path. */
  openRoot(path: string): Call<Fd>;
  open(directory: Fd, name: FileName | null, as: OpenAs): Call<Fd>;
  close(fd: Fd): Call<void>;
  stat(directory: Fd, name: FileName | null): Call<Stat>;
  list(directory: Fd, name: FileName | null): Call<FileName[]>;
  readLink(directory: Fd, name: FileName | null): Call<string>;
  read(fd: Fd, into: Uint8Array): Call<number>;
  /** Goes to `offset`, or to the first data or hole from there on, and gives that position. With no more data it is `ENXIO`. */
  seek(fd: Fd, offset: number, to: SeekTo): Call<number>;
  listAttributes(fd: Fd): Call<string[]>;
  getAttribute(fd: Fd, name: string): Call<Uint8Array>;
  /** Does not wait: a held lock is `EAGAIN`. */
  lock(fd: Fd, exclusive: boolean): Call<void>;
  checkWritable(directory: Fd): Call<void>;
  freeBytes(fd: Fd): Call<number>;
  /** Whether some process has the file open for writing. False where the file system cannot tell. */
  hasWriters(fd: Fd): Call<boolean>;
  /** False on a file system that is known to lack `exchange`. */
  mayExchange(fd: Fd): Call<boolean>;
  /** True on a file system where a copy may take less room than its original: one that can `clone`, or compress. */
  mayShare(fd: Fd): Call<boolean>;
  /** Whether the directory is this process's own `/`. */
  isProcessRoot(fd: Fd): Call<boolean>;
}

export interface Disk extends ReadDisk {
  /** `create` makes a new file, mode 0600. */
  open(directory: Fd, name: FileName | null, as: OpenAs | "create"): Call<Fd>;
  write(fd: Fd, bytes: Uint8Array): Call<number>;
  setSize(fd: Fd, size: number): Call<void>;
  /** Makes `to` a reflink of `from`. */
  clone(from: Fd, to: Fd): Call<void>;
  /** `purpose` says what relies on it. The tests drop each purpose in turn, to show that it is needed. */
  sync(fd: Fd, purpose: string): Call<void>;
  /** All of the file system that holds it, for what other programs wrote. */
  syncFileSystem(fd: Fd, purpose: string): Call<void>;
  makeDirectory(directory: Fd, name: FileName, mode: number): Call<void>;
  makeSymlink(directory: Fd, name: FileName, target: string): Call<void>;
  link(from: Fd, name: FileName, to: Fd, newName: FileName): Call<void>;
  /** Never overwrites. File systems that cannot promise that answer `EINVAL`. */
  rename(from: Fd, name: FileName, to: Fd, newName: FileName): Call<void>;
  renameOver(from: Fd, name: FileName, to: Fd, newName: FileName): Call<void>;
  /** Swaps two names, atomically. File systems that cannot answer `EINVAL`. */
  exchange(from: Fd, name: FileName, to: Fd, otherName: FileName): Call<void>;
  remove(directory: Fd, name: FileName, isDirectory: boolean): Call<void>;
  setOwner(directory: Fd, name: FileName | null, uid: number, gid: number): Call<void>;
  setMode(fd: Fd, mode: number): Call<void>;
  /** For a special file, which must not be opened. Only inside a claim, where no link can take its place. */
  setModeAt(directory: Fd, name: FileName, mode: number): Call<void>;
  setFlags(fd: Fd, flags: number): Call<void>;
  setMtime(directory: Fd, name: FileName | null, mtime: Mtime): Call<void>;
  setAttribute(fd: Fd, name: string, value: Uint8Array): Call<void>;
  removeAttribute(fd: Fd, name: string): Call<void>;
}
