/** An account with no sudo, its user manager and the real crontab program. */

import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { at } from "../../scripts/project.js";
import { Account, lineFor } from "../support/account.js";
import { until } from "../support/concurrent.js";
import { CONTAINER, Container } from "../support/container.js";
import { testWith } from "../support/needs.js";
import { codesOf, pathsOf } from "../support/scratch.js";
import { commandOf, DAEMON, daemon, messageOf, onEachSystemd, script, WANTED } from "../support/units.js";

const OTHERS = "# mine \t\nMAILTO=me\n5 4 * * *\t/bin/echo caf\u00e9 \\%d\n";

const TIMER = `set -e; units=~/.config/systemd/user; mkdir -p "$units"
printf '[Service]\\nType=oneshot\\nExecStart=/bin/true\\n' >"$units/poll.service"
printf '[Timer]\\nOnCalendar=hourly\\n[Install]\\nWantedBy=timers.target\\n' >"$units/poll.timer"`;

const setCrontab = (account, text) => {
  account.box.root.plant({ "/srv/crontab": text });
  account.sh("crontab /srv/crontab");
};
const crontabOf = (account) => account.attempt("crontab -l").stdout;

testWith(
  CONTAINER,
  "an account migrates from its crontab, upgrades, survives a broken release and a power cut, and rolls back",
  async (t) => {
    const box = await new Container(t).boot();
    const ann = new Account(box, "ann", { home: "/home/Ann 100% at home" });
    box.root.plant({ "/srv/timer": script(TIMER) });
    box.sh(
      "chmod 711 /home; mkdir /srv/dist; mv /usr/bin/mothball /srv/dist; rm /usr/lib/systemd/system/sysinit.target.wants/mothball-*",
    );
    const installing = /^install -D .*~\/\.local\/bin.*$/m.exec(readFileSync(at("README.md"), "utf8"))[0];
    ann.sh(`cd /srv && ${installing} && mkdir ~/bin && install /bin/true ~/bin/poll`);
    setCrontab(ann, `${OTHERS}0 * * * * ~/bin/poll\n`);

    const migration = "run poll ~/bin/poll --successor 'cron:~/bin/poll=poll.timer'";
    const before = ann.picture();
    const preview = ann.mothball(0, `${migration} --dry-run -- /srv/timer`);
    assert.deepEqual(
      [pathsOf(preview), ann.picture(), existsSync(box.root.at(`${ann.home}/.local/state`))],
      [[`${ann.home}/bin/poll`, "/var/spool/cron/crontabs/ann"], before, false],
    );
    assert.equal(ann.mothball(1, `${migration} -- false`).error.code, "command-failed");
    assert.deepEqual([crontabOf(ann), ann.picture()], [`${OTHERS}0 * * * * ~/bin/poll\n`, before]);
    const migrated = ann.mothball(0, `${migration} -- /srv/timer`);
    assert.deepEqual(
      [crontabOf(ann), ann.sh("ctl is-enabled poll.timer; ctl is-active poll.timer")],
      [OTHERS, "enabled\nactive"],
    );
    for (const { parkedAt } of migrated.transactions[0].entries) assert.ok(existsSync(box.root.at(parkedAt)), parkedAt);
    assert.equal(ann.sh("stat -c %a ~/.local/state/mothball"), "700");

    const upgrade = (status, how) => ann.mothball(status, `${lineFor("acme")} -- /srv/install ${how}`);
    const expectVersion = (version) =>
      assert.deepEqual(
        [
          ann.service("acme"),
          crontabOf(ann),
          ann.sh("ctl list-units --failed --plain --no-legend; find . -name 'mothball-rescue*'"),
        ],
        [`enabled /bin/sleep ${version}d 0d`, OTHERS, ""],
      );
    const isSettled = () =>
      ann.sh("ls ~/.local/state/mothball/pending; ctl list-units --plain --no-legend 'mothball-*'") === "";
    for (const version of [1, 2]) {
      assert.deepEqual(
        upgrade(0, version).warnings.filter(({ code }) => code !== "target-absent" && code !== "nothing-to-do"),
        [],
      );
      expectVersion(version);
    }
    for (const how of ["broken", "fail"]) {
      upgrade(1, `3 ${how}`);
      expectVersion(2);
    }
    ann.attempt(`mothball ${lineFor("acme")} -- /srv/install 3 kill`);
    await until(isSettled);
    expectVersion(2);

    ann.sh(`setsid mothball ${lineFor("acme")} -- /srv/install 3 hang >/dev/null 2>&1 &`);
    await until(() => existsSync(box.root.at(`${ann.home}/hanging`)));
    await box.cutPower().then(() => box.boot());
    await until(
      () => box.states(`user@${ann.uid}`) === "active" && ann.sh("ctl is-system-running --wait") === "running",
    );
    expectVersion(2);

    ann.mothball(0, "rollback acme");
    expectVersion(1);
    assert.deepEqual(
      ann.mothball(0, "status").inService.map(({ version }) => version),
      [1, 1],
    );
    assert.equal(ann.mothball(0, "diff acme 1 2").diff.files.length, 1);
    for (const line of ["verify", "doctor", "history acme", "gc --older-than 1d", "uninstall acme"])
      ann.mothball(0, line);
    assert.equal(ann.service("acme"), "");
    ann.mothball(0, "restore acme");
    expectVersion(1);
    ann.mothball(0, "restore poll --sealed");
    assert.equal(crontabOf(ann), `${OTHERS}0 * * * * ~/bin/poll\n`);
  },
);

onEachSystemd("without root", {
  "a user unit is renamed, and its drop-in's token goes along"(box) {
    const tom = new Account(box, "tom");
    tom.mothball(0, `${lineFor("acme")} -- /srv/install 1`);
    tom.sh(
      `cd .config/systemd/user; mkdir -m 700 acme.service.d; (umask 77; printf '[Service]\\nEnvironment=TOKEN=7\\n' >acme.service.d/token.conf)`,
    );
    const renaming = "run acme --guard ~/.local/share/acme --successor acme.service=acmed.service -- /srv/install";
    tom.mothball(1, `${renaming} 2 broken`, "UNIT=acmed");
    assert.deepEqual([tom.service("acme"), tom.service("acmed")], ["enabled /bin/sleep 1d 7d", ""]);
    tom.mothball(0, `${renaming} 2`, "UNIT=acmed");
    assert.deepEqual([tom.service("acme"), tom.service("acmed")], ["", "enabled /bin/sleep 2d 7d"]);
    assert.equal(tom.sh("cd .config/systemd/user; stat -c %a acmed.service.d acmed.service.d/*"), "700\n600");
  },

  "a user service upgrades itself from inside its unit, and the broken version is taken back"(box) {
    const sam = new Account(box, "sam");
    sam.mothball(0, `${lineFor("acme")} -- /srv/install 1`);
    const updating = `[ -e ~/done ] || { : >~/done; sleep 0.2; mothball ${lineFor("acme")} --settle 0.3 -- /srv/install 2 broken >~/log 2>&1; echo $? >~/status; } &`;
    box.root.plant({ "/srv/updating": script(`${updating}\nexec /bin/sleep 1d 0d`) });
    sam.sh("cp /srv/updating .local/share/acme/daemon; ctl restart acme");
    const ended =
      'for i in $(seq 300); do mothball history acme | grep -q fail && [ -z "$(ls .local/state/mothball/pending)" ] && exit; sleep 0.1; done; cat log; exit 1';
    sam.sh(ended);
    assert.equal(sam.service("acme"), "enabled /bin/sleep 1d 0d");
  },

  "a crontab that is edited while the old unit stops, or during a failed install, keeps those edits"(box) {
    const eve = new Account(box, "eve");
    const append = (line) => `{ crontab -l; echo '${line}'; } | crontab -`;
    box.root.plant({ "/srv/meddle": script(append("@daily /bin/echo meanwhile")) });
    eve.sh(
      `mkdir -p bin .config/systemd/user; install /bin/true bin/job; printf '${DAEMON}ExecStop=/srv/meddle\\n' >.config/systemd/user/old.service; ctl start old`,
    );
    setCrontab(eve, `@daily ~/bin/job\n${OTHERS}`);
    assert.ok(eve.mothball(0, "scan ~/bin/job").plan.cronLines);
    eve.mothball(0, "retire-notifier old old.service '~/bin/job' --cron-lines");
    assert.equal(crontabOf(eve), `${OTHERS}@daily /bin/echo meanwhile\n`);
    eve.sh(append("@weekly /bin/echo later"));
    eve.mothball(0, "restore old");
    const whole = `@daily ~/bin/job\n${OTHERS}@daily /bin/echo meanwhile\n@weekly /bin/echo later\n`;
    assert.equal(crontabOf(eve), whole);
    eve.mothball(1, `${lineFor("acme")} -- sh -c '/srv/meddle; /srv/install 1 fail'`);
    assert.equal(crontabOf(eve), `${whole}@daily /bin/echo meanwhile\n`);
  },

  "without a manager, files and cron work, and a unit is refused with the cause"(box) {
    box.sh("mkdir /srv/homes; mount -t tmpfs none /srv/homes");
    const bob = new Account(box, "bob", { home: "/srv/homes/bob", lingers: false });
    const before = bob.picture();
    const { error } = bob.mothball(2, `${lineFor("acme")} -- /srv/install 1`);
    assert.deepEqual(
      [error.code, /loginctl enable-linger bob$/.test(error.next), bob.picture()],
      ["no-user-manager", true, before],
    );
    const failed = bob.mothball(1, "run acme --guard ~/.local/share/acme -- /srv/install 1 fail");
    assert.match(messageOf(failed, "no-boot-recovery"), /bob does not linger/);
    assert.deepEqual([bob.attempt("crontab -l").status, bob.attempt("ls .local/share/acme").status], [1, 2]);
    setCrontab(bob, "@daily /opt/job\n");
    bob.mothball(0, "retire-notifier job cron:/opt/job", "XDG_STATE_HOME=$HOME/state");
    assert.equal(crontabOf(bob), "");
    bob.mothball(0, "restore job", "XDG_STATE_HOME=$HOME/state");
    assert.equal(crontabOf(bob), "@daily /opt/job\n");
    assert.equal(bob.mothball(3, "doctor").checks.find(({ ok }) => !ok).name, "boot-unit");

    box.root.plant({ "/etc/cron.deny": "bob\n" });
    assert.match(bob.mothball(2, "retire-notifier job cron:/opt/job").error.message, /crontab program does not show/);
    bob.mothball(0, "run files --guard ~/files -- touch files");
  },

  "what an account may not change is refused, and nothing is written"(box) {
    const kim = new Account(box, "kim");
    box.root.plant({
      "/opt/theirs/program": "one",
      "/etc/cron.d/theirs": "@daily root true\n",
      "/home/kim/mixed/roots": "one",
    });
    box.sh("chown kim /home/kim/mixed");
    for (const line of [
      "retire-notifier a /opt/theirs",
      "retire-notifier a /etc/cron.d/theirs",
      "retire-notifier a '~root/.profile'",
      "run a /opt/theirs -- touch ran",
      "run a --guard /opt/theirs -- touch ran",
      "run a --guard /opt/absent -- touch ran",
      "run a --guard ~/mixed -- touch ran",
      "run a --data /opt/theirs -- touch ran",
      "run a --successor a.service=/etc/systemd/system/a.service -- touch ran",
    ])
      assert.equal(kim.mothball(2, line).error.code, "protected-path", line);
    assert.equal(kim.sh("ls -d ran .local 2>/dev/null; :"), "");
    assert.match(messageOf(kim.mothball(0, "retire-notifier a cron.service"), "target-absent"), /The system has one/);
  },

  "root and an account use one NAME without meeting, and root takes nothing from the account's folders"(box) {
    const joe = new Account(box, "joe");
    box.install({ "same.service": daemon(9) + WANTED });
    box.sh("systemctl enable --now same");
    joe.mothball(0, `${lineFor("same")} -- /srv/install 1`, "NAME=same");
    joe.sh(
      `mkdir -p .config/mothball/notifiers.d; echo '{"schemaVersion":1,"units":["same.service"]}' >.config/mothball/notifiers.d/planned.json`,
    );
    assert.equal(commandOf(box, "same"), "/bin/sleep 9d");
    const inherited = "HOME=/home/joe XDG_STATE_HOME=/home/joe/.local/state XDG_CONFIG_HOME=/home/joe/.config";
    const traced = box.attempt(`${inherited} strace -f -y -o /tmp/trace mothball retire-notifier planned`);
    assert.deepEqual([traced.status, box.attempt("grep /home/joe /tmp/trace").stdout], [2, ""]);
    box.mothball(0, "retire-notifier same same.service");
    assert.equal(joe.service("same"), "enabled /bin/sleep 1d 0d");
    assert.ok(!codesOf(joe.mothball(0, "retire-notifier planned --mask same.service")).includes("no-boot-recovery"));
    assert.equal(joe.service("same"), "masked");
    assert.ok(box.mothball(0, "doctor").ok && joe.mothball(0, "doctor").ok);
    joe.mothball(0, "restore planned");
    assert.deepEqual([joe.service("same"), commandOf(box, "same")], ["enabled /bin/sleep 1d 0d", ""]);
  },
});
