/** What others do on a booted machine while an install is at work. In a container the kernel names no writer, so the content decides. */
import assert from "node:assert/strict";
import { daemon, messageOf, onEachSystemd, script, standingOf, TIMER, WANTED, warningsOf } from "../support/units.js";

const UNITS = "/etc/systemd/system";
const SPOOL = "/var/spool/cron/crontabs";

/** Runs the line, and `meanwhile` from another session once the installer has written its files. */
function beside(box, line, installer, meanwhile, status) {
  box.root.plant({
    "/srv/installer": script(
      `set -e\n${installer}\n: >/run/written; until [ -e /run/go ]; do sleep 0.05; done; exit ${status}`,
    ),
    "/srv/colleague": script(`set -e\n${meanwhile}`),
  });
  const ran = box.attempt(`rm -f /run/written /run/go; mothball --json --settle 0 ${line} -- /srv/installer &
    until [ -e /run/written ] || ! kill -0 $!; do sleep 0.05; done; setsid -w /srv/colleague >&2 || echo spoilt; : >/run/go; wait $!`);
  assert.equal(ran.status, status, ran.output);
  return JSON.parse(ran.stdout);
}

function product(box, name) {
  box.root.plant({
    [`/srv/${name}.service`]: `[Service]\nExecStart=/opt/${name}/daemon\n${WANTED}`,
    "/srv/daemon": script("exec /bin/sleep 1d"),
  });
  const [line, installer] = [
    `run ${name} /opt/${name} --successor ${name}.service=${name}.service`,
    `install -D /srv/daemon /opt/${name}/daemon; cp /srv/${name}.service ${UNITS}`,
  ];
  box.mothball(0, `${line} -- sh -c '${installer}'`);
  return { line, installer };
}

const adding = (job, user = "root") =>
  `{ crontab -u ${user} -l 2>/dev/null || :; echo '${job}'; } | crontab -u ${user} -`;

onEachSystemd("other people's work", {
  "a failed install takes back its own changes, and lists those of a colleague, which stay"(box) {
    const { line, installer } = product(box, "acme");
    box.install({ "on.service": daemon(2) + WANTED, "off.service": daemon(3) + WANTED });
    box.root.plant({
      "/etc/pam.d/sshd": "auth required pam_unix.so\n",
      "/srv/worker.service": `[Service]\nExecStart=/opt/acme/daemon\n${WANTED}`,
      "/srv/worker.timer": TIMER,
      "/srv/acme-other.service": `[Unit]\nAfter=acme.service\n[Service]\nExecStart=/bin/sh -c 'sleep 4d' /opt/acme-other\n${WANTED}`,
      "/srv/pkg/DEBIAN/control": "Package: pkg\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: none\n",
      "/srv/pkg/DEBIAN/postinst": script(
        `systemctl daemon-reload; systemctl enable --now pkg; echo '@daily root true' >/etc/cron.d/pkg-made`,
      ),
      "/srv/pkg/usr/lib/systemd/system/pkg.service": daemon(5) + WANTED,
    });
    box.sh(`dpkg-deb -Znone --build /srv/pkg; systemctl -q enable --now off; useradd ann; ${adding("@daily before")}`);
    const report = beside(
      box,
      line,
      `${installer}; cp /srv/worker.* ${UNITS}; systemctl enable --now worker.service worker.timer; ${adding("@hourly /opt/acme/daemon tick")}
      ${adding("@hourly /opt/acme/daemon", "ann")}; echo 'session optional pam_exec.so /opt/acme/daemon' >>/etc/pam.d/sshd; echo 'PATH=$PATH:/opt/acme' >/etc/profile.d/path.sh`,
      `${adding("@weekly colleague")}; printf '[Mount]\\nWhat=tmpfs\\nWhere=/mnt\\nType=tmpfs\\n' >${UNITS}/mnt.mount; cp /srv/acme-other.service ${UNITS}
      systemctl enable --now on acme-other; systemctl disable --now off; echo 'auth required pam_env.so' >>/etc/pam.d/sshd; dpkg -i /srv/pkg.deb`,
      1,
    );
    assert.deepEqual(
      ["acme", "on", "off", "acme-other", "pkg", "worker.service", "worker.timer"].map((unit) => standingOf(box, unit)),
      [
        "enabled active",
        "enabled active",
        "disabled inactive",
        "enabled active",
        "enabled active",
        "absent inactive",
        "absent inactive",
      ],
    );
    assert.equal(
      box.sh(
        `crontab -l; cat /etc/pam.d/sshd; ls ${UNITS}/mnt.mount /etc/cron.d/pkg-made /etc/profile.d/path.sh ${SPOOL}/ann 2>/dev/null; stat -c %a ${SPOOL}/root`,
      ),
      `@daily before\n@weekly colleague\nauth required pam_unix.so\nauth required pam_env.so\n/etc/cron.d/pkg-made\n${UNITS}/mnt.mount\n600`,
    );
    const pathsOf = (code) =>
      warningsOf(report, code)
        .flatMap(({ path, paths }) => paths ?? path)
        .map((path) => path.replace(`${UNITS}/`, "").replace("multi-user.target.wants", "WANTS"))
        .sort();
    assert.deepEqual(
      pathsOf("still-differs"),
      [
        "/etc/cron.d/pkg-made",
        "WANTS/off.service",
        "WANTS/on.service",
        "WANTS/acme-other.service",
        "WANTS/pkg.service",
        "acme-other.service",
        "mnt.mount",
      ].sort(),
    );
    assert.deepEqual(
      pathsOf("put-back"),
      [
        "/etc/pam.d/sshd",
        "/etc/profile.d/path.sh",
        `${SPOOL}/ann`,
        `${SPOOL}/root`,
        "WANTS/worker.service",
        "timers.target.wants/worker.timer",
        "worker.service",
        "worker.timer",
      ].sort(),
    );
    const { stopped, started } = warningsOf(report, "put-back").find((one) => one.stopped);
    assert.deepEqual([stopped.sort(), started], [["worker.service", "worker.timer"], []]);
  },

  "an administrator's edit of a drop-in during a good install stays, then and later"(box) {
    const { line, installer } = product(box, "edit");
    const dropIn = `${UNITS}/edit.service.d/override.conf`;
    box.install({ [dropIn]: "[Service]\nEnvironment=LEVEL=1\n" });
    for (const edit of [`sed -i s/=1/=2/ ${dropIn}`, `echo Nice=3 >>${dropIn}`, ":", ":"]) {
      box.sh("systemctl reset-failed");
      beside(box, line, installer, edit, 0);
    }
    assert.equal(box.sh("systemctl show -P Environment -P Nice edit").split("\n").sort().join(), "3,LEVEL=2");
  },

  "a colleague's cron file is not the installer's for having changed during two good installs"(box) {
    const { line, installer } = product(box, "twice");
    for (const number of [1, 2]) {
      beside(box, line, installer, `echo '@daily root echo ${number}' >/etc/cron.d/theirs`, 0);
      assert.equal(
        box.sh("cat /etc/cron.d/theirs; echo '# edited' >>/etc/cron.d/theirs"),
        `@daily root echo ${number}`,
      );
    }
  },

  "only the old job runs after a failed installer has rewritten the account's crontab that the plan names"(box) {
    box.root.plant({
      "/srv/jobs.json": JSON.stringify({ schemaVersion: 1, lines: [{ path: `${SPOOL}/bob`, contains: "old-job" }] }),
      "/srv/job": script(":"),
    });
    box.sh(`useradd bob; ${adding("@daily old-job", "bob")}; ${adding("@weekly own", "bob")}`);
    const installer = `cp /srv/job /usr/local/bin/new-job; ${adding("@daily /usr/local/bin/new-job", "bob")}`;
    beside(box, "run jobs --plan /srv/jobs.json", installer, adding("@monthly /bin/true", "bob"), 1);
    assert.equal(box.sh("crontab -u bob -l"), "@daily old-job\n@weekly own\n@monthly /bin/true");
  },

  "a retired cron file that the installer writes again does not run beside its successor"(box) {
    box.root.plant({
      "/etc/cron.d/tick": "@daily root /bin/true\n",
      "/srv/tick.timer": TIMER,
      "/srv/tick.service": "[Service]\nExecStart=/bin/true\n",
    });
    const line = `run tick --successor /etc/cron.d/tick=tick.timer OPTION -- sh -c 'cp /srv/tick.* ${UNITS}; echo "@daily root /bin/true again" >/etc/cron.d/tick'`;
    for (const _ of ["the migration", "an upgrade"]) {
      const [, keptAt] = /moved to (\S+)\.$/.exec(
        messageOf(box.mothball(0, line.replace("OPTION", "")), "modified-kept"),
      );
      assert.deepEqual(
        [box.attempt("test -e /etc/cron.d/tick").status, standingOf(box, "tick.timer"), box.sh(`cat ${keptAt}`)],
        [1, "enabled active", "@daily root /bin/true again"],
      );
    }
    assert.match(
      messageOf(box.mothball(0, line.replace("OPTION", "--if-modified retire")), "still-running"),
      /will run beside/,
    );
  },
});
