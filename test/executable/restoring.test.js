/** Restoring and sealing, with the built executable on scratch roots. */
import assert from "node:assert/strict";
import { appendFileSync, chmodSync, existsSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { test } from "node:test";
import { testWith } from "../support/needs.js";
import { everything, minus, picture, visible } from "../support/picture.js";
import {
  codesOf,
  SAMPLE,
  SAMPLE_TARGETS,
  Scratch,
  scratchDirectory,
  scratchRoot,
  sh,
  statesOf,
} from "../support/scratch.js";

const SCRIPT = "/usr/local/bin/old-notify";
const WANTS = "/etc/systemd/system/timers.target.wants";
const RETIRE = ["retire-notifier", "old", ...SAMPLE_TARGETS];

function retired(t, extra = {}, targets = []) {
  const root = scratchRoot(t, { ...SAMPLE, ...extra });
  const before = picture(root);
  const { id } = root.ok(...RETIRE, ...targets).transactions[0];
  return { root, before, id };
}

function writesNothing(root, status, ...args) {
  const before = everything(root);
  const report = root.exits(status, ...args);
  assert.deepEqual([everything(root), report.changed], [before, false]);
  return report;
}

test("after a seal, a later install that fails and rolls back does not revive the old notifier", (t) => {
  const { root, before } = retired(t);
  assert.deepEqual(statesOf(root.ok("seal", "old")), ["sealed"]);
  writesNothing(root, 0, ...RETIRE);
  assert.deepEqual(codesOf(writesNothing(root, 0, "restore", "old")), ["sealed"]);
  assert.deepEqual(visible(root), minus(before, Object.keys(SAMPLE)));
});

test("an install that was killed before its seal is rolled back by its failing retry", (t) => {
  const { root, before } = retired(t);
  writesNothing(root, 0, ...RETIRE);
  root.ok("restore", "old");
  assert.deepEqual(picture(root), before);
});

test("a seal closes the name even if nothing was retired", (t) => {
  const root = scratchRoot(t);
  assert.equal(root.ok("seal", "old").changed, true);
  writesNothing(root.plant(SAMPLE), 0, ...RETIRE);
  writesNothing(root, 0, "seal", "old");
});

test("a rollback with no retire before it, or a second one, exits 0 and writes nothing", (t) => {
  writesNothing(scratchRoot(t, SAMPLE), 0, "restore", "old");
  const { root } = retired(t);
  root.ok("restore", "old");
  writesNothing(root, 0, "restore", "old");
});

test("--sealed undoes only the newest retirement, and uid:ID reaches an older one", (t) => {
  const { root, before, id } = retired(t);
  root.ok("seal", "old");
  root.plant({ "/opt/second": "x" }).ok("retire-notifier", "old", "/opt/second", "--again");
  root.ok("seal", "old");
  root.ok("restore", "old", "--sealed");
  writesNothing(root, 0, "restore", "old", "--sealed");
  writesNothing(root, 0, "restore", `uid:${id}`);
  assert.equal(writesNothing(root, 2, "restore", "uid:0123456789abcdef").error.code, "unknown-transaction");
  root.ok("restore", `uid:${id}`, "--sealed");
  assert.deepEqual(minus(picture(root), ["/opt"]), before);
});

test("a retirement made with --again is open, and a plain restore undoes it", (t) => {
  const root = scratchRoot(t, SAMPLE);
  const before = picture(root);
  root.ok("seal", "old");
  assert.deepEqual(statesOf(root.ok(...RETIRE, "--again")), ["retired"]);
  root.ok("restore", "old");
  assert.deepEqual(picture(root), before);
});

for (const [what, path, occupant] of [
  ["another file", SCRIPT, { text: "new", mode: 0o755 }],
  ["the same bytes with another mode", SCRIPT, { ...SAMPLE[SCRIPT], mode: 0o700 }],
  ["a link to somewhere else", "/usr/bin/old-notify", { link: "/opt/new/old-notify" }],
  ["a mask", `${WANTS}/old.timer`, { link: "/dev/null" }],
  ["a link to another unit", `${WANTS}/old.timer`, { link: "../new.timer" }],
  ["a directory", SCRIPT, null],
]) {
  test(`${what} in the way is a refusal, and --replace keeps it and says where`, (t) => {
    const { root, before } = retired(t);
    const standing = picture(root.plant({ [path]: occupant }))[path];
    const { error } = writesNothing(root, 2, "restore", "old");
    assert.deepEqual([error.code, error.path], ["path-occupied", path]);
    const report = root.follow(error);
    assert.equal(report.status, 0);
    assert.deepEqual(visible(root), before);
    assert.equal(picture(root)[report.warnings.find(({ code }) => code === "occupant-parked").path], standing);
    assert.equal(writesNothing(root, 2, "discard", "old").error.code, "only-copy");
    root.ok("discard", "old", "--force");
    assert.deepEqual(picture(root), before);
  });
}

test("an identical occupant stays, and no claim is left", (t) => {
  const { root } = retired(t, { "/opt/app/a/b": "b" }, ["/opt/app"]);
  const standing = everything(root.plant({ [SCRIPT]: SAMPLE[SCRIPT], "/opt/app/a/b": "b" }));
  assert.equal(codesOf(root.ok("restore", "old")).filter((code) => code === "occupant-kept").length, 2);
  assert.deepEqual(
    [everything(root)[SCRIPT], everything(root)["/opt/app/a/b"]],
    [standing[SCRIPT], standing["/opt/app/a/b"]],
  );
  assert.deepEqual(picture(root), visible(root));
});

for (const [how, command] of [
  ["cp -a", 'cp -a "$0/." "$1"'],
  ["tar", 'tar -C "$0" --format=posix -cf - . | tar -C "$1" -xpf -'],
]) {
  test(`a root copied with ${how} restores`, (t) => {
    const { root, before } = retired(t, { "/opt/old/a": "a" }, ["/opt/old"]);
    const copy = new Scratch(scratchDirectory(t));
    sh("sh", "-c", command, root.path, copy.path);
    copy.ok("restore", "old");
    assert.deepEqual(picture(copy), before);
  });
}

test("links are rebuilt when their whole .wants directory was removed", (t) => {
  const root = scratchRoot(t, SAMPLE);
  chmodSync(root.at(WANTS), 0o750);
  const before = picture(root);
  root.ok(...RETIRE);
  rmSync(root.at(WANTS), { recursive: true });
  root.ok("status");
  assert.ok(codesOf(root.ok("restore", "old")).includes("link-rebuilt"));
  assert.deepEqual(picture(root), before);
});

for (const [what, code, harm] of [
  ["altered", "parked-altered", (file) => writeFileSync(file, "x".repeat(SAMPLE[SCRIPT].text.length))],
  ["removed", "parked-missing", rmSync],
  ["removed with its claim", "parked-missing", (file) => rmSync(dirname(file), { recursive: true })],
]) {
  test(`a parked script that was ${what} is reported, and --partial restores the rest`, (t) => {
    const { root, before } = retired(t);
    const parked = root.parked(SCRIPT);
    harm(parked);
    const { error } = writesNothing(root, 3, "restore", "old");
    assert.deepEqual([error.code, error.path], [code, SCRIPT]);
    const partial = root.follow(error);
    assert.deepEqual([partial.status, partial.changed, partial.error.code], [3, true, code]);
    assert.deepEqual(visible(root), minus(before, [SCRIPT]));
    assert.equal(existsSync(parked), what === "altered");
    root.ok("status");
  });
}

test("a change deep inside a parked directory is noticed", (t) => {
  const { root } = retired(t, { "/opt/old/a/b": "b" }, ["/opt/old"]);
  appendFileSync(`${root.parked("/opt/old")}/a/b`, "!");
  assert.equal(writesNothing(root, 3, "restore", "old").error.code, "parked-altered");
});

test("a parked file whose mode was changed comes back with a warning", (t) => {
  const { root } = retired(t);
  chmodSync(root.parked(SCRIPT), 0o777);
  assert.ok(codesOf(root.ok("restore", "old")).includes("metadata-changed"));
});

testWith(["root"], "a claim that the home's owner swapped for their own, or for a link, is refused", (t) => {
  const file = "/home/u/bin/notify";
  const { root } = retired(t, { [file]: "genuine" }, [file]);
  const claim = dirname(root.parked(file));
  renameSync(claim, `${claim}-aside`);
  sh("cp", "-a", `${claim}-aside`, claim);
  sh("chown", "1000", claim);
  assert.equal(writesNothing(root, 2, "restore", "old").error.code, "claim-foreign");
  rmSync(claim, { recursive: true });
  sh("ln", "-s", `${claim}-aside`, claim);
  assert.equal(writesNothing(root, 2, "restore", "old").error.code, "claim-foreign");
  rmSync(claim);
  renameSync(`${claim}-aside`, claim);
  root.ok("restore", "old");
  assert.equal(readFileSync(root.at(file), "utf8"), "genuine");
});

test("abandoning deletes nothing, says where the files are, and seals the name", (t) => {
  const { root, id } = retired(t);
  const parked = picture(root);
  const report = root.ok("recover", "--abandon", id);
  assert.deepEqual(statesOf(report), ["abandoned"]);
  assert.ok(report.warnings.some(({ path }) => root.at(path) === dirname(root.parked(SCRIPT))));
  writesNothing(root, 0, "recover", "--abandon", `uid:${id}`);
  writesNothing(root, 0, "restore", "old", "--sealed");
  writesNothing(root, 0, "discard", "old", "--force");
  assert.deepEqual(picture(root), parked);
  assert.deepEqual(codesOf(writesNothing(root.plant(SAMPLE), 0, ...RETIRE)), ["sealed"]);
});

test("a state directory that another user can write to is not trusted", (t) => {
  const { root } = retired(t);
  chmodSync(root.at("/var/lib/mothball"), 0o777);
  assert.equal(writesNothing(root, 2, "restore", "old").error.code, "unsafe-path");
});
