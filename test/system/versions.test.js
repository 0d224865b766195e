/** Versions on a booted system: the service stays up while an installer works, and its data is whole through rollbacks. */
import assert from "node:assert/strict";
import { until } from "../support/concurrent.js";
import { CONTAINER, Container } from "../support/container.js";
import { accountFor, acksIn, rowsIn, writing } from "../support/database.js";
import { testWith } from "../support/needs.js";
import { TARGETS, UNIT } from "../support/product.js";
import { codesOf } from "../support/scratch.js";
import { commandOf, onEachSystemd, script, standingOf, WANTED, warningsOf } from "../support/units.js";

const DB = "/opt/acme/data/app.db";

/** `install VERSION [STEP...]`. A download fails unless the old version acknowledges a row meanwhile. */
const INSTALL = `set -e
version=$1; shift
for step; do case $step in
  download) rows=$(wc -l </srv/acks); sleep 0.5; test $(wc -l </srv/acks) -gt $rows ;;
  write)
    mkdir -p /etc/acme; install -d -o acme /opt/acme/data
    sed "s/VERSION/$version/g" /srv/acmed >/opt/acme/new; chmod 755 /opt/acme/new; mv /opt/acme/new /opt/acme/acmed
    printf '[Service]\\nUser=acme\\nExecStart=/opt/acme/acmed\\n${WANTED.replaceAll("\n", "\\n")}' >${UNIT} ;;
  dying) sed -i '2i (sleep 0.3; kill $$) \\&' /opt/acme/acmed ;;
  migrate) sqlite3 -cmd '.timeout 5000' ${DB} "create table v$version(a)" ;;
  stop | restart) systemctl daemon-reload; systemctl $step acme; sleep 0.2 ;;
  fail) exit 1 ;;
esac; done`;

async function withProduct(t, release) {
  const box = await new Container(t, release).boot();
  box.root.plant({
    "/srv/install": script(INSTALL),
    "/srv/acmed": script(writing(DB, "wal", "/srv/acks", "vVERSION")),
    "/srv/acks": { text: "", mode: 0o666 },
  });
  box.sh("useradd acme");
  const [acks, reports] = [box.root.at("/srv/acks"), []];
  const mothball = (status, line) => reports[reports.push(box.mothball(status, line)) - 1];
  const versionsOf = (rows) => [...new Set(rows.map((row) => Number.parseInt(row.slice(1), 10)))];
  /** Only this version writes. Gives the versions that have acknowledged a row which is kept aside. */
  async function expectRunning(version, where) {
    const count = acksIn(acks).length;
    await until(() => acksIn(acks).length > count + 3);
    assert.deepEqual([versionsOf(acksIn(acks).slice(count)), box.sh("ls /run/systemd/system")], [[version], ""], where);
    box.sh("systemctl stop acme");
    const aside = accountFor(t, box.root, DB, acks, reports);
    box.sh("systemctl reset-failed; systemctl start acme");
    const restarted = acksIn(acks).length;
    await until(() => acksIn(acks).length > restarted);
    return versionsOf(aside);
  }
  const install = (status, steps, flags = "") => mothball(status, `run ${TARGETS} ${flags} -- /srv/install ${steps}`);
  install(0, "1 write");
  await expectRunning(1);
  return { box, mothball, install, expectRunning };
}

testWith(
  [...CONTAINER, "sqlite3"],
  "a product goes through versions 1 to 3, back, forward, away and back, with its data whole",
  async (t) => {
    const { box, mothball, install, expectRunning } = await withProduct(t, "bookworm");
    for (const [step, version] of [
      [() => install(0, "2 download write"), 2],
      [() => install(0, "3 download write restart"), 3],
      [() => mothball(0, "rollback acme --settle 0.5"), 2],
      [() => mothball(0, "rollback acme --to 3"), 3],
    ]) {
      const report = step();
      assert.deepEqual(
        [report.inService[0].version, await expectRunning(version), codesOf(report).includes("data-kept")],
        [version, [], false],
      );
    }
    assert.deepEqual(warningsOf(mothball(0, "uninstall acme"), "uninstalled")[0].paths, ["/opt/acme/data"]);
    assert.deepEqual(
      [standingOf(box, "acme"), box.sh("ls /opt/acme; pgrep -u acme || :")],
      ["absent inactive", "data"],
    );
    assert.ok(rowsIn(t, box.root.at(DB)).length > 0);
    mothball(0, "restore acme");
    assert.deepEqual([await expectRunning(3), standingOf(box, "acme")], [[], "enabled active"]);
    mothball(0, "rollback acme --with-data");
    assert.deepEqual(await expectRunning(2), [3]);
  },
);

testWith(
  [...CONTAINER, "sqlite3"],
  "no row that the old version acknowledges during an install is rewound, unless the installer migrates",
  async (t) => {
    const { box, install, expectRunning } = await withProduct(t, "trixie");
    const invocation = () => box.sh("systemctl show -P InvocationID acme");
    const before = invocation();
    install(1, "2 download fail");
    install(0, "2 download");
    assert.equal(invocation(), before);
    const rewound = [];
    for (const [steps, losing] of [
      ["2 download write fail", []],
      ["3 download stop write fail", []],
      ["4 download write dying", [4]],
      ["5 download write dying restart", [5]],
      ["6 download stop migrate write fail", []],
      ["7 migrate download write fail", [1]],
    ]) {
      install(1, steps, "--settle 2");
      rewound.push(...losing);
      assert.deepEqual((await expectRunning(1, steps)).sort(), rewound.sort(), steps);
      assert.equal(box.sh(`sqlite3 -cmd '.timeout 5000' ${DB} .tables`), "t", steps);
    }
  },
);

const DAEMON = (name) => `[Service]\nExecStart=/opt/${name}/daemon\n${WANTED}`;

function product(box, name, program = "exec /bin/sleep 1d") {
  const install = (status, text, steps = ":", flags = "") => {
    box.root.plant({ "/srv/daemon": script(text), "/srv/unit": DAEMON(name) });
    const installer = `set -e; ${steps}; install -D /srv/daemon /opt/${name}/daemon; cp /srv/unit /etc/systemd/system/${name}.service`;
    return box.mothball(
      status,
      `run ${name} /opt/${name} --successor ${name}.service=${name}.service ${flags} -- sh -c '${installer}'`,
    );
  };
  install(0, program);
  return install;
}

onEachSystemd("versions", {
  async "a version that crashes after its seal is rolled back"(box) {
    product(box, "late")(0, "sleep 1; exit 1");
    await until(() => box.states("late") === "failed");
    box.mothball(0, "rollback late");
    assert.deepEqual([commandOf(box, "late"), standingOf(box, "late")], ["/bin/sleep 1d", "enabled active"]);
  },

  "an updater finds the old program in place and the server up, unless --stop-first is given"(box) {
    const install = product(box, "asks");
    install(0, "exec /bin/sleep 2d", "grep -q 1d /opt/asks/daemon; systemctl -q is-active asks");
    install(0, "exec /bin/sleep 3d", "! systemctl -q is-active asks || exit 1", "--stop-first");
    assert.equal(commandOf(box, "asks"), "/bin/sleep 3d");
  },

  async "a service that adds files where the installer could delete them is stopped first, and the report says why"(
    box,
  ) {
    const uploading =
      "mkdir -p /opt/adds/uploads; while :; do echo x >/opt/adds/uploads/$$-$((n += 1)) && echo $$-$n >>/srv/added; sleep 0.01; done";
    const install = product(box, "adds", uploading);
    const report = install(0, `${uploading} # 2`, "sleep 0.3; rm -r /opt/adds", "--data /opt/adds/uploads");
    assert.equal(warningsOf(report, "stopped-first")[0].path, "/opt/adds/uploads");
    box.sh("systemctl stop adds; cd /opt/adds/uploads; ls $(cat /srv/added)");
  },

  "large data is copied ahead, and only what changes is copied again"(box) {
    const install = product(box, "big", "while :; do date >>/var/lib/big/log; sleep 0.01; done");
    box.sh(
      "mkdir -p /var/lib/big; head -c 20M /dev/urandom >/var/lib/big/model; sha256sum /var/lib/big/model >/srv/sum",
    );
    box.root.plant({ "/srv/broken": script("echo spoilt >/var/lib/big/model; exit 1") });
    const line =
      "run big /opt/big --data /var/lib/big --successor big.service=big.service --settle 1 -- cp /srv/broken /opt/big/daemon";
    box.attempt(`strace -o /srv/trace -e trace=write -y mothball ${line}`);
    const written = Number(box.sh("awk '/copy.big.model/ { sum += $NF } END { print sum }' /srv/trace"));
    assert.deepEqual(
      [written, box.sh("sha256sum -c /srv/sum"), box.states("big")],
      [20 * 2 ** 20, "/var/lib/big/model: OK", "active"],
    );
    install(0, "exec /bin/sleep 2d", ":", "--stop-first --data /var/lib/big");
  },

  "a service that updates its own program file from inside its unit is verified, undone and rolled back"(box) {
    const line = "mothball run self --guard /usr/local/bin/self --settle 0.5 -- install /srv/next /usr/local/bin/self";
    const program = (number) =>
      script(`trap '${line}; echo $? >/srv/status' USR1; while :; do sleep 0.05; echo ${number} >/srv/version; done`);
    box.root.plant({ "/usr/local/bin/self": program(1) });
    box.install({ "self.service": `[Service]\nExecStart=/usr/local/bin/self\n${WANTED}` });
    box.sh("systemctl enable --now self; sleep 0.2");
    const update = (next) => {
      box.root.plant({ "/srv/next": next });
      box.sh(`systemctl kill --kill-who=main -s USR1 self; until [ -n "$(ls /var/lib/mothball/pending)" ]; do sleep 0.02; done 2>/dev/null
        while [ -n "$(ls /var/lib/mothball/pending)" ]; do sleep 0.05; done; sleep 0.2`);
      return [box.sh("cat /srv/version"), box.states("self")];
    };
    assert.deepEqual(
      [update(program(2)), update(script("exit 1"))],
      [
        ["2", "active"],
        ["2", "active"],
      ],
    );
    box.mothball(0, "rollback self");
    assert.equal(box.sh("cat /srv/version"), "1");
  },
});
