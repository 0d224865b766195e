/** What any release stored must open, whole, in this one. */
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { FORMAT_VERSION } from "#journal/envelope";
import { at } from "../../scripts/project.js";
import { Machine } from "../simulation/machine.js";
import { CRONTAB, FORMATS } from "./samples.js";

/** An edited crontab has a time of its own. */
function withAdded(original, restored, added) {
  const [[, { data }], [, { mtime }]] = [original, restored].map((machine) => machine.find(/^\/etc\/crontab$/)[0]);
  return original.alter(CRONTAB, { data: data + added, mtime });
}

for (let version = 1; version <= FORMAT_VERSION; version++) {
  const { original, entries, claims, samples } = FORMATS[version];

  test(`format ${version} has a sample of every state`, () => {
    assert.deepEqual(
      readdirSync(at("test/formats", `v${version}`)).sort(),
      Object.keys(samples)
        .map((name) => `${name}.json`)
        .sort(),
    );
  });

  for (const [name, { expected, added, handovers = [] }] of Object.entries(samples)) {
    test(`a ${name} transaction of format ${version} opens`, () => {
      const takenBack = [];
      const beforePutBack = (recorded) => {
        takenBack.push(...(recorded.handovers ?? []));
        return [];
      };
      const tree = JSON.parse(readFileSync(at("test/formats", `v${version}`, `${name}.json`), "utf8"));
      const machine = Machine.with(tree, { services: () => ({ beforePutBack }) });
      assert.ok(machine.find(/\/manifest\.json/)[0][1].data.startsWith(`{"schemaVersion":${version},`));
      const { status, transactions } = machine.run("status");
      const after = machine.must("recover", "verify").run("status").transactions[0];
      machine.must("restore old --sealed");
      const wanted = added === undefined ? original() : withAdded(original(), machine, added);
      const whole = String(machine.picture()) === String(wanted.picture());
      assert.deepEqual([transactions[0].state, status, after?.state, whole], expected);
      assert.deepEqual(takenBack, handovers);
      assert.equal(after?.entries.length ?? entries, entries);
      assert.equal(machine.find(/\/\.mothball-\w+$/).length, name === "abandoned" ? claims : 0);
    });
  }
}
