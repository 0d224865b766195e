/** What an administrator does between commands, with the built executable on scratch roots. */
import assert from "node:assert/strict";
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { test } from "node:test";
import { start, until } from "../support/concurrent.js";
import { PATH, testWith } from "../support/needs.js";
import { everything, picture } from "../support/picture.js";
import {
  attempt,
  codesOf,
  MOTHBALL,
  SAMPLE,
  SAMPLE_TARGETS,
  Scratch,
  scratchDirectory,
  scratchRoot,
  sh,
  statesOf,
} from "../support/scratch.js";
import { beforeMove, injected } from "../support/strace.js";

const SCRIPT = "/usr/local/bin/old-notify";
const RETIRE = ["retire-notifier", "old", ...SAMPLE_TARGETS];

const textAt = (root, path) => readFileSync(root.at(path), "utf8");
const warningOf = (report, code) => report.warnings.find((warning) => warning.code === code);
const claimsIn = (root) => Object.keys(picture(root)).filter((path) => /\/\.mothball-\w+$/.test(path));

/** Pastes the command at the end of a `next` into sh, as it stands. */
function paste(next, env = {}) {
  return attempt(["sh", "-c", next.replace(/^.*?run: /, "")], { env, cwd: "/" });
}

test("--replace never moves another name's claim, and no discard deletes one", (t) => {
  const root = scratchRoot(t, { "/opt/old/x": "first" });
  root.ok("retire-notifier", "a", "/opt/old");
  root.plant({ "/opt/old/deep/x": "only copy" }).ok("retire-notifier", "b", "/opt/old/deep/x");
  const before = everything(root);
  for (const flags of [[], ["--replace"], ["--replace", "--dry-run"]])
    assert.equal(root.exits(2, "restore", "a", ...flags).error.code, "path-in-use");
  assert.deepEqual(everything(root), before);

  // The first release did move it, and so may an administrator.
  renameSync(root.at("/opt/old"), `${dirname(root.parked("/opt/old"))}/.mothball-replaced-1`);
  root.ok("discard", "a", "--force");
  assert.equal(root.follow(root.exits(3, "restore", "b").error).status, 0);
  assert.equal(textAt(root, "/opt/old/deep/x"), "only copy");
});

for (const [needs, change] of [
  [[], "chmod -R go+rX"],
  [["setfacl"], "setfacl -R -m u:12:rX"],
  [["setfacl"], "setfacl -R -d -m u:12:rwx"],
]) {
  testWith(needs, `after ${change}, a claim is still mothball's own`, (t) => {
    const root = scratchRoot(t, SAMPLE);
    root.ok(...RETIRE);
    sh(...change.split(" "), root.at("/usr/local"));
    root.ok("verify");
    root.ok("restore", "old");
    assert.deepEqual([textAt(root, SCRIPT), claimsIn(root)], [SAMPLE[SCRIPT].text, []]);
  });
}

for (const [needs, change] of [
  [[], "chmod -R g+w"],
  [["root"], "chown -R 12:34"],
  [["setfacl"], "setfacl -R -m u:12:rwx"],
]) {
  const changed = (t) => {
    const root = scratchRoot(t, SAMPLE);
    root.ok(...RETIRE);
    sh(...change.split(" "), root.at("/usr/local"));
    return root;
  };

  testWith(needs, `after ${change}, the advice takes the claim back, to restore or to stay retired`, (t) => {
    const [root, sealed] = [changed(t), changed(t)];
    assert.equal(root.follow(root.exits(2, "restore", "old").error).status, 0);
    assert.deepEqual([textAt(root, SCRIPT), claimsIn(root)], [SAMPLE[SCRIPT].text, []]);
    sealed.ok("seal", "old");
    assert.equal(sealed.follow(sealed.exits(3, "status").error).status, 0);
    assert.deepEqual([statesOf(sealed.ok("verify")), existsSync(sealed.at(SCRIPT))], [["sealed"], false]);
  });

  testWith(needs, `after ${change} and a partial restore, what stays parked is shown and comes out`, (t) => {
    const root = changed(t);
    const claim = dirname(root.parked(SCRIPT));
    root.exits(3, "restore", "old", "--partial");
    for (const command of ["status", "verify", "doctor"])
      assert.equal(root.at(warningOf(root.ok(command), "left-in-claim").path), claim);
    for (let step = 0; step < 2; step++)
      assert.equal(root.follow(warningOf(root.ok("status"), "left-in-claim")).status, 0);
    assert.deepEqual([textAt(root, SCRIPT), claimsIn(root), root.ok("status").warnings], [SAMPLE[SCRIPT].text, [], []]);
  });
}

test("an altered file that a partial restore left comes back only with --force, and with a warning", (t) => {
  const root = scratchRoot(t, SAMPLE);
  root.ok(...RETIRE);
  writeFileSync(root.parked(SCRIPT), "altered");
  root.exits(3, "restore", "old", "--partial");
  assert.equal(root.exits(3, "restore", "old").error.code, "parked-altered");
  const report = root.follow(warningOf(root.ok("status"), "left-in-claim"));
  assert.deepEqual(
    [report.status, codesOf(report).includes("parked-altered"), textAt(root, SCRIPT)],
    [0, true, "altered"],
  );
});

test("what an abandoned retirement holds is shown, and the advice gets it out", (t) => {
  const root = scratchRoot(t, SAMPLE);
  const before = picture(root);
  root.ok("recover", "--abandon", root.ok(...RETIRE).transactions[0].id);
  assert.deepEqual(statesOf(root.follow(warningOf(root.ok("status"), "left-in-claim"))), ["restored"]);
  assert.deepEqual(picture(root), before);
});

testWith(["strace"], "recovery does not vouch for an original that it cannot find", (t) => {
  const root = scratchRoot(t, { "/opt/old/run": "original", "/usr/local/bin/other": "other" });
  injected(root, ["retire-notifier", "old", "/opt/old/run", "/usr/local/bin/other"], beforeMove(3));
  rmSync(root.at("/opt/old"), { recursive: true });
  const { error } = root.plant({ "/opt/old/run": "another" }).exits(3, "recover");
  assert.deepEqual([error.code, error.path], ["parked-missing", "/opt/old/run"]);
  assert.deepEqual([root.follow(error).status, textAt(root, "/usr/local/bin/other")], [3, "other"]);
  const lost = warningOf(root.ok("status"), "parked-missing");
  assert.equal(root.follow(lost).status, 0);
  assert.deepEqual([root.ok("status").warnings, textAt(root, "/opt/old/run")], [[], "another"]);
});

for (const abandons of [false, true]) {
  testWith(
    ["strace"],
    `a stray file among half-written records is kept, and ${abandons ? "--abandon" : "recover"} gets past it`,
    (t) => {
      const root = scratchRoot(t, SAMPLE);
      injected(root, RETIRE, { call: "renameat2", nth: 2 });
      writeFileSync(root.record("notes"), "mine");
      const { id } = root.exits(3, "status").transactions[0];
      root.ok("recover", ...(abandons ? ["--abandon", id] : []));
      assert.deepEqual(
        [root.ok("status").transactions, textAt(root, `/var/lib/mothball/stray.${id}/notes`)],
        [[], "mine"],
      );
    },
  );
}

test("for a stray file in the state directory, the advice is a command that works", (t) => {
  const root = scratchRoot(t, SAMPLE);
  root.ok(...RETIRE);
  root.plant({ "/var/lib/mothball/pending/it's mine": "" });
  assert.equal(paste(root.exits(3, "recover").error.next).status, 0);
  root.ok("status");
});

test("status does not take a file of the same size for a deleted original", (t) => {
  const root = scratchRoot(t, SAMPLE);
  root.ok(...RETIRE);
  rmSync(root.parked(SCRIPT));
  root.plant({ [SCRIPT]: { text: "x".repeat(SAMPLE[SCRIPT].text.length), mode: 0o755 } });
  assert.equal(root.exits(3, "status").error.code, "parked-missing");
});

test("a preinst that is refused has not sealed the earlier retirement", (t) => {
  const root = scratchRoot(t, SAMPLE);
  const preinst = (...args) =>
    root.json(["maintscript", "old", ...args], { env: { DPKG_MAINTSCRIPT_NAME: "preinst" } });
  assert.equal(preinst(...SAMPLE_TARGETS, "--", "upgrade", "1", "2").status, 0);
  const before = everything(root);
  assert.equal(preinst("/usr/bin", "--", "install", "2", "3").status, 2);
  assert.deepEqual(everything(root), before);
});

testWith(["strace"], "a refusal that follows a recovery is exit 3, since something was written", (t) => {
  const root = scratchRoot(t, SAMPLE);
  injected(root, RETIRE, beforeMove(2));
  const report = root.exits(3, "retire-notifier", "other", "/usr/bin");
  assert.deepEqual([report.error.code, report.changed, root.follow(report.error).status], ["protected-path", true, 0]);
});

test("sealing an older transaction by its ID says which one is open, and leaves it so", (t) => {
  const root = scratchRoot(t, SAMPLE);
  const { id } = root.ok(...RETIRE).transactions[0];
  root.ok("restore", "old");
  const newer = root.ok(...RETIRE).transactions[0].id;
  const report = root.ok("seal", `uid:${id}`);
  assert.deepEqual([report.changed, report.warnings[0].message.includes(newer)], [false, true]);
  assert.deepEqual(statesOf(root.ok("status")), ["restored", "retired"]);
});

for (const [what, blocker] of [
  ["a file", "a file"],
  ["a dangling link", { link: "/nowhere" }],
  ["a loop of links", { link: "a" }],
]) {
  test(`with ${what} where a link's directory was, the preview and the run agree, and the rest comes back`, (t) => {
    const root = scratchRoot(t, { "/opt/a/l": { link: SCRIPT }, [SCRIPT]: "script" });
    root.ok("retire-notifier", "old", "/opt/a/l", SCRIPT);
    rmSync(root.at("/opt/a"), { recursive: true });
    const { error } = root.plant({ "/opt/a": blocker }).exits(2, "restore", "old");
    assert.deepEqual(root.exits(2, "restore", "old", "--dry-run").error, error);
    assert.deepEqual([root.follow(error).status, textAt(root, SCRIPT)], [3, "script"]);
    root.ok("status");
  });
}

function movedAway(t) {
  const root = scratchRoot(t, { "/opt/a/f": "only copy", [SCRIPT]: "script" });
  root.ok("retire-notifier", "old", "/opt/a/f", SCRIPT);
  renameSync(root.at("/opt/a"), root.at("/opt/b"));
  return root;
}

test("a claim whose directory has moved is found, and the advice restores from it", (t) => {
  const root = movedAway(t);
  const { error } = root.exits(3, "restore", "old");
  assert.match(error.message, /safe at \/opt\/b\/\.mothball-\w+\/f/);
  assert.deepEqual([root.follow(error).status, textAt(root, "/opt/a/f"), claimsIn(root)], [0, "only copy", []]);
});

test("after a partial restore a moved claim stays in sight, and restores once it is moved back", (t) => {
  const root = movedAway(t);
  assert.doesNotMatch(root.exits(3, "restore", "old", "--partial").error.next, /backup/);
  assert.match(warningOf(root.ok("status"), "left-in-claim").path, /^\/opt\/b\//);
  renameSync(root.at("/opt/b"), root.at("/opt/a"));
  assert.equal(root.ok("restore", "old").changed, true);
  assert.deepEqual(
    [textAt(root, "/opt/a/f"), root.ok("status").warnings, root.ok("restore", "old").changed],
    ["only copy", [], false],
  );
});

testWith(["root"], "a moved claim that another user could have planted is never taken for mothball's", (t) => {
  const root = movedAway(t);
  sh("chown", "-R", "12", root.at("/opt/b"));
  assert.equal(root.ok("reclaim", "old").changed, false);
  assert.equal(existsSync(root.at("/opt/a")), false);
});

test("a link that leads nowhere does not stand in for the one that enabled the unit", (t) => {
  const link = "/etc/systemd/system/timers.target.wants/old.timer";
  const root = scratchRoot(t, SAMPLE);
  const before = picture(root);
  root.ok(...RETIRE);
  root.plant({ [link]: { link: "/usr/lib/systemd/system/old.timer" } }).ok("restore", "old");
  assert.deepEqual(picture(root), before);
});

testWith(
  ["executable"],
  "advice can be pasted into sh, whatever the root is called, and names a copy that is not on PATH",
  (t) => {
    const root = new Scratch(`${scratchDirectory(t)}/it's a\n\x1broot\n`).plant({ ...SAMPLE, "/var/lib": null });
    const env = { PATH: "/usr/bin:/bin" };
    root.ok(...RETIRE);
    rmSync(root.parked(SCRIPT));
    const { checks, error } = root.json(["doctor"], { env });
    assert.equal(checks.find(({ ok }) => !ok).remedy, error.next);
    assert.ok(error.next.startsWith(`${MOTHBALL[0]} restore old --partial --root `), error.next);
    assert.match(paste(error.next, env).stdout, /^restored/);
    root.ok("doctor");
  },
);

test("readers that keep coming do not keep a writer out", async (t) => {
  const root = scratchRoot(t, { "/opt/large": "", "/opt/small": "x" });
  truncateSync(root.at("/opt/large"), 2 ** 28);
  root.ok("retire-notifier", "large", "/opt/large");
  const flags = scratchDirectory(t);
  const loop = 'while [ ! -e "$0/stop" ]; do "$@" >/dev/null; : >"$0/$$"; done';
  const readers = [1, 2, 3].map(() => start(t, ["sh", "-c", loop, flags, ...root.argv(["verify"])], { env: { PATH } }));
  await until(() => readdirSync(flags).length === 3);
  const { status } = root.json(["retire-notifier", "small", "/opt/small"]);
  mkdirSync(`${flags}/stop`);
  await Promise.all(readers.map(({ ended }) => ended));
  assert.equal(status, 0);
});

test("a command that only looks fails if its output is lost", (t) => {
  const root = scratchRoot(t, SAMPLE);
  root.ok(...RETIRE);
  for (const line of [
    "status --json",
    "status",
    "verify",
    "doctor",
    "restore old --dry-run",
    `cat old ${SCRIPT}`,
    "--help",
  ])
    assert.equal(attempt(["sh", "-c", '"$@" >/dev/full', "sh", ...root.argv(line.split(" "))]).status, 1, line);
});
