/** Units in every home, under each user's own manager. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { codesOf, pathsOf } from "../support/scratch.js";
import {
  commandOf,
  DAEMON,
  daemon,
  logIn,
  messageOf,
  onEachSystemd,
  script,
  systemctlOf,
  USER_WANTED,
  warningsOf,
} from "../support/units.js";

const USERS = ["ann", "bob"];
const own = (user, name) => `/home/${user}/.config/systemd/user/${name}`;
const states = (box, unit) => USERS.map((user) => box.states(unit, systemctlOf(user)));

function inEachHome(box, name, text) {
  box.root.plant(Object.fromEntries(USERS.map((user) => [own(user, name), text])));
  for (const user of USERS) {
    box.sh(`id ${user} || useradd ${user}`);
    logIn(box, user);
    box.sh(`${systemctlOf(user)} daemon-reload && ${systemctlOf(user)} enable --now ${name}`);
  }
}

onEachSystemd("user units are retired in every home", {
  "~/ stops the unit under each running manager, and a restore runs the old file again"(box) {
    inEachHome(box, "each.service", daemon(1) + USER_WANTED);
    box.sh("useradd -m away && useradd -m sly && ln -s /etc /home/sly/.config && chown -h sly /home/sly/.config");
    box.root.plant({ [own("away", "each.service")]: DAEMON, "/etc/systemd/user/each.service": DAEMON });
    box.sh("chown -R away /home/away");
    const report = box.mothball(0, "retire-notifier each '~/.config/systemd/user/each.service'");
    assert.deepEqual(
      pathsOf(report).filter((path) => !path.includes(".wants")),
      ["ann", "away", "bob"].map((user) => own(user, "each.service")),
    );
    assert.ok(report.warnings.some(({ message }) => message.includes("/home/sly")));
    assert.deepEqual(
      [states(box, "each"), existsSync(box.root.at("/etc/systemd/user/each.service"))],
      [["inactive", "inactive"], true],
    );
    box.sh(`${systemctlOf("ann")} start each`);
    box.mothball(0, "restore each");
    assert.deepEqual(
      USERS.map((user) => commandOf(box, "each", systemctlOf(user))),
      ["/bin/sleep 1d", "/bin/sleep 1d"],
    );
  },

  "a user unit that is named by name alone is still-running, and a pattern is pointed to ~/"(box) {
    inEachHome(box, "named.service", DAEMON + USER_WANTED);
    const report = box.mothball(0, "retire-notifier named named.service '/home/*/.config/systemd/user/named.service'");
    assert.deepEqual(
      warningsOf(report, "still-running").map(({ unit }) => unit),
      ["named.service", "named.service"],
    );
    assert.ok(
      report.warnings.some(({ path, message, next }) => path?.includes("*") && `${message}${next}`.includes("~/")),
    );
  },

  "a unit that a user's generator made from a retired file is stopped"(box) {
    const entry = "/home/ann/.config/autostart/tray.desktop";
    box.root.plant({ [entry]: "[Desktop Entry]\nType=Application\nName=Tray\nExec=/bin/sleep infinity\n" });
    logIn(box, "ann");
    const [ann, unit] = [systemctlOf("ann"), "app-tray@autostart.service"];
    box.sh(`${ann} daemon-reload && ${ann} start ${unit}`);
    box.mothball(0, `retire-notifier tray ${entry}`);
    assert.equal(box.states(unit, ann), "inactive");
    box.mothball(0, "restore tray");
    assert.equal(box.states(unit, ann), "active");
  },

  "one user's unit that will not stop fails only a retirement that names that user's file"(box) {
    inEachHome(box, "firm.service", `[Unit]\nRefuseManualStop=yes\n${DAEMON}${USER_WANTED}`);
    assert.equal(box.mothball(1, `retire-notifier firm ${own("ann", "firm.service")}`).error.code, "stop-failed");
    box.mothball(0, "retire-notifier firm '~/.config/systemd/user/firm.service'");
    assert.deepEqual(states(box, "firm"), ["inactive", "inactive"]);
  },

  "a user's manager cannot point root at the processes of other control groups"(box) {
    inEachHome(box, "liar.service", DAEMON + USER_WANTED);
    const group = box.sh("systemctl show -P ControlGroup cron");
    const lie = `case "$*" in *--user*) systemctl.real "$@" | sed 's,^ControlGroup=.*,ControlGroup=${group},';; *) exec systemctl.real "$@";; esac`;
    box.root.plant({ "/opt/lying": script(lie) });
    const pid = box.sh("systemctl show -P MainPID cron");
    box.sh("cp /usr/bin/systemctl /usr/bin/systemctl.real && mount --bind /opt/lying /usr/bin/systemctl");
    const report = box.mothball(0, "retire-notifier liar '~/.config/systemd/user/liar.service' --if-running stop");
    box.sh("umount /usr/bin/systemctl");
    assert.deepEqual(
      [codesOf(report).includes("process-ended"), box.sh("systemctl show -P MainPID cron")],
      [false, pid],
    );
  },

  "a manager that hangs is given up on once, with a warning, and the other users' units stop"(box) {
    inEachHome(box, "hung.service", DAEMON + USER_WANTED);
    const manager = box.sh("systemctl show -P MainPID user@$(id -u ann)");
    box.sh(`kill -STOP ${manager}`);
    const report = box.mothball(0, "retire-notifier hung '~/.config/systemd/user/hung.service'");
    box.sh(`kill -CONT ${manager}`);
    assert.equal(warningsOf(report, "still-running").length, 1);
    assert.match(messageOf(report, "still-running"), /systemd of user 1000 .* did not finish within/);
    assert.deepEqual([states(box, "hung"), pathsOf(report).length], [["active", "inactive"], 4]);
  },
});
