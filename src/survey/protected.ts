/** Targets that no notifier is, and whose removal would wreck the machine or mothball's own records. */

import { RESERVED_PREFIX } from "../../journal/claim.js";
import { STATE_PATH } from "../../journal/layout.js";
import { isInside, parentOf, ROOT, type RootedPath } from "../base/path.js";
import { type Outcome, refused } from "../base/problem.js";
import { OK } from "../base/result.js";
import type { FileType } from "../disk/disk.js";
import { isSharedDirectory } from "./shared-directories.js";

const PROGRAMS = ["sh", "bash", "dash", "env", "init", "systemctl", "dpkg", "rpm", "mothball"];
const ACCOUNTS_AND_MOUNTS = ["passwd", "shadow", "group", "gshadow", "sudoers", "nsswitch.conf", "fstab"];

const VITAL = new Set([
  ...["/bin", "/sbin", "/usr/bin", "/usr/sbin"].flatMap((directory) => PROGRAMS.map((name) => `${directory}/${name}`)),
  ...ACCOUNTS_AND_MOUNTS.map((name) => `/etc/${name}`),
  "/lib/systemd/systemd",
  "/usr/lib/systemd/systemd",
  "/var/lib/dpkg/status",
]);

const KERNEL = /^\/(?:proc|sys|dev)(?:\/|$)/;
const IN_CLAIM = `/${RESERVED_PREFIX}`;

function overlaps(path: RootedPath, directory: string): boolean {
  return path === directory || isInside(path, directory) || isInside(directory, path);
}

export function protectedPath(path: string, why: string): Outcome<never> {
  const message = `${path} cannot be retired: ${why}.`;
  return refused({
    code: "protected-path",
    path,
    message,
    advice: "Name only the notifier's own files and directories",
  });
}

function reasonAgainst(path: RootedPath, type: FileType | null, state: RootedPath): string | null {
  if (path === ROOT) return "it is the root";
  if (path.includes(IN_CLAIM)) return "it is, or is inside, a claim of mothball's";
  if (overlaps(path, state) || (state !== STATE_PATH && overlaps(path, STATE_PATH)))
    return "mothball keeps its records there";
  if (KERNEL.test(path)) return "it belongs to the kernel";
  if (VITAL.has(path)) return "the system cannot work without it";
  if (type === "file") return null;
  return (type === "directory" && parentOf(path) === ROOT) || isSharedDirectory(path)
    ? "it is a shared system directory"
    : null;
}

/** `type` is null if nothing is there. `state` is the resolved path of the state directory. */
export function checkProtected(path: RootedPath, type: FileType | null, state: RootedPath): Outcome<void> {
  const reason = reasonAgainst(path, type, state);
  return reason === null ? OK : protectedPath(path, reason);
}
