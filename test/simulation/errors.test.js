/** Every call of every command fails in turn, once or from then on. The exit code has to tell the truth. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { Checker } from "./checker.js";
import { isWriting } from "./machine.js";
import { fresh, RETIRE, SCENARIOS } from "./scenarios.js";

const NEEDS_SPACE = (call, args) => /^(?:write|make|link)/.test(call) || (call === "open" && args[2] === "create");

/** Which calls can give each error, and whether it lasts. */
const FAULTS = [
  { errno: "EIO", strikes: () => true },
  { errno: "EIO", strikes: () => true, lasts: true },
  { errno: "ENOSPC", strikes: isWriting },
  { errno: "ENOSPC", strikes: NEEDS_SPACE, lasts: true },
  { errno: "EROFS", strikes: isWriting, lasts: true },
  { errno: "EMFILE", strikes: (call) => /^(?:open|list$)/.test(call) },
];

function faultAt(position, { errno, strikes, lasts }) {
  const fault = { count: 0, struck: false, syncFailed: false };
  fault.hook = (call, args, disk) => {
    if (!strikes(call, args) || (fault.count++ !== position && !(lasts && fault.struck))) return undefined;
    fault.struck = true;
    if (call === "sync") {
      fault.syncFailed = true;
      disk.storage.failSync(disk.descriptors.get(args[0]).inode);
    }
    return { ok: false, error: errno };
  };
  return fault;
}

function checkEveryFault(checker, machine, command, before, done) {
  let runs = 0;
  for (const kind of FAULTS) {
    for (let position = 0; ; position++) {
      const fault = faultAt(position, kind);
      const copy = machine.fork();
      const report = copy.run(command, fault.hook);
      if (!fault.struck) break;
      runs++;
      const where = `${kind.errno} at ${position}: ${report.error?.message}`;
      assert.ok([0, 1, 3].includes(report.status), `exit ${report.status} on ${where}`);
      assert.ok(report.status !== 0 || !fault.syncFailed, `a failed sync was believed: ${where}`);
      assert.ok(report.status === 0 || report.error.next !== null, where);
      try {
        if (report.status === 0) checker.expectDurable(copy, done);
        if (report.status === 1) {
          assert.deepEqual(copy.picture(), machine.picture());
          assert.equal(report.changed, false);
          checker.expect(copy, [before]);
          checker.expectDurable(copy, before, true);
        }
        if (report.status === 3) {
          checker.expect(copy, checker.either);
          checker.expectAllowed(copy);
        }
      } catch (error) {
        error.message = `exit ${report.status} on ${where}\n${error.message}`;
        throw error;
      }
    }
  }
  return runs;
}

for (const [name, scenario] of Object.entries(SCENARIOS)) {
  test(`${name} tells the truth whichever call fails`, (t) => {
    const checker = new Checker(scenario);
    t.diagnostic(`${checkEveryFault(checker, checker.start, scenario.command, checker.before, checker.done)} faults`);
  });

  test(`${name} is not troubled by EINTR, short reads or short writes`, () => {
    let calls = 0;
    const machine = scenario.start();
    const report = machine.run(scenario.command, (call, [fd, bytes], disk) => {
      if (calls++ % 2 === 0) return { ok: false, error: "EINTR" };
      return call === "read" || call === "write" ? disk[call](fd, bytes.subarray(0, 7)) : undefined;
    });
    assert.equal(report.status, 0);
    assert.equal(machine.key(), scenario.start().must(scenario.command).key());
  });
}

for (const [name, renames, outcome] of [
  ["a first retire", 6, "before"],
  ["a restore", 3, "done"],
  ["a discard", 2, "done"],
]) {
  const scenario = SCENARIOS[name];
  test(`recovery from ${name} tells the truth whichever call fails`, (t) => {
    const checker = new Checker(scenario);
    const killed = scenario.start().killedAtRename(scenario.command, renames).settle();
    t.diagnostic(`${checkEveryFault(checker, killed, "recover", checker[outcome], checker[outcome])} faults`);
  });

  test(`recovery from ${name} needs no free space`, () => {
    const killed = scenario.start().killedAtRename(scenario.command, renames);
    assert.equal(
      killed.run("recover", (call, args) => (NEEDS_SPACE(call, args) ? { ok: false, error: "ENOSPC" } : undefined))
        .status,
      0,
    );
  });
}

test("restore needs no free space, even with --replace", () => {
  for (const { start, command } of [SCENARIOS["a restore"], SCENARIOS["a restore --replace"]]) {
    assert.equal(
      start().run(command, (call, args) => (NEEDS_SPACE(call, args) ? { ok: false, error: "ENOSPC" } : undefined))
        .status,
      0,
    );
  }
});

test("a signal at any call either undoes the retirement, with exit 1, or comes too late to matter", () => {
  const checker = new Checker(SCENARIOS["a first retire"]);
  const seen = new Set();
  for (let position = 0, calls = Infinity; position < calls; position++) {
    const machine = fresh();
    calls = 0;
    const { status } = machine.run(RETIRE, (call, args) => {
      if (isWriting(call, args) && calls++ === position) machine.signalled = true;
    });
    checker.expectDurable(machine, status === 0 ? checker.done : checker.before);
    seen.add(status);
  }
  assert.deepEqual([...seen], [1, 0]);
});
