/** With no option given, the exit code is true of what runs. */
import assert from "node:assert/strict";
import { until } from "../support/concurrent.js";
import { codesOf, statesOf } from "../support/scratch.js";
import {
  commandOf,
  DAEMON,
  daemon,
  messageOf,
  onEachSystemd,
  script,
  standingOf,
  TIMER,
  WANTED,
} from "../support/units.js";

const packaged = (name) => `/usr/lib/systemd/system/${name}`;
const marking = (name) => `[Service]\nType=oneshot\nExecStart=/bin/sh -c 'echo >>/run/${name}'\n`;
const runsOf = (box, name) => Number(box.attempt(`wc -l </run/${name}`).stdout);

function replacing(box, name, successor, verb = "enable --now") {
  box.install({ [`${name}.service`]: daemon(1) + WANTED, ...successor });
  box.sh(`systemctl --no-reload ${verb} ${name}`);
  return `${name} ${name}.service --successor ${name}.service=${name}2.service`;
}

onEachSystemd("exactly one notifier is in service", {
  async "a loop outlives a failed install, and is ended before a handover, although its path has been filled again"(
    box,
  ) {
    const perl = { mode: 0o755, text: "#!/usr/bin/perl\nsleep;\n" };
    box.root.plant({ "/opt/loop": script("while :; do sleep 1; done"), "/opt/idle": perl, "/opt/next": perl });
    box.sh("for p in loop idle; do setsid /opt/$p </dev/null >/dev/null 2>&1 & done");
    const loops = () => box.attempt("ps -o stat= -C loop,idle | grep -cv Z").stdout.trim();
    await until(() => loops() === "2");
    const run = `run ${replacing(box, "boot", { "boot2.service": daemon(2) + WANTED })} /opt/loop /opt/idle --`;
    assert.deepEqual([codesOf(box.mothball(1, `${run} false`)), loops()], [["put-back"], "2"]);
    box.mothball(0, `${run} cp /opt/next /opt/idle`);
    assert.deepEqual([loops(), standingOf(box, "boot2")], ["0", "enabled active"]);
  },

  "a unit that stays, and whose program is ended, runs again once a restore or the replacement provides that"(box) {
    const loop = (days) => script(`while :; do sleep ${days}d; done`);
    box.root.plant({ "/opt/hosted": loop(1), "/srv/hosted": loop(2) });
    box.install({ "host.service": "[Service]\nExecStart=/usr/bin/flock /run/host.lock /opt/hosted\n" });
    box.sh("systemctl start host; until pgrep -f '^sleep 1d'; do sleep 0.05; done");
    assert.match(
      messageOf(box.mothball(0, "retire-notifier hosted /opt/hosted"), "process-ended"),
      /starts host.service again/,
    );
    assert.notEqual(box.states("host"), "active");
    assert.deepEqual([codesOf(box.mothball(0, "restore hosted")), box.states("host")], [[], "active"]);
    box.mothball(0, "run hosted /opt/hosted -- cp /srv/hosted /opt");
    assert.match(box.sh("systemctl status host"), /sleep 2d/);
    box.sh("systemctl stop host");
  },

  "a successor that nothing would start fails the run, and one that its package enables takes over"(box) {
    const args = replacing(box, "bare", { [packaged("bare2.service")]: DAEMON });
    assert.match(box.mothball(1, `run ${args} -- true`).error.message, /no \[Install\] section/);
    assert.deepEqual([standingOf(box, "bare"), box.states("bare2")], ["enabled active", "inactive"]);
    box.root.plant({ [packaged("multi-user.target.wants/bare2.service")]: { link: "../bare2.service" } });
    box.mothball(0, `run ${args} -- true`);
    assert.equal(box.states("bare bare2"), "inactive active");
  },

  "a package's successor that fails leaves the old notifier in service, and the next upgrade tries again"(box) {
    const args = replacing(box, "pkg", {});
    const call = (when, action) =>
      box.attempt(
        `DPKG_MAINTSCRIPT_PACKAGE=pkg DPKG_MAINTSCRIPT_NAME=${when} mothball maintscript ${args} -- ${action}`,
      );
    const upgrade = (from, text) => {
      assert.equal(call("preinst", `upgrade ${from} ${from + 1}`).status, 0);
      box.root.plant({ [packaged("pkg2.service")]: text + WANTED });
      for (const _ of ["once", "again"]) assert.equal(call("postinst", `configure ${from}`).status, 0);
      return [standingOf(box, "pkg"), standingOf(box, "pkg2"), statesOf(box.mothball(0, "status pkg")).at(-1)];
    };
    assert.deepEqual(upgrade(1, "[Service]\nExecStart=/bin/false\n"), [
      "enabled active",
      "disabled inactive",
      "restored",
    ]);
    assert.deepEqual(upgrade(2, DAEMON), ["absent inactive", "enabled active", "sealed"]);
  },

  "a restore whose unit will not start exits 3 until it does"(box) {
    box.install({ "weak.service": "[Service]\nExecStart=/opt/weak\n", "/opt/weak": script("exec sleep 1d") });
    box.sh("systemctl start weak && mothball retire-notifier weak weak.service && mv /opt/weak /opt/gone");
    for (const command of ["restore weak", "restore weak", "recover"])
      assert.equal(box.mothball(3, command).error.code, "start-failed");
    assert.deepEqual(statesOf(box.mothball(3, "status weak")), ["restored"]);
    box.sh("mv /opt/gone /opt/weak");
    box.mothball(0, "recover");
    assert.deepEqual([box.states("weak"), box.failed()], ["active", ""]);
  },

  "a unit that refuses a start by hand runs again"(box) {
    box.install({
      "shy.service": `[Unit]\nRefuseManualStart=yes\n${daemon(3)}`,
      "shy.target": "[Unit]\nWants=shy.service\n",
    });
    box.sh("systemctl start shy.target");
    box.mothball(1, "run shy shy.service -- false");
    assert.equal(commandOf(box, "shy"), "/bin/sleep 3d");
  },

  "the restore of an abandoned retirement takes its successor back"(box) {
    const [{ id }] = box.mothball(
      0,
      `run ${replacing(box, "left", { "left2.service": daemon(2) + WANTED })} -- true`,
    ).transactions;
    box.mothball(0, `recover --abandon ${id}`);
    box.mothball(0, `restore uid:${id} --sealed`);
    assert.deepEqual([standingOf(box, "left"), standingOf(box, "left2")], ["enabled active", "disabled inactive"]);
  },

  "a link that Also= names stays, however late it is dated"(box) {
    const args = replacing(box, "late", {
      "late2.service": `${DAEMON}${WANTED}Also=ahead.timer\n`,
      "ahead.timer": TIMER,
    });
    box.sh("systemctl enable ahead.timer && touch -h -d '+1 hour' /etc/systemd/system/timers.target.wants/ahead.timer");
    box.mothball(1, `run ${args} -- sh -c 'systemctl enable late2; exit 1'`);
    assert.equal(box.attempt("systemctl is-enabled late2 ahead.timer").stdout, "disabled\nenabled\n");
  },

  "a successor that is an alias, or has only Also=, is off where OLD was"(box) {
    const real = (name) => ({ [packaged(`${name}-real.service`)]: DAEMON + WANTED });
    for (const [name, successor] of Object.entries({
      nick: { link: "nick-real.service" },
      also: `${DAEMON}[Install]\nAlso=also-real.service\n`,
    })) {
      const args = replacing(box, name, { ...real(name), [packaged(`${name}2.service`)]: successor }, "stop");
      box.mothball(0, `run ${args} -- sh -c 'systemctl enable ${name}-real && systemctl start ${name}2'`);
      assert.deepEqual([standingOf(box, `${name}-real`), box.states(`${name}2`)], ["disabled inactive", "inactive"]);
    }
  },

  "a successor whose condition is false is said to be so"(box) {
    const args = replacing(box, "cond", { "cond2.service": `[Unit]\nConditionPathExists=/none\n${DAEMON}${WANTED}` });
    assert.match(box.mothball(1, `run ${args} -- true`).error.message, /conditions is false/);
  },

  async "a rollback starts no connection's instance"(box) {
    box.install({
      "echo.socket": "[Socket]\nListenStream=/run/echo\nAccept=yes\n",
      "echo@.service": `${DAEMON}StandardInput=socket\n`,
    });
    box.sh(`systemctl start echo.socket && perl -MIO::Socket::UNIX -e 'IO::Socket::UNIX->new("/run/echo") or die'`);
    await until(() => box.attempt("systemctl is-active 'echo@*'").stdout === "active\n");
    const report = box.mothball(1, "run echo echo.socket echo@.service -- false");
    assert.deepEqual([codesOf(report), box.states("echo.socket"), box.failed()], [["put-back"], "active", ""]);
  },

  async "after a rollback a timer has a next time, and a job that runs again for that is named"(box) {
    for (const [name, settings] of Object.entries({
      since: "OnUnitActiveSec=1h",
      boot: "OnBootSec=1ms\nOnUnitActiveSec=1h",
    })) {
      box.install({
        [`t${name}.timer`]: `[Timer]\nAccuracySec=1ms\n${settings}\n`,
        [`t${name}.service`]: marking(name),
      });
      box.sh(`systemctl start t${name}.timer ${name === "since" ? "tsince.service" : ""}`);
      await until(() => runsOf(box, name) === 1);
      const report = box.mothball(1, `run t${name} t${name}.timer t${name}.service -- false`);
      assert.match(messageOf(report, "job-repeated"), new RegExp(`t${name}.service`));
      await until(() => runsOf(box, name) === 2 && box.sh(`systemctl show -P SubState t${name}.timer`) === "waiting");
    }
  },
});
