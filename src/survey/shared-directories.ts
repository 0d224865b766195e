/** The directories that many programs keep files in, and so are no one notifier's. */

import { isEnablingDirectory, isUnitDirectory } from "../base/names.js";
import { isInside, nameOf, parentOf, ROOT, type RootedPath } from "../base/path.js";

/**
 * For each parent, patterns for the shared names in it. PREFIX is /, /usr or /usr/local, and HOME
 * is anyone's home. One expression for them all would take longer to compile than a retirement's syncs.
 */
const SHARED_IN = new Map(
  Object.entries({
    "/": "usr var home root boot run tmp srv mnt media",
    PREFIX: "bin sbin lib lib32 lib64 libx32 libexec etc include share src games local man opt",
    "PREFIX/lib": `[^/]+-linux-\\w+ \\w+\\.d python3[^/]* modules firmware udev security locale sysimage dpkg apt rpm
      node_modules systemd`,
    "PREFIX/lib/python3": "dist-packages site-packages",
    "PREFIX/lib/systemd": "(?:system|user)(?:-\\w+)*",
    "PREFIX/lib/udev": "rules\\.d",
    "PREFIX/share": `doc man info locale applications icons fonts zoneinfo dbus-1 polkit-1 bash-completion keyrings
      ca-certificates perl5? systemd`,
    "PREFIX/share/man": "man\\d",
    "PREFIX/share/systemd": "user",
    "/boot": "efi grub2?",
    "/etc": `systemd cron\\.(?:d|hourly|daily|weekly|monthly|yearly) rc[0-6S]?\\.d apt dpkg default sysconfig xdg ssh ssl pki
      security network NetworkManager udev alternatives opt skel kernel X11 dbus-1 polkit-1 selinux
      (?:init|pam|profile|sudoers|logrotate|update-motd|sysctl|modprobe|tmpfiles|grub|apparmor|rsyslog|yum\\.repos|ld\\.so\\.conf)\\.d`,
    "/etc/apt": "\\w+(?:\\.\\w+)?\\.d",
    "/etc/kernel": "\\w+\\.d",
    "/etc/rc.d": "(?:init|rc\\d)\\.d",
    "/etc/ssl": "certs",
    "/etc/systemd": "(?:system|user)(?:\\.control|\\.attached)? network",
    "/etc/udev": "rules\\.d",
    "/etc/xdg": "autostart systemd",
    "/etc/xdg/systemd": "user",
    "/home": "[^/]+",
    "/run": "systemd user lock",
    "/run/systemd": "(?:system|user)(?:\\.control|\\.attached)? transient generator(?:\\.early|\\.late)?",
    "/var": "lib log cache spool tmp run lock mail opt local backups www",
    "/var/home": "[^/]+",
    "/var/lib": "dpkg apt rpm pacman systemd",
    "/var/lib/dpkg": "info",
    "/var/log": "journal",
    "/var/spool": "cron",
    "/var/spool/cron": "crontabs",
    HOME: "\\.ssh \\.cache \\.config \\.local",
    "HOME/.config": "autostart systemd",
    "HOME/.config/systemd": "user(?:\\.control)?",
    "HOME/.local": "bin lib share state",
    "HOME/.local/share": "applications systemd",
    "HOME/.local/share/systemd": "user",
  }),
);

const STANDARD_TARGET =
  /^(?:default|multi-user|graphical|graphical-session|basic|sysinit|timers|sockets|paths|local-fs|remote-fs|getty|network|network-online|shutdown)\.target\.\w+$/;

const KERNEL = /^\/(?:proc|sys|dev)(?:\/|$)/;

const compiled = new Map<string, RegExp>();

function isListedIn(parent: string, name: string): boolean {
  const patterns = SHARED_IN.get(parent);
  if (patterns === undefined) return false;
  const pattern = compiled.get(parent) ?? new RegExp(`^(?:${patterns.split(/\s+/).join("|")})$`);
  compiled.set(parent, pattern);
  return pattern.test(name);
}

/** Each way that the table could spell a directory. */
function spellingsOf(directory: RootedPath): string[] {
  const spellings: string[] = [directory];
  for (const prefix of ["", "/usr", "/usr/local"]) {
    if (directory !== prefix && !isInside(directory, prefix)) continue;
    const rest = directory.slice(prefix.length);
    const isPython = rest.startsWith("/lib/python3") && !rest.includes("/", "/lib/".length);
    spellings.push(`PREFIX${isPython ? "/lib/python3" : rest}`);
  }
  if (directory === "/") spellings.push("PREFIX");
  if (directory.includes("/home/") || directory.startsWith("/root"))
    spellings.push(directory.replace(/^(?:\/root|(?:\/var)?\/home\/[^/]+)/, "HOME"));
  return spellings;
}

export function isSharedDirectory(path: RootedPath): boolean {
  const parent = parentOf(path);
  const name = nameOf(path);
  if (isUnitDirectory(parent) && isEnablingDirectory(name) && STANDARD_TARGET.test(name)) return true;
  return spellingsOf(parent).some((spelling) => isListedIn(spelling, name));
}

/** Accounts of daemons have homes such as `/`, `/bin` and `/dev`, in which nothing is theirs. */
export function isSystemDirectory(path: RootedPath): boolean {
  if (path === ROOT || isKernelPath(path)) return true;
  return !/^(?:\/root|(?:\/var)?\/home\/[^/]+)$/.test(path) && isSharedDirectory(path);
}

export function isKernelPath(path: RootedPath): boolean {
  return KERNEL.test(path);
}
