/** An account's crontab, which others write with the same program at any moment. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { mergeCrontabs } from "#src/crontab/merge";
import { killPoints } from "./checker.js";
import { bare, CRONTAB, write } from "./guard-stories.js?account";
import { isWriting } from "./machine.js";
import { inodeAt } from "./simulated-systemd.js";

const [BEFORE, AFTER, THEIRS] = ["A=1\n@daily /opt/job\n\n# end\n", "A=1\n\n# end\n", "@hourly /opt/theirs\n"];
const RETIRE = "retire-notifier job cron:/opt/job";
const textOf = (machine) => inodeAt(machine.storage, CRONTAB).data;
const withJob = () => write(bare(), CRONTAB, BEFORE).settle();

const STEPS = {
  "a retirement": [withJob, RETIRE, BEFORE, AFTER],
  "a restore": [() => withJob().must(RETIRE).settle(), "restore job", AFTER, BEFORE],
};

for (const [name, [begin, line, from, to]] of Object.entries(STEPS)) {
  test(`${name} loses no line that is added before its last reading, between whichever two calls that comes`, () => {
    const start = begin();
    let position = 0;
    for (let calls = 1; calls > position; position++) {
      const machine = start.fork();
      calls = 0;
      const { status } = machine.run(line, (call, args) => {
        const counts = call === "crontab" || (isWriting(call, args) && call !== "writeCrontab");
        if (counts && calls++ === position) write(machine, CRONTAB, textOf(machine) + THEIRS);
      });
      if (calls > position) assert.deepEqual([status, textOf(machine)], [0, to + THEIRS], `at ${position}`);
    }
    assert.ok(position > 20);
  });

  test(`${name} is all or nothing after a kill or a power cut, even if a line is added before the recovery`, () => {
    const { killed, beforeSyncs, end } = killPoints(begin(), line);
    const cutsOf = (point) => [...point.storage.powerCuts(32)].map((storage) => point.afterPowerCut(storage));
    for (const cut of cutsOf(end)) assert.equal(textOf(cut), to);
    for (const point of [...killed, ...beforeSyncs.flatMap(cutsOf)]) {
      const machine = write(point, CRONTAB, textOf(point) + THEIRS).must("recover");
      const isRetired = machine.run("status job").transactions.some(({ state }) => state === "retired");
      assert.equal(textOf(machine), (isRetired ? AFTER : BEFORE) + THEIRS);
      assert.equal(textOf(machine.must("restore job")), BEFORE + THEIRS);
    }
  });

  test(`${name} that the crontab program refuses does not exit 0, and says why`, () => {
    const machine = begin();
    const { status, warnings } = machine.run(line, (call) =>
      call === "writeCrontab" ? { ok: false, error: "failed: no room" } : undefined,
    );
    assert.deepEqual(
      [status, textOf(machine), warnings.some(({ message }) => message.includes("no room"))],
      [3, from, true],
    );
    assert.equal(textOf(machine.must("recover")), BEFORE);
  });
}

test("two writers' changes are merged line by line", () => {
  for (const [base, ours, theirs, merged] of [
    ["a\nb\n", "a\n", "c\na\nb\n", "c\na\n"],
    ["a\n", "a\nb\n", "c\na\nd\n", "c\na\nb\nd\n"],
    ["a\nc\n", "a\nb\nc\n", "c\n", "b\nc\n"],
    ["a\n", "a\nb\n", "a\nb\n", "a\nb\n"],
    ["a\n", null, "a\nc\n", "c\n"],
    ["a\n", "", null, null],
    [null, "a\n", "\xff\r\n", "a\n\xff\r\n"],
  ]) {
    const [common, own, live] = [base, ours, theirs].map((text) =>
      text === null ? null : Buffer.from(text, "latin1"),
    );
    const once = mergeCrontabs(common, own, live);
    assert.deepEqual(
      [once, mergeCrontabs(common, own, once)].map((bytes) => bytes?.toString("latin1") ?? null),
      [merged, merged],
    );
  }
});
