/** Every call of an install fails in turn, to the disk or to systemd, and someone else writes between any two. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { strideOf } from "../support/share.js";
import { EVERY_STORY } from "./every-story.js";
import { CONFIG, installed, keptIn, LINE, write } from "./guard-stories.js";
import { isWriting, KILLED } from "./machine.js";
import { inodeAt } from "./simulated-systemd.js";

const needsSpace = (call, args) => /^(?:write|make|link)/.test(call) || (call === "open" && args[2] === "create");

/** Most calls only walk to a path, so of those that read, each seventh fails. */
const FAULTS = [
  { errno: "EIO", strikes: isWriting },
  { errno: "EIO", strikes: (call, args) => !isWriting(call, args), every: 7 },
  { errno: "ENOSPC", strikes: needsSpace, lasts: true },
  { errno: "EROFS", strikes: isWriting, lasts: true, every: 3 },
];

/** Gives a function that says whether the installer has run. */
function watchInstaller(machine, program) {
  const install = machine.programs[program];
  let hasRun = false;
  machine.programs = {
    [program](own) {
      hasRun = true;
      return install(own);
    },
  };
  return () => hasRun;
}

function expectTruth(checker, machine, { status: exit, error }, where) {
  // A `crontab -l` that fails cannot be told from one that refuses. As after exit 1, nothing may have changed.
  const status = exit === 2 && error.message.startsWith("The crontab program does not show") ? 1 : exit;
  try {
    assert.ok([0, 1, 3].includes(status) && (status === 0 || error.next !== null), `${status}: ${error?.message}`);
    if (status === 1)
      assert.deepEqual(
        machine.picture().filter((line) => !line.includes("/.mothball-")),
        checker.pictures.previous,
      );
    if (status === 0 || status === 1) checker.expectDurable(machine, status === 0 ? "new" : "previous");
    // The watcher has gone with the run, so it is the next boot that puts the places back.
    else for (const cut of checker.cutsOf(machine)) checker.judge(cut);
  } catch (thrown) {
    thrown.message = `exit ${status} on ${where}: ${error?.message}\n${thrown.message}`;
    throw thrown;
  }
}

for (const [number, [name, story, GuardChecker]] of EVERY_STORY.entries()) {
  test(`${name} tells the truth whichever call to the disk fails`, (t) => {
    const checker = new GuardChecker(story);
    let faults = 0;
    for (const { errno, strikes, lasts, every = 1 } of FAULTS) {
      const step = every * strideOf(31);
      checker.isCrowded = errno === "ENOSPC";
      for (let position = number % step, count = step; count > position - step; position += step, faults++) {
        const machine = checker.start.fork();
        let syncFailed = false;
        count = 0;
        const report = machine.run(checker.command, (call, args, disk) => {
          if (!strikes(call, args) || (count++ !== position && !(lasts && count > position))) return undefined;
          syncFailed ||= call.startsWith("sync");
          if (call === "sync") disk.storage.failSync(disk.descriptors.get(args[0]).inode);
          return { ok: false, error: errno };
        });
        assert.ok(report.status !== 0 || !syncFailed, `a failed sync was believed at ${position}`);
        expectTruth(checker, machine, report, `${errno} at ${position}`);
      }
    }
    t.diagnostic(`${faults} faults`);
  });

  test(`${name} survives a failure or a kill at each call to systemd`, (t) => {
    const checker = new GuardChecker(story);
    let faults = 0;
    for (const kills of [false, true]) {
      for (let position = number % strideOf(4), calls = 1; calls >= position; position += strideOf(4), faults++) {
        const machine = checker.start.fork();
        calls = 0;
        machine.onManager = (call) => {
          if (calls++ === position && kills) throw KILLED;
          // The stack unwinds after a kill, which must not reach systemd.
          if (calls <= position || (calls > position + 1 && !kills)) return undefined;
          return { ok: false, error: { is: "systemd-failed", manager: "system", request: [call], how: "failed" } };
        };
        const report = machine.run(checker.command);
        machine.onManager = undefined;
        if (report.status === null) checker.judge(machine);
        else expectTruth(checker, machine, report, `call ${position}`);
        if (report.status === 0 || report.status === 1) checker.judge(machine);
      }
    }
    t.diagnostic(`${faults} faults`);
  });

  if (story[2] === 1 && !story[3]?.needsRoom)
    test(`${name} is undone on a disk that its installer has filled`, () => {
      const checker = new GuardChecker(story);
      const machine = checker.start.fork();
      const isFull = watchInstaller(machine, story[1]);
      const report = machine.run(checker.command, (call, args) =>
        isFull() && needsSpace(call, args) ? { ok: false, error: "ENOSPC" } : undefined,
      );
      assert.deepEqual([report.status, checker.judge(machine)], [1, "previous"]);
    });
}

test("a rollback loses no write to a guarded file, between whichever two calls it comes", (t) => {
  const start = installed();
  let races = 0;
  for (const [program, path] of [
    ["files-fails", CONFIG],
    ["false", CONFIG],
    ["tree-fails", "/etc/acme/added"],
    ["rewrite-fails", "/opt/acme/program"],
  ]) {
    for (let position = 0, calls = 1; calls >= position; position += strideOf(3), races++) {
      const machine = start.fork();
      const hasRun = watchInstaller(machine, program);
      calls = 0;
      const { status } = machine.run(`${LINE} ${program}`, (call, args) => {
        if (hasRun() && (isWriting(call, args) || call === "read") && calls++ === position)
          write(machine, path, "theirs");
      });
      assert.equal(status, 1, `${program} at ${position}`);
      if (calls > position)
        assert.ok(
          [inodeAt(machine.storage, path)?.data, ...keptIn(machine)].includes("theirs"),
          `${program} at ${position}`,
        );
    }
  }
  t.diagnostic(`${races} races`);
});
