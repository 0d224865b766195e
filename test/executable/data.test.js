/** Data on scratch roots: what is taken for it, and what a migration, a good upgrade and a failed one do to it. */
import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { test } from "node:test";
import { start, until } from "../support/concurrent.js";
import { accountFor, acksIn, keptDatabases, rowsIn, writing, writingBriefly } from "../support/database.js";
import { testWith } from "../support/needs.js";
import { everything, picture, visible } from "../support/picture.js";
import { codesOf, defer, scratchDirectory, scratchRoot, sh } from "../support/scratch.js";
import { script, warningsOf } from "../support/units.js";

/** The installer starts in the root. */
function run(root, status, options, installer) {
  const report = root.json(["run", "acme", ...options, "--", "sh", "-c", installer], { cwd: root.path });
  assert.equal(report.status, status, JSON.stringify({ ...report, transactions: undefined }));
  return report;
}

const textAt = (root, path) => readFileSync(root.at(path), "utf8");
const dataOf = (report) =>
  warningsOf(report, "data").flatMap(({ data }) => data.map(({ path, why }) => `${why} ${path}`));
const claimsIn = (root) =>
  sh("find", root.path, "-name", ".mothball-*", "!", "-name", ".mothball-versions.*").split("\n").filter(Boolean);

/** Runs shell text in the root until the function that it gives is called. */
function beside(t, root, text) {
  const { child, ended } = start(t, ["sh", "-c", text], { cwd: root.path, detached: true });
  const stop = () => {
    if (child.exitCode === null && child.signalCode === null) process.kill(-child.pid, "SIGKILL");
    return ended;
  };
  defer(t, stop);
  return stop;
}

async function withWriter(t, root, writer, database, mode) {
  const acks = `${scratchDirectory(t)}/acks`;
  const stop = beside(t, root, writer(root.at(database), mode, acks, "old"));
  const goesOn = (count = acksIn(acks).length) => until(() => acksIn(acks).length > count + 3);
  await goesOn();
  return { acks, goesOn, stop };
}

const DB = "/opt/acme/data/app.db";
const OLD = { "/opt/acme/app": script("# 1"), "/opt/acme/data/attachment": "one" };
const installing = (version) =>
  `mkdir -p opt/acme; printf '#!/bin/sh\\n# ${version}\\n' >opt/acme/app; chmod 755 opt/acme/app;`;
const versionIn = (root) => /# (\d)/.exec(textAt(root, "/opt/acme/app"))[1];
const inserting = (row) => `sqlite3 .${DB} "create table if not exists t(row text); insert into t values('${row}')";`;

function withDatabase(t, mode = "delete") {
  const root = scratchRoot(t, OLD);
  sh("sh", "-c", `cd ${root.path}; sqlite3 .${DB} 'pragma journal_mode=${mode}'; ${inserting("first")}`);
  return root;
}

for (const mode of ["wal", "delete"]) {
  for (const [how, writer] of Object.entries({ "holds it open": writing, "opens it for each row": writingBriefly }))
    testWith(
      ["sqlite3"],
      `a failed install loses no row of a guarded ${mode} database whose writer ${how}`,
      async (t) => {
        const root = scratchRoot(t, { "/var/lib/acme": null });
        const database = "/var/lib/acme/db.sqlite";
        const { acks, goesOn, stop } = await withWriter(t, root, writer, database, mode);
        const reports = [1, 2, 3].map(() => run(root, 1, ["--guard", database], "sleep 0.2; exit 1"));
        await goesOn();
        await stop();
        assert.deepEqual(accountFor(t, root, database, acks, reports), []);
        for (const copy of keptDatabases(
          root,
          reports.filter(({ warnings }) => !JSON.stringify(warnings).includes("torn")),
          "db.sqlite",
        ))
          assert.ok(rowsIn(t, copy).length > 0);
      },
    );

  testWith(
    ["sqlite3"],
    `a live ${mode} database stays through a migration, failed and good, and its restore`,
    async (t) => {
      const root = scratchRoot(t, OLD);
      const { acks, goesOn, stop } = await withWriter(t, root, writing, DB, mode);
      const reports = [];
      for (const [status, expected] of [
        [1, "1"],
        [0, "2"],
      ]) {
        reports.push(run(root, status, ["/opt/acme"], `test ! -e opt/acme/app && ${installing(2)} exit ${status}`));
        assert.deepEqual([versionIn(root), textAt(root, "/opt/acme/data/attachment")], [expected, "one"]);
        await goesOn();
      }
      root.ok("verify", "--strict");
      root.ok("restore", "acme", "--sealed", "--replace");
      await goesOn();
      await stop();
      assert.deepEqual([versionIn(root), accountFor(t, root, DB, acks, reports)], ["1", []]);
    },
  );

  testWith(
    ["sqlite3"],
    `a ${mode} database that a failed installer wrote goes back, and its newer state is kept whole`,
    (t) => {
      const root = withDatabase(t, mode);
      const before = picture(root);
      const killed = `printf "insert into t values('second');\\n.system kill -9 \\$PPID\\n" | sqlite3 .${DB};`;
      for (const options of [["/opt/acme"], ["--guard", "/opt/acme"], ["--guard", DB], ["--data", "/opt/acme/data"]]) {
        const report = run(root, 1, options, `sleep 1; ${killed} exit 1`);
        const [{ seconds, keptAt, message }] = warningsOf(report, "data-rewound");
        assert.deepEqual(
          [visible(root), keptDatabases(root, [report], "app.db").map((path) => rowsIn(t, path))],
          [before, [["first", "second"]]],
        );
        assert.ok(seconds >= 1 && message.includes(keptAt) && message.includes(`${seconds} second`), message);
      }
      assert.equal(root.exits(2, "discard", "acme").error.code, "only-copy");
      root.ok("gc", "--older-than", "0s", "--apply");
      assert.equal(warningsOf(root.ok("status"), "data-kept").length, 4);
      root.ok("discard", "acme", "--force");
      assert.deepEqual(claimsIn(root), []);
    },
  );
}

const WIPES = {
  "deletes the directory": "rm -rf opt/acme;",
  "deletes what is in the directory": "rm -rf opt/acme/*;",
  "moves the directory away": "rm -rf opt/acme.old; mv opt/acme opt/acme.old;",
  "deletes the directory, and makes the data's again": "rm -rf opt/acme; mkdir -p opt/acme/data;",
  "deletes every file": "find opt/acme -type f -delete;",
  "deletes the database and makes an empty one": `rm -rf opt/acme; mkdir -p opt/acme/data; sqlite3 .${DB} 'create table t(row text)';`,
  "copies an empty database over it": `sqlite3 seed 'create table if not exists t(row text)'; cp seed .${DB};`,
};

for (const [what, wipe] of Object.entries(WIPES)) {
  testWith(["sqlite3"], `the data is whole after any installer that ${what}`, (t) => {
    const root = withDatabase(t);
    for (const [version, status, expected] of [
      [2, 1, 1],
      [2, 0, 2],
      [3, 1, 2],
      [3, 0, 3],
    ]) {
      const report = run(root, status, ["/opt/acme"], `${wipe} ${installing(version)} exit ${status}`);
      assert.deepEqual(
        [versionIn(root), rowsIn(t, root.at(DB)), textAt(root, "/opt/acme/data/attachment"), dataOf(report)],
        [String(expected), ["first"], "one", ["database /opt/acme/data"]],
      );
    }
  });
}

testWith(["sqlite3"], "what a good installer does within the data stands, and the copy is kept", (t) => {
  for (const [change, database, rows] of [
    [inserting("migrated"), DB, ["first", "migrated"]],
    [`sqlite3 .${DB} .dump | sqlite3 new.db; mv new.db .${DB}; ${inserting("dumped")}`, DB, ["first", "dumped"]],
    [
      `cp -a opt/acme/data saved; rm -r opt/acme; mkdir opt/acme; mv saved opt/acme/data; ${inserting("saved")}`,
      DB,
      ["first", "saved"],
    ],
    ["mv opt/acme/data var/lib/acme;", "/var/lib/acme/app.db", ["first"]],
  ]) {
    const root = withDatabase(t);
    const report = run(root, 0, ["/opt/acme"], `${change} ${installing(2)}`);
    assert.deepEqual(
      [
        rowsIn(t, root.at(database)),
        existsSync(root.at(DB)),
        keptDatabases(root, [report], "app.db").map((path) => rowsIn(t, path)),
      ],
      [rows, database === DB, [["first"]]],
      change,
    );
  }
});

testWith(["sqlite3"], "a good upgrade that leaves the data alone touches none of it, and keeps no copy", (t) => {
  const root = withDatabase(t);
  const files = () =>
    readdirSync(root.at("/opt/acme/data"))
      .map((name) => statSync(root.at(`/opt/acme/data/${name}`)))
      .map(({ ino, nlink, mtimeMs }) => [ino, nlink, mtimeMs]);
  const before = files();
  for (const version of [2, 3, 4]) run(root, 0, ["/opt/acme"], installing(version));
  assert.deepEqual([files(), claimsIn(root).length], [before, 1]);
});

const LOG = "/etc/acme/audit.log";

/** It has the file open all the time, and writes the numbers from 1. */
async function logging(t, root, path) {
  const count = `${scratchDirectory(t)}/count`;
  const stop = beside(
    t,
    root,
    `exec 3>>.${path}; n=0; while :; do n=$((n + 1)); echo $n >&3; echo "ack $n" >>${count}; sleep 0.01; done`,
  );
  await until(() => acksIn(count).length > 0);
  return async () => {
    const soFar = acksIn(count).length;
    await until(() => acksIn(count).length > soFar + 3);
    await stop();
    const lines = textAt(root, path).split("\n");
    assert.deepEqual(
      acksIn(count).filter((line) => !lines.includes(line)),
      [],
      "lines are lost",
    );
  };
}

for (const [what, installer] of Object.entries({
  "changes the file beside it": "echo two >etc/acme/config;",
  "deletes its directory": "rm -r etc/acme;",
  "puts another directory in its place":
    "rm -r etc/acme; mkdir etc/acme; echo two >etc/acme/config; : >etc/acme/audit.log;",
}))
  test(`another daemon's log loses no line to a failed installer that ${what}`, async (t) => {
    const root = scratchRoot(t, { "/etc/acme/config": "one" });
    const expectWhole = await logging(t, root, LOG);
    const report = run(root, 1, ["--guard", "/etc/acme"], `${installer} sleep 0.1; exit 1`);
    root.ok("discard", "acme", "--force");
    await expectWhole();
    assert.deepEqual([textAt(root, "/etc/acme/config"), dataOf(report)], ["one", [`open ${LOG}`]]);
  });

test("an open log stays through a migration, failed or good, even if the installer deletes it", async (t) => {
  const root = scratchRoot(t, OLD);
  const expectWhole = await logging(t, root, "/opt/acme/app.log");
  for (const [status, wipe, expected] of [
    [1, "", "1"],
    [1, "rm -r opt/acme;", "1"],
    [0, "rm -r opt/acme;", "2"],
  ]) {
    run(root, status, ["/opt/acme"], `${wipe} ${installing(2)} sleep 0.1; exit ${status}`);
    assert.equal(versionIn(root), expected);
  }
  await expectWhole();
});

for (const options of [["/opt/acme"], ["--guard", "/opt/acme"]])
  test(`a file that somebody opens during the install stays at its path, under ${options.join(" ")}`, async (t) => {
    const root = scratchRoot(t, OLD);
    const installer = `${installing(2)} mkdir opt/acme/logs; echo up; read line; exit 1`;
    const running = start(t, root.argv(["run", "acme", ...options, "--", "sh", "-c", installer]), { cwd: root.path });
    await until(() => running.output.stdout);
    const expectWhole = await logging(t, root, "/opt/acme/logs/late.log");
    running.child.stdin.end();
    assert.deepEqual([(await running.ended).status, versionIn(root)], [1, "1"]);
    await expectWhole();
  });

test("a daemon that the installer started is ended if it writes the product's files", (t) => {
  const root = scratchRoot(t, OLD);
  const before = picture(root);
  const daemon =
    "setsid sh -c 'exec 3>>opt/acme/data/attachment; echo two >&3; echo $$ >&4; exec sleep 1000' 4>pid >/dev/null 2>&1 &";
  const report = run(root, 1, ["--data", "/opt/acme/data"], `${daemon} until [ -s pid ]; do sleep 0.01; done; exit 1`);
  const { "/pid": _, ...after } = visible(root);
  assert.deepEqual([after, codesOf(report).includes("data-rewound")], [before, true]);
});

testWith(["sqlite3"], "somebody else's log does not keep the database beside it from being rewound", async (t) => {
  const root = withDatabase(t);
  const expectWhole = await logging(t, root, "/opt/acme/data/audit.log");
  run(root, 1, ["--data", "/opt/acme/data"], `${inserting("second")} exit 1`);
  await expectWhole();
  assert.deepEqual(rowsIn(t, root.at(DB)), ["first"]);
});

test("a store stays whole, although only one of its files is open", async (t) => {
  const root = scratchRoot(t, {
    ...OLD,
    "/opt/acme/var/store/000001.ldb": { text: "closed", mode: 0o755 },
    "/opt/acme/lib/main.py": "",
  });
  beside(t, root, "exec 3<>opt/acme/var/store/LOCK; exec sleep 1000");
  await until(() => existsSync(root.at("/opt/acme/var/store/LOCK")));
  assert.deepEqual(dataOf(run(root, 0, ["/opt/acme"], installing(2))), ["open /opt/acme/var"]);
  assert.deepEqual(
    [textAt(root, "/opt/acme/var/store/000001.ldb"), existsSync(root.at("/opt/acme/lib"))],
    ["closed", false],
  );
});

test("a unit's directories are data, and so is what the options or a plan name", (t) => {
  const unit =
    "[Service]\nExecStart=/opt/acme/app\nStateDirectory=acme %N-more:link\nLogsDirectory=acme\nCacheDirectory=acme\n";
  const root = scratchRoot(t, {
    ...OLD,
    "/etc/systemd/system/acme.service": unit,
    "/var/lib/acme": { link: "private/acme" },
    "/var/lib/private/acme/state": "one",
  });
  const [before, untouched] = [picture(root), everything(root)];
  const options = ["acme.service", "/opt/acme", "--data", "/opt/acme/data", ...root.plan(t, { data: ["/srv/acme"] })];
  assert.deepEqual(dataOf(run(root, 0, [...options, "--dry-run"], "true")), [
    "named /opt/acme/data",
    "named /srv/acme",
    "cache /var/cache/acme",
    "unit /var/lib/acme-more",
    "unit /var/lib/private/acme",
    "unit /var/log/acme",
  ]);
  for (const path of ["/var/lib", "/etc", "relative"]) run(root, 2, ["--data", path], ": >ran");
  assert.deepEqual(everything(root), untouched);
  run(
    root,
    1,
    options,
    "echo two | tee var/lib/acme/state opt/acme/data/attachment >opt/acme/data/new; mkdir var/lib/acme-more; exit 1",
  );
  assert.deepEqual(visible(root), before);
});

test("a failed installer's change of the data's modes is undone in place", (t) => {
  const root = scratchRoot(t, OLD);
  const [before, { ino }] = [picture(root), statSync(root.at("/opt/acme/data/attachment"))];
  const report = run(root, 1, ["--data", "/opt/acme/data"], "chmod -R go-rx opt/acme/data; exit 1");
  assert.deepEqual(
    [picture(root), statSync(root.at("/opt/acme/data/attachment")).ino, codesOf(report).includes("data-rewound")],
    [before, ino, false],
  );
});

test("data whose copy is lost stays as it is, with exit 3, and the rest goes back", (t) => {
  const root = scratchRoot(t, OLD);
  const spoil = "echo two >opt/acme/data/attachment; rm var/lib/mothball/.mothball-*/.mothball-data/0.copy/data/*;";
  const { error } = run(root, 3, ["/opt/acme", "--data", "/opt/acme/data"], `${installing(2)} ${spoil} exit 1`);
  assert.deepEqual(
    [error.code, versionIn(root), textAt(root, "/opt/acme/data/attachment")],
    ["parked-altered", "1", "two\n"],
  );
  root.ok("status");
});
