/** Targets that no notifier is, and whose removal would wreck the machine or mothball's own records. */

import { RESERVED_PREFIX } from "../../journal/claim.js";
import { SYSTEM_DOMAIN } from "../base/domain.js";
import type { UnitName } from "../base/names.js";
import { isInside, parentOf, ROOT, type RootedPath } from "../base/path.js";
import type { Protection } from "../base/problems/survey.js";
import { fail, OK, type Outcome } from "../base/result.js";
import type { FileType } from "../disk/disk.js";
import { isKernelPath, isSharedDirectory } from "./shared-directories.js";

const PROGRAMS = ["sh", "bash", "dash", "env", "init", "systemctl", "dpkg", "rpm", "mothball"];
const ACCOUNTS_AND_MOUNTS = ["passwd", "shadow", "group", "gshadow", "sudoers", "nsswitch.conf", "fstab"];

const VITAL = new Set([
  ...["/bin", "/sbin", "/usr/bin", "/usr/sbin"].flatMap((directory) => PROGRAMS.map((name) => `${directory}/${name}`)),
  ...ACCOUNTS_AND_MOUNTS.map((name) => `/etc/${name}`),
  "/lib/systemd/systemd",
  "/usr/lib/systemd/systemd",
  "/var/lib/dpkg/status",
]);

/** What a boot, and mothball's own recovery at boot, cannot do without. */
const VITAL_UNIT =
  /^(?:(?:default|basic|sysinit|multi-user|graphical|local-fs|sockets|timers|paths|rescue|emergency|shutdown|reboot|poweroff)\.target|(?:dbus|dbus-broker|systemd-(?:journald|logind|udevd|remount-fs)|user@|mothball-recover)\.(?:service|socket)|-\.mount)$/;

const IN_CLAIM = `/${RESERVED_PREFIX}`;

function overlaps(path: RootedPath, directory: string): boolean {
  return path === directory || isInside(path, directory) || isInside(directory, path);
}

export function reasonAgainst(path: RootedPath, type: FileType | null, state: RootedPath): Protection | null {
  if (path === ROOT) return "root";
  if (path.includes(IN_CLAIM)) return "claim";
  if (overlaps(path, state) || overlaps(path, SYSTEM_DOMAIN.state)) return "records";
  if (isKernelPath(path)) return "kernel";
  if (VITAL.has(path)) return "vital";
  if (type === "file") return null;
  return (type === "directory" && parentOf(path) === ROOT) || isSharedDirectory(path) ? "shared" : null;
}

/** `type` is null if nothing is there. `state` is the resolved path of the state directory. */
export function checkProtected(path: RootedPath, type: FileType | null, state: RootedPath): Outcome<void> {
  const why = reasonAgainst(path, type, state);
  return why === null ? OK : fail({ is: "protected-path", path, why });
}

export function isVitalUnit(name: UnitName): boolean {
  return VITAL_UNIT.test(name);
}
