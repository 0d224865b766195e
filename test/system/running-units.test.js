/** Exit 0 is true of the units that run, not only of their files. */
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { until } from "../support/concurrent.js";
import { codesOf, statesOf } from "../support/scratch.js";
import {
  commandOf,
  DAEMON,
  daemon,
  onEachSystemd,
  script,
  standingOf,
  TIMER,
  WANTED,
  warningsOf,
} from "../support/units.js";

const initScript = (name, stop = `kill $(cat /run/${name}.pid)`) =>
  script(
    `### BEGIN INIT INFO\n# Provides: ${name}\n# Default-Start: 2 3 4 5\n# Default-Stop: 0 1 6\n### END INIT INFO\n` +
      `case $1 in start) sleep infinity & echo $! >/run/${name}.pid;; stop) ${stop};; esac`,
  );
const daemonLives = (box, name) => box.attempt(`ps -o stat= -p $(cat /run/${name}.pid) | grep -qv Z`).status === 0;
const unitsOf = (report, code) => warningsOf(report, code).map(({ unit }) => unit);

onEachSystemd("a retirement stops what runs, and a restore runs what came back", {
  "after a restore, a replacement of the same name has run its own ExecStop, and the old file runs"(box) {
    box.install({ "same.service": daemon(1) + WANTED, "idle.service": daemon(1), "inst@.service": daemon(1) });
    box.sh("systemctl enable --now same.service && systemctl start inst@a");
    box.mothball(0, "retire-notifier same same.service idle.service inst@.service");
    box.install({
      "same.service": `${daemon(2)}ExecStop=/bin/touch /run/new-stopped\n${WANTED}`,
      "idle.service": daemon(2),
      "inst@.service": daemon(2),
      "rider.service": `[Unit]\nBindsTo=same.service\nAfter=same.service\n${DAEMON}`,
    });
    box.sh("systemctl enable --now same.service && systemctl start idle inst@a inst@b rider");
    box.mothball(0, "restore same --replace");
    assert.deepEqual(
      ["same", "inst@a", "idle", "inst@b"].map((unit) => commandOf(box, unit)),
      ["/bin/sleep 1d", "/bin/sleep 1d", "", ""],
    );
    box.sh("test -e /run/new-stopped");
    assert.deepEqual([standingOf(box, "same"), box.states("rider"), box.failed()], ["enabled active", "active", ""]);
  },

  "a packaged unit that took the name over gives way to the restored one"(box) {
    box.install({ "over.service": daemon(1), "/usr/lib/systemd/system/over.service": daemon(2) });
    box.sh("systemctl start over");
    box.mothball(0, "retire-notifier over over.service");
    box.sh("systemctl start over");
    box.mothball(0, "restore over");
    assert.equal(commandOf(box, "over"), "/bin/sleep 1d");
  },

  "a replacement whose file stays in a partial restore keeps running"(box) {
    box.install({ "part.service": daemon(1), "/opt/part": "x" });
    box.sh("systemctl start part");
    box.mothball(0, "retire-notifier part part.service /opt/part");
    box.install({ "part.service": daemon(2) });
    const pid = box.sh("systemctl start part && systemctl show -P MainPID part");
    box.sh("rm /etc/systemd/system/.mothball-*/part.service");
    box.mothball(3, "restore part --partial");
    assert.deepEqual([existsSync(box.root.at("/opt/part")), box.sh("systemctl show -P MainPID part")], [true, pid]);
  },

  "where nothing was recorded, a restore stops nothing, and what runs then runs the restored file"(box) {
    box.install({ "blind.service": daemon(1) });
    box.sh("SYSTEMD_OFFLINE=1 mothball retire-notifier blind blind.service");
    box.install({ "blind.service": daemon(2) });
    box.sh("systemctl start blind");
    box.mothball(0, "restore blind --replace");
    assert.equal(commandOf(box, "blind"), "/bin/sleep 1d");
  },

  "a restore does not stop the unit that calls it, and says so"(box) {
    box.install({ "inner.service": DAEMON });
    box.mothball(0, "retire-notifier inner inner.service");
    box.install({
      "inner.service":
        "[Service]\nType=oneshot\nStandardOutput=file:/var/log/inner\nExecStart=mothball --json restore inner --replace\n",
    });
    box.sh("systemctl start inner");
    const report = JSON.parse(readFileSync(box.root.at("/var/log/inner"), "utf8"));
    assert.deepEqual([statesOf(report), unitsOf(report, "still-running")], [["restored"], ["inner.service"]]);
  },

  "an init script's daemon is stopped and started again, and its rc links are reported"(box) {
    box.install({ "/etc/init.d/sysv": initScript("sysv") });
    box.sh("update-rc.d sysv defaults && systemctl start sysv");
    const codes = codesOf(box.mothball(0, "retire-notifier sysv /etc/init.d/sysv"));
    assert.deepEqual([daemonLives(box, "sysv"), standingOf(box, "sysv")], [false, "absent inactive"]);
    assert.deepEqual([...new Set(codes)], ["still-needed"]);
    box.mothball(0, "restore sysv");
    assert.deepEqual([daemonLives(box, "sysv"), box.states("sysv")], [true, "active"]);
  },

  "an init script that takes over from a retired unit is named"(box) {
    box.install({ "/etc/init.d/both": initScript("both"), "both.service": DAEMON + WANTED });
    box.sh("update-rc.d both defaults && systemctl enable --now both");
    const said = warningsOf(box.mothball(0, "retire-notifier both both.service"), "unit-takes-over");
    assert.deepEqual(
      said.map(({ path }) => path),
      ["/etc/init.d/both"],
    );
  },

  "an init script whose stop fails is retired all the same, and its daemon is ended"(box) {
    box.install({ "/etc/init.d/deaf": initScript("deaf", "exit 1") });
    box.sh("systemctl start deaf");
    const [left] = warningsOf(box.mothball(0, "retire-notifier deaf /etc/init.d/deaf"), "process-ended");
    assert.deepEqual([left.pid, daemonLives(box, "deaf")], [Number(box.sh("cat /run/deaf.pid")), false]);
  },

  "any generator's unit is stopped with its source, unless it refuses or mothball runs inside it"(box) {
    const generate = `for f in /etc/made*/*; do [ -f $f ] && printf '[Unit]\\nSourcePath=%s\\n%s\\n' $f "$(cat $f)" >$1/\${f##*/}.service; done; :`;
    box.install({
      "/etc/systemd/system-generators/made": script(generate),
      "/etc/made/plain": DAEMON,
      "/etc/made/firm": `RefuseManualStop=yes\n${DAEMON}`,
      "/etc/made-too/own":
        "[Service]\nType=oneshot\nStandardOutput=file:/var/log/own\nExecStart=mothball --json retire-notifier own /etc/made-too/own\n",
    });
    box.sh("systemctl start plain firm own");
    const own = JSON.parse(readFileSync(box.root.at("/var/log/own"), "utf8"));
    assert.deepEqual([statesOf(own), unitsOf(own, "still-running")], [["retired"], ["own.service"]]);
    assert.equal(box.mothball(2, "retire-notifier made /etc/made --if-running refuse").error.unit, "firm.service");
    assert.deepEqual(unitsOf(box.mothball(0, "retire-notifier made /etc/made --if-running warn"), "still-running"), [
      "firm.service",
    ]);
    assert.equal(box.states("plain firm"), "inactive active");
    box.mothball(0, "restore made");
    assert.equal(box.states("plain firm"), "active active");
    box.mothball(0, "retire-notifier made /etc/made");
    assert.equal(box.states("plain firm"), "inactive inactive");
    box.sh("rm /etc/systemd/system-generators/made");
  },

  "a unit that is linked into a retired directory is stopped, though no target names it"(box) {
    box.install({ "/opt/suite/suite.service": DAEMON });
    box.sh("systemctl link /opt/suite/suite.service && systemctl start suite");
    box.mothball(0, "retire-notifier suite /opt/suite");
    assert.equal(box.states("suite"), "inactive");
    box.mothball(0, "restore suite");
    assert.equal(box.states("suite"), "active");
  },

  async "a unit that another upholds is stopped for good, and comes back"(box) {
    box.install({ "held.service": daemon(3), "holder.service": `[Unit]\nUpholds=held.service\n${DAEMON}` });
    box.sh("systemctl start holder held");
    assert.ok(!codesOf(box.mothball(0, "retire-notifier held held.service")).includes("still-running"));
    assert.deepEqual(
      [box.states("held holder"), box.attempt("pgrep -fx '/bin/sleep 3d'").status],
      ["inactive active", 1],
    );
    box.install({ "held.service": daemon(4) });
    box.sh("systemctl start held");
    box.mothball(0, "restore held --replace");
    assert.equal(commandOf(box, "held"), "/bin/sleep 3d");
    box.mothball(0, "retire-notifier held held.service holder.service");
    assert.deepEqual([box.states("held holder"), box.failed()], ["inactive inactive", ""]);
  },

  "a unit in a restart loop is stopped, whatever its last start came to"(box) {
    const loop = "Restart=always\nRestartSec=60\n";
    box.install({
      "mute.service": `${DAEMON}Type=notify\nTimeoutStartSec=100ms\n${loop}${WANTED}`,
      "sore.service": `[Service]\nExecStart=/bin/false\nExecStopPost=/bin/false\n${loop}${WANTED}`,
    });
    box.attempt("systemctl enable --now sore mute");
    assert.equal(box.states("mute sore"), "activating activating");
    box.mothball(0, "retire-notifier loops mute.service sore.service");
    assert.deepEqual([box.states("mute sore"), box.failed()], ["inactive inactive", ""]);
  },

  "all that the stop took down comes back, however indirectly"(box) {
    const after = (key, unit) => `[Unit]\n${key}=${unit}.service\nAfter=${unit}.service\n${DAEMON}`;
    box.install({
      "c1.service": DAEMON,
      "c2.service": after("BindsTo", "c1"),
      "c3.service": after("BindsTo", "c2"),
      "c4.service": after("Requires", "c3"),
      "c5.service": after("PartOf", "c4"),
      "c6.service": after("BindsTo", "c2"),
      "c1.timer": TIMER,
    });
    const all = "c1 c2 c3 c4 c5 c1.timer";
    box.sh(`systemctl start ${all}`);
    box.mothball(0, "retire-notifier chain c1.service");
    assert.equal(box.states("c1 c2 c3 c4 c5"), "inactive inactive inactive inactive inactive");
    box.mothball(0, "restore chain");
    assert.deepEqual([box.states(`${all} c6`), box.failed()], [`${"active ".repeat(6)}inactive`, ""]);
  },

  async "a stop that sets off OnFailure= or OnSuccess= says so"(box) {
    box.install({
      "busy.service": `[Unit]\nOnFailure=alarm.service\nOnSuccess=never.service\n${DAEMON}Type=oneshot\n`,
      "calm.service": `[Unit]\nOnFailure=never.service\nOnSuccess=cheer.service\n${DAEMON}`,
      ...Object.fromEntries(
        ["alarm", "cheer", "never"].map((name) => [`${name}.service`, "[Service]\nExecStart=/bin/touch /run/%N\n"]),
      ),
    });
    box.sh("systemctl start calm && systemctl start --no-block busy");
    await until(() => commandOf(box, "busy") !== "");
    const said = warningsOf(box.mothball(0, "retire-notifier hooks busy.service calm.service"), "stop-triggered");
    assert.deepEqual(said.map(({ message }) => /(\w+\.service)\.$/.exec(message)[1]).sort(), [
      "alarm.service",
      "cheer.service",
    ]);
    await until(() => box.attempt("test -e /run/alarm -a -e /run/cheer").status === 0);
    box.sh("test ! -e /run/never");
  },

  "a named unit whose packaged file stays is still-running, or refused"(box) {
    box.install({ "/usr/lib/systemd/system/vendor.service": DAEMON });
    assert.deepEqual(unitsOf(box.mothball(0, "retire-notifier vendor vendor.service"), "still-running"), []);
    box.sh("systemctl start vendor");
    assert.match(box.mothball(2, "retire-notifier vendor vendor.service").error.next, /--successor.*--mask/);
    assert.deepEqual(
      unitsOf(box.mothball(0, "retire-notifier vendor vendor.service --if-running warn"), "still-running"),
      ["vendor.service"],
    );
    assert.equal(
      box.mothball(2, "retire-notifier vendor vendor.service --if-running refuse").error.code,
      "still-running",
    );
    box.sh("rm /usr/lib/systemd/system/vendor.service && systemctl daemon-reload");
    assert.deepEqual(unitsOf(box.mothball(0, "retire-notifier vendor vendor.service"), "still-running"), [
      "vendor.service",
    ]);
    assert.equal(box.states("vendor"), "active");
  },

  "a masked unit is stopped though another upholds it, and runs again after a restore"(box) {
    box.install({
      "/usr/lib/systemd/system/shut.service": DAEMON,
      "prop.service": `[Unit]\nUpholds=shut.service\n${DAEMON}`,
    });
    box.sh("systemctl start prop shut");
    assert.deepEqual(unitsOf(box.mothball(0, "retire-notifier shut --mask shut.service"), "still-running"), []);
    assert.equal(standingOf(box, "shut"), "masked inactive");
    box.mothball(0, "restore shut");
    assert.equal(standingOf(box, "shut"), "static active");
  },

  "a unit that policy-rc.d protects is still-running, and its processes are not ended"(box) {
    box.install({ "kept.service": "[Service]\nExecStart=/opt/kept\n", "/opt/kept": script("sleep infinity") });
    const pid = box.sh("systemctl start kept && systemctl show -P MainPID kept");
    box.root.plant({ "/usr/sbin/policy-rc.d": script("exit 101") });
    const report = box.mothball(0, "retire-notifier kept kept.service /opt/kept --if-running stop");
    box.sh("rm /usr/sbin/policy-rc.d");
    assert.deepEqual(unitsOf(report, "still-running"), ["kept.service"]);
    box.mothball(0, "restore kept");
    assert.equal(box.sh("systemctl show -P MainPID kept"), pid);
  },

  "an empty unit file is a mask and stays, and units in system.control and system.attached are retired"(box) {
    box.install({
      "void.service": "",
      "/usr/lib/systemd/system/void.service": DAEMON,
      "/etc/systemd/system.control/control.service": DAEMON,
      "/etc/systemd/system.attached/attached.service": DAEMON,
    });
    box.sh("systemctl start control attached");
    const report = box.mothball(0, "retire-notifier odd void.service control.service attached.service");
    assert.ok(codesOf(report).includes("mask-stays"));
    assert.deepEqual(
      ["void", "control", "attached"].map((unit) => box.sh(`systemctl show -P LoadState ${unit}`) + box.states(unit)),
      ["maskedinactive", "not-foundinactive", "not-foundinactive"],
    );
  },

  "while systemd cannot reload, the files still come back, and recover starts the units once it can"(box) {
    box.install({ "ill.service": DAEMON, "/run/ill": null });
    box.sh("systemctl start ill && cp /usr/bin/systemctl /usr/bin/systemctl.real");
    box.root.plant({ "/opt/failing": script('case "$*" in *daemon-reload*) exit 1;; esac; exec systemctl.real "$@"') });
    box.sh("mount --bind /opt/failing /usr/bin/systemctl");
    const [retired, restored] = ["retire-notifier ill ill.service", "restore ill"].map((args) =>
      box.attempt(`mothball ${args}`),
    );
    box.sh("umount /usr/bin/systemctl");
    assert.deepEqual([retired.status, restored.status], [3, 3], restored.output);
    assert.equal(readFileSync(box.root.at("/etc/systemd/system/ill.service"), "utf8"), DAEMON);
    box.mothball(0, "recover");
    assert.deepEqual([box.states("ill"), statesOf(box.mothball(0, "status ill"))], ["active", ["restored"]]);
  },

  async "recovery at boot starts no target that refuses it, and so warns of nothing"(box) {
    box.install({
      "passive.target": "[Unit]\nRefuseManualStart=yes\nAfter=sysinit.target\n",
      "early.service": `${DAEMON}[Install]\nWantedBy=passive.target\n`,
      "multi-user.target.wants/passive.target": { link: "../passive.target" },
    });
    box.sh("systemctl enable early");
    box.attempt(
      "strace -o /dev/null -e inject=renameat2:signal=KILL:when=5 mothball retire-notifier early early.service",
    );
    assert.equal(existsSync(box.root.at("/etc/systemd/system/passive.target.wants/early.service")), false);
    await box.cutPower();
    await box.boot();
    const log = await until(() => /.*interrupted.*/s.exec(box.sh("journalctl -b -u mothball-recover -o cat"))?.[0]);
    assert.doesNotMatch(log, /warning/);
    assert.equal(box.states("early mothball-recover"), "active active");
  },
});
