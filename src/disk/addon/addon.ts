/** The functions of files.c and process.c. A negative number is -errno. */
export interface Addon {
  readonly O_PATH: number;
  openRoot(path: string): number;
  open(directory: number, name: string | null, flags: number): number;
  close(fd: number): number;
  stat(directory: number, name: string | null, out: Float64Array): number;
  list(directory: number, name: string | null): string | number;
  readLink(directory: number, name: string | null): string | number;
  read(fd: number, into: Uint8Array): number;
  write(fd: number, bytes: Uint8Array): number;
  sync(fd: number): number;
  makeDirectory(directory: number, name: string, mode: number): number;
  makeSymlink(directory: number, name: string, target: string): number;
  link(from: number, name: string, to: number, newName: string): number;
  rename(from: number, name: string, to: number, newName: string): number;
  renameOver(from: number, name: string, to: number, newName: string): number;
  exchange(from: number, name: string, to: number, otherName: string): number;
  remove(directory: number, name: string, isDirectory: number): number;
  setOwner(directory: number, name: string | null, uid: number, gid: number): number;
  setMode(fd: number, mode: number): number;
  setMtime(directory: number, name: string | null, seconds: number, nanoseconds: number): number;
  listAttributes(fd: number): string | number;
  getAttribute(fd: number, name: string): string | number;
  setAttribute(fd: number, name: string, value: Uint8Array): number;
  removeAttribute(fd: number, name: string): number;
  hasWriters(fd: number): number;
  fileSystemType(fd: number): number;
  lock(fd: number, exclusive: number): number;
  checkWritable(directory: number): number;
  freeBytes(fd: number): number;
  sha256(bytes: Uint8Array, used: number): string;
  random(into: Uint8Array): number;
  catchSignal(signal: number): number;
  caughtSignal(): number;
  isTerminal(fd: number): number;
  exit(status: number): never;
}
