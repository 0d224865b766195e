/** `run`, and what an administrator sees of it, on a booted system. */
import assert from "node:assert/strict";
import { until } from "../support/concurrent.js";
import { CONTAINER, Container } from "../support/container.js";
import { testWith } from "../support/needs.js";
import { killAndReboot, noting, pointsOf } from "../support/run-kills.js";
import { codesOf, statesOf } from "../support/scratch.js";
import {
  commandOf,
  DAEMON,
  daemon,
  logIn,
  onEachSystemd,
  standingOf,
  systemctlOf,
  USER_WANTED,
  WANTED,
} from "../support/units.js";

const UNITS = "/etc/systemd/system";

onEachSystemd("run on a booted system", {
  "a successor that cannot start brings the old notifier back, under a new name and the same"(box) {
    box.root.plant({ "/srv/broken": `[Service]\nExecStart=/bin/false\n${WANTED}` });
    for (const [old, successor] of [
      ["a.service", "b.service"],
      ["c.service", "c.service"],
    ]) {
      box.install({ [old]: daemon(1) + WANTED });
      box.sh(`systemctl enable --now ${old}`);
      const args = `run ${old} ${old} --successor ${old}=${successor} -- cp /srv/broken ${UNITS}/${successor}`;
      const report = box.mothball(1, args);
      assert.deepEqual([report.error.code, statesOf(report)], ["successor-failed", ["restored"]]);
      assert.deepEqual(
        [standingOf(box, old), commandOf(box, old), box.failed()],
        ["enabled active", "/bin/sleep 1d", ""],
      );
    }
    assert.equal(standingOf(box, "b.service"), "absent inactive");
  },

  async "each change is one line in the journal, and a preview or another root is none"(box) {
    box.root.plant({ "/opt/logged": "x", "/srv/image/opt/logged": "x" });
    box.mothball(0, "retire-notifier logged /opt/logged --dry-run");
    box.mothball(0, "retire-notifier logged /opt/logged --root /srv/image");
    box.mothball(0, "run logged /opt/logged -- true");
    box.mothball(0, "status");
    box.mothball(0, "restore logged --sealed");
    const lines = () => box.attempt("journalctl -t mothball -o cat | grep ' logged '").stdout.trim().split("\n");
    await until(() => lines().at(-1).startsWith("restored"));
    assert.deepEqual(
      lines().map((line) => line.split(" ")[0]),
      ["retired", "sealed", "restored"],
    );
    assert.match(lines()[0], /^retired logged uid:\w{16} by user 0: \/opt\/logged$/);
  },

  "verify --strict fails while a retired unit runs, and not for its replacement"(box) {
    box.install({ "live.service": daemon(2) });
    box.sh("systemctl start live");
    // As in a chroot's build, where services are left alone.
    box.root.plant({ "/usr/sbin/policy-rc.d": { mode: 0o755, text: "#!/bin/sh\nexit 101\n" } });
    box.mothball(0, "retire-notifier live live.service");
    box.sh("rm /usr/sbin/policy-rc.d");
    box.mothball(0, "verify live");
    assert.match(JSON.stringify(box.mothball(3, "verify live --strict")), /live\.service/);
    box.sh("systemctl stop live");
    box.install({ "live.service": DAEMON });
    box.sh("systemctl start live");
    box.mothball(0, "verify live --strict");
  },

  "a retirement warns if nothing would recover it at boot"(box) {
    box.root.plant({ "/opt/one": "x", "/opt/two": "x" });
    assert.deepEqual(codesOf(box.mothball(0, "retire-notifier one /opt/one")), []);
    box.sh("rm /usr/lib/systemd/system/mothball-recover.service /usr/lib/systemd/system/*/mothball-recover.service");
    assert.deepEqual(codesOf(box.mothball(0, "retire-notifier two /opt/two")), ["no-boot-recovery"]);
  },
});

testWith(CONTAINER, "a lingering user has one notifier after a run that died before or after its seal", async (t) => {
  const box = await new Container(t).boot();
  const own = "/home/ann/.config/systemd/user";
  const systemctl = systemctlOf("ann");
  box.root.plant({ [`${own}/old.service`]: noting("old") + USER_WANTED, "/srv/new": noting("new") + USER_WANTED });
  box.sh("useradd ann");
  logIn(box, "ann");
  box.sh(`${systemctl} enable --now old`);
  const old = "~/.config/systemd/user/old.service";
  const args = `run n '${old}' --again --successor '${old}=new.service' -- cp /srv/new /usr/lib/systemd/user/new.service`;
  const points = pointsOf(box, args);
  box.mothball(0, "restore n --sealed");
  // The first of these comes when the successor is enabled and running, and the second when the marker leaves.
  const lastCall = points
    .slice(
      0,
      points.findLastIndex(({ line }) => line.includes("/seals")),
    )
    .findLast(({ call }) => call === "memfd_create");
  for (const [point, state, other] of [
    [lastCall, "old", "new"],
    [points.findLast(({ call }) => call === "renameat2"), "new", "old"],
  ]) {
    await killAndReboot(box, args, point);
    const starts = await until(() => box.attempt("cat /run/user/$(id -u ann)/starts").stdout);
    assert.deepEqual([starts, standingOf(box, state, systemctl), box.failed()], [`${state}\n`, "enabled active", ""]);
    assert.match(standingOf(box, other, systemctl), /^(?:absent|disabled) inactive$/);
  }
});
