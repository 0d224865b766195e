/** The administrator's choices under a real systemd. */

import assert from "node:assert/strict";
import { CHOICES, oneshot, playChoice, timer } from "../support/choices.js";
import { until } from "../support/concurrent.js";
import { CONTAINER, Container } from "../support/container.js";
import { testWith } from "../support/needs.js";
import { shareOf } from "../support/share.js";
import { commandOf, daemon, onEachSystemd, standingOf, WANTED } from "../support/units.js";

const quoted = (word) => `'${word.replaceAll("'", "'\\''")}'`;

for (const [command, release, position] of [
  ["run", "bookworm", 0],
  ["maintscript", "trixie", 1],
]) {
  testWith(CONTAINER, `the administrator's choices under ${command}, on ${release}`, async (t) => {
    const box = await new Container(t, release).boot();
    // Its own jobs would only be in the way.
    box.sh("systemctl stop cron");
    const machine = {
      root: box.root,
      at: "",
      mothball(words, environment = {}) {
        const variables = Object.entries(environment).map((pair) => pair.join("="));
        const { stdout, status } = box.attempt([...variables, "mothball --json", ...words.map(quoted)].join(" "));
        return { ...JSON.parse(stdout), status };
      },
      planted: (unit) => box.attempt(`systemctl -q is-enabled ${unit} && systemctl start ${unit}`),
      isOn(unit) {
        const standing = standingOf(box, unit);
        assert.match(standing, /^(?:enabled active|disabled inactive)$/);
        return standing === "enabled active";
      },
      expectCalendar(unit, calendar) {
        assert.deepEqual(box.sh(`systemctl show -P TimersCalendar ${unit}`).match(/(?<=OnCalendar=).*?(?= ;)/g), [
          calendar,
        ]);
      },
    };
    for (const [at, [name, row]] of shareOf([...Object.entries(CHOICES).entries()], position, 4))
      await t.test(name, () => playChoice(machine, command, `r${at}`, row));
  });
}

onEachSystemd("a handover", {
  "an enabled daemon that has crashed is succeeded by one that runs, whether or not the installer starts that"(box) {
    box.root.plant({ "/srv/fixed": daemon(2) + WANTED });
    for (const [name, more] of [
      ["a", ""],
      ["b", "; systemctl start b-fixed"],
    ]) {
      box.install({ [`${name}.service`]: `[Service]\nExecStart=/bin/false\n${WANTED}` });
      box.sh(`systemctl enable --now ${name}; until systemctl -q is-failed ${name}; do sleep 0.05; done`);
      const installer = `sh -c 'cp /srv/fixed /etc/systemd/system/${name}-fixed.service${more}'`;
      const report = box.mothball(0, `run ${name} --successor ${name}.service=${name}-fixed.service -- ${installer}`);
      assert.equal(standingOf(box, `${name}-fixed`), "enabled active");
      assert.match(report.transactions[0].successors[0].why, /was enabled, and had failed/);
    }
  },

  "a successor that the installer has started runs with the drop-ins that it inherits"(box) {
    const unit = `[Service]\nEnvironment=DAYS=1d\nExecStart=/bin/sleep $DAYS\n${WANTED}`;
    box.install({ "c.service": unit, "c.service.d/mine.conf": "[Service]\nEnvironment=DAYS=7d\n", "/srv/unit": unit });
    box.sh("systemctl enable --now c");
    const installer = "sh -c 'cp /srv/unit /etc/systemd/system/d.service; systemctl enable --now d'";
    box.mothball(0, `run c --successor c.service=d.service -- ${installer}`);
    assert.equal(commandOf(box, "d"), "/bin/sleep 7d");
  },

  async "a run that was overdue is made up for once, and not again after a restore"(box) {
    const units = (name) => ({
      [`${name}.timer`]: timer("yearly", "Persistent=true\nAccuracySec=1ms\n"),
      [`${name}.service`]: oneshot(`/bin/sh -c 'echo ${name} >>/run/ran'`),
    });
    box.install(units("e"));
    box.root.plant(Object.fromEntries(Object.entries(units("f")).map(([name, text]) => [`/srv/f/${name}`, text])));
    box.sh("systemctl enable --now e.timer; touch -d '2 years ago' /var/lib/systemd/timers/stamp-e.timer; : >/run/ran");
    const installer = "sh -c 'cp /srv/f/* /etc/systemd/system; systemctl enable --now f.timer'";
    box.mothball(0, `run e e.service --successor e.timer=f.timer -- ${installer}`);
    await until(() => box.sh("cat /run/ran") !== "");
    box.mothball(0, "restore e --sealed");
    assert.match(
      box.sh("systemctl show -P NextElapseUSecRealtime e.timer"),
      new RegExp(`${new Date().getFullYear() + 1}-01-01`),
    );
    assert.equal(box.sh("cat /run/ran"), "f");
  },
});

testWith(
  CONTAINER,
  "an image's first boot enables neither a packaged OLD nor a successor that was to be off",
  async (t) => {
    const box = new Container(t);
    const names = ["on", "off", "new", "quiet", "bystander"];
    box.root.plant({
      ...Object.fromEntries(names.map((name) => [`/usr/lib/systemd/system/${name}.service`, daemon(1) + WANTED])),
      "/etc/systemd/system/multi-user.target.wants/on.service": { link: "/usr/lib/systemd/system/on.service" },
      "/etc/machine-id": "uninitialized\n",
      "/etc/systemd/system/systemd-firstboot.service": { link: "/dev/null" },
    });
    box.root.ok(
      "run",
      "n",
      "--successor",
      "on.service=new.service",
      "--successor",
      "off.service=quiet.service",
      "--",
      "true",
    );
    await box.boot();
    assert.equal(box.states(names.join(" ")), "inactive inactive active inactive active");
  },
);
