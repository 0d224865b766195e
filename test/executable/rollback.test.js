/** Going from one version to another: `rollback`, `history`, `diff` and `uninstall`, and what is kept for them. */
import assert from "node:assert/strict";
import {
  appendFileSync,
  chmodSync,
  existsSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { test } from "node:test";
import { keptDatabases, rowsIn } from "../support/database.js";
import { testWith } from "../support/needs.js";
import { everything, visible } from "../support/picture.js";
import { codesOf, scratchRoot, sh } from "../support/scratch.js";
import { WANTED, warningsOf } from "../support/units.js";

const UNITS = "etc/systemd/system";
const POOL = "/var/lib/mothball/.mothball-versions.acme";
const LINE = ["run", "acme", "/opt/acme", "--guard", "/etc/acme"];
const SUCCESSOR = ["--successor", "acme.service=acme.service"];

const unit = (name, number) =>
  `printf '# ${number}\\n[Service]\\nExecStart=/opt/acme/app\\n${WANTED}' >${UNITS}/${name};`;
const release = (number, name = "acme.service") =>
  `mkdir -p opt/acme etc/acme; echo ${number} >opt/acme/app; ${unit(name, number)}`;
const newRoot = (t, tree) => scratchRoot(t, { [`/${UNITS}`]: null, "/opt": null, "/etc/cron.d": null, ...tree });
const run = (root, status, script, more = SUCCESSOR) =>
  root.exits(status, ...LINE, ...more, "--", "sh", "-ec", `cd ${root.path}; ${script}`);
const textAt = (root, path) => (existsSync(root.at(path)) ? readFileSync(root.at(path), "utf8").trim() : null);
const versionIn = (root) => [textAt(root, "/opt/acme/app"), root.ok("status").inService[0]?.version];
const enabledIn = (root) =>
  readdirSync(root.at(`${UNITS}/multi-user.target.wants`)).filter((name) => !name.startsWith("."));
const keptIn = (root) =>
  root.ok("history", "acme").history.flatMap((one) => (one.standing === "kept" ? one.version : []));
const holding = (root, text) =>
  sh("sh", "-c", 'grep -rlF "$0" "$1" || :', text, root.at("/var/lib/mothball"))
    .split("\n")
    .filter((path) => path && !/\.json$|history/.test(path));

/** A directory's time is that of its last entry, and a cron daemon wants a new one. */
const filesIn = (root) =>
  Object.entries(visible(root)).filter(([path]) => !statSync(root.at(path), { throwIfNoEntry: false })?.isDirectory());

function withVersions(t, count, tree) {
  const root = newRoot(t, tree);
  for (let number = 1; number <= count; number++) run(root, 0, release(number));
  return root;
}

test("a rollback gives every file its content, mode, time and links again, and a second one undoes it", (t) => {
  const root = newRoot(t);
  const tree =
    "mkdir -m 750 opt/acme/lib; echo a >opt/acme/lib/a; ln opt/acme/lib/a opt/acme/b; truncate -s 3M opt/acme/holes";
  run(
    root,
    0,
    `${release(1)} ${tree}; echo same >opt/acme/mode; mkdir opt/acme/kind; echo in >opt/acme/kind/file; echo '@daily root /opt/acme/app' >etc/cron.d/acme`,
  );
  const first = filesIn(root);
  run(
    root,
    0,
    `${release(2)} cd opt/acme; rm -r lib b holes kind ../../etc/cron.d/acme; echo file >kind; chmod 700 mode; mkdir -p new/empty; ln -s app link`,
  );
  const second = filesIn(root);
  const report = root.ok("rollback", "acme");
  assert.deepEqual([filesIn(root), report.transactions[0].kind, versionIn(root)], [first, "rollback", ["1", 1]]);
  assert.deepEqual(
    [
      statSync(root.at("/opt/acme/b")).nlink,
      statSync(root.at("/opt/acme/lib")).mode & 0o777,
      existsSync(root.at("/opt/acme/new")),
    ],
    [2, 0o750, false],
  );
  root.ok("rollback", "acme");
  const withoutLinks = (files) => files.filter(([path]) => !path.endsWith("/link"));
  assert.deepEqual(
    [withoutLinks(filesIn(root)), textAt(root, "/opt/acme/link"), versionIn(root)],
    [withoutLinks(second), "2", ["2", 2]],
  );
  assert.equal(run(root, 0, release(3)).transactions[0].version, 3);
});

test("what the administrator has done since stays, and an edit that has to make way is kept", (t) => {
  const root = newRoot(t, { "/etc/crontab": "# theirs\n" });
  run(
    root,
    0,
    `${release(1)} echo one >etc/acme/shipped; echo one >etc/acme/config; echo '@daily root /opt/acme/app 1' >>etc/crontab`,
  );
  run(
    root,
    0,
    `${release(2)} echo two >etc/acme/shipped; mkdir opt/acme/plugins; echo 2 >opt/acme/plugins/shipped; sed -i 's/app 1/app 2/' etc/crontab`,
  );
  root.plant({
    "/opt/acme/plugins/mine": "mine",
    "/etc/acme/notes": "mine",
    "/etc/cron.d/backup": "@daily root backup\n",
  });
  for (const path of ["/etc/acme/config", "/etc/acme/shipped"]) writeFileSync(root.at(path), "edited");
  appendFileSync(root.at("/etc/crontab"), "@hourly root colleague\n");
  appendFileSync(root.at(`/${UNITS}/acme.service`), "# mine\n");
  root.ok("rollback", "acme");
  assert.deepEqual(
    [
      "/opt/acme/plugins/mine",
      "/opt/acme/plugins/shipped",
      "/etc/acme/notes",
      "/etc/acme/config",
      "/etc/acme/shipped",
      "/etc/cron.d/backup",
      "/etc/crontab",
    ].map((path) => textAt(root, path)),
    [
      "mine",
      null,
      "mine",
      "edited",
      "one",
      "@daily root backup",
      "# theirs\n@daily root /opt/acme/app 1\n@hourly root colleague",
    ],
  );
  assert.match(textAt(root, `/${UNITS}/acme.service`), /# mine$/);
  for (const number of [3, 4, 5]) run(root, 0, release(number));
  assert.equal(root.ok("cat", "acme", "/etc/acme/shipped").content, "edited");
});

test("a rollback goes across a renamed unit and across a cron file that became a timer, both ways", (t) => {
  const root = newRoot(t);
  run(root, 0, `${release(1)} echo '@daily root /opt/acme/app' >etc/cron.d/acme`);
  const timer = `printf '[Timer]\\nOnCalendar=daily\\n${WANTED}' >${UNITS}/job.timer; printf '[Service]\\nExecStart=/opt/acme/app\\n' >${UNITS}/job.service`;
  const line = ["--successor", "acme.service=acme-ng.service", "--successor", "/etc/cron.d/acme=job.timer"];
  run(root, 0, `${release(2, "acme-ng.service")} ${timer}`, line);
  const standing = () => [versionIn(root), enabledIn(root), existsSync(root.at("/etc/cron.d/acme"))];
  const [first, second] = [
    [["1", 1], ["acme.service"], true],
    [["2", 2], ["acme-ng.service", "job.timer"], false],
  ];
  assert.deepEqual(standing(), second);
  for (const expected of [first, second, first]) {
    root.ok("rollback", "acme");
    assert.deepEqual(standing(), expected);
  }
  run(root, 0, `${release(3, "acme-ng.service")} ${timer}`, line);
  assert.deepEqual(standing(), [["3", 3], ...second.slice(1)]);
});

test("a product that was installed by hand and updates itself is version 0", (t) => {
  const updater = { mode: 0o755, text: '#!/bin/sh\ncp "$0" "$0.new"; echo "# newer" >>"$0.new"; mv "$0.new" "$0"\n' };
  for (const target of [["/opt/acme"], ["--guard", "/opt/acme/app"]]) {
    const root = newRoot(t, {
      "/opt/acme/app": updater,
      [`/${UNITS}/acme.service`]: `[Service]\nExecStart=/opt/acme/app\n${WANTED}`,
    });
    root.ok("run", "acme", ...target, ...(target.length === 1 ? SUCCESSOR : []), "--", root.at("/opt/acme/app"));
    assert.deepEqual([textAt(root, "/opt/acme/app").endsWith("newer"), keptIn(root)], [true, [0]]);
    root.ok("rollback", "acme");
    assert.deepEqual(versionIn(root), [updater.text.trim(), 0]);
  }
});

test("what cannot be rolled back to is refused with the cause, and nothing is written", (t) => {
  const root = withVersions(t, 4);
  const refusal = (...args) => {
    const before = everything(root);
    const { error } = root.exits(2, ...args);
    assert.deepEqual(everything(root), before);
    return `${error.code}: ${error.message}`;
  };
  for (const command of ["rollback", "history", "diff", "uninstall"])
    assert.match(refusal(command, "acne"), /^unknown-product: .*acme/);
  assert.match(refusal("rollback", "acme", "--to", "9"), /^unknown-version: .*3, 2 are kept/);
  assert.match(refusal("rollback", "acme", "--to", "1"), /^version-not-kept: Version 1 of acme has been let go/);
  assert.match(refusal("diff", "acme", "1"), /^version-not-kept/);
  assert.match(refusal("rollback", "acme", "--to", "v2"), /^usage/);
  assert.match(refusal("rollback", "acme", "--with-data"), /^version-not-kept: No data/);
  assert.equal(root.ok("rollback", "acme", "--to", "4").changed, false);
  const [kept] = readdirSync(root.at(POOL)).filter((name) => textAt(root, `${POOL}/${name}`) === "3");
  writeFileSync(root.at(`${POOL}/${kept}`), "x\n");
  assert.match(refusal("rollback", "acme"), /^version-damaged: .*\/opt\/acme\/app, no longer matches/);
  const { error } = root.exits(3, "verify");
  rmSync(root.at(`${POOL}/${kept}`));
  assert.match(refusal("rollback", "acme"), /^version-damaged: .*is missing/);
  assert.deepEqual([root.follow(error).status, root.ok("verify").ok, keptIn(root)], [0, true, [2]]);
});

test("after a first run, the advice is what works: a restore of what it parked, or else an uninstall", (t) => {
  for (const [tree, app] of [
    [{ "/opt/acme/app": "old" }, "old"],
    [{}, null],
  ]) {
    const root = withVersions(t, 1, tree);
    assert.equal(root.follow(root.exits(2, "rollback", "acme").error).status, 0);
    assert.equal(textAt(root, "/opt/acme/app"), app);
  }
});

test("a preview of each command writes nothing, and a rollback's lists what would change", (t) => {
  const root = withVersions(t, 2);
  const before = everything(root);
  const [rollback, uninstall] = ["rollback", "uninstall", "history", "diff"].map((command) =>
    root.ok(command, "acme", "--dry-run"),
  );
  assert.deepEqual([everything(root), rollback.changed, uninstall.changed], [before, true, true]);
  assert.deepEqual(
    rollback.diff.files.map(({ path }) => path),
    [`/${UNITS}/acme.service`, "/opt/acme/app"],
  );
});

test("a rollback that fails its check is undone", (t) => {
  const root = newRoot(t);
  for (const number of [1, 2]) run(root, 0, release(number));
  const before = filesIn(root);
  assert.equal(root.exits(1, "rollback", "acme", "--check", "false", "--check-timeout", "0").check, "failed");
  assert.deepEqual([filesIn(root), versionIn(root), keptIn(root)], [before, ["2", 2], [1]]);
  assert.equal(root.ok("rollback", "acme", "--check", "true").check, "passed");
});

test("a kept file is never the one in service, whatever has failed or stayed in force", (t) => {
  const root = newRoot(t);
  for (const number of [1, 2]) run(root, 0, `${release(number)} echo same >opt/acme/lib; echo same >opt/acme/twin`);
  run(root, 1, "rm -r opt/acme; false");
  for (const name of ["lib", "twin", "app"]) assert.equal(statSync(root.at(`/opt/acme/${name}`)).nlink, 1, name);
  appendFileSync(root.at("/opt/acme/lib"), "written in place");
  assert.deepEqual([root.ok("verify").ok, textAt(root, "/opt/acme/twin")], [true, "same"]);
});

test("a kept file that has been spoilt is not what a failed upgrade puts back", (t) => {
  const root = newRoot(t);
  for (const number of [1, 2]) run(root, 0, `${release(number)} [ -e opt/acme/lib ] || echo same >opt/acme/lib`);
  for (const name of readdirSync(root.at(POOL)))
    if (textAt(root, `${POOL}/${name}`) === "same") writeFileSync(root.at(`${POOL}/${name}`), "sane\n");
  run(root, 1, "rm -r opt/acme; false");
  assert.deepEqual([textAt(root, "/opt/acme/lib"), root.ok("verify").ok], ["same", true]);
});

test("history has every version and failure, and an upgrade that changes nothing pushes none out", (t) => {
  const root = withVersions(t, 4);
  run(root, 1, "echo 5 >opt/acme/app; false");
  for (let count = 0; count < 3; count++) run(root, 0, release(4));
  root.ok("rollback", "acme", "--to", "2");
  const { history } = root.ok("history", "acme");
  assert.deepEqual(
    history.map(({ version, result, standing }) => `${version} ${result} ${standing}`),
    [
      "1 installed null",
      "2 installed null",
      "3 installed kept",
      "4 installed kept",
      "null failed null",
      "2 rolled-back in-service",
    ],
  );
  assert.deepEqual(
    [history[0].command.slice(0, 2), history.at(-1).command],
    [
      ["sh", "-ec"],
      ["rollback", "--to", "2"],
    ],
  );
  assert.equal(
    history.reduce((sum, { keptBytes }) => sum + keptBytes, 0),
    root.ok("status").space.heldBytes,
  );
});

test("diff shows paths, modes, units and text, and no control character reaches the terminal", (t) => {
  const root = withVersions(t, 1);
  run(
    root,
    0,
    `${release(2)} printf 'a\\033[2Jb\\n' >"opt/acme/$(printf 'odd\\033name')"; printf 'x\\0' >opt/acme/binary; chmod 700 opt/acme`,
  );
  rmSync(root.at(`/${UNITS}/multi-user.target.wants/acme.service`));
  const { diff } = root.ok("diff", "acme");
  assert.deepEqual(
    diff.files.map(({ path, change, patch }) => [path, change, patch?.replace(/^ .*\n/gm, "") ?? null]),
    [
      [`/${UNITS}/acme.service`, "changed", "@@ -1,4 +1,4 @@\n-# 1\n+# 2\n"],
      ["/opt/acme", "rights", null],
      ["/opt/acme/app", "changed", "@@ -1,1 +1,1 @@\n-1\n+2\n"],
      ["/opt/acme/binary", "added", null],
      ["/opt/acme/odd\x1bname", "added", "@@ -0,0 +1,1 @@\n+a\x1b[2Jb\n"],
    ],
  );
  assert.deepEqual(diff.units, [{ name: "acme.service", change: "changed", wasEnabled: true, enabled: false }]);
  const { stdout } = root.text(["diff", "acme"]);
  assert.deepEqual([stdout.includes("\x1b"), /mode 0755 to 0700.*disabled +acme.service/s.test(stdout)], [false, true]);
  run(root, 0, release(3));
  assert.equal(
    root.ok("diff", "acme", "2", "1").diff.files.find(({ path }) => path === "/opt/acme/binary").change,
    "removed",
  );
});

testWith(["root", "setpriv"], "diff prints no file that its caller could not read", (t) => {
  const root = newRoot(t);
  sh("chown", "-R", "65534:65534", root.path);
  root.wrapper = ["setpriv", "--reuid", "65534", "--regid", "65534", "--clear-groups"];
  for (const number of [1, 2]) run(root, 0, `${release(number)} echo secret${number} >etc/acme/token`);
  sh("chown", "0:0", root.at("/etc/acme/token"));
  chmodSync(root.at("/etc/acme/token"), 0o600);
  const { status, output } = root.text(["diff", "acme"]);
  assert.deepEqual([status, output.includes("/etc/acme/token"), output.includes("secret")], [0, true, false]);
});

test("thirty upgrades, some failing, keep two versions and one failure, and status and gc agree with du", (t) => {
  const root = newRoot(t);
  const MIB = 2 ** 20;
  const payload = `head -c ${MIB} /dev/urandom >opt/acme/payload; [ -e opt/acme/lib ] || head -c ${2 * MIB} /dev/urandom >opt/acme/lib;`;
  for (let number = 1; number <= 30; number++)
    run(root, Number(number % 4 === 0), `${release(number)} ${payload} exit ${Number(number % 4 === 0)}`);
  const used = () => Number.parseInt(sh("du", "-sB1", root.at("/var/lib/mothball")), 10) / MIB;
  const [held, freed] = [
    root.ok("status").space.heldBytes / MIB,
    root.ok("gc", "--older-than", "0").space.freedBytes / MIB,
  ];
  assert.deepEqual([used(), held, freed].map(Math.floor), [5, 5, 5]);
  assert.deepEqual([keptIn(root), root.ok("gc", "--older-than", "1d").space.freedBytes], [[21, 22], 0]);
  root.ok("gc", "--older-than", "0", "--apply");
  assert.deepEqual([Math.floor(used()), root.ok("status").space.heldBytes, versionIn(root)], [0, 0, ["30", 23]]);
});

test("--keep says how many versions stay, and a failed run lets none go", (t) => {
  const root = newRoot(t);
  for (const number of [1, 2, 3, 4, 5]) run(root, 0, release(number), [...SUCCESSOR, ...root.plan(t, { keep: 3 })]);
  run(root, 1, "false", ["--keep", "0"]);
  assert.deepEqual(keptIn(root), [2, 3, 4]);
  run(root, 0, release(6), ["--keep", "0"]);
  assert.deepEqual([keptIn(root), existsSync(root.at(POOL))], [[], false]);
  for (const wrong of [["--keep", "-1"], ["--keep", "101"], root.plan(t, { keep: "2" })]) run(root, 2, "true", wrong);
});

testWith(["sqlite3"], "retention lets go of no data, and of nothing that somebody else may have written", (t) => {
  const root = withVersions(t, 1, { "/etc/cron.d/backup": "@daily root earlier-backup\n" });
  root.plant({ "/opt/acme/data": null });
  sh("sqlite3", root.at("/opt/acme/data/app.db"), "create table t(row text)");
  writeFileSync(root.at("/etc/acme/config"), "an-edit");
  const theirs = 'setsid -w env -i sh -c "echo a-note >etc/acme/notes; echo @daily root later >etc/cron.d/backup"';
  // It is killed, so nobody has seen who wrote what.
  root.text([
    ...LINE,
    "--",
    "sh",
    "-c",
    `cd ${root.path}; sqlite3 opt/acme/data/app.db "insert into t values('a-row')"; ${theirs}; kill -9 $PPID`,
  ]);
  root.ok("recover");
  run(root, 1, "echo a-build >opt/acme/app; false");
  for (const number of [2, 3, 4, 5]) {
    run(root, 1, "echo broken >opt/acme/app; false");
    run(root, 0, `${release(number)} echo shipped >etc/acme/config`);
  }
  root.ok("gc", "--older-than", "0", "--apply");
  assert.deepEqual(
    ["a-row", "a-note", "an-edit", "earlier-backup", "a-build"].map((text) => holding(root, text).length > 0),
    [true, true, true, true, false],
  );
});

testWith(
  ["sqlite3"],
  "a rollback leaves the data, and --with-data puts its copy back and keeps the present state",
  (t) => {
    const root = withVersions(t, 1);
    const database = root.plant({ "/opt/acme/data": null }).at("/opt/acme/data/app.db");
    const insert = (row) =>
      sh("sqlite3", database, `create table if not exists t(row text); insert into t values('${row}')`);
    insert("one");
    run(root, 0, release(2));
    insert("two");
    root.plant({ "/opt/acme/data/upload": "two" });
    const report = root.ok("rollback", "acme", "--with-data");
    assert.deepEqual(
      [versionIn(root), rowsIn(t, database), textAt(root, "/opt/acme/data/upload")],
      [["1", 1], ["one"], null],
    );
    assert.deepEqual(
      keptDatabases(root, [report], "app.db").map((path) => rowsIn(t, path)),
      [["one", "two"]],
    );
    insert("three");
    root.ok("rollback", "acme");
    assert.deepEqual([versionIn(root), rowsIn(t, database), root.ok("verify").ok], [["2", 2], ["one", "three"], true]);
  },
);

test("an uninstall parks what was installed, names what stays, and is undone by a restore or a new install", (t) => {
  const root = newRoot(t, { "/etc/crontab": "# theirs\n" });
  const all = `${release(1)} mkdir -p opt/acme/empty; echo a >etc/acme/plain; echo a >etc/acme/edited; echo '@daily root /opt/acme/app' | tee etc/cron.d/acme >>etc/crontab`;
  run(root, 0, all, [...SUCCESSOR, "--data", "/opt/acme/state"]);
  root.plant({
    "/opt/acme/state/rows": "data",
    "/opt/acme/mine": "mine",
    [`/${UNITS}/acme.service.d/mine.conf`]: "[Service]\n",
  });
  appendFileSync(root.at("/etc/acme/edited"), "mine");
  const before = filesIn(root);
  const report = root.ok("uninstall", "acme");
  assert.deepEqual(
    [
      filesIn(root)
        .map(([path]) => path)
        .sort(),
      textAt(root, "/etc/crontab"),
    ],
    [
      [
        "/etc/acme/edited",
        "/etc/crontab",
        `/${UNITS}/acme.service.d/mine.conf`,
        "/opt/acme/mine",
        "/opt/acme/state/rows",
      ],
      "# theirs",
    ],
  );
  assert.deepEqual(warningsOf(report, "uninstalled")[0].paths.sort(), [
    "/etc/acme/edited",
    "/opt/acme/mine",
    "/opt/acme/state",
  ]);
  assert.ok(codesOf(report).includes("drop-in-stays"));
  assert.deepEqual([root.ok("status").inService, root.ok("uninstall", "acme").changed], [[], false]);
  assert.equal(root.follow(root.exits(2, "rollback", "acme").error).status, 0);
  assert.deepEqual([filesIn(root), versionIn(root)], [before, ["1", 1]]);
  root.ok("uninstall", "acme");
  run(root, 1, `${release(2)} false`);
  root.ok("restore", "acme");
  root.ok("uninstall", "acme");
  run(root, 0, release(2));
  assert.deepEqual(
    [versionIn(root), enabledIn(root), textAt(root, "/opt/acme/state/rows"), root.ok("verify").ok],
    [["2", 2], ["acme.service"], "data", true],
  );
});
