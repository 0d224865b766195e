/** What `run` looks at before it exits, on a booted systemd: 0 and 1 are true of the machine, and a good upgrade is not rolled back. */
import assert from "node:assert/strict";
import { until } from "../support/concurrent.js";
import { codesOf } from "../support/scratch.js";
import {
  commandOf,
  daemon,
  logIn,
  messageOf,
  onEachSystemd,
  script,
  standingOf,
  systemctlOf,
  USER_WANTED,
  WANTED,
  warningsOf,
} from "../support/units.js";

const UNITS = "/etc/systemd/system";
const version = (number) => `exec /bin/sleep ${number}d`;

/** Installs version 1, and gives a function that runs the same line with another program, and more steps after its copy. */
function product(box, name, { settings = "", first = version(1) } = {}) {
  const unit = `[Service]\nExecStart=/opt/${name}/daemon\n${settings}\n${WANTED}`;
  const install = (status, program, { steps = "", flags = "" } = {}) => {
    box.root.plant({
      "/srv/daemon": script(program),
      "/srv/unit": unit,
      "/srv/installer": script(
        `set -e\ninstall -D /srv/daemon /opt/${name}/daemon; cp /srv/unit ${UNITS}/${name}.service\n${steps}`,
      ),
    });
    return box.mothball(
      status,
      `run ${name} /opt/${name} --successor ${name}.service=${name}.service ${flags} -- /srv/installer`,
    );
  };
  install(0, first);
  return install;
}

onEachSystemd("the exit code of a run", {
  "a user's successor is verified as the system's is, from the first install on"(box) {
    const [file, ann] = ["/home/ann/.config/systemd/user/mine.service", systemctlOf("ann")];
    box.sh("useradd -m ann && mkdir -p /home/ann/.config/systemd/user");
    logIn(box, "ann");
    const install = (status, program) => {
      box.root.plant({ "/srv/mine": `[Service]\nExecStart=${program}\n${USER_WANTED}` });
      const line = "run mine --successor '~ann/.config/systemd/user/mine.service=mine.service'";
      return box.mothball(status, `${line} -- install -o ann -m 644 /srv/mine ${file}`);
    };
    install(0, "/bin/sleep 1d");
    box.mothball(0, "status mine");
    assert.equal(standingOf(box, "mine", ann), "enabled active");
    assert.equal(install(1, "/bin/false").error.code, "successor-failed");
    assert.equal(commandOf(box, "mine", ann), "/bin/sleep 1d");
    install(0, "/bin/sleep 2d");
    assert.equal(commandOf(box, "mine", ann), "/bin/sleep 2d");
  },

  "a service that is enabled but stopped is started for the check, and one that is disabled has it skipped"(box) {
    const install = product(box, "quiet");
    box.sh("systemctl stop quiet");
    assert.equal(install(1, version(2), { flags: "--check false --check-timeout 1" }).check, "failed");
    assert.equal(standingOf(box, "quiet"), "enabled inactive");
    assert.equal(install(0, version(2), { flags: "--check 'systemctl is-active quiet'" }).check, "passed");
    assert.equal(standingOf(box, "quiet"), "enabled inactive");
    box.sh("systemctl disable quiet");
    assert.equal(install(0, version(3), { flags: "--check false" }).check, "skipped");
    const said = box.sh(
      "mothball run quiet /opt/quiet --successor quiet.service=quiet.service --check false -- true 2>&1",
    );
    assert.match(said.split("\n").at(-1), /The check was skipped/);
  },

  "a previous version that does not stay up after a rollback is exit 3, and the advice ends it"(box) {
    const install = product(box, "frail", { first: `[ -e /srv/migrated ] || ${version(1)}; sleep 0.6; exit 1` });
    const { error } = install(3, "exit 1", { steps: ": >/srv/migrated", flags: "--settle 2" });
    assert.match(error.message, /frail\.service/);
    box.mothball(3, "recover");
    box.sh(/run: (.*)$/.exec(error.next)[1]);
    box.mothball(0, "status frail");
  },

  "a guard on a read-only mount is refused before COMMAND"(box) {
    box.sh("mkdir /mnt/ro && mount -t tmpfs none /mnt/ro && echo 1 >/mnt/ro/app && mount -o remount,ro /mnt/ro");
    const { error } = box.mothball(
      2,
      "run ro --guard /mnt/ro/app -- sh -c 'mount -o remount,rw /mnt/ro; echo 2 >/mnt/ro/app; false'",
    );
    assert.deepEqual([error.code, box.sh("cat /mnt/ro/app")], ["not-guarded", "1"]);
  },

  "what dpkg has done to the product's own files is exit 3, and to others' is not"(box) {
    const build = (name, number) => {
      box.root.plant({
        [`/srv/${name}${number}/DEBIAN/control`]: `Package: ${name}\nVersion: ${number}\nArchitecture: all\nMaintainer: none\nDescription: none\n`,
        [`/srv/${name}${number}/usr/lib/systemd/system/${name}.service`]: `[Service]\nExecStart=/usr/bin/${name}\n${WANTED}`,
        [`/srv/${name}${number}/usr/bin/${name}`]: script(version(number)),
      });
      box.sh(`dpkg-deb -Znone --build /srv/${name}${number}`);
      return `dpkg -i /srv/${name}${number}.deb`;
    };
    box.sh(`${build("debbed", 1)}; systemctl enable --now debbed`);
    const line = "run debbed --successor debbed.service=debbed.service --guard /etc/debbed -- sh -c";
    box.mothball(0, `${line} true`);
    box.mothball(1, `${line} '${build("library", 1)}; false'`);
    const { error } = box.mothball(3, `${line} '${build("debbed", 2)}; false'`);
    assert.deepEqual([error.code, error.paths.includes("/usr/bin/debbed")], ["still-differs", true]);
    box.mothball(0, `${line} 'dpkg -i /srv/debbed1.deb'`);
    assert.equal(commandOf(box, "debbed"), "/bin/sleep 1d");
  },

  "units that depend on the product run again after an installer has stopped it"(box) {
    const install = product(box, "base");
    box.install({
      "web.service": `[Unit]\nRequires=base.service\n${daemon(7)}`,
      "part.service": `[Unit]\nPartOf=web.service\n${daemon(8)}`,
      "idle.service": `[Unit]\nRequires=base.service\n${daemon(9)}`,
    });
    box.sh("systemctl start web part");
    install(0, version(2), { steps: "systemctl start base; systemctl stop base" });
    assert.equal(box.states("base web part idle"), "active active active inactive");
  },

  "a daemon that runs through a link which COMMAND has moved is no leftover"(box) {
    const unit = `[Service]\nExecStart=/opt/linked/current/daemon\n${WANTED}`;
    const perl = { mode: 0o755, text: "#!/usr/bin/perl\nsleep;\n" };
    box.root.plant({
      "/opt/linked/1/daemon": perl,
      "/opt/linked/current": { link: "1" },
      "/srv/perl": perl,
      "/srv/linked": unit,
    });
    box.install({ "linked.service": unit });
    box.sh("systemctl enable --now linked");
    const steps = `install -D /srv/perl /opt/linked/2/daemon; ln -s 2 /opt/linked/current; cp /srv/linked ${UNITS}/linked.service
      systemctl daemon-reload; systemctl start linked; sleep 0.3`;
    const report = box.mothball(
      0,
      `run linked /opt/linked --successor linked.service=linked.service -- sh -c '${steps}'`,
    );
    assert.deepEqual([warningsOf(report, "process-ended"), box.states("linked")], [[], "active"]);
  },

  "a second unit that the installer adds with the successor's command is named"(box) {
    const install = product(box, "twice");
    const report = install(0, version(2), {
      steps: `cp /srv/unit ${UNITS}/twice-server.service; systemctl enable --now twice-server twice`,
    });
    assert.match(messageOf(report, "still-running"), /twice-server\.service/);
  },

  "an old version that has to be killed, or whose ExecStop fails, does not fail a good upgrade"(box) {
    for (const [name, settings, first] of [
      ["deaf", "TimeoutStopSec=300ms", "trap '' TERM; while :; do sleep 0.1; done"],
      ["clumsy", "ExecStop=/bin/false", version(1)],
      ["talker", "", `trap 'echo bye >>/opt/talker/log; exit' TERM; while :; do sleep 0.1; done`],
    ]) {
      product(box, name, { settings, first })(0, version(2));
      assert.deepEqual([commandOf(box, name), box.failed().includes(name)], ["/bin/sleep 2d", false]);
    }
    assert.equal(box.sh("cat /opt/talker/log"), "bye");
  },

  "nor does one that first writes a file as it stops fail a migration"(box) {
    const daemon = (body) => `printf '#!/bin/sh\\n%s\\n' "${body}" >/opt/parting/daemon; chmod +x /opt/parting/daemon`;
    const unit = `printf '[Service]\\nExecStart=/opt/parting/daemon\\n' >/etc/systemd/system/parting.service`;
    const talks = "trap 'echo bye >>/opt/parting/farewell; exit' TERM; while :; do sleep 0.1; done";
    box.root.plant({
      "/srv/parting": script(
        `${daemon("exec /bin/sleep 2d")}; ${unit}; echo '${WANTED}' >>/etc/systemd/system/parting.service`,
      ),
    });
    box.sh(`mkdir /opt/parting; ${daemon(talks)}; ${unit}; systemctl start parting; sleep 0.2`);
    const line = "run parting /opt/parting --successor parting.service=parting.service -- /srv/parting";
    assert.ok(codesOf(box.mothball(0, line)).includes("data"));
    assert.deepEqual([commandOf(box, "parting"), box.sh("cat /opt/parting/farewell")], ["/bin/sleep 2d", "bye\nbye"]);
  },

  "upgrades in quick succession are not failed by the unit's start limit"(box) {
    const install = product(box, "often", { settings: "StartLimitInterval=1h\nStartLimitBurst=1" });
    install(0, version(2));
    install(1, "exit 1");
    assert.equal(commandOf(box, "often"), "/bin/sleep 2d");
  },

  "a transient unit that is bound to the product does not fail a good upgrade"(box) {
    const install = product(box, "tied");
    box.sh("systemd-run --unit=passing -p BindsTo=tied.service sleep 1d");
    install(0, version(2));
    assert.equal(commandOf(box, "tied"), "/bin/sleep 2d");
    box.sh("systemd-run --unit=passing -p BindsTo=tied.service sleep 1d");
    install(1, "exit 1");
    assert.equal(commandOf(box, "tied"), "/bin/sleep 2d");
  },

  async "a service that upgrades itself, and reads the installer's output, is upgraded"(box) {
    const line = "mothball run self /opt/self --successor self.service=self.service --settle 0.2 --";
    product(box, "self", {
      first: `until [ -e /run/upgrade ]; do sleep 0.05; done; rm /run/upgrade; ${line} /srv/next 2>&1 | cat >/dev/null`,
    });
    box.root.plant({
      "/srv/2": script(version(2)),
      "/srv/next": script("set -e; echo going; echo on >&2; install -D /srv/2 /opt/self/daemon; echo done"),
    });
    box.sh(": >/run/upgrade");
    await until(() => box.attempt("mothball status self").stdout.includes("version 2 in service"));
    assert.equal(commandOf(box, "self"), "/bin/sleep 2d");
  },

  "an installer that runs chown -R over everything and fails is undone"(box) {
    box.root.plant({ "/opt/owned/bin/old": script(version(1)), "/opt/owned/lib/deep/file": "1" });
    box.install({ "owned.service": `[Service]\nExecStart=/opt/owned/bin/old\n${WANTED}` });
    box.sh("useradd owned; systemctl enable --now owned");
    box.mothball(
      1,
      "run owned owned.service /opt/owned/bin/old /opt/owned/lib --successor owned.service=owned.service -- sh -c 'chown -R owned: /opt/owned; false'",
    );
    assert.deepEqual(
      [commandOf(box, "owned"), box.sh("find /opt/owned/bin/old /opt/owned/lib ! -user root")],
      ["/bin/sleep 1d", ""],
    );
    assert.deepEqual(codesOf(box.mothball(0, "status owned")), []);
  },
});
