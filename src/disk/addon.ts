/** The addon's exports, and how they get from bytes inside the executable into the process. */
import { closeSync, constants, mkdtempSync, openSync, rmdirSync, unlinkSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { failed, type Outcome } from "../base/problem.js";
import { ok } from "../base/result.js";

/** See addon.c: a negative number is -errno. */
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
  remove(directory: number, name: string, isDirectory: number): number;
  setOwner(directory: number, name: string | null, uid: number, gid: number): number;
  setMode(fd: number, mode: number): number;
  setMtime(directory: number, name: string | null, seconds: number, nanoseconds: number): number;
  listAttributes(fd: number): string | number;
  getAttribute(fd: number, name: string): string | number;
  setAttribute(fd: number, name: string, value: Uint8Array): number;
  lock(fd: number, exclusive: number): number;
  checkWritable(directory: number): number;
  freeBytes(fd: number): number;
  sha256(bytes: Uint8Array): string;
  random(into: Uint8Array): number;
  catchSignal(signal: number): number;
  caughtSignal(): number;
}

/** Node does not export it. The value is the same on every architecture that Node runs on. */
const O_TMPFILE = 0o20000000 | constants.O_DIRECTORY;

export function openAddon(path: string): Addon {
  const module = { exports: {} };
  process.dlopen(module, path);
  return module.exports as Addon;
}

/** A file with no name cannot be swapped, and a kill leaves nothing behind. It needs /proc. */
function loadUnnamed(image: Uint8Array, directory: string): Addon {
  const fd = openSync(directory, O_TMPFILE | constants.O_RDWR, 0o700);
  try {
    writeFileSync(fd, image);
    return openAddon(`/proc/self/fd/${fd}`);
  } finally {
    closeSync(fd);
  }
}

function loadNamed(image: Uint8Array, directory: string): Addon {
  const scratch = mkdtempSync(`${directory}/.mothball.`);
  const path = `${scratch}/addon.node`;
  try {
    const fd = openSync(path, "wx", 0o700);
    try {
      writeFileSync(fd, image);
      return openAddon(path);
    } finally {
      closeSync(fd);
      unlinkSync(path);
    }
  } finally {
    rmdirSync(scratch);
  }
}

/**
 * Tries each directory that might be writable, have room and allow execution. A named file goes only
 * where no other user can rename it: system directories, and the one that holds this executable.
 */
export function loadAddon(image: Uint8Array): Outcome<Addon> {
  const system = ["/run", "/dev/shm", "/tmp", "/dev", "/var/tmp", dirname(process.execPath), "/"];
  const chosen = process.env.TMPDIR ? [process.env.TMPDIR] : [];
  let reason = "";
  for (const [load, directories] of [
    [loadUnnamed, [...system, ...chosen]],
    [loadNamed, system],
  ] as const) {
    for (const directory of directories) {
      try {
        return ok(load(image, directory));
      } catch (error) {
        if (directory === "/tmp") reason = error instanceof Error ? error.message : String(error);
      }
    }
  }
  return failed({
    code: "io-error",
    message: `Cannot load the native addon from any of ${system.join(", ")} (${reason}).`,
    advice: "Make one of them writable, with 64 KiB free and without noexec, and try again",
  });
}
