/** The README's line, on a booted system, with a service that never stops writing a database under its own folder. */
import assert from "node:assert/strict";
import { until } from "../support/concurrent.js";
import { CONTAINER, Container } from "../support/container.js";
import { accountFor, acksIn, writing } from "../support/database.js";
import { RELEASES } from "../support/debian.js";
import { testWith } from "../support/needs.js";
import { TARGETS, UNIT } from "../support/product.js";
import { codesOf } from "../support/scratch.js";
import { onEachSystemd, script, WANTED, warningsOf } from "../support/units.js";

const DB = "/opt/acme/data/app.db";

/** `install VERSION [STEP...]` */
const INSTALL = `set -e
version=$1; shift
case "$1" in wipe) rm -rf /opt/acme ;; esac
mkdir -p /etc/acme; install -d -o acme /opt/acme/data
sed "s/VERSION/$version/g" /srv/acmed >/opt/acme/acmed.new; chmod 755 /opt/acme/acmed.new; mv /opt/acme/acmed.new /opt/acme/acmed
printf '[Service]\\nUser=acme\\nExecStart=/opt/acme/acmed\\n${WANTED.replaceAll("\n", "\\n")}' >${UNIT}
for step; do case $step in
  restart) systemctl daemon-reload; systemctl restart acme; sleep 1 ;;
  dying) sed -i '2i (sleep 1; kill $$) \\&' /opt/acme/acmed ;;
  fail) exit 1 ;;
  kill) kill -KILL $PPID ;;
  hang) : >/run/hanging; sleep 1000 ;;
esac; done`;

for (const [at, mode] of ["wal", "delete"].entries()) {
  testWith(
    [...CONTAINER, "sqlite3"],
    `a live ${mode} database is whole through a migration and its upgrades, good or broken, on ${RELEASES[at]}`,
    async (t) => {
      const box = await new Container(t, RELEASES[at]).boot();
      box.root.plant({
        "/srv/install": script(INSTALL),
        "/srv/acmed": script(writing(DB, mode, "/srv/acks", "vVERSION")),
        "/srv/acks": { text: "", mode: 0o666 },
      });
      box.sh("useradd acme; /srv/install 1 restart; systemctl -q enable acme");
      const acks = box.root.at("/srv/acks");
      const reports = [];
      const rewound = new Set();

      /** Only this version writes. The rows that are not live are those of the versions that failed, and none of any other. */
      async function expectRunning(version, where) {
        const count = acksIn(acks).length;
        await until(() => acksIn(acks).length > count + 5);
        assert.deepEqual(
          [
            ...new Set(
              acksIn(acks)
                .slice(count)
                .map((row) => row.split("-")[0]),
            ),
          ],
          [`v${version}`],
          where,
        );
        box.sh("systemctl stop acme");
        const aside = accountFor(t, box.root, DB, acks, reports);
        assert.deepEqual([...new Set(aside.map((row) => row.split("-")[0]))], [...rewound], where);
        assert.equal(box.sh(`stat -c %U /opt/acme/data ${DB}`), "acme\nacme");
        box.sh("systemctl reset-failed; systemctl start acme");
        const restarted = acksIn(acks).length;
        await until(() => acksIn(acks).length > restarted);
      }

      for (const [installer, status, version, losesRows, options = ""] of [
        ["2 fail", 1, 1],
        ["3 wipe restart fail", 1, 1, true],
        ["4", 0, 4],
        ["5 wipe", 0, 5],
        ["6 restart", 0, 6],
        ["7 wipe fail", 1, 6],
        ["8 restart fail", 1, 6, true],
        ["9 dying", 1, 6, true, "--settle 5"],
        // It starts on a database of its own making, which has to make way.
        ["10 wipe restart", 0, 10, true],
      ]) {
        const report = box.mothball(status, `run ${TARGETS} ${options} -- /srv/install ${installer}`);
        reports.push(report);
        if (losesRows) rewound.add(`v${Number.parseInt(installer, 10)}`);
        assert.deepEqual(
          [warningsOf(report, "data").flatMap(({ paths }) => paths), codesOf(report).includes("data-rewound")],
          [["/opt/acme/data"], status === 1 && losesRows === true],
          installer,
        );
        await expectRunning(version, installer);
      }

      const named = () => ({
        warnings: warningsOf(box.mothball(0, "status"), "data-kept").map(({ path }) => ({ keptAt: path })),
      });
      box.attempt(`mothball run ${TARGETS} -- /srv/install 11 restart kill`);
      await until(() => box.sh("ls /var/lib/mothball/pending") === "");
      reports.push(named());
      rewound.add("v11");
      await expectRunning(10, "after a kill");

      box.sh(`systemd-run -q mothball run ${TARGETS} -- /srv/install 12 restart hang`);
      await until(() => box.attempt("test -e /run/hanging").status === 0);
      await box.cutPower();
      await box.boot();
      reports.push(named());
      rewound.add("v12");
      await expectRunning(10, "after a power cut");
    },
  );
}

/** A daemon that stores an upload whenever it finds `/run/NAME/upload`, and an installer that clears its folder. */
function uploader(box, name, user) {
  const daemon = `while :; do [ -s /run/${name}/upload ] && mv /run/${name}/upload /run/${name}/taken && echo x >/opt/${name}/uploads/$(cat /run/${name}/taken); sleep 0.02; done`;
  box.root.plant({
    [`/srv/${name}.service`]: `[Service]\nUser=${user}\nRuntimeDirectory=${name}\nExecStart=/opt/${name}/daemon\n${WANTED}`,
    [`/srv/${name}d`]: script(daemon),
    [`/srv/${name}-upload`]: script(
      `until [ -d /run/${name} ]; do sleep 0.02; done; sleep 0.05; echo $1 >/run/${name}/upload; until [ -e /opt/${name}/uploads/$1 ]; do sleep 0.02; done`,
    ),
    [`/srv/${name}-install`]: script(
      `rm -rf /opt/${name}; install -D /srv/${name}d /opt/${name}/daemon; install -d -o ${user} /opt/${name}/uploads; mkdir /opt/${name}/pages; echo $1 >/opt/${name}/pages/$1.html; cp /srv/${name}.service /etc/systemd/system`,
    ),
  });
  const line = `run ${name} ${name}.service /opt/${name} --successor ${name}.service=${name}.service`;
  return {
    upgrade(version, more = "true", status = 0) {
      // So many starts in a row would reach systemd's limit.
      box.sh("systemctl reset-failed");
      box.mothball(status, `${line} -- sh -c '/srv/${name}-install ${version}; ${more}'`);
    },
    files: () => box.sh(`cd /opt/${name}; echo pages/* uploads/*`),
  };
}

const uploadsStay = (user) => (box) => {
  const name = `up${user}`;
  const { upgrade, files } = uploader(box, name, user);
  box.sh(`/srv/${name}-install 1; systemctl -q enable --now ${name}; /srv/${name}-upload before`);
  upgrade(2);
  assert.equal(files(), "pages/2.html uploads/before");
  box.sh(`rm /opt/${name}/uploads/before`);
  upgrade(3, `systemctl restart ${name}; /srv/${name}-upload during`);
  box.sh(`/srv/${name}-upload after`);
  upgrade(4, "false", 1);
  upgrade(5);
  upgrade(6);
  assert.equal(files(), "pages/6.html uploads/after uploads/during");
};

const firstUploadStays = (user) => (box) => {
  const name = `first${user}`;
  const { upgrade, files } = uploader(box, name, user);
  upgrade(1);
  upgrade(2, `systemctl restart ${name}; /srv/${name}-upload during`);
  upgrade(3);
  upgrade(4);
  assert.equal(files(), "pages/4.html uploads/during");
};

onEachSystemd("data", {
  "the uploads of a service's own account stay at a migration and at every upgrade": uploadsStay("daemon"),
  "so do those of a service that runs as root": uploadsStay("root"),
  "a first upload during a good install stays at every later one": firstUploadStays("daemon"),
  "so does that of a service that runs as root": firstUploadStays("root"),

  "what the new version wrote before it failed its check is rewound, and the last lines say so"(box) {
    const unit = (text) =>
      `[Service]\nStateDirectory=tally\nExecStart=/bin/sh -c 'while echo ${text} >>/var/lib/tally/count; do sleep 0.1; done'\n${WANTED}`;
    box.root.plant({ "/srv/tally1": unit("old"), "/srv/tally2": unit("new") });
    const line = "run tally --successor tally.service=tally.service";
    box.mothball(0, `${line} -- cp /srv/tally1 /etc/systemd/system/tally.service`);
    const { status, output } = box.attempt(
      `mothball ${line} --settle 2 --check 'kill $PPID; false' -- cp /srv/tally2 /etc/systemd/system/tally.service`,
    );
    const [, keptAt] =
      /\/var\/lib\/tally was written during the install.*with [2-9] seconds of writes, is kept in (\S+)\.$/m.exec(
        output,
      ) ?? assert.fail(output);
    assert.match(output, /Taken for data: \/var\/lib\/tally /);
    assert.deepEqual(
      [status, box.sh("uniq /var/lib/tally/count"), box.sh(`uniq ${keptAt}/count`), box.states("tally")],
      [1, "old", "old\nnew", "active"],
    );
  },

  "a database that the service has open anywhere is data, and a link that leads there stays"(box) {
    box.root.plant({
      "/srv/far": null,
      "/opt/far/data": { link: "/srv/far" },
      "/opt/far/daemon": script(writing("/opt/far/data/far.db", "wal", "/srv/far-acks", "far")),
    });
    box.install({ "far.service": `[Service]\nExecStart=/opt/far/daemon\n${WANTED}` });
    box.sh("systemctl -q enable --now far; until grep -qs ack /srv/far-acks; do sleep 0.05; done");
    const report = box.mothball(
      1,
      `run far far.service /opt/far -- sh -c 'sqlite3 /opt/far/data/far.db "drop table t"; exit 1'`,
    );
    assert.deepEqual(warningsOf(report, "data")[0].paths, ["/opt/far/data", "/srv/far/far.db"]);
    box.sh("systemctl stop far");
    assert.deepEqual(accountFor(box.t, box.root, "/srv/far/far.db", box.root.at("/srv/far-acks"), []), []);
  },
});
