import { SYSTEM_DOMAIN } from "../../base/domain.js";
import { MAX_LINK_HOPS } from "../../base/limits.js";
import type { DiskProblems } from "../../base/problems/disk.js";
import { readableSize } from "../../base/text.js";
import { say, type Wording, type Words } from "./wording.js";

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

function callFailed(action: string, path: string, errno: string): Words {
  const [meaning, advice] = MEANINGS[errno] ?? ["the system call failed", CHECK_DISK];
  return say(`Cannot ${action} ${path}: ${meaning} (${errno}).`, advice);
}

const notFollowed = (path: string, why: string): Words =>
  say(
    `The link ${path} is not followed: ${why}.`,
    "Check who made that link, and name the target by its real path if it is meant",
  );

export const diskWords: Wording<DiskProblems> = {
  "io-error": ({ action, path, errno }) =>
    errno === "EACCES" && `${path}/`.startsWith(`${SYSTEM_DOMAIN.state}/`)
      ? say(
          `Only root, or the user who made them, may read mothball's records in ${SYSTEM_DOMAIN.state} (EACCES).`,
          "Run the same command with sudo",
        )
      : callFailed(action, path, errno),
  "io-error/sync": ({ path, errno }) => callFailed("sync", path, errno),
  "io-error/addon": ({ tried, reason }) =>
    /GLIBC_|symbol/.test(reason)
      ? say(
          `This system's C library cannot load the native addon (${reason}).`,
          "Use a system with glibc 2.28 or later",
        )
      : say(
          `Cannot load the native addon from any of ${tried.join(", ")} (${reason}).`,
          "Make one of them writable, with 64 KiB free and without noexec, and try again",
        ),
  "bad-root": ({ path, errno }) =>
    say(callFailed("open the root", path, errno).message, "Give --root a directory that exists"),
  "bad-root/home": ({ user }) =>
    say(`The account ${user} has no home of its own to keep records in.`, "Set HOME to a directory that it owns"),
  "io-error/crontab": ({ how }) =>
    say(`The crontab program ${how}.`, "See that crontab -l and crontab -e work for this account"),
  "entry-changed": ({ path }) =>
    say(`${path} changed while mothball was working on it.`, "Stop whatever is changing it, and try again"),
  "unsupported-type/mount": ({ path }) =>
    say(`${path} is a mount point, which cannot be moved.`, "Unmount it, or leave it out of the plan"),
  "limit-exceeded/tree": ({ path, limit, of }) =>
    say(`The directory ${path} is past the limit of ${limit} ${of}.`, "Name smaller parts of it instead"),
  "limit-exceeded/file": ({ path, limit }) =>
    say(`${path} was not read: it is past the limit of ${readableSize(limit)}.`, "Look at it yourself"),
  "unsafe-path/loop": ({ path }) => notFollowed(path, `it leads through more than ${MAX_LINK_HOPS} links`),
  "unsafe-path/owner": ({ path, uid, leadsTo }) =>
    notFollowed(path, `user ${uid} owns it, but not ${leadsTo}, where it leads`),
};
