/** Scripts that were written against the release keep working, whichever executable runs each of their commands. */

import assert from "node:assert/strict";
import { appendFileSync, chmodSync, readFileSync, readlinkSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { copyOf, digest, SAMPLE, SAMPLE_TARGETS, scratchRoot } from "../support/scratch.js";
import { shareOf } from "../support/share.js";
import { assertCompatible, outcomeOf, runBy, testBesideRelease } from "./released.js";

const SCRIPT = "/usr/local/bin/old-notify";
const LINK = "/etc/systemd/system/timers.target.wants/old.timer";
const PLANS = "/etc/mothball/notifiers.d";
const pinned = (text) => JSON.stringify({ schemaVersion: 1, scripts: [{ path: SCRIPT, sha256: digest(text) }] });

const TREE = {
  ...SAMPLE,
  "/etc/systemd/system/old.service.d/local.conf": "[Service]\nNice=5\n",
  "/etc/cron.d/other": `0 3 * * * root ${SCRIPT} >/dev/null\n`,
  "/opt/old/lib/data": "data",
  "/etc/passwd": "root:x:0:0::/root:/bin/sh\n",
  [`${PLANS}/pinned.json`]: pinned(SAMPLE[SCRIPT].text),
  [`${PLANS}/edited.json`]: pinned("another release"),
  [`${PLANS}/broken.json`]: '{"schemaVersion": 1, "scirpts": []}',
};
const TARGETS = SAMPLE_TARGETS.join(" ");
const RETIRE = `retire-notifier old ${TARGETS}`;

function write(path, text) {
  writeFileSync(path, text);
  utimesSync(path, 1e9, 1e9);
}

const installReplacement = (root) => write(root.at(SCRIPT), "#!/bin/sh\necho new\n");
const removeDropIn = (root) => rmSync(root.at("/etc/systemd/system/old.service.d"), { recursive: true });
const alterParked = (root) => write(root.parked(SCRIPT), "altered");
const loseParked = (root) => rmSync(root.parked(SCRIPT));
const loseParkedLink = (root) => rmSync(root.parked(LINK));
const changeParkedMode = (root) => chmodSync(root.parked(SCRIPT), 0o700);
const damageManifest = (root) => appendFileSync(root.record("manifest.json"), "x");
const script = (name, action) => `DPKG_MAINTSCRIPT_NAME=${name} maintscript old ${TARGETS} -- ${action}`;

/** A step is a command line, or something that happens to the root in between. */
const HISTORIES = {
  "a retirement, its previews and its rollback": [
    "status",
    "restore old",
    `${RETIRE} /opt/old /opt/absent --dry-run`,
    `${RETIRE} /opt/old /opt/absent`,
    RETIRE,
    `${RETIRE} /etc/cron.d/other`,
    "status old",
    "verify",
    "restore old --dry-run",
    "restore old",
    "restore old",
    "status",
  ],
  "sealing, and going past a seal": [
    RETIRE,
    "seal old --dry-run",
    "seal old",
    "seal old",
    "restore old",
    installReplacement,
    RETIRE,
    `retire-notifier old ${SCRIPT} --again`,
    "status",
    "restore old",
    "restore old --sealed",
    "seal never-retired",
  ],
  "an occupied path": [
    RETIRE,
    installReplacement,
    "verify old",
    "restore old",
    "restore old --replace",
    "status",
    "discard old",
    "discard old --force",
  ],
  "a parked file that was altered": [RETIRE, alterParked, "verify", "restore old", "restore old --partial"],
  "a parked file that is gone": [RETIRE, loseParked, "status", "restore old", "restore old --partial"],
  "a parked file with another mode": [RETIRE, changeParkedMode, "restore old"],
  "a damaged record": [RETIRE, damageManifest, "status", "restore old", "recover", "gc --older-than 0s --apply"],
  "pins and plans": [
    "retire-notifier edited",
    "retire-notifier edited --if-modified keep",
    "retire-notifier edited --if-modified retire",
    "restore edited",
    "retire-notifier broken",
    "retire-notifier unknown",
    "retire-notifier pinned",
    "gc --older-than 0s",
    "seal pinned",
    "gc --older-than 1d --apply",
    "gc --older-than 0s",
    "gc --older-than 0s --apply",
    "status",
  ],
  "discarding only copies": [RETIRE, "discard old", "discard old --force --dry-run", "discard old --force", RETIRE],
  "a failed upgrade and a good one": [
    script("preinst", "upgrade 1 2"),
    script("postrm", "abort-upgrade 1 2"),
    script("preinst", "upgrade 1 2"),
    script("postinst", "configure 1"),
    script("preinst", "upgrade 2 3"),
    script("postrm", "abort-upgrade 2 3"),
    script("postrm", "remove"),
    "status",
  ],
  "scans and refusals": [
    // Only the release would plan it.
    removeDropIn,
    "scan old.timer",
    "retire-notifier old /etc/passwd",
    "retire-notifier old /usr",
    "retire-notifier old relative/path",
    "restore uid:0123456789abcdef",
    "gc --older-than soon",
    "restore",
    "recover",
  ],
};

/** Each of `builds` runs one command, and the last all that are left. */
function play(root, builds, steps) {
  let turn = 0;
  return steps.flatMap((step) => {
    if (typeof step === "function") {
      step(root);
      return [];
    }
    const [, name, line] = /^(?:DPKG_MAINTSCRIPT_NAME=(\w+) )?(.*)$/.exec(step);
    const options = { env: name === undefined ? {} : { DPKG_MAINTSCRIPT_NAME: name } };
    return [{ step, ...outcomeOf(runBy(builds[turn++] ?? builds.at(-1), root), line.split(" "), options) }];
  });
}

for (const [history, steps] of Object.entries(HISTORIES)) {
  testBesideRelease([], `${history}: this build, alone or after the release, does what the release does`, (t) => {
    const original = scratchRoot(t, TREE);
    const expected = play(copyOf(t, original), ["released"], steps);
    const upgradeAt = 1 + expected.findIndex(({ step, report }) => report.changed && !step.includes("--dry-run"));
    for (const builds of shareOf([["current"], [...Array(upgradeAt).fill("released"), "current"]], history.length, 2)) {
      for (const [number, outcome] of play(copyOf(t, original), builds, steps).entries())
        assertCompatible(
          expected[number],
          outcome,
          `${builds.join(", then ")}: command ${number + 1}, ${outcome.step}`,
        );
    }
  });
}

testBesideRelease([], "a lost link is made again from each release's manifest", (t) => {
  for (const writer of ["first", "second", "released"]) {
    const root = scratchRoot(t, TREE);
    const [, { report }] = play(root, [writer, "current"], [RETIRE, loseParkedLink, "restore old"]);
    assert.equal(report.status, 0);
    assert.ok(report.warnings.some(({ code }) => code === "link-rebuilt"));
    assert.equal(readlinkSync(root.at(LINK)), SAMPLE[LINK].link);
  }
});

testBesideRelease(
  [],
  "a UTF-16 file whose lines the release retired comes back, and an edit to it is never lost",
  (t) => {
    const text = (lines) => ({ text: Buffer.from(`\ufeff${lines}`, "utf16le") });
    const plan = JSON.stringify({ schemaVersion: 1, lines: [{ path: "/etc/app.ini", equals: "old" }] });
    const root = scratchRoot(t, { "/etc/app.ini": text("a\r\nold\r\n"), [`${PLANS}/old.json`]: plan });
    const read = (path) => readFileSync(root.at(path), "utf16le");
    runBy("second", root).ok("retire-notifier", "old");
    root.ok("restore", "old");
    assert.equal(read("/etc/app.ini"), "\ufeffa\r\nold\r\n");
    runBy("second", root).ok("retire-notifier", "old");
    root.plant({ "/etc/app.ini": text("a\r\nedit\r\n") });
    assert.equal(root.json(["restore", "old"]).error.code, "path-occupied");
    const kept = root.ok("restore", "old", "--replace").warnings.find(({ code }) => code === "occupant-parked");
    assert.deepEqual([read("/etc/app.ini"), read(kept.path)], ["\ufeffa\r\nold\r\n", "\ufeffa\r\nedit\r\n"]);
  },
);

testBesideRelease([], "the markers' flags of the release keep their meaning", (t) => {
  const root = scratchRoot(t, TREE);
  const released = runBy("released", root);
  released.ok(...RETIRE.split(" "));
  released.ok("seal", "old");
  appendFileSync(root.parked(SCRIPT), "altered");
  released.exits(3, "restore", "old", "--sealed", "--partial");
  const [{ id }] = released.ok("discard", "old", "--force").transactions;
  root.ok("verify", "--strict");
  root.ok("restore", `uid:${id}`, "--sealed", "--force");
  root.ok("verify", "--strict");
  assert.match(readFileSync(root.at(SCRIPT), "utf8"), /altered$/);
});

test("added fields, added warnings and new wording are compatible, and nothing else is", () => {
  const report = { status: 0, transactions: [{ state: "retired" }], warnings: [{ code: "a", message: "A." }] };
  const compare = (changes) =>
    assertCompatible({ report, files: [] }, { report: { ...report, ...changes }, files: [] });
  compare({ transactions: [{ state: "retired", by: null }], warnings: [{ code: "b" }, { code: "a", message: "B." }] });
  for (const changes of [
    { status: 3 },
    { transactions: [] },
    { transactions: [{}] },
    { transactions: [{ state: "retired" }, { state: "retired" }] },
    { warnings: [{ code: "b", message: "A." }] },
    { warnings: [{ code: "a" }] },
  ])
    assert.throws(() => compare(changes), assert.AssertionError);
});
