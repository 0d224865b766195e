/** What any release stored must open, whole, in this one. */
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { FORMAT_VERSION } from "#journal/envelope";
import { at } from "../../scripts/project.js";
import { Machine } from "../simulation/machine.js";
import { original } from "./samples.js";

/** The state that status shows and its exit code, the state after recover, and whether a restore can then give all back. */
const EXPECTED = {
  preparing: ["retiring", 3, undefined, true],
  retiring: ["retiring", 3, "rolled-back", true],
  "retired-pending": ["retired", 3, "retired", true],
  retired: ["retired", 0, "retired", true],
  sealed: ["sealed", 0, "sealed", true],
  "rolled-back": ["rolled-back", 0, "rolled-back", true],
  restoring: ["restoring", 3, "restored", true],
  restored: ["restored", 0, "restored", true],
  discarding: ["discarding", 3, "discarded", false],
  discarded: ["discarded", 0, "discarded", false],
  abandoned: ["abandoned", 0, "abandoned", false],
};

for (let version = 1; version <= FORMAT_VERSION; version++) {
  test(`format ${version} has a sample of every state`, () => {
    assert.deepEqual(
      readdirSync(at("test/formats", `v${version}`)).sort(),
      Object.keys(EXPECTED)
        .map((name) => `${name}.json`)
        .sort(),
    );
  });

  for (const [name, expected] of Object.entries(EXPECTED)) {
    test(`a ${name} transaction of format ${version} opens`, () => {
      const machine = Machine.with(JSON.parse(readFileSync(at("test/formats", `v${version}`, `${name}.json`), "utf8")));
      const { status, transactions } = machine.run("status");
      const after = machine.must("recover", "verify").run("status").transactions[0];
      const whole = String(machine.must("restore old --sealed").picture()) === String(original().picture());
      assert.deepEqual([transactions[0].state, status, after?.state, whole], expected);
      assert.equal(after?.entries.length ?? 4, 4);
      assert.equal(machine.find(/\/\.mothball-\w+$/).length, name === "abandoned" ? 4 : 0);
    });
  }
}
