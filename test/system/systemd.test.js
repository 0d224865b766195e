/** With a real systemd running. */
import assert from "node:assert/strict";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { until } from "../support/concurrent.js";
import { codesOf, statesOf } from "../support/scratch.js";
import { DAEMON, logIn, messageOf, onEachSystemd, systemctlOf, TIMER, WANTED } from "../support/units.js";

const killedAt = (rename, args) =>
  `strace -o /dev/null -e inject=renameat2:signal=KILL:when=${rename} mothball ${args}; test $? = 137`;

const SITUATIONS = {
  async "an active timer and its job are stopped, triggers first and with ExecStop; restore starts the timer and not the job"(
    box,
  ) {
    box.install({
      "job.timer": TIMER,
      "job.service":
        "[Service]\nType=oneshot\nExecStart=/usr/local/bin/job start\nExecStopPost=/usr/local/bin/job stop\n",
      "idle.service": DAEMON,
      "/usr/local/bin/job": {
        mode: 0o755,
        text: '#!/bin/sh\necho "$1 $(systemctl is-active job.timer)" >>/var/log/job\n[ "$1" = stop ] || exec sleep infinity\n',
      },
    });
    const log = () => readFileSync(box.root.at("/var/log/job"), "utf8");
    box.sh("systemctl enable --now job.timer && systemctl start --no-block job.service");
    await until(() => existsSync(box.root.at("/var/log/job")) && log() !== "");
    const retire = "retire-notifier job job.timer job.service idle.service /usr/local/bin/job";
    box.mothball(0, `${retire} --dry-run`);
    assert.equal(box.states("job.timer job.service"), "active activating");
    assert.deepEqual(codesOf(box.mothball(0, retire)), []);
    assert.deepEqual(
      [box.states("job.timer job.service"), box.sh("systemctl show -P LoadState job.timer"), box.failed()],
      ["inactive inactive", "not-found", ""],
    );
    box.mothball(0, "restore job");
    assert.deepEqual(
      [box.states("job.timer job.service idle.service"), box.sh("systemctl is-enabled job.timer")],
      ["active inactive inactive", "enabled"],
    );
    assert.deepEqual([log(), box.failed()], ["start active\nstop inactive\n", ""]);
  },

  "sockets, paths and instances are stopped and started in a handful of calls, with a clean environment and no lock"(
    box,
  ) {
    const instances = Array.from({ length: 12 }, (_, number) => `many@${number}.service`);
    const all = ["many.socket", "many.path", "many.service", ...instances].join(" ");
    box.install({
      "many@.service": DAEMON,
      "many.service": DAEMON,
      "many.socket": "[Socket]\nListenStream=/run/many\n",
      "many.path": "[Path]\nPathExists=/run/never\n",
    });
    box.sh(`systemctl start many.socket && systemctl start ${all}`);
    box.sh(
      "SECRET=1 PATH=/nowhere /usr/bin/strace -f -v -y -s 999 -o /var/log/calls -e trace=execve,close /usr/bin/mothball retire-notifier many many.service many@.service many.socket many.path",
    );
    const calls = readFileSync(box.root.at("/var/log/calls"), "utf8")
      .split("\n")
      .filter((line) => line.includes("execve("))
      .slice(1);
    assert.ok(
      calls.length <= 9 &&
        calls.every((line) => /execve\("\/usr\/bin\/systemctl", \[.*"--"[\],]/.test(line) && !line.includes("SECRET")),
      calls.join("\n"),
    );
    assert.equal(calls.filter((line) => line.includes("daemon-reload")).length, 1);
    assert.deepEqual([box.states(all), box.failed()], [Array(15).fill("inactive").join(" "), ""]);
    box.mothball(0, "restore many");
    assert.equal(box.states(all), Array(15).fill("active").join(" "));
  },

  async "a stop that hangs, fails or is refused puts everything back, with exit 1"(box) {
    for (const [name, setting] of Object.entries({
      hangs: "ExecStop=/bin/sleep infinity\nTimeoutStopSec=1\n",
      fails: "ExecStop=/bin/false\n",
      refuses: "[Unit]\nRefuseManualStop=yes\n",
    })) {
      box.install({ [`${name}.timer`]: TIMER, [`${name}.service`]: DAEMON + setting });
      box.sh(`systemctl enable --now ${name}.timer && systemctl start ${name}.service`);
      const report = box.mothball(1, `retire-notifier ${name} ${name}.timer ${name}.service`);
      assert.deepEqual([report.error.code, report.changed, statesOf(report)], ["stop-failed", false, ["rolled-back"]]);
      assert.deepEqual(
        [box.states(`${name}.timer ${name}.service`), box.sh(`systemctl is-enabled ${name}.timer`), box.failed()],
        ["active active", "enabled", ""],
      );
    }
  },

  "when a packaged unit takes over, the report says whether it is enabled and running; it is itself never stopped"(
    box,
  ) {
    box.install({
      "app.service": DAEMON + WANTED,
      "/usr/lib/systemd/system/app.service": DAEMON + WANTED,
      "/opt/app-script": "x",
    });
    box.sh("systemctl enable --now app.service");
    assert.match(
      messageOf(box.mothball(0, "retire-notifier app app.service"), "unit-takes-over"),
      /lib\/systemd\/system\/app\.service now provides app\.service\. It is disabled and not running/,
    );
    box.sh("systemctl enable --now app.service");
    const pid = box.sh("systemctl show -P MainPID app.service");
    box.mothball(0, "retire-notifier app2 app.service /opt/app-script");
    assert.equal(box.sh("systemctl show -P MainPID app.service"), pid);
  },

  "a unit that requires the retired one keeps running, and one bound to it is started again"(box) {
    box.install({
      "base.service": DAEMON,
      "user.service": `[Unit]\nRequires=base.service\n${DAEMON}`,
      "bound.service": `[Unit]\nBindsTo=base.service\nAfter=base.service\n${DAEMON}`,
    });
    box.sh("systemctl start user.service bound.service");
    assert.ok(codesOf(box.mothball(0, "retire-notifier base base.service")).includes("still-needed"));
    assert.equal(box.states("base.service user.service bound.service"), "inactive active inactive");
    box.mothball(0, "restore base");
    assert.equal(box.states("base.service user.service bound.service"), "active active active");
  },

  "a linked unit, and a running one whose file is already gone, are stopped too"(box) {
    box.install({ "/opt/linked/linked.service": DAEMON + WANTED, "ghost.service": DAEMON + WANTED });
    box.sh(
      "systemctl enable --now /opt/linked/linked.service ghost.service && rm /etc/systemd/system/ghost.service && systemctl daemon-reload",
    );
    box.mothball(0, "retire-notifier linked linked.service ghost.service");
    assert.deepEqual([box.states("linked.service ghost.service"), box.failed()], ["inactive inactive", ""]);
  },

  "under policy-rc.d, in a chroot or with --root, files move and no service is touched; the report says why"(box) {
    box.install({
      "quiet.timer": TIMER,
      "quiet.service": DAEMON,
      "/mnt/whole": null,
      "/mnt/image/etc/systemd/system/quiet.timer": TIMER,
    });
    box.sh("systemctl enable --now quiet.timer");
    const since = () => box.sh("systemctl show -p ActiveState -p ActiveEnterTimestampMonotonic quiet.timer");
    const before = since();
    const untouched = (prefix, flags, reason) => {
      for (const args of ["retire-notifier quiet quiet.timer quiet.service", "restore quiet"]) {
        const report = JSON.parse(box.sh(`${prefix} mothball --json ${args} ${flags}`));
        assert.match(messageOf(report, "services-left-alone"), reason);
        assert.deepEqual([report.changed, since()], [true, before]);
      }
    };
    untouched("", "--root /mnt/image", /root is not \//);
    box.root.plant({
      "/usr/bin/in-chroot": {
        mode: 0o755,
        text: '#!/bin/sh\nset -e\nmkdir -p /run/jail\nmount -t tmpfs none /run/jail\ncd /run/jail\nmkdir usr etc var run proc tmp\nfor d in usr etc var proc; do mount --rbind /$d $d; done\nmkdir run/systemd\nmount --bind /run/systemd run/systemd\ncp -P /bin /lib* .\nexec chroot . "$@"\n',
      },
    });
    untouched("unshare --mount in-chroot", "", /chroot/);
    box.root.plant({
      "/usr/sbin/policy-rc.d": {
        mode: 0o755,
        text: "#!/bin/sh\nls -l /proc/$$/fd >>/var/log/policy\nsleep 600 &\nexit 101\n",
      },
    });
    untouched("", "--wait 0", /policy-rc\.d forbids/);
    assert.doesNotMatch(readFileSync(box.root.at("/var/log/policy"), "utf8"), /mothball|\/etc/);
    box.sh("sed -i s/101/104/ /usr/sbin/policy-rc.d");
    box.mothball(0, "retire-notifier quiet quiet.timer quiet.service");
    rmSync(box.root.at("/usr/sbin/policy-rc.d"));
    assert.equal(box.states("quiet.timer"), "inactive");
  },

  "called from inside the unit being retired, it refuses"(box) {
    box.install({
      "self.service":
        "[Service]\nType=oneshot\nSuccessExitStatus=2\nStandardOutput=file:/var/log/self\nExecStart=mothball --json retire-notifier self self.service\n",
    });
    box.sh("systemctl start self.service");
    assert.equal(JSON.parse(readFileSync(box.root.at("/var/log/self"), "utf8")).error.code, "inside-unit");
    assert.deepEqual(box.mothball(0, "status self").transactions, []);
  },

  "user units are stopped and started in each manager that they belong to, and in no other"(box) {
    const own = (user, name) => `/home/${user}/.config/systemd/user/${name}`;
    box.sh("useradd -m ann && useradd -m bob");
    box.install({
      "/etc/systemd/user/shared.service": `${DAEMON}[Install]\nWantedBy=default.target\n`,
      [own("ann", "mine.service")]: DAEMON,
      [own("bob", "mine.service")]: DAEMON,
    });
    for (const user of ["ann", "bob"]) {
      logIn(box, user);
      box.sh(`${systemctlOf(user)} enable --now shared.service && ${systemctlOf(user)} start mine.service`);
    }
    const states = () =>
      ["ann", "bob"].map(
        (user) => box.states("shared.service mine.service", systemctlOf(user)) + box.failed(systemctlOf(user)),
      );
    assert.equal(
      box.mothball(0, `retire-notifier users /etc/systemd/user/shared.service ${own("ann", "mine.service")}`)
        .transactions[0].entries.length,
      4,
    );
    assert.deepEqual(states(), ["inactive inactive", "inactive active"]);
    assert.equal(box.sh(`${systemctlOf("bob")} show -P LoadState shared.service`), "not-found");
    box.mothball(0, "restore users");
    assert.deepEqual(states(), ["active active", "active active"]);
  },

  "recover starts what a killed retire had stopped, and reloads after one that was killed past its commit"(box) {
    box.install({ "crash.timer": TIMER, "crash.service": DAEMON });
    box.sh("systemctl enable --now crash.timer");
    const retire = "retire-notifier crash crash.timer crash.service";
    box.sh(killedAt(5, retire));
    assert.equal(box.states("crash.timer"), "inactive");
    box.mothball(0, "recover");
    assert.equal(box.states("crash.timer"), "active");
    // Wanted by an active target, the timer stays loaded until a reload. The sync is the commit's.
    box.sh(`strace -o /dev/null -e inject=fsync:signal=KILL:when=13 mothball ${retire}; test $? = 137`);
    assert.deepEqual(
      [statesOf(box.mothball(3, "status crash")).at(-1), box.sh("systemctl show -P LoadState crash.timer")],
      ["retired", "loaded"],
    );
    box.mothball(0, "recover");
    assert.deepEqual([box.sh("systemctl show -P LoadState crash.timer"), box.failed()], ["not-found", ""]);
  },

  "doctor finds nothing wrong"(box) {
    assert.match(
      box.mothball(0, "doctor").checks.find(({ name }) => name === "systemd").detail,
      /version \d+.* answers/,
    );
  },

  async "after a power failure in the middle of a retire, the next boot repairs it and the timer fires in that boot"(
    box,
  ) {
    const timer = "[Timer]\nOnActiveSec=1ms\nAccuracySec=1ms\n[Install]\nWantedBy=timers.target\n";
    const service = "[Service]\nType=oneshot\nExecStart=/bin/touch /run/%N-ran\n";
    box.install({ "boot.timer": timer, "boot.service": service, "asleep.timer": timer, "asleep.service": service });
    box.sh("systemctl enable --now boot.timer && systemctl enable asleep.timer");
    box.sh(killedAt(9, "retire-notifier boot boot.timer boot.service asleep.timer asleep.service"));
    assert.equal(existsSync(box.root.at("/etc/systemd/system/boot.timer")), false);
    await box.cutPower();
    await box.boot();
    await until(() => box.attempt("test -e /run/boot-ran -a -e /run/asleep-ran").status === 0);
    assert.deepEqual(
      [statesOf(box.mothball(0, "status boot")), box.states("mothball-recover boot.timer"), box.failed()],
      [["rolled-back"], "active active", ""],
    );
    await box.cutPower();
    await box.boot();
    assert.equal(
      box.sh("systemctl show -P ConditionResult -P ExecMainPID mothball-recover").split("\n").sort().join(),
      "0,no",
    );
  },
};

onEachSystemd("units stop and start with their files", SITUATIONS);
