/** How the addon gets from bytes inside the executable into the process. */

import { closeSync, constants, mkdtempSync, openSync, rmdirSync, unlinkSync, writeSync } from "node:fs";
import { dirname } from "node:path";
import { fail, type Outcome, ok } from "../../base/result.js";
import type { Addon } from "./addon.js";

/** Node does not export it. The value is the same on every architecture that Node runs on. */
const O_TMPFILE = 0o20000000 | constants.O_DIRECTORY;

export function openAddon(path: string): Addon {
  const module = { exports: {} };
  process.dlopen(module, path);
  return module.exports as Addon;
}

function writeAll(fd: number, image: Uint8Array): void {
  for (let at = 0; at < image.length; ) at += writeSync(fd, image, at);
}

/** A file with no name cannot be swapped, and a kill leaves nothing behind. It needs /proc. */
function loadUnnamed(image: Uint8Array, directory: string): Addon {
  const fd = openSync(directory, O_TMPFILE | constants.O_RDWR, 0o700);
  try {
    writeAll(fd, image);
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
      writeAll(fd, image);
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
  return fail({ is: "io-error/addon", tried: system, reason });
}
