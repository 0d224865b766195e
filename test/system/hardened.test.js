/** Where a self-updater lives: in a unit that may not make memory executable, call what it likes, or write to /etc. */

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { until } from "../support/concurrent.js";
import { CONTAINER, Container } from "../support/container.js";
import { testWith } from "../support/needs.js";
import { addProduct, expectVersion, TARGETS } from "../support/product.js";
import { codesOf } from "../support/scratch.js";
import { DAEMON, messageOf, script } from "../support/units.js";

const HARDENED =
  "-p MemoryDenyWriteExecute=yes -p SystemCallFilter=@system-service -p NoNewPrivileges=yes -p PrivateTmp=yes";

testWith(CONTAINER, "hardened units and odd managers", async (t) => {
  const box = await new Container(t).boot();
  addProduct(box);
  box.sh("cp /usr/bin/mothball /srv/mothball");
  const inUnit = (status, properties, args) => {
    const ran = box.attempt(`systemd-run -q --wait --pipe --collect ${properties} /srv/mothball --json ${args}`);
    assert.equal(ran.status, status, `${args}\n${ran.output}`);
    return ran.stdout === "" ? null : JSON.parse(ran.stdout);
  };
  const upgrade = (how) => `run ${TARGETS} --settle 0.2 -- /srv/install ${how}`;
  const isSettled = () =>
    box.sh("ls /var/lib/mothball/pending; systemctl list-units --plain --no-legend 'mothball-watch*'") === "";

  await t.test(
    "an install, a failure, a kill and a rollback work under MemoryDenyWriteExecute= and @system-service",
    async () => {
      for (const version of [1, 2]) inUnit(0, HARDENED, upgrade(version));
      inUnit(1, HARDENED, upgrade("3 fail"));
      expectVersion(box, 2);
      box.attempt(`systemd-run -q --wait --collect ${HARDENED} /srv/mothball ${upgrade("3 kill")}`);
      await until(isSettled);
      expectVersion(box, 2);
      inUnit(0, HARDENED, "rollback acme --settle 0.2");
      expectVersion(box, 1);
      for (const line of ["scan", "verify", "doctor"]) inUnit(0, HARDENED, line);
    },
  );

  await t.test("every rescue runs one and the same copy, which gc frees", () => {
    const spare = "stat -c '%i %y' /var/lib/mothball/spare-executable";
    const before = box.sh(spare);
    inUnit(0, "", upgrade(4));
    assert.equal(box.sh(spare), before);
    assert.ok(box.mothball(0, "status").space.heldBytes > 50e6);
    assert.ok(box.mothball(0, "gc --older-than 0s --apply").space.freedBytes > 50e6);
    assert.equal(box.attempt(spare).status, 1);
  });

  await t.test("with a read-only /etc a run does without its rescue unit, says so, and leaves nothing", () => {
    const report = inUnit(0, "-p ProtectSystem=full", "run a --guard /opt/a -- mkdir /opt/a");
    assert.match(messageOf(report, "no-boot-recovery"), /no rescue unit can be written/);
    assert.equal(
      inUnit(1, "-p ProtectSystem=full", "run a --guard /opt/a -- sh -c 'touch /opt/a/new; false'").error.code,
      "command-failed",
    );
    assert.equal(box.sh("ls /opt/a; find /var/lib/mothball -size +1M"), "");
    assert.deepEqual(codesOf(box.mothball(0, "recover")), ["nothing-to-do"]);
  });

  await t.test("a unit with a backslash in its name is started again as a dependency", () => {
    const unit = "acme-a\\x2db.service";
    box.install({
      [unit]: `[Unit]\nRefuseManualStart=yes\n${DAEMON}`,
      "puller.service": `[Unit]\nWants=${unit}\n${DAEMON}`,
    });
    box.sh("systemctl start puller");
    box.mothball(0, `retire-notifier slash '${unit}'`);
    assert.equal(box.states(`'${unit}'`), "inactive");
    box.mothball(0, "restore slash");
    assert.equal(box.states(`'${unit}'`), "active");
  });

  await t.test(
    "recovery at a boot does not wait for itself where systemd says that it is running already",
    async () => {
      // So systemd 254 and 255 answer after a soft reboot.
      box.sh("mv /usr/bin/systemctl /usr/bin/systemctl.real");
      box.root.plant({
        "/usr/bin/systemctl": script(
          'case "$*" in *=SystemState*) echo SystemState=running ;; *) exec systemctl.real "$@" ;; esac',
        ),
      });
      box.sh(`setsid mothball run ${TARGETS} -- sh -c '/srv/install 5; : >/srv/hanging; sleep 1000' >/dev/null 2>&1 &`);
      await until(() => existsSync(box.root.at("/srv/hanging")));
      await box.cutPower().then(() => box.boot());
      expectVersion(box, 4);
    },
  );
});
