/** What a command runs, which cron jobs do nothing but start a retired notifier, and which hooks are in force. */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { PLACES } from "#src/jobs/hooks/places";
import { WouldRun } from "#src/jobs/hooks/would-run";
import { JobEnvironment } from "#src/jobs/job";
import { parseShell } from "#src/jobs/shell/guessed-commands";
import { at } from "../../scripts/project.js";
import { countedRoot } from "../support/counted-root.js";
import { cronLinesOfRetired } from "../support/cron-lines.js";

const S = "/opt/old/run";
const RETIRED = {
  entries: [
    { path: "/opt/old", type: "directory", members: [{ path: "run", type: "file" }] },
    { path: "/etc/init.d/legacy", type: "file" },
    { path: "/etc/init.d/hidden", type: "file" },
    { path: "/usr/local/bin/twin", type: "file" },
  ],
  units: [
    { name: "old.service", audience: "system" },
    { name: "job@.service", audience: "system" },
    { name: "mine.timer", audience: "users" },
  ],
};
const STAYING = { "/opt": null, "/usr/bin/twin": "x", "/usr/lib/systemd/system/hidden.service": "x" };

const TAKEN = [
  `0 4 * * * ${S}`,
  `\t-@daily ${S}\r`,
  `~ 2~4 * * mon-fri -n ${S} % rm -rf /`,
  `@reboot sleep 60 && ${S} >>/var/log/old-$(date +\\%F).log 2>&1 &`,
  `@daily sleep $((RANDOM \\% 60)); ${S} --since "$(date -d "1 day ago")" --quiet # nightly`,
  `@daily test -x ${S} && perl -e 'sleep int(rand(3600))' && ${S}`,
  `@daily if [ -x ${S} ]; then ${S}; fi`,
  `@daily command -v ${S} >/dev/null && ${S} || true`,
  `@daily ${S} 2>&1 | /usr/bin/logger -t old`,
  `@daily ${S} || { echo failed | mail root; exit 1; }`,
  `@daily (${S} a; ${S} b) 2>&1 | grep -v ok | ts >>/var/log/old`,
  `@daily ps aux | grep -q old || echo y | ${S}`,
  `@daily pgrep -f old || nohup ${S}`,
  `@daily . /etc/profile; cd /opt/old && LANG=C python3 -u run`,
  `@daily flock -n /run/lock nice -n 19 sudo -E -u ann timeout -k 5 1h ${S}`,
  `@daily runuser ann -c '${S} a; ${S} b'`,
  "@daily PATH=/opt/old run",
  "@daily run-parts --report /opt/old",
  "@daily /bin/systemctl -q try-restart old",
  "@daily systemctl is-active old || systemctl start old.service job@a",
  "@daily systemctl --user start mine.timer",
  "@daily service legacy restart",
  `@daily test -x ${S} -a \\! -d /run/systemd/system && perl -e 'sleep int(rand(43200))' && ${S} -q`,
  `@daily python3 -c 'import random; import time; time.sleep(random.random() * 3600)' && ${S}`,
  `@daily [ -d /run/systemd/system ] || { sleep $(( $(od -An -N1 -tu1 /dev/urandom) \\% 60 )); ${S}; }`,
  `@daily mountpoint -q /backup || exit 0; umask 077; ${S} >/backup/log 2>&1 || mail -s failed root </backup/log`,
  `@daily if ! ${S}; then logger -t old failed; fi`,
  `@daily ${S} | sed 's/^/old: /' | tee -a /var/log/old | mail -E -s "old on $(hostname)" root`,
  `@daily systemd-run --scope -q -p CPUQuota=10\\% ionice -c3 ${S}`,
  `@daily /usr/bin/env -i HOME=/ bash -lc '${S}'`,
  "@daily . /opt/old/run",
  `@daily php ${S} 2>&1 | if [ -f /usr/bin/ts ]; then ts; else tee; fi >>/var/log/old`,
];
const KEPT = [
  `# 0 4 * * * ${S}`,
  `CMD=${S}`,
  `@daily ${S}; backup`,
  `@daily ${S} && echo done`,
  `@daily ${S} || reboot`,
  `@daily backup | ${S}`,
  `@daily ${S}; grep ERROR /var/log/syslog | mail -s errors root`,
  `@daily ${S} && cat /var/lib/db | tee /srv/db`,
  `@daily sort /data | tee /data2 && ${S}`,
  `@daily ${S}; ps aux | grep x | mail root`,
  `@daily ${S}; date | cut -c1 >/var/lib/stamp`,
  `@daily ${S} || sed -i s/a/b/ /etc/other`,
  `@daily ${S} || cat /etc/a >/etc/b`,
  `@daily ${S} $(cat /etc/a >/etc/b)`,
  `@daily bash -n ${S}`,
  `@daily start-stop-daemon --stop --exec ${S}`,
  `@daily ${S} | /opt/mine/logger`,
  `@daily ${S} "$(backup)"`,
  `@daily ${S} \`backup\``,
  `@daily ${S}; : >/var/log/other`,
  `@daily ${S}; >/var/log/other`,
  `@daily ${S}; perl -e 'sleep 1; unlink "x"'`,
  `@daily . /opt/backup.sh; ${S}`,
  `@daily sh -c '${S}; backup'`,
  `@daily test -x ${S}`,
  `@daily cp ${S} /srv`,
  `@daily backup % ${S}`,
  "@daily /opt/older/run",
  "@daily twin",
  "@daily systemctl restart old other",
  "@daily systemctl stop old",
  "@daily systemctl -H far restart old",
  "@daily systemctl --user restart old",
  "@daily systemctl start mine.timer",
  "@daily service hidden restart",
  `@daily mountpoint -q /backup || echo missing | mail root; ${S}`,
  `@daily ${S}; systemctl status web >/var/www/status`,
  `@daily systemctl status web; ${S}`,
  `@daily ps aux >/var/www/ps && ${S}`,
  `@daily ${S}; test -e /backup || logger missing`,
  `@daily ! ${S} || echo fine | mail root`,
  `@daily ${S} || echo down >/etc/nologin`,
  `@daily ${S} || echo down | tee /etc/nologin`,
  `@daily ${S} || date -s 12:00`,
  `@daily ${S} $(hostname other)`,
  `@daily ${S} \${X:-$(backup)}`,
  `@daily ${S} | sort -o /etc/passwd`,
  `@daily ${S} | cat - /etc/shadow | mail root`,
  `@daily ${S} | sed 's/a/b/w /etc/other'`,
  `@daily ${S} | awk '{ system($0) }'`,
  `@daily ${S} | sh`,
  `@daily ${S} >(backup)`,
  `@daily { ${S}; ps; } >/var/log/both`,
  `@daily while :; do ${S}; done`,
  `@daily systemd-run -M other ${S}`,
  `@daily systemd-run --host=far ${S}`,
  `@daily systemd-run -p ExecStartPre=/opt/backup ${S}`,
  `@daily sudo -R /srv/image ${S}`,
  `@daily su -s /opt/backup ann -c ${S}`,
  `@daily screen -X stuff ${S}`,
  `@daily perl -c ${S}`,
  `@daily /opt/mine/flock /run/lock ${S}`,
  "@daily cd /opt/old && env -C /opt/other ./run",
  "@daily PATH=/usr/bin run; PATH=/opt/old run",
  "@daily run-parts --test /opt/old",
  "@daily systemctl --root=/srv/image restart old",
  `@daily . /opt/backup-env; ${S}`,
  `@daily ${S} "unclosed`,
];

for (const [line, programs] of [
  ["/usr/bin/env -u X A=1 bash -e /opt/run --flag /etc/conf", ["/usr/bin/env", "bash", "/opt/run"]],
  [
    `/bin/sh -ec 'test -x /opt/a && exec /opt/a >/var/log/a 2>&1; X=1 "/opt/b c"'`,
    ["/bin/sh", "test", "/opt/a", "/opt/b c"],
  ],
  ["env -S 'python3 -u /opt/a.py'", ["env", "python3", "/opt/a.py"]],
  ["python3 -m module /opt/argument", ["python3"]],
  ["bash -o pipefail run.sh", ["bash", "./run.sh"]],
  ["flock -n /run/lock nice -n 19 ionice -c 3 timeout 5m /opt/a", ["flock", "nice", "ionice", "timeout", "/opt/a"]],
  ["su nobody -s /bin/sh -c /opt/a", ["su", "/opt/a"]],
  ["if [ -x /opt/a ]; then echo $(/opt/a) | /opt/b; fi # /opt/c", ["[", "echo", "/opt/a", "/opt/b"]],
]) {
  test(`${line} runs ${programs.join(", ")}`, () =>
    assert.deepEqual(new JobEnvironment(null, ".").job({ text: line }, parseShell(line)).programs, programs));
}

test("a cron job goes if its only work is to run a retired file or to start a retired unit", (t) => {
  const lines = [...KEPT, ...TAKEN];
  const text = lines.join("\n");
  const [{ path, pick }] = cronLinesOfRetired(
    countedRoot(t, { ...STAYING, "/var/spool/cron/root": text }).root,
    RETIRED,
  ).value;
  assert.deepEqual([path, pick(text).map(({ line }) => lines[line])], ["/var/spool/cron/root", TAKEN]);
});

test("a job takes its Ansible label along, a linked crontab is named by its file, and a retired one is left out", (t) => {
  const text = `\ufeff#Ansible: a\n@daily root backup\n#Ansible: b\n@daily root ${S}\n# mine\n@daily root ${S}\n`;
  const { root } = countedRoot(t, {
    "/srv/jobs": text,
    "/etc/cron.d/link": { link: "/srv/jobs" },
    "/etc/cron.d/going": text,
    "/etc/crontab": "@daily root backup\n",
  });
  const found = cronLinesOfRetired(root, {
    ...RETIRED,
    entries: [...RETIRED.entries, { path: "/etc/cron.d/going", type: "file" }],
  });
  assert.deepEqual(
    found.value.map(({ path, pick }) => [path, pick(text).flatMap(({ line, count }) => [line, count])]),
    [["/srv/jobs", [2, 2, 5, 1]]],
  );
});

test("a hook would have run if its place takes its name and mode, and it has a job that is not switched off", (t) => {
  const [job, executable] = [
    { text: "@daily root x\n", mode: 0o644 },
    { text: "#!/bin/sh\n", mode: 0o755 },
  ];
  const running = {
    "/etc/cron.d/live": job,
    "/etc/cron.daily/live": executable,
    "/etc/cron.daily/linked": { link: "/opt/program" },
    "/etc/profile.d/live.sh": "x\n",
    "/etc/apt/apt.conf.d/99live": 'DPkg::Post-Invoke { "x"; };\n',
    "/etc/xdg/autostart/live.desktop": "[Desktop Entry]\nExec=x\n",
    "/opt/program": executable,
  };
  const idle = {
    "/usr/sbin/cron": "",
    "/etc/cron.d/commented": "MAILTO=root\n#@daily root x\n",
    "/etc/cron.d/old.disabled": job,
    "/etc/cron.d/writable": { ...job, mode: 0o666 },
    "/etc/cron.daily/plain": "#!/bin/sh\n",
    "/etc/cron.daily/old.sh": executable,
    "/etc/cron.daily/dangling": { link: "/opt/none" },
    "/etc/apt/apt.conf.d/99commented": '// DPkg::Post-Invoke { "x"; };\nA "b";\n',
    "/etc/xdg/autostart/hidden.desktop": "[Desktop Entry]\nExec=x\nHidden=true\n",
  };
  const { root } = countedRoot(t, { ...running, ...idle });
  const paths = [...Object.keys({ ...running, ...idle }), "/etc/cron.d/absent"];
  assert.deepEqual(
    paths.filter((path) => new WouldRun(root).file(path).value.standing === "enabled"),
    Object.keys(running),
  );
});

test("the manual lists every place", () => {
  const manual = readFileSync(at("docs", "scan.md"), "utf8");
  for (const pattern of PLACES.flatMap((place) => place.at.split(" ")))
    assert.ok(manual.includes(`\`${pattern}\``), pattern);
});
