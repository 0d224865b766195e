/** What an installer does under `run` on a booted system, and what is left of it after a failure. */
import assert from "node:assert/strict";
import { codesOf, digest } from "../support/scratch.js";
import {
  commandOf,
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

const [UNITS, RUNTIME] = ["/etc/systemd/system", "/run/systemd/system"];
const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
const installing = (line) => `-- sh -c ${quoted(line)}`;

function running(box, name, text = daemon(1)) {
  box.install({ [`${name}.service`]: text + WANTED });
  box.sh(`systemctl -q enable --now ${name}`);
}

onEachSystemd("an install", {
  "a drop-in that the installer wrote does not outlive its failure"(box) {
    running(box, "one");
    box.root.plant({ "/srv/v2.conf": "[Service]\nExecStart=\nExecStart=/bin/sleep 2d\n" });
    box.mothball(
      1,
      `run one one.service ${installing(`install -D /srv/v2.conf ${UNITS}/one.service.d/v2.conf; exit 1`)}`,
    );
    assert.deepEqual(
      [commandOf(box, "one"), box.attempt(`test -e ${UNITS}/one.service.d`).status],
      ["/bin/sleep 1d", 1],
    );
  },

  "nor does a drop-in or a unit in /run"(box) {
    running(box, "brief");
    box.root.plant({
      "/srv/v2.conf": "[Service]\nExecStart=\nExecStart=/bin/sleep 2d\n",
      "/srv/passing.service": `[Unit]\nWants=brief.service\n${daemon(3)}${WANTED}`,
    });
    const installer = `install -D /srv/v2.conf ${RUNTIME}/brief.service.d/v2.conf; cp /srv/passing.service ${RUNTIME}
      systemctl enable --runtime --now passing; systemctl set-property --runtime brief TasksMax=77; exit 1`;
    box.mothball(1, `run brief brief.service ${installing(installer)}`);
    assert.deepEqual([commandOf(box, "brief"), standingOf(box, "passing")], ["/bin/sleep 1d", "absent inactive"]);
    assert.equal(box.sh("systemctl show -P DropInPaths brief"), "");
  },

  "a daemon of the product's that nobody named runs the version that is installed"(box) {
    const install = (days) =>
      `mkdir -p /opt/side; printf '#!/bin/sh\\nexec /bin/sleep ${days}d\\n' >/opt/side/new; chmod +x /opt/side/new; mv /opt/side/new /opt/side/worker`;
    const line = "run side /opt/side";
    box.mothball(0, `${line} ${installing(install(1))}`);
    running(box, "worker", "[Service]\nExecStart=/opt/side/worker\n");
    running(box, "reader", "[Service]\nExecStart=/usr/bin/tail -F /opt/side/worker\n");
    const reader = box.sh("systemctl show -P InvocationID reader");
    for (const [days, ending, status, expected] of [
      [2, "true", 0, 2],
      [3, "systemctl restart worker; false", 1, 2],
      [3, "systemctl stop worker; false", 1, 2],
    ]) {
      box.mothball(status, `${line} ${installing(`${install(days)}; ${ending}`)}`);
      assert.equal(commandOf(box, "worker"), `/bin/sleep ${expected}d`, ending);
    }
    assert.equal(box.sh("systemctl show -P InvocationID reader"), reader);
  },

  "a daemon that shares the successor's program is back on the old one after a failure"(box) {
    box.root.plant({
      "/usr/local/bin/shared": script("exec /bin/sleep 1d"),
      "/srv/shared": script("exec /bin/sleep 2d"),
    });
    for (const name of ["lead", "sharer"]) running(box, name, "[Service]\nExecStart=/usr/local/bin/shared\n");
    const installer = "cp /srv/shared /usr/local/bin; systemctl restart sharer; false";
    box.mothball(1, `run lead --successor none.service=lead.service ${installing(installer)}`);
    assert.equal(commandOf(box, "sharer"), "/bin/sleep 1d");
  },

  "what had to make way for a successor that failed runs again"(box) {
    running(box, "first");
    running(box, "ousted");
    running(box, "objector", `[Unit]\nConflicts=second.service\n${daemon(1)}`);
    box.install({ "asleep.service": daemon(1) });
    box.root.plant({
      "/srv/second.service": `[Unit]\nConflicts=ousted.service asleep.service\n[Service]\nExecStart=/bin/false\n${WANTED}`,
    });
    box.mothball(1, `run first --successor first.service=second.service -- cp /srv/second.service ${UNITS}`);
    assert.equal(box.states("first ousted objector asleep"), "active active active inactive");
  },

  "what went down when the installer stopped the product runs again"(box) {
    const needing = (relation, unit) => `[Unit]\n${relation}=${unit}.service\nAfter=${unit}.service\n${daemon(1)}`;
    const line = "run base --successor base.service=base.service";
    running(box, "base");
    running(box, "client", needing("Requires", "base"));
    running(box, "part", needing("PartOf", "client"));
    running(box, "friend", needing("Wants", "base"));
    box.install({ "idle.service": needing("Requires", "base") });
    box.root.plant({ "/srv/base.service": daemon(2) + WANTED });
    const friend = box.sh("systemctl show -P InvocationID friend");
    for (const version of ["the old notifier", "an install of its own"]) {
      box.mothball(1, `${line} ${installing("systemctl stop base; false")}`);
      assert.equal(box.states("base client part idle"), "active active active inactive", version);
      box.mothball(0, `${line} -- cp /srv/base.service ${UNITS}`);
    }
    assert.equal(box.sh("systemctl show -P InvocationID friend"), friend);
  },

  "a later version's units take over from its own earlier ones"(box) {
    for (const [at, name] of ["early", "late", "twin"].entries())
      box.root.plant({ [`/srv/${name}.service`]: daemon(at + 1) + WANTED });
    for (const pairs of [
      [["early", "early"]],
      [["early", "late"]],
      [
        ["early", "late"],
        ["late", "late"],
      ],
      [
        ["late", "late"],
        ["late", "twin"],
      ],
    ]) {
      const options = pairs.map(([old, name]) => `--successor ${old}.service=${name}.service`);
      const files = new Set(pairs.map(([, name]) => `/srv/${name}.service`));
      box.mothball(0, `run age ${options.join(" ")} -- cp ${[...files].join(" ")} ${UNITS}`);
    }
    assert.deepEqual(
      ["early", "late", "twin"].map((name) => standingOf(box, name)),
      ["absent inactive", "enabled active", "enabled active"],
    );
  },

  "a loose copy of the previous version is ended by a good upgrade, and any other process is reported"(box) {
    const loop = (version) => script(`# ${version}\nwhile :; do sleep 0.1; done`);
    for (const version of [1, 2]) box.root.plant({ [`/srv/loop${version}`]: loop(version) });
    box.root.plant({ "/srv/copy.service": `[Service]\nExecStart=/opt/copy/daemon\n${WANTED}` });
    const installer = (version) =>
      `for to in daemon tool; do install -D /srv/loop${version} /opt/copy/$to; done; cp /srv/copy.service ${UNITS}`;
    const line = "run copy /opt/copy --successor copy.service=copy.service";
    box.mothball(0, `${line} ${installing(installer(1))}`);
    box.root.plant({ "/srv/wrapper": script("exec /opt/copy/daemon") });
    running(box, "wrapper", "[Service]\nExecStart=/srv/wrapper\n");
    const pids = [
      ...["daemon", "daemon backup", "tool"].map((name) =>
        box.sh(`setsid /opt/copy/${name} >/dev/null 2>&1 & echo $!`),
      ),
      box.sh("systemctl show -P MainPID wrapper"),
    ].map(Number);
    const alive = () => pids.filter((pid) => box.attempt(`kill -0 ${pid}`).status === 0);
    box.mothball(1, `${line} ${installing(`${installer(2)}; false`)}`);
    assert.deepEqual(alive(), pids);
    const reported = warningsOf(box.mothball(0, `${line} ${installing(installer(2))}`), "still-running");
    assert.deepEqual([alive(), reported.map(({ pid }) => pid).sort()], [pids.slice(1), pids.slice(1).sort()]);
    box.sh(`kill ${alive().join(" ")}`);
  },

  "SIGTERM does not have to wait for a successor to settle"(box) {
    running(box, "slow");
    box.root.plant({ "/srv/slow.service": `${daemon(2)}ExecStartPost=/bin/touch /run/settling\n${WANTED}` });
    const ran = box.attempt(
      `mothball --json run slow --successor slow.service=slow.service --settle 3600 -- cp /srv/slow.service ${UNITS} &
      until [ -e /run/settling ] || ! kill -0 $!; do sleep 0.1; done; kill $!; wait $!`,
    );
    assert.deepEqual(
      [ran.status, JSON.parse(ran.stdout).error.code, commandOf(box, "slow")],
      [1, "signalled", "/bin/sleep 1d"],
    );
  },

  "a job that was stopped for the copy is not left as failed"(box) {
    box.root.plant({
      "/srv/cut.timer": TIMER,
      "/srv/cut.service": "[Service]\nType=oneshot\nExecStart=/bin/sleep 1d\n",
    });
    const line = "run cut /opt/cut --stop-first --successor cut.timer=cut.timer";
    box.mothball(0, `${line} ${installing(`mkdir /opt/cut; cp /srv/cut.* ${UNITS}`)}`);
    for (const status of [0, 1]) {
      box.sh("systemctl start --no-block cut.service");
      box.mothball(status, `${line} ${installing(`exit ${status}`)}`);
      assert.equal(box.states("cut.timer cut.service"), "active inactive");
    }
  },

  "a linked unit stays off once it is disabled, although that removes its link"(box) {
    box.root.plant({ "/srv/linked.service": daemon(1) + WANTED });
    const installer =
      "install -Dm644 -t /opt/linked /srv/linked.service; systemctl enable --now /opt/linked/linked.service";
    const line = `run linked /opt/linked --successor linked.service=linked.service ${installing(installer)}`;
    for (const [before, expected] of [
      [":", "enabled active"],
      ["systemctl disable --now linked", "linked inactive"],
      [":", "linked inactive"],
      ["rm -r /opt/linked", "enabled active"],
    ]) {
      box.sh(before);
      box.mothball(0, line);
      assert.equal(standingOf(box, "linked"), expected, before);
    }
  },

  "a successor that was masked stays off, with its links, whatever the installer does"(box) {
    box.root.plant({ "/srv/held.service": daemon(1) + WANTED });
    const installer = `rm -f ${UNITS}/held.service; cp /srv/held.service ${UNITS}; systemctl daemon-reload; systemctl enable --now held`;
    const line = `run held --successor held.service=held.service ${installing(installer)}`;
    box.mothball(0, line);
    box.sh(`systemctl stop held; ln -sf /dev/null ${UNITS}/held.service; systemctl daemon-reload`);
    box.mothball(0, line);
    assert.deepEqual(
      [standingOf(box, "held"), box.attempt(`test -L ${UNITS}/multi-user.target.wants/held.service`).status],
      ["masked inactive", 0],
    );
  },

  "a package that the installer added stays, enabled and running"(box) {
    box.root.plant({
      "/srv/dep/DEBIAN/control": "Package: dep\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: none\n",
      "/srv/dep/usr/lib/systemd/system/dep.service": daemon(5) + WANTED,
      "/srv/dep/etc/cron.d/dep": "@daily root true\n",
    });
    box.sh("dpkg-deb -Znone --build /srv/dep");
    const report = box.mothball(
      1,
      `run dep /opt/none ${installing("dpkg -i /srv/dep.deb && systemctl enable --now dep; exit 1")}`,
    );
    assert.deepEqual(
      [standingOf(box, "dep"), box.sh("ls /etc/cron.d/dep"), codesOf(report).includes("still-differs")],
      ["enabled active", "/etc/cron.d/dep", true],
    );
  },

  "the installer reads a guarded setting, and the old program runs on the old one"(box) {
    box.root.plant({ "/etc/three/config": "DAYS=6\n" });
    running(box, "three", "[Service]\nEnvironmentFile=/etc/three/config\nExecStart=/bin/sleep $DAYS 1d\n");
    box.mothball(
      1,
      `run three three.service --guard /etc/three ${installing("grep -q DAYS=6 /etc/three/config && echo DAYS=7 >/etc/three/config && exit 9")}`,
    );
    assert.equal(commandOf(box, "three"), "/bin/sleep 6 1d");
  },

  "a unit's EnvironmentFile= needs no guard"(box) {
    box.root.plant({ "/etc/default/set": "DAYS=6\n" });
    running(box, "set", "[Service]\nEnvironmentFile=-/etc/default/set\nExecStart=/bin/sleep $DAYS 1d\n");
    box.mothball(1, `run set set.service ${installing("echo DAYS=7 >/etc/default/set; false")}`);
    assert.equal(commandOf(box, "set"), "/bin/sleep 6 1d");
  },

  "a loose daemon that runs a file which goes is ended, and another is not"(box) {
    box.root.plant({ "/srv/loop": script("while :; do sleep 0.1; done") });
    const installer =
      "install -D /srv/loop /opt/four/loop; for one in /opt/four/loop /srv/loop; do setsid $one >/dev/null 2>&1 & done; sleep 0.3; exit 1";
    assert.ok(codesOf(box.mothball(1, `run four /opt/four ${installing(installer)}`)).includes("process-ended"));
    assert.deepEqual(
      box.sh(
        "ps -eo args= | grep '^/bin/sh /.*/loop' | sort -u; pkill -f '^/bin/sh /srv/loop'; ls /opt | grep four || :",
      ),
      "/bin/sh /srv/loop",
    );
  },

  "an edited unit that is kept survives its installer, at the first install and the next"(box) {
    running(box, "five", daemon(8));
    const plan = {
      schemaVersion: 1,
      units: [{ name: "five.service", sha256: digest("as shipped") }],
      successors: { "five.service": "five.service" },
    };
    box.root.plant({ "/srv/five.json": JSON.stringify(plan), "/srv/five": daemon(9) + WANTED });
    const installer = `cp /srv/five ${UNITS}/five.service; systemctl daemon-reload; systemctl restart five; systemctl disable five`;
    for (const ending of ["exit 1", "true", "true"]) {
      box.mothball(
        ending === "true" ? 0 : 1,
        `run five --plan /srv/five.json --if-modified keep ${installing(`${installer}; ${ending}`)}`,
      );
      assert.deepEqual(
        [commandOf(box, "five"), standingOf(box, "five"), box.sh(`cat ${UNITS}/five.service`)],
        ["/bin/sleep 8d", "enabled active", (daemon(8) + WANTED).trim()],
      );
    }
  },

  "a timer whose service, program, interpreter or script is missing is not sealed"(box) {
    const starting = (line) => ({ mode: 0o755, text: `#!${line}\n` });
    box.root.plant({
      "/srv/six.timer": TIMER,
      "/srv/six/direct": starting("/opt/six/absent -w"),
      "/srv/six/sought": starting("/usr/bin/env absent"),
      "/srv/six/windows": starting("/bin/sh\r"),
      "/srv/six/fine": starting("/usr/bin/env sh"),
    });
    const bare = box.mothball(1, `run six --successor old-six.timer=six.timer -- cp /srv/six.timer ${UNITS}`);
    assert.match(bare.error.message, /starts six.service, which does not load/);
    for (const [command, status] of [
      ["/srv/six/direct", 1],
      ["/srv/six/sought", 1],
      ["/srv/six/windows", 1],
      ["/opt/six/absent", 1],
      ["/bin/sh /opt/six/absent", 1],
      ["-/opt/six/absent", 0],
      ["/srv/six/fine", 0],
    ]) {
      const installer = `cp /srv/six.timer ${UNITS}/; printf '[Service]\\nExecStart=%s\\n' '${command}' >${UNITS}/six.service`;
      const { error } = box.mothball(status, `run six --successor old-six.timer=six.timer ${installing(installer)}`);
      if (status === 1) assert.match(error.message, /(?:absent|\/bin\/sh\r) is missing/);
      assert.equal(standingOf(box, "six.timer"), status === 0 ? "enabled active" : "absent inactive");
    }
  },

  "an upgrade restarts a successor whose program has changed, with no target named, and no other"(box) {
    const install = (
      days,
    ) => `printf '#!/bin/sh\\nexec /bin/sleep ${days}d\\n' >/usr/local/bin/seven.new; chmod +x /usr/local/bin/seven.new; mv /usr/local/bin/seven.new /usr/local/bin/seven
      cp /srv/seven.service /srv/seven-b.service ${UNITS}/`;
    box.root.plant({
      "/srv/seven.service": `[Service]\nExecStart=/usr/local/bin/seven\n${WANTED}`,
      "/srv/seven-b.service": daemon(1) + WANTED,
    });
    const line = "run seven --successor a.service=seven.service --successor b.service=seven-b.service";
    box.mothball(0, `${line} ${installing(install(1))}`);
    const other = box.sh("systemctl show -P InvocationID seven-b");
    box.mothball(0, `${line} ${installing(install(2))}`);
    assert.deepEqual(
      [commandOf(box, "seven"), box.sh("systemctl show -P InvocationID seven-b")],
      ["/bin/sleep 2d", other],
    );
    box.mothball(1, `${line} ${installing(`${install(3)}; systemctl restart seven; exit 1`)}`);
    assert.equal(commandOf(box, "seven"), "/bin/sleep 2d");
  },

  "a successor is stopped before its directory is copied, with what is bound to it"(box) {
    box.root.plant({ "/var/lib/eight/data": "open\n" });
    running(box, "eight", `${daemon(1)}ExecStop=/bin/sh -c 'echo closed >/var/lib/eight/data'\n`);
    running(box, "rider", `[Unit]\nBindsTo=eight.service\nAfter=eight.service\n${daemon(1)}`);
    const line = "run eight --guard /var/lib/eight --successor none.service=eight.service";
    for (const status of [1, 0]) {
      box.sh("echo open >/var/lib/eight/data");
      box.mothball(
        status,
        `${line} ${installing(`! systemctl -q is-active eight rider && echo migrated >/var/lib/eight/data; exit ${status}`)}`,
      );
      assert.deepEqual(
        [box.sh("cat /var/lib/eight/data"), box.states("eight rider")],
        [status === 1 ? "closed" : "migrated", "active active"],
      );
    }
  },

  "a user's successor is upgraded, and comes back"(box) {
    const [own, systemctl] = ["/home/ann/.config/systemd/user", systemctlOf("ann")];
    box.root.plant({
      [`${own}/nine.service`]: daemon(1) + USER_WANTED,
      "/srv/nine2": daemon(2) + USER_WANTED,
      "/srv/nine3": daemon(3) + USER_WANTED,
    });
    box.sh("useradd ann");
    logIn(box, "ann");
    box.sh(`${systemctl} enable --now nine`);
    const line = "run nine --successor '~ann/.config/systemd/user/nine.service=nine.service'";
    for (const [version, ending, days] of [
      [2, "true", 2],
      [3, `${systemctl} daemon-reload; ${systemctl} restart nine; false`, 2],
      [3, "true", 3],
    ]) {
      box.mothball(
        ending === "true" ? 0 : 1,
        `${line} ${installing(`cp /srv/nine${version} ${own}/nine.service; ${ending}`)}`,
      );
      assert.deepEqual(
        [commandOf(box, "nine", systemctl), standingOf(box, "nine", systemctl)],
        [`/bin/sleep ${days}d`, "enabled active"],
      );
    }
  },

  "no whole file system is synced while neither version runs"(box) {
    running(box, "ten");
    box.root.plant({ "/srv/ten": daemon(2) + WANTED });
    box.sh(
      `strace -f -s 200 -o /run/trace -e trace=syncfs,execve mothball run ten --settle 0 --successor ten.service=ten.service -- cp /srv/ten ${UNITS}/ten.service`,
    );
    const order = box.sh("cat /run/trace").match(/syncfs\(|"(?:stop|start)"(?=.*"ten.service")/g);
    assert.deepEqual([...new Set(order)], ['"stop"', '"start"', "syncfs("]);
  },
});
