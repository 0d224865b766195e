/** Scripts that were written against the release keep working, whichever executable runs each of their commands. */
import assert from "node:assert/strict";
import { appendFileSync, chmodSync, readlinkSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { copyOf, digest, SAMPLE, SAMPLE_TARGETS, scratchRoot } from "../support/scratch.js";
import { assertCompatible, outcomeOf, runBy, testBesideRelease } from "./released.js";

const SCRIPT = "/usr/local/bin/old-notify";
const LINK = "/etc/systemd/system/timers.target.wants/old.timer";
const PLANS = "/etc/mothball/notifiers.d";
const pinned = (text) => JSON.stringify({ schemaVersion: 1, scripts: [{ path: SCRIPT, sha256: digest(text) }] });

const TREE = {
  ...SAMPLE,
  "/etc/systemd/system/old.service.d/local.conf": "[Service]\nNice=5\n",
  "/etc/cron.d/other": `0 3 * * * root ${SCRIPT} && /bin/date\n`,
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

/** `builds` take turns, a command each. */
function play(root, builds, steps) {
  let turn = 0;
  return steps.flatMap((step) => {
    if (typeof step === "function") {
      step(root);
      return [];
    }
    const [, name, line] = /^(?:DPKG_MAINTSCRIPT_NAME=(\w+) )?(.*)$/.exec(step);
    const options = { env: name === undefined ? {} : { DPKG_MAINTSCRIPT_NAME: name } };
    return [{ step, ...outcomeOf(runBy(builds[turn++ % builds.length], root), line.split(" "), options) }];
  });
}

for (const [history, steps] of Object.entries(HISTORIES)) {
  testBesideRelease(
    [],
    `${history}: this build, alone or in turns with the release, does what the release does`,
    (t) => {
      const original = scratchRoot(t, TREE);
      const expected = play(copyOf(t, original), ["released"], steps);
      for (const builds of [["current"], ["released", "current"], ["current", "released"]]) {
        for (const [number, outcome] of play(copyOf(t, original), builds, steps).entries())
          assertCompatible(
            expected[number],
            outcome,
            `${builds.join(", then ")}: command ${number + 1}, ${outcome.step}`,
          );
      }
    },
  );
}

testBesideRelease([], "each build makes a lost link again from the other's manifest", (t) => {
  for (const [writer, reader] of [
    ["released", "current"],
    ["current", "released"],
  ]) {
    const root = scratchRoot(t, TREE);
    const [, { report }] = play(root, [writer, reader], [RETIRE, loseParkedLink, "restore old"]);
    assert.equal(report.status, 0);
    assert.ok(report.warnings.some(({ code }) => code === "link-rebuilt"));
    assert.equal(readlinkSync(root.at(LINK)), SAMPLE[LINK].link);
  }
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
