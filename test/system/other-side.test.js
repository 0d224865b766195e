/** Root hands a product over from the system to an account, and from an account to the system. */

import assert from "node:assert/strict";
import { Account } from "../support/account.js";
import { asUser, commandOf, onEachSystemd, script, standingOf, WANTED, warningsOf } from "../support/units.js";

const OLD = '[Service]\nExecStart=/bin/sh -c "exec /bin/sleep 1d $${TOKEN:-0}d"\n';
const TOKEN = { mode: 0o600, text: "[Service]\nEnvironment=TOKEN=7\n" };
const leftBehind = (report) => warningsOf(report, "not-inherited").map(({ path }) => path.replace(/.*\//, ""));

/** `to-system NAME VERSION [broken]` */
const TO_SYSTEM = script(`case "$3" in broken) trouble='exit 1; ' ;; esac
printf '[Service]\\nExecStart=/bin/sh -c "%sexec /bin/sleep %sd $\${TOKEN:-0}d"\\n${WANTED.replaceAll("\n", "\\n")}' "$trouble" "$2" >/etc/systemd/system/$1.service`);

const asAccount = (user, name) => `${asUser(user)} env HOME=/home/${user} NAME=${name} /srv/install`;
const toAccount = (user, name) => `--successor '${name}.service=~${user}/.config/systemd/user/${name}.service'`;

onEachSystemd("a handover to the other side", {
  "a system unit becomes an account's, with its token and without its User="(box) {
    const ann = new Account(box, "ann");
    box.install({
      "down.service": OLD + WANTED,
      "down.service.d/token.conf": TOKEN,
      "down.service.d/user.conf": "[Service]\nUser=daemon\n",
    });
    box.sh("systemctl enable --now down");
    const line = `run down --guard '~ann/.local/share/down' ${toAccount("ann", "down")} -- ${asAccount("ann", "down")}`;
    const expect = (system, own) => assert.deepEqual([standingOf(box, "down"), ann.service("down")], [system, own]);
    box.mothball(1, `${line} 2 broken`);
    expect("enabled active", "");
    assert.deepEqual(leftBehind(box.mothball(0, `${line} 2`)), ["user.conf"]);
    expect("absent inactive", "enabled /bin/sleep 2d 7d");
    assert.equal(
      ann.sh("find .config -not -user ann; stat -c '%n %a' .config/systemd/user/down.service.d/*"),
      ".config/systemd/user/down.service.d/token.conf 600",
    );
    box.mothball(1, `${line} 3 broken`);
    expect("absent inactive", "enabled /bin/sleep 2d 7d");
    box.mothball(0, `${line} 3`);
    expect("absent inactive", "enabled /bin/sleep 3d 7d");
    box.mothball(0, "rollback down --settle 0.3");
    expect("absent inactive", "enabled /bin/sleep 2d 7d");
    box.mothball(0, "restore down --sealed");
    expect("enabled active", "disabled");
  },

  "an account's unit becomes the system's, and none of its drop-ins can run code as root"(box) {
    const bob = new Account(box, "bob");
    const units = "/home/bob/.config/systemd/user";
    box.root.plant({
      "/srv/to-system": TO_SYSTEM,
      [`${units}/up.service`]: `${OLD}[Install]\nWantedBy=default.target\n`,
      [`${units}/up.service.d/token.conf`]: TOKEN,
      [`${units}/up.service.d/exec.conf`]: "[Service]\nExecStartPre=/bin/true\n",
      [`${units}/up.service.d/preload.conf`]: "[Service]\nEnvironment=A=b LD_PRELOAD=mine.so\n",
    });
    box.sh("chown -R bob: /home/bob");
    bob.sh("ctl enable --now up");
    const line =
      "run up --successor '~bob/.config/systemd/user/up.service=/etc/systemd/system/up.service' -- /srv/to-system up";
    const expect = (system, own) =>
      assert.deepEqual([standingOf(box, "up"), commandOf(box, "up"), bob.service("up")], [...system, own]);
    box.mothball(1, `${line} 2 broken`);
    expect(["absent inactive", ""], "enabled /bin/sleep 1d 7d");
    assert.deepEqual(leftBehind(box.mothball(0, `${line} 2`)), ["exec.conf", "preload.conf"]);
    expect(["enabled active", "/bin/sleep 2d 7d"], "");
    assert.equal(
      box.sh("stat -c '%n %U %a' /etc/systemd/system/up.service.d/*"),
      "/etc/systemd/system/up.service.d/token.conf root 600",
    );
    box.mothball(0, `${line} 3`);
    expect(["enabled active", "/bin/sleep 3d 7d"], "");
  },

  "a version that mothball installed moves to an account under its own name, and is rolled back"(box) {
    const cat = new Account(box, "cat");
    box.root.plant({ "/srv/to-system": TO_SYSTEM });
    box.mothball(0, "run mover --successor mover.service=mover.service -- /srv/to-system mover 1");
    box.mothball(
      0,
      `run mover --guard '~cat/.local/share/mover' ${toAccount("cat", "mover")} -- ${asAccount("cat", "mover")} 2`,
    );
    assert.deepEqual([standingOf(box, "mover"), cat.service("mover")], ["absent inactive", "enabled /bin/sleep 2d 0d"]);
    box.mothball(0, "rollback mover --settle 0.3");
    assert.deepEqual(
      [standingOf(box, "mover"), commandOf(box, "mover"), cat.service("mover")],
      ["enabled active", "/bin/sleep 1d 0d", ""],
    );
  },

  "a unit that was off stays off, and one that ran is not left with an account that has no manager"(box) {
    const [dan] = [new Account(box, "dan"), new Account(box, "away", { lingers: false })];
    box.install({ "off.service": OLD + WANTED, "on.service": OLD + WANTED });
    box.sh("systemctl enable --now on");
    box.mothball(0, `retire-notifier off ${toAccount("dan", "off")}`);
    box.sh(`${asAccount("dan", "off")} 2`);
    box.mothball(0, "seal off");
    assert.equal(dan.service("off"), "disabled");
    const { error } = box.mothball(1, `run on ${toAccount("away", "on")} -- ${asAccount("away", "on")} 2`);
    assert.deepEqual([/has no manager running/.test(error.message), standingOf(box, "on")], [true, "enabled active"]);
    for (const user of ["", "nobody-at-all"]) box.mothball(2, `run on ${toAccount(user, "on")} -- true`);
  },
});
