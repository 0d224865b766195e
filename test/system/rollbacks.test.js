/** A rollback deletes nothing of the administrator's, starts nothing of the replacement's, and names what runs on. */
import assert from "node:assert/strict";
import { codesOf } from "../support/scratch.js";
import {
  commandOf,
  DAEMON,
  daemon,
  logIn,
  onEachSystemd,
  script,
  standingOf,
  systemctlOf,
  TIMER,
  USER_WANTED,
  WANTED,
  warningsOf,
} from "../support/units.js";

const ADMIN = "/etc/systemd/system";
/** It leaves a mark whenever it is started. */
const marking = (mark) => `${daemon(2)}ExecStartPre=/bin/touch /run/${mark}\n${WANTED}`;
const exists = (box, path) => box.attempt(`test -e ${path} || test -L ${path}`).status === 0;

/** Gives the report of a run whose installer does all this, and then fails. */
function failedRun(box, args, installer, status = 1) {
  box.root.plant({ "/opt/installer": script(`set -e\n${installer}\nexit 7`) });
  const report = box.mothball(status, `run ${args} -- /opt/installer`);
  assert.match([report.error, ...report.warnings].find(({ code }) => code === "command-failed").message, /status 7/);
  return report;
}

/** The same without `run`, so that what the installer wrote stays. Gives the report of the restore. */
function restoredAfter(box, args, installer, status) {
  box.mothball(0, `retire-notifier ${args}`);
  box.sh(installer);
  return box.mothball(status, `restore ${args.split(" ")[0]} --replace`);
}

onEachSystemd("a rollback takes the replacement back", {
  "a successor that is linked from elsewhere keeps its link through a failed seal, a rollback and a handover"(box) {
    const linked = `[Service]\nType=exec\nExecStart=/opt/j/program\n${WANTED}Alias=nick.service\n`;
    box.install({ "plain.service": DAEMON + WANTED, "/opt/j/lib/systemd/system/far.service": linked });
    const file = "/opt/j/lib/systemd/system/far.service";
    const args = "plain plain.service --successor plain.service=far.service";
    const check = () =>
      assert.deepEqual(
        [
          box.attempt(`readlink ${ADMIN}/far.service`).stdout.trim(),
          standingOf(box, "far"),
          exists(box, `${ADMIN}/nick.service`),
        ],
        [file, "linked inactive", false],
      );
    box.sh(`systemctl --no-reload enable --now plain && systemctl --no-reload link ${file}`);
    assert.equal(box.mothball(1, `run ${args} -- true`).error.code, "successor-failed");
    check();
    failedRun(box, args, "systemctl --no-reload enable far");
    check();
    box.sh("systemctl --no-reload disable --now plain && systemctl --no-reload enable far");
    box.mothball(0, `run ${args} -- true`);
    check();
    box.mothball(0, "restore plain --sealed");
    assert.equal(standingOf(box, "far"), "enabled inactive");
  },

  "and so it does in an image, for the system and in a home"(box) {
    const places = { sys: ADMIN, own: "/home/dee/.config/systemd/user" };
    const inImage = (tree) =>
      box.root.plant(Object.fromEntries(Object.entries(tree).map(([path, what]) => [`/mnt/image${path}`, what])));
    inImage({ "/var/lib": null, "/etc/passwd": "root:x:0:0::/root:/bin/sh\ndee:x:1500:1500::/home/dee:/bin/sh\n" });
    for (const [name, place] of Object.entries(places)) {
      const [file, link] = [`/opt/${name}/new.timer`, `${place}/new.timer`];
      inImage({ [`${place}/old.timer`]: TIMER, [file]: TIMER, [link]: { link: file } });
      inImage({ [`${place}/timers.target.wants/new.timer`]: { link: file } });
      box.sh("mkdir -p /mnt/image/home/dee && chown -hR 1500:1500 /mnt/image/home/dee");
      const old = `${place}/old.timer`;
      box.mothball(0, `--root /mnt/image run ${name} ${old} --successor ${old}=new.timer -- true`);
      assert.equal(
        box.sh(`find /mnt/image${place} -type l -printf '%P %l %U\\n'`),
        `new.timer ${file} ${name === "own" ? 1500 : 0}`,
      );
    }
  },

  "a unit that the successor's Also= names stays enabled only if it was so before"(box) {
    box.install({
      "solo.service": DAEMON + WANTED,
      "common.timer": TIMER,
      "extra.service": DAEMON + WANTED,
      "duo.service": `${DAEMON}${WANTED}Also=common.timer extra.service\n`,
    });
    box.sh("systemctl --no-reload enable solo common.timer");
    failedRun(box, "solo solo.service --successor solo.service=duo.service", "systemctl --no-reload enable duo");
    assert.equal(box.attempt("systemctl is-enabled duo extra common.timer").stdout, "disabled\ndisabled\nenabled\n");
  },

  "a file that hides the restored one is named and not started, and the advice brings the old daemon back"(box) {
    const init = `#!/bin/sh
### BEGIN INIT INFO
# Provides: sysv
# Default-Start: 2 3 4 5
### END INIT INFO
[ "$1" != start ] || setsid /bin/sleep 11d >/dev/null 2>&1 &
`;
    box.install({
      "/etc/init.d/sysv": { mode: 0o755, text: init },
      "/usr/local/lib/systemd/system/local.service": daemon(12) + WANTED,
      "/usr/lib/systemd/system/vendor.service": daemon(13) + WANTED,
    });
    box.sh("systemctl start sysv && systemctl --no-reload enable --now local vendor");
    for (const [name, args, program, after] of [
      ["sysv", "/etc/init.d/sysv --successor /etc/init.d/sysv=sysv.service", "11d", "systemctl daemon-reload"],
      ["local", "local.service", "12d", "systemctl enable --now local && rm /run/local"],
      ["vendor", "vendor.service --successor vendor.service=vendor.service", "13d", "true"],
    ]) {
      box.root.plant({ "/opt/new": marking(name) });
      const path = `${ADMIN}/${name}.service`;
      const report = restoredAfter(box, `${name} ${args}`, `cp /opt/new ${path}; ${after}`, 3);
      const warnings = [report.error, ...report.warnings].filter(({ code }) => code === "unit-takes-over");
      box.mothball(3, `restore ${name}`);
      assert.deepEqual(
        [warnings.map((one) => one.path), exists(box, `/run/${name}`), box.states(name)],
        [[path], false, "inactive"],
      );
      box.sh(/sh -c .*/.exec(warnings[0].next)[0]);
      assert.deepEqual([box.states(name), exists(box, `/run/${name}`)], ["active", false]);
      box.mothball(0, "recover");
      box.sh(`timeout 20 sh -c "until pgrep -fx '/bin/sleep ${program}'; do sleep 0.05; done"`);
    }
    assert.equal(
      box.sh("systemctl show -P WantedBy local vendor").replaceAll(/\s+/g, " "),
      "multi-user.target multi-user.target",
    );
  },

  "nor is a timer started that would start the hiding file"(box) {
    box.install({ "tick.timer": TIMER, "/usr/local/lib/systemd/system/tick.service": DAEMON, "/opt/new": DAEMON });
    box.sh("systemctl --no-reload enable --now tick.timer");
    const report = restoredAfter(box, "tick tick.timer tick.service", `cp /opt/new ${ADMIN}/tick.service`, 3);
    assert.match(report.error.message, /tick\.service hides.*Not started: tick\.timer/);
    assert.equal(standingOf(box, "tick.timer"), "enabled inactive");
    box.mothball(0, "restore tick --partial");
  },

  "a user's successor that the installer enabled for all users is disabled, unless it was enabled before"(box) {
    box.sh("useradd -m al");
    box.root.plant({
      "/home/al/.config/systemd/user/tray.service": daemon(1) + USER_WANTED,
      "/opt/new": daemon(2) + USER_WANTED,
    });
    logIn(box, "al");
    box.sh(`${systemctlOf("al")} enable --now tray`);
    const old = "~/.config/systemd/user/tray.service";
    const args = `tray '${old}' --successor '${old}=ntray.service'`;
    const installer = "cp /opt/new /etc/systemd/user/ntray.service; systemctl --global enable ntray";
    const standings = () => ["tray", "ntray"].map((unit) => standingOf(box, unit, systemctlOf("al")));
    failedRun(box, args, installer);
    assert.deepEqual(standings(), ["enabled active", "absent inactive"]);
    box.sh(installer);
    failedRun(box, args, installer);
    assert.deepEqual(standings(), ["enabled active", "enabled inactive"]);
  },

  "a process that executes the replacement is named and left running, and one that executes the original is not named"(
    box,
  ) {
    const loop = script("while sleep 1; do :; done");
    const perl = { mode: 0o755, text: "#!/usr/bin/perl\nsleep;\n" };
    box.install({
      "/opt/q/loop": loop,
      "/opt/q/perl": perl,
      "/opt/next/loop": loop,
      "/opt/next/perl": perl,
      "loop.service": "[Service]\nType=exec\nExecStart=/opt/q/loop\n",
      "perl@.service": "[Service]\nType=exec\nExecStart=/opt/q/perl\n",
    });
    box.sh("systemctl start loop perl@old");
    box.mothball(0, "retire-notifier q /opt/q/loop /opt/q/perl --if-running warn");
    box.sh("cp /opt/next/* /opt/q && systemctl restart loop perl@new");
    const warnings = warningsOf(box.mothball(0, "restore q --replace"), "still-running");
    assert.deepEqual(warnings.map(({ pid, path }) => `${path} ${pid}`).sort(), [
      `/opt/q/loop ${box.sh("systemctl show -P MainPID loop")}`,
      `/opt/q/perl ${box.sh("systemctl show -P MainPID perl@new")}`,
    ]);
    assert.match(warnings[0].message, /the replacement of/);
  },

  "a service of another name that the successor's timer starts is named and left running"(box) {
    box.install({
      "early.timer": TIMER,
      "early.service": DAEMON,
      "/opt/new": `${TIMER}[Timer]\nUnit=chore.service\n`,
      "/opt/job": daemon(3),
    });
    box.sh("systemctl --no-reload enable --now early.timer");
    const report = restoredAfter(
      box,
      "early early.timer --successor early.timer=late.timer",
      `cp /opt/new ${ADMIN}/late.timer; cp /opt/job ${ADMIN}/chore.service; systemctl start late.timer chore`,
      0,
    );
    assert.deepEqual(
      warningsOf(report, "still-running").map(({ unit }) => unit),
      ["chore.service"],
      codesOf(report).join(),
    );
    assert.deepEqual(
      [box.states("early.timer late.timer"), commandOf(box, "chore")],
      ["active inactive", "/bin/sleep 3d"],
    );
  },
});
