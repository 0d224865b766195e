/** One unchanged line takes a product through its life, on a booted system. */

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { until } from "../support/concurrent.js";
import { CONTAINER, Container } from "../support/container.js";
import { RELEASES } from "../support/debian.js";
import { testWith } from "../support/needs.js";
import { addProduct, CHECK, expectVersion, installByHand, removeProduct, TARGETS, UNIT } from "../support/product.js";
import { codesOf } from "../support/scratch.js";
import { shareOf } from "../support/share.js";
import { script, standingOf, warningsOf } from "../support/units.js";

const LINE = `run ${TARGETS} ${CHECK} --`;
const settled = (box) =>
  until(
    () => box.sh("ls /var/lib/mothball/pending; systemctl list-units --plain --no-legend 'mothball-watch*'") === "",
  );

for (const release of shareOf(RELEASES, 1, 2)) {
  testWith(
    CONTAINER,
    `one line serves for a migration and for every upgrade, good or bad, on ${release}`,
    async (t) => {
      const box = await new Container(t, release).boot();
      addProduct(box);
      installByHand(box, 1);
      const run = (status, how) => box.mothball(status, `${LINE} /srv/install ${how}`);

      assert.match(box.attempt(`mothball ${LINE} /srv/install 2 fail`).stderr, /The old notifier is back/);
      expectVersion(box, 1);
      run(0, 2);
      expectVersion(box, 2);
      assert.equal(run(0, 3).changed, true);
      expectVersion(box, 3);
      assert.equal(run(0, 3).changed, false);

      box.sh(
        `printf '[Service]\\nEnvironment=EXTRA=7\\n' >>${UNIT} && systemctl daemon-reload && systemctl restart acme`,
      );
      const [withheld] = warningsOf(run(0, 4), "modified-kept");
      expectVersion(box, 4, { extra: 7 });
      assert.match(readFileSync(box.root.at(/is at (\S+)\.$/.exec(withheld.message)[1]), "utf8"), /^# version 4/);

      assert.equal(run(1, "5 fail").error.code, "command-failed");
      expectVersion(box, 4, { extra: 7 });
      const late = box.attempt(`mothball ${LINE} /srv/install 5 late`);
      assert.deepEqual([late.status, /The previous version is back/.test(late.stderr)], [1, true], late.output);
      expectVersion(box, 4, { extra: 7 });

      // The check would be tried for a minute, as a simulation shows. A signal ends it sooner.
      const ill = box.attempt(
        `exec timeout --preserve-status --foreground 6 mothball --json --settle 0.5 ${LINE} /srv/install 5 ill`,
      );
      assert.deepEqual([ill.status, JSON.parse(ill.stdout).error.code], [1, "successor-failed"]);
      expectVersion(box, 4, { extra: 7 });

      assert.equal(box.attempt(`mothball ${LINE} /srv/install 5 kill; exit $?`).status, 137);
      await settled(box);
      expectVersion(box, 4, { extra: 7 });

      box.mothball(0, `${LINE.replace("--guard", "--if-modified retire --guard")} /srv/install 6`);
      expectVersion(box, 6);
      assert.match(box.sh(`mothball cat acme ${UNIT}`), /EXTRA=7/);
      box.mothball(0, "verify --strict");

      box.sh("systemctl disable --now acme");
      assert.ok(
        codesOf(box.mothball(0, `${LINE} sh -c '/srv/install 7 && systemctl enable --now acme'`)).includes(
          "nothing-to-do",
        ),
      );
      assert.equal(standingOf(box, "acme"), "disabled inactive");

      removeProduct(box);
      run(1, "8 fail");
      assert.deepEqual(
        [standingOf(box, "acme"), box.sh("ls -d /opt/acme /etc/acme /etc/cron.d/acme 2>/dev/null || :")],
        ["absent inactive", ""],
      );
      run(0, 8);
      expectVersion(box, 8);
    },
  );

  testWith(
    CONTAINER,
    `a vendored copy recovers with nobody's help, and leaves nothing behind, on ${release}`,
    async (t) => {
      const box = await new Container(t, release).boot();
      addProduct(box);
      box.sh(
        "mv /usr/bin/mothball /srv/ && rm /usr/lib/systemd/system/mothball-recover.service /usr/lib/systemd/system/*/mothball-recover.service",
      );
      const line = `run ${TARGETS} --settle 0 --`;
      assert.deepEqual(codesOf(JSON.parse(box.sh(`/srv/mothball --json ${line} /srv/install 1`))), [
        "target-absent",
        "target-absent",
      ]);
      expectVersion(box, 1);

      // The caller's whole control group dies, and the copy of mothball is deleted.
      box.sh(
        `cp /srv/mothball /tmp/ && systemd-run -q --collect --unit caller /tmp/mothball ${line} sh -c '/srv/install 2; rm /tmp/mothball; sleep 1000'`,
      );
      await until(() => box.attempt("test ! -e /tmp/mothball").status === 0);
      box.sh("systemctl kill --signal KILL caller");
      await settled(box);
      expectVersion(box, 1);

      // A guard in /run has lost its copy by then, and holds nothing up.
      box.sh(
        "mkdir /run/acme /run/systemd/system/acme.service.d; touch /run/acme/state /run/systemd/system/acme.service.d/a.conf",
      );
      box.sh(
        `systemd-run -q --collect /srv/mothball --guard /run/acme ${line} sh -c '/srv/install 2; echo "@daily root true" >/etc/cron.d/acme; rm /srv/mothball; sleep 1000'`,
      );
      await until(() => box.attempt("test ! -e /srv/mothball").status === 0);
      await box.cutPower();
      await box.boot();
      expectVersion(box, 1);
      assert.equal(box.sh("ls /var/lib/mothball/pending"), "");
    },
  );
}

testWith(CONTAINER, "a daemon that upgrades itself is not ended with its unit", async (t) => {
  const box = await new Container(t).boot();
  addProduct(box);
  box.mothball(0, `run ${TARGETS} -- /srv/install 1`);
  box.root.plant({ "/srv/update": script(`mothball --json run ${TARGETS} --settle 0 -- /srv/install 2 >/run/report`) });
  box.install({ "acme.service.d/update.conf": "[Service]\nExecReload=/bin/sh -c '/srv/update &'\n" });
  box.sh("systemctl reload acme");
  assert.equal(JSON.parse(await until(() => box.attempt("cat /run/report").stdout)).error, null);
  expectVersion(box, 2);
});
