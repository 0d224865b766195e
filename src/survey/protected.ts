/** Targets that no notifier is, and whose removal would wreck the machine or mothball's own records. */
import { RESERVED_PREFIX } from "../../journal/claim.js";
import { STATE_PATH } from "../../journal/layout.js";
import { isInside, parentOf, ROOT, type RootedPath } from "../base/path.js";
import { type Outcome, refused } from "../base/problem.js";
import { OK } from "../base/result.js";
import type { FileType } from "../disk/disk.js";

const any = (words: string): string => `(?:${words.trim().split(/\s+/).join("|")})`;

const PREFIXED = any(`bin sbin lib lib32 lib64 libx32 libexec etc include share src games local man opt
  lib/[^/]+-linux-\\w+ lib/(?:modules|firmware|udev|udev/rules\\.d|security|locale|sysimage|dpkg|apt|rpm|python3[^/]*|\\w+\\.d)
  lib/python3[^/]*/(?:dist|site)-packages lib/node_modules lib/systemd lib/systemd/(?:system|user)(?:-\\w+)*
  share/(?:doc|man|man/man\\d|info|locale|applications|icons|fonts|zoneinfo|dbus-1|polkit-1|bash-completion|keyrings|ca-certificates|perl5?|systemd|systemd/user)`);
const IN_ETC =
  any(`systemd systemd/(?:system|user|network) cron\\.(?:d|hourly|daily|weekly|monthly|yearly) init\\.d rc[0-6S]?\\.d
  rc\\.d/(?:init|rc\\d)\\.d apt apt/\\w+(?:\\.\\w+)?\\.d dpkg default sysconfig xdg xdg/(?:autostart|systemd|systemd/user) ssh ssl ssl/certs pki security network NetworkManager udev
  udev/rules\\.d alternatives opt skel kernel kernel/\\w+\\.d X11 dbus-1 polkit-1 selinux
  (?:pam|profile|sudoers|logrotate|update-motd|sysctl|modprobe|tmpfiles|grub|apparmor|rsyslog|yum\\.repos|ld\\.so\\.conf)\\.d`);
const IN_VAR =
  any(`lib log cache spool tmp run lock mail opt local backups www lib/(?:dpkg|dpkg/info|apt|rpm|pacman|systemd)
  log/journal spool/cron spool/cron/crontabs`);
const IN_HOME =
  any(`\\.ssh \\.cache \\.config \\.config/(?:autostart|systemd|systemd/user) \\.local \\.local/(?:bin|lib|share|state)
  \\.local/share/(?:applications|systemd|systemd/user)`);
const STANDARD_TARGETS =
  any(`default multi-user graphical basic sysinit timers sockets paths local-fs remote-fs getty network network-online
  shutdown graphical-session`);
const VITAL_FILES = any(`/etc/(?:passwd|shadow|group|gshadow|fstab|sudoers|nsswitch\\.conf) /var/lib/dpkg/status
  (?:/usr)?/s?bin/(?:sh|bash|dash|env|init|systemctl|dpkg|rpm|mothball) (?:/usr)?/lib/systemd/systemd`);

const SHARED = new RegExp(
  `^${any(`(?:/usr|/usr/local)?/${PREFIXED} /etc/${IN_ETC} /var/${IN_VAR} (?:/var)?/home/[^/]+ (?:/root|(?:/var)?/home/[^/]+)/${IN_HOME}
    /boot/(?:efi|grub2?) /run/(?:systemd|systemd/system|user|lock) .*/systemd/(?:system|user)/${STANDARD_TARGETS}\\.target\\.(?:wants|requires|upholds)
    /(?:usr|var|home|root|boot|run|tmp|srv|mnt|media)`)}$`,
);
const VITAL = new RegExp(`^${VITAL_FILES}$`);
const KERNEL = /^\/(?:proc|sys|dev)(?:\/|$)/;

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
  if (path.includes(`/${RESERVED_PREFIX}`)) return "it is, or is inside, a claim of mothball's";
  for (const held of [STATE_PATH, state]) {
    if (path === held || isInside(path, held) || isInside(held, path)) return "mothball keeps its records there";
  }
  if (KERNEL.test(path)) return "it belongs to the kernel";
  if (VITAL.test(path)) return "the system cannot work without it";
  if (type === "file") return null;
  return (type === "directory" && parentOf(path) === ROOT) || SHARED.test(path)
    ? "it is a shared system directory"
    : null;
}

/** `type` is null if nothing is there. `state` is the resolved path of the state directory. */
export function checkProtected(path: RootedPath, type: FileType | null, state: RootedPath): Outcome<void> {
  const reason = reasonAgainst(path, type, state);
  return reason === null ? OK : protectedPath(path, reason);
}
