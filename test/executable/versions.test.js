/** What a NAME has in service, as `run`, `status`, `restore` and `gc` all see it. */
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { attempt, codesOf, scratchRoot, statesOf } from "../support/scratch.js";

const PLANS = "/etc/mothball/notifiers.d";
const installing = (root, script, ...more) => [
  "run",
  "acme",
  "/opt/acme",
  ...more,
  "--",
  "sh",
  "-c",
  `cd ${root.path}; ${script}`,
];
const writing = (version) => `mkdir -p opt/acme; echo ${version} >opt/acme/app`;
const kindOf = ({ transactions: [{ kind, version }] }) => `${kind} ${version}`;
const appIn = (root) => readFileSync(root.at("/opt/acme/app"), "utf8").trim();

test("each run is an install or an upgrade, and only a sealed one takes a number", (t) => {
  const root = scratchRoot(t, {});
  const kinds = [
    root.ok(...installing(root, writing(1))),
    root.exits(1, ...installing(root, `${writing(2)}; false`)),
    root.ok(...installing(root, writing(2))),
    root.ok(...installing(root, writing(3))),
  ].map(kindOf);
  assert.deepEqual(kinds, ["install 1", "upgrade 2", "upgrade 2", "upgrade 3"]);
  assert.deepEqual(root.ok("status").inService, [{ name: "acme", version: 3 }]);
  const { stdout } = attempt(root.argv(["status"]));
  assert.match(stdout, /^acme has version 3 in service\.$/m);
  assert.doesNotMatch(stdout, /retired/);
});

test("a product that replaced nothing is not restored, and nothing advises it", (t) => {
  const root = scratchRoot(t, {});
  for (const version of [1, 2]) root.ok(...installing(root, writing(version)));
  const [note] = root.ok("restore", "acme").warnings;
  assert.doesNotMatch(note.next, /--sealed/);
  const refused = root.exits(2, "restore", "acme", "--sealed");
  assert.deepEqual([refused.error.code, refused.changed, appIn(root)], ["sealed", false, "2"]);
  assert.deepEqual(root.ok("status", "acme").inService, [{ name: "acme", version: 2 }]);
});

test("after a migration has been undone, the same line migrates again", (t) => {
  const root = scratchRoot(t, { "/opt/acme/app": "old", "/opt/acme/only-old": "old" });
  assert.equal(kindOf(root.ok(...installing(root, writing(1)))), "retirement 1");
  root.ok(...installing(root, writing(2)));
  root.ok("restore", "acme", "--sealed", "--replace");
  assert.deepEqual([appIn(root), root.ok("status", "acme").inService], ["old", [{ name: "acme", version: null }]]);
  root.exits(1, ...installing(root, `${writing(3)}; false`));
  assert.equal(kindOf(root.ok(...installing(root, writing(3)))), "retirement 3");
  assert.equal(existsSync(root.at("/opt/acme/only-old")), false);
  assert.equal(kindOf(root.ok(...installing(root, writing(4)))), "upgrade 4");
  root.ok("restore", "acme", "--sealed", "--replace");
  assert.equal(appIn(root), "old");
});

test("an upgrade that changes only a mode has changed something, and one that only touches a file has not", (t) => {
  const root = scratchRoot(t, {});
  root.ok(...installing(root, writing(1)));
  const changed = ["touch -d 2001-01-01 opt/acme/app", "chmod 700 opt/acme/app", "chmod 700 opt/acme", "true"].map(
    (script) => root.ok(...installing(root, script)).changed,
  );
  assert.deepEqual(changed, [false, true, true, false]);
});

test("status and gc count what a failed install has left in its claim", (t) => {
  const root = scratchRoot(t, {});
  root.ok(...installing(root, writing(1)));
  root.exits(1, ...installing(root, "mkdir opt/acme/lib; head -c 3000000 /dev/zero >opt/acme/lib/big; false"));
  const held = [root.ok("status"), root.ok("gc", "--older-than", "0")].map(
    ({ space }) => space.heldBytes + space.freedBytes,
  );
  assert.deepEqual(held, [3e6, 3e6]);
});

test("a plan can carry the check, unless it is only another root's default plan", (t) => {
  const plan = { directories: ["/opt/acme"], check: "exit 7", checkTimeout: 0 };
  const root = scratchRoot(t, { [`${PLANS}/acme.json`]: JSON.stringify({ schemaVersion: 1, ...plan }) });
  const failed = root.exits(1, "run", "acme", ...root.plan(t, plan), "--", "true");
  assert.deepEqual([failed.check, failed.error.code], ["failed", "successor-failed"]);
  assert.equal(root.ok("run", "acme", ...root.plan(t, plan), "--check", "true", "--", "true").check, "passed");
  assert.equal(root.ok("run", "acme", "--", "true").check, "skipped");
  for (const wrong of [{ check: " " }, { check: ["true"] }, { checkTimeout: "5" }])
    assert.equal(root.exits(2, "run", "acme", ...root.plan(t, wrong), "--", "true").error.code, "plan-invalid");
});

test("a first install whose OLD is in a home leaves records that can be read", (t) => {
  for (const home of ["~ann", "~"]) {
    const root = scratchRoot(t, {
      "/etc/passwd": `ann:x:${process.getuid()}:0::/home/ann:/bin/sh\n`,
      "/home/ann": null,
    });
    const successor = `${home}/.config/systemd/user/acme.service=acme.service`;
    assert.deepEqual(statesOf(root.ok("run", "acme", "--successor", successor, "--", "true")), ["sealed"]);
    assert.deepEqual(codesOf(root.ok("verify")), []);
  }
});

test("in a cron: target, ~ is the home of whoever has the job", (t) => {
  const crontab = "/var/spool/cron/crontabs/root";
  for (const target of ["cron:~/bin/job", "cron:$HOME/bin/job"]) {
    const root = scratchRoot(t, {
      "/root/bin/job": { mode: 0o755, text: "#!/bin/sh\n" },
      [crontab]: {
        mode: 0o600,
        text: "@daily ~/bin/job\n@hourly $HOME/bin/job -q\n@weekly /root/bin/job\n@daily ~/bin/other\n",
      },
    });
    root.ok("retire-notifier", "old", target);
    assert.equal(readFileSync(root.at(crontab), "utf8"), "@daily ~/bin/other\n");
  }
});
