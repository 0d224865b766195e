/** Masks that mothball makes and masks that it finds, on scratch roots. */
import assert from "node:assert/strict";
import { existsSync, readFileSync, readlinkSync, rmSync } from "node:fs";
import { test } from "node:test";
import { everything, picture } from "../support/picture.js";
import { codesOf, digest, pathsOf, scratchRoot, statesOf } from "../support/scratch.js";

const ETC = "/etc/systemd/system";
const VENDOR = "/usr/lib/systemd/system/old.timer";
const MASK = `${ETC}/old.timer`;
const LINK = `${ETC}/timers.target.wants/old.timer`;
const PACKAGED = { [VENDOR]: "[Timer]", [LINK]: { link: VENDOR } };
const RETIRE = ["retire-notifier", "old", "--mask", "old.timer"];
const kindsOf = (report) => report.transactions[0].entries.map(({ kind, path }) => `${kind} ${path}`);

test("a packaged unit is masked, and a restore leaves no trace", (t) => {
  const root = scratchRoot(t, PACKAGED);
  const [before, untouched] = [picture(root), everything(root)];
  assert.deepEqual(kindsOf(root.ok(...RETIRE, "--dry-run")), [`mask ${MASK}`]);
  assert.deepEqual(everything(root), untouched);
  assert.deepEqual(kindsOf(root.ok(...RETIRE)), [`mask ${MASK}`]);
  assert.equal(readlinkSync(root.at(MASK)), "/dev/null");
  assert.deepEqual([codesOf(root.ok("verify")), codesOf(root.ok(...RETIRE))], [[], ["already-retired"]]);
  assert.equal(root.exits(2, ...RETIRE, "--mask", "other.timer").error.code, "already-open");
  assert.deepEqual(statesOf(root.ok("restore", "old")), ["restored"]);
  assert.deepEqual(picture(root), before);
});

test("files that would hide the mask are parked first, come back exactly, and are only copies", (t) => {
  const control = `${ETC}.control/old.timer`;
  const root = scratchRoot(t, { ...PACKAGED, [MASK]: "mine", [control]: "mine too" });
  const before = picture(root);
  assert.deepEqual(kindsOf(root.ok(...RETIRE)), [`unit ${MASK}`, `unit ${control}`, `mask ${MASK}`]);
  assert.deepEqual([codesOf(root.ok("verify")), codesOf(root.ok(...RETIRE))], [[], ["already-retired"]]);
  root.ok("restore", "old", "--dry-run");
  root.ok("restore", "old");
  assert.deepEqual(picture(root), before);
  root.ok(...RETIRE);
  assert.equal(root.exits(2, "discard", "old").error.code, "only-copy");
});

test("discard and gc leave the mask, and no claim", (t) => {
  for (const command of [
    ["discard", "old"],
    ["gc", "--older-than", "0s", "--apply"],
  ]) {
    const root = scratchRoot(t, PACKAGED);
    const before = Object.keys(picture(root));
    root.ok("retire-notifier", "old", ...root.plan(t, { masks: ["old.timer"] }));
    root.ok("seal", "old");
    assert.deepEqual(statesOf(root.ok(...command)), ["discarded"]);
    assert.deepEqual(Object.keys(picture(root)).sort(), [...before, MASK].sort());
  }
});

test("a mask that was there already, as a link or an empty file, stays the administrator's", (t) => {
  for (const mask of [{ link: "/dev/null" }, ""]) {
    const root = scratchRoot(t, { ...PACKAGED, [MASK]: mask, "/opt/old": "script" });
    const before = picture(root);
    const report = root.ok(...RETIRE, "/opt/old");
    assert.deepEqual([pathsOf(report), codesOf(report).includes("mask-stays")], [["/opt/old"], true]);
    root.ok("restore", "old");
    assert.deepEqual(picture(root), before);
  }
});

test("verify tells when the mask is gone, and a restore moves a file in its place only with --replace", (t) => {
  for (const flags of [[], ["--replace"]]) {
    const root = scratchRoot(t, PACKAGED);
    root.ok(...RETIRE);
    rmSync(root.at(MASK));
    assert.deepEqual(codesOf(root.ok("verify")), ["back-in-place"]);
    root.plant({ [MASK]: "mine" });
    const { path, code } = root.ok("restore", "old", ...flags).warnings.find((one) => one.code.startsWith("occupant"));
    assert.deepEqual(
      [code, existsSync(root.at(MASK))],
      flags.length === 0 ? ["occupant-kept", true] : ["occupant-parked", false],
    );
    assert.equal(readFileSync(root.at(path), "utf8"), "mine");
  }
});

test("a mask that could do no good, or much harm, is refused before any write", (t) => {
  const tree = { ...PACKAGED, [`${ETC}/alias.timer`]: { link: VENDOR }, [`${ETC}/off.timer`]: { link: "/dev/null" } };
  for (const [root, code, ...args] of [
    [scratchRoot(t, tree), "wrong-kind", "--mask", "alias.timer"],
    [scratchRoot(t, tree), "protected-path", "--mask", "multi-user.target"],
    [scratchRoot(t, tree), "usage", "--mask", "off.timer", `${ETC}/off.timer`],
    [scratchRoot(t, { [VENDOR]: "[Timer]" }), "bad-root", "--mask", "old.timer"],
  ]) {
    const before = everything(root);
    assert.equal(root.exits(2, "retire-notifier", "old", ...args).error.code, code);
    assert.deepEqual(everything(root), before);
  }
});

test("nothing is masked when --if-modified keep leaves the notifier alone", (t) => {
  const root = scratchRoot(t, { ...PACKAGED, "/opt/old": "edited" });
  const plan = root.plan(t, { scripts: [{ path: "/opt/old", sha256: digest("script") }] });
  assert.deepEqual(pathsOf(root.ok(...RETIRE, ...plan, "--if-modified", "keep")), []);
});

test("an empty unit file is a mask: its name does not take it, and its path does", (t) => {
  const root = scratchRoot(t, { ...PACKAGED, [MASK]: "" });
  const report = root.ok("retire-notifier", "old", "old.timer");
  assert.deepEqual([pathsOf(report), report.warnings.find(({ code }) => code === "mask-stays").path], [[], MASK]);
  const link = `${ETC}/basic.target.wants/old.timer`;
  root.plant({ [link]: { link: "../old.timer" } });
  assert.deepEqual(kindsOf(root.ok("retire-notifier", "old", MASK)), [`symlink ${link}`, `unit ${MASK}`]);
});
