/** What a newcomer reads: short output, and hints where a slip is likely. */
import assert from "node:assert/strict";
import { copyFileSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { testWith } from "../support/needs.js";
import { everything } from "../support/picture.js";
import {
  attempt,
  codesOf,
  MOTHBALL,
  NOBODY,
  SAMPLE,
  SAMPLE_TARGETS,
  scratchDirectory,
  scratchRoot,
} from "../support/scratch.js";
import { injected } from "../support/strace.js";

const SCRIPT = "/usr/local/bin/old-notify";
const linesOf = ({ output }) => output.trimEnd().split("\n");

function install(root, script, ...flags) {
  return root.text(["run", "old", ...SAMPLE_TARGETS, ...flags, "--", "sh", "-c", script], { cwd: root.path });
}

test("a good run prints a few lines, and --verbose every entry", (t) => {
  const brief = install(scratchRoot(t, SAMPLE), "true", "/opt/absent");
  assert.equal(brief.status, 0, brief.output);
  assert.ok(linesOf(brief).length <= 3, brief.output);
  assert.doesNotMatch(brief.output, /old-notify|absent/);
  const { stdout } = install(scratchRoot(t, SAMPLE), "true", "/opt/absent", "--verbose");
  assert.ok(stdout.includes(SCRIPT) && stdout.includes("/opt/absent"), stdout);
});

test("a failed install says in a few lines what failed and what is back, each thing once", (t) => {
  const failed = install(scratchRoot(t, SAMPLE), `echo new >.${SCRIPT}; exit 7`);
  const lines = linesOf(failed);
  assert.equal(failed.status, 1);
  assert.match(failed.stderr, /status 7/);
  assert.ok(lines.length <= 8, failed.output);
  assert.deepEqual([...new Set(lines)], lines);
});

test("an occupant that was kept is no warning of later commands", (t) => {
  const root = scratchRoot(t, SAMPLE);
  install(root, `echo new >.${SCRIPT}; exit 7`);
  for (const args of [
    ["status"],
    ["verify"],
    ["recover"],
    ["restore", "old"],
    ["retire-notifier", "other", "/opt/x"],
  ]) {
    const { status, stderr } = root.text(args);
    assert.deepEqual([args, status, stderr], [args, 0, ""]);
  }
});

test("a cron file is labelled as one, and stays a script in the JSON report", (t) => {
  const root = scratchRoot(t, { "/etc/cron.d/old": "0 7 * * * root /opt/old\n" });
  assert.match(root.text(["retire-notifier", "old", "/etc/cron.d/old"]).stdout, /cron +\/etc\/cron\.d\/old/);
  assert.equal(root.ok("status").transactions[0].entries[0].kind, "script");
});

test("a name that was never used gets a hint of the similar one", (t) => {
  const root = scratchRoot(t, SAMPLE);
  root.ok("retire-notifier", "old-updates", ...SAMPLE_TARGETS);
  const { status, stderr } = root.text(["restore", "old-update"]);
  assert.deepEqual([status, /Nothing to restore.*old-updates/.test(stderr)], [0, true], stderr);
  for (const command of ["restore", "status", "verify", "discard"]) {
    assert.match(root.text([command, "Old-Update"]).output, /Did you mean old-updates/, command);
    assert.doesNotMatch(root.text([command, "unrelated"]).output, /old-updates/, command);
  }
});

for (const blank of [" ", "\u00a0", "\t"]) {
  test(`a path that ends in ${encodeURI(blank)} is never passed over in silence`, (t) => {
    const root = scratchRoot(t, SAMPLE);
    const before = everything(root);
    assert.match(root.exits(2, "retire-notifier", "old", `${SCRIPT}${blank}`).error.message, /blank|control/);
    assert.deepEqual(everything(root), before);
    if (blank === "\t") return;
    assert.match(root.text(["retire-notifier", "old", `/opt/absent${blank}`]).stderr, /ends in a blank/);
    root.plant({ [`${SCRIPT}${blank}`]: "meant" });
    assert.ok(!codesOf(root.ok("retire-notifier", "old", `${SCRIPT}${blank}`)).includes("target-absent"));
    assert.equal(readFileSync(root.at(SCRIPT), "utf8"), SAMPLE[SCRIPT].text);
  });
}

testWith(["root", "executable"], "an ordinary user's status says who may read the records", (t) => {
  const root = scratchRoot(t, SAMPLE);
  root.ok("retire-notifier", "old", ...SAMPLE_TARGETS);
  const copy = `${scratchDirectory(t)}/mothball`;
  copyFileSync(MOTHBALL[0], copy);
  const { status, stderr } = attempt([copy, "--root", root.path, "status"], { uid: NOBODY, gid: NOBODY });
  assert.deepEqual([status, /Only root[\s\S]*sudo/.test(stderr)], [1, true], stderr);
});

testWith(["strace"], "doctor's rename check fails on a kernel that cannot swap files", (t) => {
  const root = scratchRoot(t, SAMPLE);
  const isOk = ({ checks }) => checks.find(({ name }) => name === "rename").ok;
  const old = injected(root, ["doctor", "--json"], { call: "renameat2", nth: "1+" }, "error=ENOSYS");
  assert.deepEqual([isOk(root.json(["doctor"])), isOk(JSON.parse(old.stdout))], [true, false]);
});
