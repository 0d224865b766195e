/** Every way of starting a program, as `scan`, `still-needed` and `--cron-lines` must each see it. */
import assert from "node:assert/strict";
import { linkSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { MOTHBALL, SAMPLE, SAMPLE_TARGETS, scratchRoot, sh } from "../support/scratch.js";

const ETC = "/etc/systemd/system";
const VENDOR = "/usr/lib/systemd/system";
const S = "/usr/local/bin/old-notify";
const PASSWD = { "/etc/passwd": "root:x:0:0::/root:/bin/sh\nann:x:1000:1000::/home/ann:/bin/sh\n" };
const program = (text) => ({ text: `#!/bin/sh\n${text}\n`, mode: 0o755 });

/** The warnings of a retirement, once it is shown that its preview gave the same. */
function warningsOf(root, args, code, env = {}) {
  const [preview, real] = [["--dry-run"], []].map((flags) => {
    const report = root.json(["retire-notifier", "old", ...args, ...flags], { env });
    assert.equal(report.status, 0, JSON.stringify(report.error));
    return report.warnings.filter((warning) => warning.code.match(code));
  });
  assert.deepEqual(real, preview);
  root.ok("restore", "old");
  return real;
}

const needy = (root, ...args) => warningsOf(root, args, /still-needed/);
const filesIn = (warnings) => [...new Set(warnings.map(({ message }) => /\((\/[^,)]*)/.exec(message)[1]))].sort();
const pathsIn = ({ findings }, included) =>
  findings
    .filter((one) => one.included === included)
    .map(({ path }) => path)
    .sort();

/** Files that do nothing but run the script. */
const OWN = {
  "/etc/apt/apt.conf.d/20old": `DPkg::Pre-Install-Pkgs { "${S} --apt || test $? -lt 10"; };\nDPkg::Tools::Options::${S}::Version "2";\nDir::Etc::old-notify-main "old.conf";\nOldNotify { Quiet "true"; };\n`,
  "/etc/dpkg/dpkg.cfg.d/old": `# after each run\npost-invoke="if [ -x ${S} ]; then ${S}; fi"\n`,
  "/etc/pacman.d/hooks/old.hook": `[Trigger]\nOperation = Upgrade\n[Action]\nWhen = PostTransaction\nExec = ${S} -q\n`,
  "/etc/dnf/plugins/post-transaction-actions.d/old.action": `kernel*:in:${S} $name\n`,
  "/etc/dnf/libdnf5-plugins/actions.d/old.actions": `post_transaction::::${S}\n`,
  "/usr/lib/zypp/plugins/commit/old": program(`exec ${S}`),
  "/etc/apk/commit_hooks.d/old": program(S),
  "/etc/kernel/install.d/90-old.install": program(S),
  "/etc/udev/rules.d/90-old.rules": `ACTION=="add", SUBSYSTEM=="usb", \\\n  RUN+="${S} %k"\n`,
  "/etc/acpi/events/old": `event=button/lid\naction=${S} %e\n`,
  "/etc/NetworkManager/dispatcher.d/pre-up.d/old": program(`[ "$2" = up ] && ${S}`),
  "/etc/networkd-dispatcher/routable.d/old": { link: S },
  "/etc/network/if-up.d/old": program(`BIN=/usr/local/bin\n"$BIN/old-notify"`),
  "/etc/dhcp/dhclient-exit-hooks.d/old": `${S}\n`,
  "/usr/share/dbus-1/system-services/org.old.service": `[D-BUS Service]\nName=org.old\nExec=${S}\n`,
  "/usr/lib/systemd/system-sleep/old": program(`case $1 in post) ${S};; esac`),
  "/etc/systemd/system-generators/old": program(S),
  "/etc/supervisor/conf.d/old.conf": `[program:old]\ncommand=${S} --loop\n`,
  "/etc/sv/old/run": program(`exec setpriv --reuid 1 ${S}`),
  "/etc/xinetd.d/old": `service old\n{\n  server = ${S}\n}\n`,
  "/etc/incron.d/old": `/srv IN_CREATE ${S} $#\n`,
  "/etc/modprobe.d/old.conf": `install usb-storage ${S}\n`,
  "/var/spool/cron/atjobs/a00001": program(S),
  "/etc/profile.d/old.sh": `. ${S}\n`,
  "/home/ann/.config/autostart/old.desktop": `[Desktop Entry]\nExec=${S}\n`,
};

/** Files with other uses: what stays of each, and the lines that go. */
const SHARED = {
  "/etc/crontab": ["0 1 * * * root backup\n", `0 4 * * * root ${S}\r\n`],
  "/etc/cron.d/mixed": ["0 1 * * * root /opt/backup\n", "@daily root systemctl restart old\n"],
  "/var/spool/cron/crontabs/root": ["#Ansible: backup\n0 1 * * * backup\n", `#Ansible: old\n  0 4 * * * ${S}\n`],
  "/etc/anacrontab": ["1 5 cron.daily run-parts /etc/cron.daily\n", `7 10 old ${S}\n`],
  "/etc/rc.local": ["#!/bin/sh\n/opt/backup\n", `nohup ${S} >/var/log/old 2>&1 &\n`],
  "/etc/profile": ["umask 022\n", `if [ -x ${S} ]; then\n  ${S} --login\nfi\n`],
  "/home/ann/.bashrc": ["alias l=ls\n", `[ -x ${S} ] && ${S}\n`],
  "/etc/apt/apt.conf": ['APT::Get::Assume-Yes "true";\n', `DPkg::Post-Invoke { "${S}"; };\n`],
  "/etc/dpkg/dpkg.cfg": ["no-debsig\n", `post-invoke ${S}\n`],
  "/etc/inittab": ["id:2:initdefault:\n", `on:23:respawn:${S}\n`],
  "/etc/network/interfaces": ["iface eth0 inet dhcp\n", `  post-up ${S}\n`],
};

/** Where taking the line would take other work with it, or change what the next line means. */
const BY_HAND = {
  "/etc/cron.d/both": `0 4 * * * root ${S} && /opt/backup\n`,
  "/etc/cron.d/archive": `0 4 * * * root tar czf /srv/a.tgz ${S}\n`,
  "/etc/pam.d/sshd": `session optional pam_exec.so quiet ${S}\n`,
  "/etc/logrotate.d/app": `/var/log/app {\n  postrotate\n    systemctl reload old\n  endscript\n}\n`,
  "/etc/udev/rules.d/91-many.rules": 'KERNEL=="sda", MODE="0600"\nKERNEL=="sdb", ENV{SYSTEMD_WANTS}+="old.service"\n',
  "/etc/containers/systemd/web.container": `[Container]\nImage=web\n[Service]\nExecStartPre=-${S}\n`,
  "/etc/sysctl.d/core.conf": `kernel.core_pattern = |${S} %p\n`,
  "/etc/rsyslog.conf": `*.crit ^${S};Template\n`,
  "/etc/ssh/sshd_config": `Match User ann\n  ForceCommand ${S}\n`,
  "/root/.bashrc": `cat <<-'END' >/run/job\n${S}\nEND\n`,
  "/etc/smartd.conf": `DEVICESCAN -m root -M exec ${S}\n`,
  "/etc/aliases": `root: "|${S}"\n`,
  "/root/.profile": `for n in 1 2; do\n  ${S}\ndone\ntest -t 0 &&\n  ${S} --tty\n${S} \\\n  --long\n${S}\n`,
};

function rootWithEverything(t) {
  const shared = Object.entries(SHARED).map(([path, parts]) => [path, parts.join("")]);
  return scratchRoot(t, {
    ...SAMPLE,
    ...PASSWD,
    ...OWN,
    ...Object.fromEntries(shared),
    ...BY_HAND,
    "/opt/backup": program(""),
  });
}

test("every place that starts the script is warned of, and no advice retires a shared file whole", (t) => {
  const warnings = needy(rootWithEverything(t), ...SAMPLE_TARGETS);
  assert.deepEqual(filesIn(warnings), Object.keys({ ...OWN, ...SHARED, ...BY_HAND }).sort());
  const advised = (pattern) => filesIn(warnings.filter(({ next }) => pattern.test(next)));
  assert.deepEqual(advised(/^Retire/), Object.keys(OWN).sort());
  assert.deepEqual(
    advised(/--cron-lines/),
    Object.keys(SHARED)
      .filter((path) => /cron/.test(path))
      .sort(),
  );
});

test("scan plans a hook's own file whole and only its lines in a shared one, and reports what it must leave", (t) => {
  const root = rootWithEverything(t);
  const report = root.ok("scan", "old.timer");
  assert.deepEqual(pathsIn(report, true), Object.keys({ ...SAMPLE, ...OWN, ...SHARED }).sort());
  assert.match(report.findings.find(({ path }) => path === "/etc/profile").reason, /only lines 2 to 4 go$/);
  assert.deepEqual(pathsIn(report, false), Object.keys(BY_HAND).sort());
  const warnings = needy(root, ...root.plan(t, report.plan));
  assert.deepEqual(filesIn(warnings), Object.keys(BY_HAND).sort());
  root.ok("retire-notifier", "old", ...root.plan(t, report.plan));
  for (const [path, [staying]] of Object.entries(SHARED)) assert.equal(readFileSync(root.at(path), "utf8"), staying);
  for (const [path, text] of Object.entries(BY_HAND)) assert.equal(readFileSync(root.at(path), "utf8"), text);
});

test("a line that stays has one number in the preview and the retirement, though lines above it go", (t) => {
  const root = scratchRoot(t, { ...SAMPLE, "/etc/crontab": `@daily root ${S}\n\n@daily root ${S}; backup\n` });
  const [warning, ...others] = needy(root, ...SAMPLE_TARGETS, "--cron-lines");
  assert.deepEqual([/line \d+/.exec(warning.message)[0], others], ["line 2", []]);
});

test("a masked unit is not said to need anything, and what needs or starts it is", (t) => {
  const root = scratchRoot(t, {
    [S]: "x",
    [`${VENDOR}/p.service`]: `[Service]\nExecStart=${S}\n`,
    [`${ETC}/needy.service`]: "[Unit]\nRequires=p.service\n",
    "/etc/crontab": "@daily root systemctl restart p\n",
  });
  assert.deepEqual(filesIn(needy(root, S, "--mask", "p.service")), ["/etc/crontab", `${ETC}/needy.service`]);
});

test("a unit that stays is seen to use the script from a drop-in, a home, a search path or a specifier", (t) => {
  const users = {
    [`${VENDOR}/a.service.d/x.conf`]: `[Service]\nExecStartPost=${S}\n`,
    [`${ETC}/generated.service.d/x.conf`]: `[Service]\nExecStartPre=${S}\n`,
    [`${ETC}/service.d/x.conf`]: "[Service]\nExecStopPost=/opt/old/failed\n",
    [`${ETC}/nickname.service.d/y.conf`]: `[Service]\nExecReload=${S}\n`,
    [`${ETC}/searching.service`]: "[Service]\nExecSearchPath=/opt/none:/opt/old\nExecStart=failed\n",
    [`${ETC}/state.service`]: "[Service]\nExecStart=/bin/sh %S/old/run\n",
    [`${ETC}/config.service`]: "[Service]\nEnvironmentFile=%E/old.env\n",
    [`${ETC}/inside.service`]: "[Service]\nWorkingDirectory=/opt/old\n",
    [`${ETC}/testing.service`]: `[Unit]\nConditionFileIsExecutable=${S}\n`,
    [`${ETC}/starter.service`]: "[Service]\nExecStart=systemctl --no-block start old\n",
    [`${VENDOR}/linked.service`]: "[Service]\nExecStart=/usr/bin/renamed\n",
    "/home/ann/.config/systemd/user/mine.service": `[Service]\nExecStart=${S}\n`,
    "/usr/lib/systemd/user/everyones.service": "[Service]\nExecStart=%h/bin/ann-notify\n",
  };
  const retired = ["/opt/old/failed", "/var/lib/old/run", "/etc/old.env", "/home/ann/bin/ann-notify"];
  const root = scratchRoot(t, {
    ...SAMPLE,
    ...PASSWD,
    ...users,
    ...Object.fromEntries(retired.map((path) => [path, "x"])),
    [`${VENDOR}/a.service`]: "[Service]\nExecStart=/bin/true\n",
    [`${ETC}/nickname.service`]: { link: `${VENDOR}/a.service` },
    [`${ETC}/optional.service`]: "[Service]\nEnvironmentFile=-/etc/old.env\n",
    "/usr/bin/renamed": { link: "/etc/alternatives/renamed" },
    "/etc/alternatives/renamed": { link: S },
  });
  assert.deepEqual(filesIn(needy(root, ...SAMPLE_TARGETS, "/opt/old", ...retired.slice(1))), Object.keys(users).sort());
  const reasonFor = (path, ...targets) => root.ok("scan", ...targets).findings.find((one) => one.path === path).reason;
  assert.match(reasonFor(S, "old.timer"), /also runs it/);
  assert.match(reasonFor("/etc/old.env", "optional.service"), /EnvironmentFile=/);
  assert.match(reasonFor(`${ETC}/starter.service`, "old.timer"), /starter\.service stays/);
  assert.match(reasonFor("/var/lib/old/run", "state.service"), /^state\.service runs it$/);
});

test("a job is seen to use a retired directory, through links, its own PATH, a variable or its working directory", (t) => {
  const jobs = {
    inside: "@daily root /opt/old-1.2/bin/run\n",
    linked: "@daily root /opt/current/bin/run\n",
    searched: 'PATH = "/opt/old-1.2/bin:/bin"\n@daily root run\n',
    variable: "BASE=/opt/current\n@daily root $BASE/bin/run\n",
    relative: "@daily root cd /opt && ./old-1.2/bin/run\n",
    home: "@daily ann ~/run\n",
  };
  const files = Object.fromEntries(Object.entries(jobs).map(([name, text]) => [`/etc/cron.d/${name}`, text]));
  const root = scratchRoot(t, {
    ...PASSWD,
    ...files,
    "/opt/old-1.2/bin/run": program(""),
    "/opt/current": { link: "old-1.2" },
    "/home/ann/run": { link: "/opt/current/bin/run" },
    "/etc/cron.d/unrelated": "@daily root run\n@daily root /opt/old-1.2.1/bin/run\n",
  });
  assert.deepEqual(filesIn(needy(root, "/opt/old-1.2")), Object.keys(files).sort());
  assert.deepEqual(
    filesIn(needy(root, "/opt/current")),
    ["home", "linked", "variable"].map((name) => `/etc/cron.d/${name}`),
  );
  assert.deepEqual(pathsIn(root.ok("scan", "/opt/old-1.2"), true), [...Object.keys(files).sort(), "/opt/old-1.2"]);
});

test("a user's link in a home leads to lines in that home, and to none in a file of root's", (t) => {
  const root = scratchRoot(t, {
    [S]: "x",
    "/home/ann/dotfiles/bashrc": `${S}\n`,
    "/home/ann/.bashrc": { link: "dotfiles/bashrc" },
    "/opt/chores": `${S}\n`,
    "/home/ann/.profile": { link: "/opt/chores" },
    "/etc/passwd": `ann:x:${process.getuid() + 1}:1::/home/ann:/bin/sh\n`,
  });
  assert.deepEqual(root.ok("scan", S).plan.lines, [{ path: "/home/ann/dotfiles/bashrc", equals: S }]);
});

test("a home can neither bring others' files into a plan, nor have more than its share read", (t) => {
  const units = "/home/ann/.config/systemd/user";
  const bait = {
    [`${units}/bait.service`]: `[Service]\nExecStart=${S}\n[Install]\nAlso=runs.service linked.service shared.service\n`,
    [`${units}/runs.service`]: "[Service]\nExecStart=/opt/backup\n",
    [`${units}/linked.service`]: { link: "/opt/settings" },
  };
  const others = { "/opt/backup": "x", "/opt/settings": "x", "/etc/systemd/user/shared.service": "[Service]\n" };
  const linkedHome = { "/etc/passwd": "ann:x:1000:1::/users/ann:/bin/sh\n", "/users": { link: "home" } };
  const root = scratchRoot(t, { ...linkedHome, ...bait, ...others, [S]: "x" });
  assert.deepEqual(pathsIn(root.ok("scan", S), true), [...Object.keys(bait), S].sort());
  const large = `Exec=${S}\n${"#".repeat(1024 * 1024)}`;
  for (const name of "abcdef") root.plant({ [`/home/ann/.config/autostart/${name}.desktop`]: large });
  const warnings = warningsOf(root, [S], /still|limit/).map(({ code, path }) => `${code} ${path}`);
  assert.deepEqual(warnings, [...Array(4).fill(`still-needed ${S}`), "limit-exceeded /home/ann"]);
});

test("each cron's own rule says which names in cron.d and cron.daily count", (t) => {
  const names = ["plain", "a.cron", "a.bak", "a.rpmsave", "#a", "a~"];
  const files = names.flatMap((name) => [
    [`/etc/cron.d/${name}`, `@daily root ${S}\n`],
    [`/etc/cron.daily/${name}`, program(S)],
  ]);
  const counted = (cron) => {
    const root = scratchRoot(t, { [S]: "x", [cron]: "", ...Object.fromEntries(files) });
    const found = filesIn(needy(root, S));
    assert.deepEqual(pathsIn(root.ok("scan", S), true), [...found, S]);
    return found.map((path) => path.slice("/etc/cron.".length)).join(" ");
  };
  assert.equal(counted("/usr/sbin/cron"), "d/plain daily/plain");
  assert.equal(counted("/usr/sbin/crond"), "d/a.bak d/a.cron d/plain daily/#a daily/a.bak daily/a.cron daily/plain");
});

test("an init script's runlevel links that stay are warned of, and so is one that would take over from a unit", (t) => {
  const links = { "/etc/rc2.d/S01old": { link: "../init.d/old" }, "/etc/rc0.d/K01old": { link: "../init.d/old" } };
  const root = scratchRoot(t, { ...SAMPLE, ...links, "/etc/init.d/old": program(`start-stop-daemon -S -x ${S}`) });
  const [{ path, message }, ...others] = needy(root, "/etc/init.d/old", "/etc/rc0.d/K01old");
  assert.deepEqual([path, message.split(": ")[1], others], ["/etc/init.d/old", "/etc/rc2.d/S01old.", []]);
  const takesOver = (...args) =>
    warningsOf(root, ["old.service", ...args], /unit-takes-over/).map((one) => one.message);
  assert.deepEqual(takesOver(), [
    "The init script /etc/init.d/old stays, and takes over from old.service at the next boot.",
  ]);
  assert.deepEqual([takesOver("/etc/init.d/old"), takesOver("--mask", "old.service")], [[], []]);
  assert.deepEqual(
    pathsIn(root.ok("scan", "old.service"), true),
    Object.keys({ ...SAMPLE, ...links, "/etc/init.d/old": "" }).sort(),
  );
});

test("a file past a limit is reported and never taken for absent, and a large crontab is read", (t) => {
  const padding = (mebibytes) => `#${"x".repeat(1022)}\n`.repeat(mebibytes * 1024);
  const root = scratchRoot(t, {
    ...SAMPLE,
    [`${ETC}/huge.service`]: `${padding(4)}[Service]\nExecStart=/opt/huge\n`,
    "/etc/crontab": `${padding(5)}@daily root ${S}\n`,
    "/etc/cron.daily/compiled": `\x7fELF${padding(5)}`,
  });
  const told = (warnings) => warnings.map(({ code, path }) => `${code} ${path}`);
  assert.deepEqual(told(warningsOf(root, SAMPLE_TARGETS, /still|limit/)), [
    `still-needed ${S}`,
    `limit-exceeded ${ETC}/huge.service`,
  ]);
  const { plan, warnings } = root.ok("scan", "huge.service");
  assert.deepEqual([plan.units[0].name, told(warnings)], ["huge.service", [`limit-exceeded ${ETC}/huge.service`]]);
  root.plant({ "/etc/crontab": `${padding(64)}\n` });
  assert.equal(root.exits(2, "retire-notifier", "old", S, "--cron-lines").error.code, "limit-exceeded");
});

test("owners come from dpkg with its diversions, from pacman and from apk", (t) => {
  const owners = {
    "/usr/bin/taken": "dpkg package wrapper",
    "/usr/bin/taken.real": "dpkg package first",
    "/usr/bin/local.orig": "dpkg package first",
    "/usr/bin/of-arch": "pacman package arch-tool",
    "/usr/bin/of-alpine": "apk package alpine-tool",
  };
  const paths = [...Object.keys(owners), "/usr/bin/local"];
  const many = Array.from({ length: 30 }, (_, at) => `/opt/file${at}`);
  const root = scratchRoot(t, {
    ...Object.fromEntries([...paths, ...many].map((path) => [path, "x"])),
    "/var/lib/dpkg/info/first.list": "/bin/taken\n/usr/bin/local\n",
    "/var/lib/dpkg/info/wrapper.list": "/bin/taken\n",
    "/var/lib/dpkg/diversions": "/bin/taken\n/bin/taken.real\nwrapper\n/usr/bin/local\n/usr/bin/local.orig\n:\n",
    "/var/lib/pacman/local/arch-tool-1:2.0-3/files": "%FILES%\nusr/\nusr/bin/\nusr/bin/of-arch\n\n%BACKUP%\n",
    "/lib/apk/db/installed": "P:other\nF:bin\nR:local.x\n\nP:alpine-tool\nV:1-r0\nF:usr/bin\nR:of-alpine\n",
  });
  for (const targets of [paths, [...paths, ...many]]) {
    const found = warningsOf(root, targets, /package/).map(({ path, message }) => [path, /the (.*),/.exec(message)[1]]);
    assert.deepEqual(Object.fromEntries(found), owners);
  }
});

test("the advice is to mask a packaged unit, and never to remove a package that is the caller or is meant to stay", (t) => {
  const files = { [`${VENDOR}/p.timer`]: "[Timer]\n", "/usr/bin/p": "x" };
  const root = scratchRoot(t, {
    ...files,
    [ETC]: null,
    "/var/lib/dpkg/info/p.list": `${Object.keys(files).join("\n")}\n`,
  });
  const advice = (args, env) =>
    warningsOf(root, [...Object.keys(files), ...args], /package-owned/, env).map(
      ({ next }) => /--mask p\.timer|Remove/.exec(next)?.[0],
    );
  assert.deepEqual(advice([]), ["--mask p.timer", "Remove"]);
  assert.deepEqual(advice([], { DPKG_MAINTSCRIPT_PACKAGE: "q" }), ["--mask p.timer", "Remove"]);
  assert.deepEqual(advice([], { DPKG_MAINTSCRIPT_PACKAGE: "p" }), [undefined, undefined]);
  assert.deepEqual(advice(["--mask", "p.timer"]), [undefined, undefined]);
  assert.deepEqual(advice(["--successor", "p.timer=q.timer"]), [undefined, undefined]);
});

test("under a running apt or dpkg, a hook that will fail is warned of, though it is retired too", (t) => {
  const hooks = {
    "/etc/apt/apt.conf.d/bare": `DPkg::Post-Invoke { "${S}"; };\n`,
    "/etc/apt/apt.conf.d/tested": `DPkg { Post-Invoke { "test -x ${S} && ${S}"; }; };\n`,
    "/etc/apt/apt.conf.d/forgiving": `DPkg::Post-Invoke { "${S} || true"; "if [ -x ${S} ]; then ${S}; fi"; "[ ! -x ${S} ] || ${S}"; };\n`,
    "/etc/apt/apt.conf.d/earlier": `DPkg::Pre-Invoke { "${S}"; };\nAPT::Update::Post-Invoke { "${S}"; };\n`,
    "/etc/dpkg/dpkg.cfg.d/bare": `post-invoke=${S}\n`,
  };
  const root = scratchRoot(t, { [S]: "x", ...hooks });
  const failing = (env) => filesIn(warningsOf(root, [S, ...Object.keys(hooks)], /still-needed/, env));
  assert.deepEqual(failing({}), []);
  assert.deepEqual(failing({ DPKG_RUNNING_VERSION: "1.21" }), ["/etc/dpkg/dpkg.cfg.d/bare"]);
  assert.deepEqual(failing({ DPKG_FRONTEND_LOCKED: "true" }), [
    "/etc/apt/apt.conf.d/bare",
    "/etc/apt/apt.conf.d/tested",
  ]);
});

test("with no target, scan lists each unowned or dangling notifier once, with a command that plans all of it", (t) => {
  const packaged = {
    [`${VENDOR}/p.service`]: "[Service]\nExecStart=/usr/bin/p\n",
    "/usr/bin/p": "x",
    "/etc/cron.daily/p": program("/usr/bin/p"),
  };
  const root = scratchRoot(t, {
    ...SAMPLE,
    ...PASSWD,
    ...packaged,
    "/var/lib/dpkg/info/p.list": `${Object.keys(packaged).join("\n")}\n`,
    "/var/lib/dpkg/info/removed.list": "/etc/cron.d/removed\n",
    "/var/lib/dpkg/status":
      "Package: p\nStatus: install ok installed\n\nPackage: removed\nStatus: deinstall ok config-files\n",
    [`${ETC}/multi-user.target.wants/p.service`]: { link: `${VENDOR}/p.service` },
    [`${ETC}/masked.service`]: { link: "/dev/null" },
    "/etc/apt/apt.conf.d/settings": 'APT::Install-Recommends "0";\n',
    "/etc/cron.d/old": `@daily root ${S}\n`,
    "/etc/cron.d/removed": "@daily root /usr/bin/removed\n",
    "/etc/crontab": `@daily root /usr/bin/p\n@daily root ${S}\n@daily root '/opt/it is gone'\n@daily root run-parts /etc/cron.hourly\n`,
    [`${ETC}/timers.target.wants/lost.timer`]: { link: "../lost.timer" },
    "/etc/rc2.d/S01lost": { link: "../init.d/lost" },
    "/home/ann/.bashrc": "[ -f ~/.extra ] && . ~/.extra\n~/bin/nag\n",
    "/home/ann/bin/nag": program(""),
  });
  const { notifiers, plan } = root.ok("scan");
  assert.equal(plan, undefined);
  assert.deepEqual(
    notifiers.map(({ paths, lines, missing }) => [
      paths.toSorted(),
      lines.map(({ path, line }) => `${path}:${line}`),
      missing,
    ]),
    [
      [[...Object.keys(SAMPLE), "/etc/cron.d/old"].sort(), ["/etc/crontab:2"], []],
      [[`${ETC}/timers.target.wants/lost.timer`], [], ["lost.timer"]],
      [["/etc/rc2.d/S01lost"], [], ["/etc/init.d/lost"]],
      [["/etc/cron.d/removed"], [], ["/usr/bin/removed"]],
      [[], ["/etc/crontab:3"], ["/opt/it is gone"]],
      [["/home/ann/bin/nag"], ["/home/ann/.bashrc:2"], []],
      [[], ["/etc/crontab:1"], []],
    ],
  );
  const text = root.text(["scan"]).stdout;
  for (const [at, { command }] of notifiers.entries()) {
    assert.ok(text.includes(`plan it: ${command}\n`));
    const planned = sh("sh", "-c", `mothball() { ${MOTHBALL.join(" ")} "$@"; }; ${command}`);
    root.ok("retire-notifier", `n${at}`, ...root.plan(t, JSON.parse(planned)));
  }
  assert.equal(root.text(["scan"]).stdout, "Every notifier here belongs to an installed package.\n");
});

test("the list names the lines that a plan cannot take, and no unit by a name that would pass for an option", (t) => {
  const root = scratchRoot(t, {
    [S]: "x",
    [`${ETC}/-x.service`]: "[Service]\n",
    "/etc/rc.local": `${S} \\\n  --loop &\n`,
  });
  assert.deepEqual(
    root.ok("scan").notifiers.map(({ targets, lines }) => [targets, lines]),
    [
      [[`${ETC}/-x.service`], []],
      [[S], [{ path: "/etc/rc.local", line: 1 }]],
    ],
  );
});

test("scan plans no line that a retirement would refuse, or that is half of something", (t) => {
  const files = {
    "/etc/anacrontab": `1 1 old ${S} \\\n  --flag\n`,
    "/etc/profile": `if\n${S}\nthen echo\nfi\n`,
    "/etc/bashrc": `x="\n${S}\n"\n`,
    "/root/.bashrc": `${S}\n# \0\n`,
    "/root/.profile": `${S}\n`,
  };
  const root = scratchRoot(t, { ...files, [S]: "x", "/etc/rc.local": `echo 'a\\' "it's" # it's\n${S}\n` });
  linkSync(root.at("/root/.profile"), root.at("/root/twin"));
  const report = root.ok("scan", S);
  assert.deepEqual([pathsIn(report, true), pathsIn(report, false)], [["/etc/rc.local", S], Object.keys(files).sort()]);
});

test("the advice is never to mask an alias, nor to remove a package that is removed already", (t) => {
  const root = scratchRoot(t, {
    [`${VENDOR}/alias.service`]: { link: "p.service" },
    "/etc/cron.d/gone": "",
    "/var/lib/dpkg/info/p.list": `${VENDOR}/alias.service\n`,
    "/var/lib/dpkg/info/gone.list": "/etc/cron.d/gone\n",
    "/var/lib/dpkg/status": "Package: gone\nStatus: deinstall ok config-files\n",
  });
  const warnings = warningsOf(root, [`${VENDOR}/alias.service`, "/etc/cron.d/gone"], /package/);
  assert.deepEqual(warnings.map(({ next }) => next.split(" ", 4).join(" ")).sort(), [
    "Purge the package gone",
    "Remove the package p",
  ]);
});
