/** What the shared suites cannot show of a mask: its own sync, and a file that takes its place at the worst moment. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { Checker } from "./checker.js";
import { MASK, MASK_SCENARIOS, packaged, RETIRE_MASK } from "./mask-scenarios.js";

const textsOf = (machine) => machine.find(/^\/etc\/./).flatMap(([, { type, data }]) => (type === "file" ? data : []));

test("without the sync after a mask is made, a power cut can lose it from a committed retirement", () => {
  const dropping = (call, [, purpose]) => (call === "sync" && purpose === "apply: tidy" ? { ok: true } : undefined);
  const checker = new Checker(MASK_SCENARIOS["a retire that masks in a file's place"], dropping);
  assert.throws(() => checker.exhaust(), /a state that the promise does not allow/);
});

for (const [command, start] of [
  [RETIRE_MASK, packaged],
  ["restore old", () => packaged().must(RETIRE_MASK)],
]) {
  test(`a file that is put in the mask's place before any call of ${command} is neither lost nor moved`, () => {
    const machine = start();
    for (let position = 0, struck = true; struck; position++) {
      const copy = machine.fork();
      let calls = 0;
      const { status } = copy.run(command, () => {
        if (calls++ !== position) return;
        if (copy.find(/^\/etc\/systemd\/system\/old\.timer$/).length > 0) copy.remove(MASK);
        copy.plant({ [MASK]: "theirs" });
      });
      struck = calls > position;
      if (!struck) assert.ok(position > 50);
      else if (status === 0) copy.must("restore old");
      assert.ok(status === 0 || status === 1, `exit ${status} at call ${position}`);
      assert.deepEqual(
        [textsOf(copy), copy.find(/\.mothball-/).length > 0 && struck],
        [struck ? ["theirs"] : [], false],
        `call ${position}`,
      );
    }
  });
}
