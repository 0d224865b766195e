/** Every standard place, other than a unit directory, from which a Linux machine starts a program. */

import { once } from "../../base/once.js";
import type { Naming } from "./naming.js";
import { isScript, type Syntax } from "./syntax.js";

export type Place = {
  /** For people: "a cron entry". */
  readonly is: string;
  readonly syntax: Syntax;
  /** Which of the files there count. With `shared`, each belongs to no one program, whatever is in it today. */
  readonly files: Naming | "shared";
  /**
   * Paths, with blanks between them. One that ends in a slash is a directory of such files, `*` is any one name,
   * `{a,b}` is either, and `~` is each home.
   */
  readonly at: string;
};

/** A `program` is run, and so must be executable. A `script` is read by a shell. */
// biome-ignore format: a table reads best with a row on each line
const ROWS: readonly (readonly [is: string, syntax: Syntax, files: Place["files"], at: string])[] = [
  // At a time
  ["the system's crontab", "crontab", "shared", "/etc/crontab"],
  ["a cron entry", "crontab", "cron.d", "/etc/cron.d/"],
  ["a user's crontab", "user-crontab", "shared", "/var/spool/cron/{crontabs/,tabs/,} /etc/crontabs/"],
  ["the system's anacrontab", "anacrontab", "shared", "/etc/anacrontab"],
  ["a cron entry", "program", "run-parts", "/etc/cron.{hourly,daily,weekly,monthly,yearly}/ /etc/periodic/*/"],
  ["an at job", "program", "any", "/var/spool/cron/atjobs/ /var/spool/{at,atd,atjobs}/"],
  ["a logrotate rule", "logrotate", "any", "/etc/logrotate.d/"],
  ["logrotate's configuration", "logrotate", "shared", "/etc/logrotate.conf"],
  // At boot, sleep and shutdown
  ["an init script", "program", "any", "/etc/{,rc.d/}init.d/"],
  ["the system's boot script", "program", "shared", "/etc/{,rc.d/}rc.local /etc/rc.d/{boot,after}.local"],
  ["a boot script", "program", "any", "/etc/{local,boot,rc.local}.d/ /var/lib/cloud/scripts/per-boot/"],
  ["init's table", "inittab", "shared", "/etc/inittab"],
  ["a runit service", "program", "any", "/etc/{sv,service,runit/sv}/*/{run,finish}"],
  ["a supervisor program", "supervisor", "any", "/etc/{supervisor/conf,supervisord}.d/"],
  ["a Quadlet file", "quadlet", "any", "{/etc,~/.config}/containers/systemd/"],
  ["a systemd generator", "program", "any", "/{etc,usr/local/lib,usr/lib,lib}/systemd/{system,user}-{,environment-}generators/"],
  ["a sleep or shutdown hook", "program", "any", "/{usr/,}lib/systemd/system-{sleep,shutdown}/ /etc/pm/{sleep,power}.d/"],
  // At a login
  ["a motd script", "program", "any", "/etc/update-motd.d/"],
  ["a login script", "script", ".sh", "/etc/profile.d/ /etc/X11/xinit/xinitrc.d/ ~/.config/plasma-workspace/env/"],
  ["a login script", "script", "any", "/etc/X11/Xsession.d/ /etc/bash_completion.d/ {/etc,~/.config}/fish/conf.d/ ~/.bashrc.d/"],
  ["a shell's start-up file", "script", "shared", "/etc/{profile,bashrc,bash.bashrc,bash.bash_logout,csh.cshrc,csh.login} /etc/{,zsh/}{zshenv,zprofile,zshrc,zlogin}"],
  ["a shell's start-up file", "script", "shared", "{~,/etc/skel}/.{profile,bashrc,bash_profile,bash_login,bash_logout,bash_aliases,zshenv,zprofile,zshrc,zlogin} {/etc,~/.config}/fish/config.fish"],
  ["a session's start-up file", "script", "shared", "/etc/{xprofile,ssh/sshrc} ~/.{xprofile,xsessionrc,xsession,xinitrc,ssh/rc}"],
  ["an autostart file", "desktop", ".desktop", "{/etc/xdg,~/.config,/etc/skel/.config,/usr/share/gnome}/autostart/"],
  ["sshd's configuration", "sshd", "shared", "/etc/ssh/sshd_config{,.d/}"],
  ["a PAM stack", "pam", "shared", "/etc/pam.d/"],
  // On an event
  ["a udev rule", "udev", ".rules", "/{etc,usr/local/lib,usr/lib,lib}/udev/rules.d/"],
  ["a module's rule", "modprobe", ".conf", "/etc/modprobe.d/"],
  ["an ACPI rule", "acpi", "run-parts", "/etc/acpi/events/"],
  ["a network hook", "program", "run-parts", "/etc/network/if-{pre-up,up,down,post-down}.d/ /etc/ppp/ip{,v6}-{up,down}.d/"],
  ["a network hook", "program", "any", "/{etc,usr/lib}/NetworkManager/dispatcher.d/{,*/} /{etc,usr/lib}/networkd-dispatcher/*/"],
  ["a DHCP hook", "script", "any", "/etc/dhcp/dhclient{-enter-hooks,-exit-hooks,}.d/ /usr/lib/dhcpcd/dhcpcd-hooks/"],
  ["the network's configuration", "interfaces", "shared", "/etc/network/interfaces{,.d/}"],
  ["the kernel's settings", "sysctl", "shared", "/etc/sysctl.{conf,d/}"],
  ["rsyslog's configuration", "rsyslog", "shared", "/etc/rsyslog.{conf,d/}"],
  ["an incron table", "incron", "any", "/etc/incron.d/"],
  ["a user's incron table", "incron", "shared", "/var/spool/incron/"],
  ["a disk monitor's configuration", "monitor", "shared", "/etc/{,smartmontools/}smartd.conf /etc/{,mdadm/}mdadm.conf"],
  ["a disk monitor's hook", "program", "run-parts", "/etc/smartmontools/run.d/"],
  ["a certificate hook", "program", "any", "/etc/letsencrypt/renewal-hooks/*/ /etc/ca-certificates/update.d/"],
  // On a request
  ["a D-Bus service", "desktop", ".service", "/usr/{local/,}share/dbus-1/{system-,}services/ ~/.local/share/dbus-1/services/"],
  ["an xinetd service", "xinetd", "run-parts", "/etc/xinetd.d/"],
  ["inetd's table", "inetd", "shared", "/etc/inetd.conf"],
  ["a list of mail aliases", "aliases", "shared", "/etc/aliases ~/.forward"],
  // When packages change
  ["an apt hook", "apt", "apt", "/etc/apt/apt.conf.d/"],
  ["apt's configuration", "apt", "shared", "/etc/apt/apt.conf"],
  ["a dpkg hook", "dpkg", "dpkg", "/etc/dpkg/dpkg.cfg.d/"],
  ["dpkg's configuration", "dpkg", "shared", "/etc/dpkg/dpkg.cfg ~/.dpkg.cfg"],
  ["a pacman hook", "desktop", ".hook", "/etc/pacman.d/hooks/ /usr/share/libalpm/hooks/"],
  ["a dnf action", "dnf", "any", "/etc/dnf/plugins/{pre,post}-transaction-actions.d/ /etc/yum/{pre,post}-actions/"],
  ["a dnf action", "dnf5", "any", "/etc/dnf/libdnf5-plugins/actions.d/"],
  ["a package manager's hook", "program", "any", "/usr/lib/zypp/plugins/{commit,system}/ /{etc,lib}/apk/commit_hooks.d/ /etc/needrestart/{hook,notify,restart}.d/"],
  ["a kernel hook", "program", "any", "/etc/kernel/{preinst,postinst,prerm,postrm,header_postinst,install}.d/ /usr/lib/kernel/install.d/ /etc/initramfs/post-update.d/"],
];

export const PLACES: readonly Place[] = ROWS.map(([is, syntax, files, at]) => ({ is, syntax, files, at }));

const PATTERN_PARTS: Readonly<Record<string, string>> = {
  "{": "(?:",
  ",": "|",
  "}": ")",
  "*": "[^/]+",
  "~": ".+",
  ".": "\\.",
};

const placePatterns = once(() =>
  PLACES.map((place) => {
    const alternatives = place.at.replace(/[{,}*~.]/g, (mark) => PATTERN_PARTS[mark] ?? mark).replaceAll(" ", "|");
    return { place, pattern: new RegExp(`^(?:${alternatives})$`) };
  }),
);

/** The place that a file is in, going by its path alone. Any directory may be a home. */
export function placeNamedBy(path: string): Place | undefined {
  const directory = path.slice(0, path.lastIndexOf("/") + 1);
  return placePatterns().find(({ pattern }) => pattern.test(path) || pattern.test(directory))?.place;
}

export const isSharedPlace = (path: string): boolean => placeNamedBy(path)?.files === "shared";

/** Whether a file there can be a notifier's own. A logrotate rule runs commands, but is there for its logs. */
export function isNotifiersOwn({ files, syntax }: Place): boolean {
  return files !== "shared" && syntax !== "logrotate";
}

/** Whether lines are planned from a file there. One author wrote a script that is not shared, and its lines count on each other. */
export function givesUpLines({ files, syntax }: Place): boolean {
  return files === "shared" || !isScript(syntax);
}
