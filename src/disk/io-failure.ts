import { EXIT, type Failure } from "../base/problem.js";

const CHECK_DISK = "Check the disk and the kernel log";

/** What an errno means here, and what to do about it. */
const MEANINGS: Readonly<Record<string, readonly [string, string]>> = {
  EACCES: ["permission denied", "Run as root, or as the owner of the root"],
  EPERM: ["operation not permitted", "Run as root, and check with lsattr that it is not immutable"],
  EROFS: ["the file system is read-only", "Remount it read-write"],
  ENOSPC: ["no space left on the device", "Free some space"],
  EDQUOT: ["the disk quota is used up", "Free some space"],
  EIO: ["input/output error", CHECK_DISK],
  EMFILE: ["too many open files", "Raise the limit with ulimit -n"],
  ENFILE: ["too many open files in the system", "Close some programs"],
  ENOENT: ["it does not exist", "Check that nothing else is changing it"],
  EEXIST: ["something is already there", "Check that nothing else is changing it"],
  ENOTDIR: ["it is not a directory", "Check what is at that path"],
  ELOOP: ["it is a link", "Check what is at that path"],
  EBUSY: ["it is in use as a mount point", "Unmount it"],
  EXDEV: ["it cannot be renamed on this file system", "Check what is mounted there"],
};

/** `action` completes "Cannot … PATH". */
export function ioFailure(errno: string, action: string, path: string): Failure {
  const [meaning, advice] = MEANINGS[errno] ?? ["the system call failed", CHECK_DISK];
  const message = `Cannot ${action} ${path}: ${meaning} (${errno}).`;
  return { code: "io-error", exit: EXIT.failed, errno, path, message, advice };
}
