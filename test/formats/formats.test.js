/** What any release stored must open, whole, in this one. */
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { FORMAT_VERSION } from "#journal/envelope";
import { at } from "../../scripts/project.js";
import { Machine } from "../simulation/machine.js";
import { CRONTAB, FORMATS, SUCCESSOR } from "./samples.js";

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

  for (const [name, { expected, added, handsOver }] of Object.entries(samples)) {
    test(`a ${name} transaction of format ${version} opens`, () => {
      const tree = JSON.parse(readFileSync(at("test/formats", `v${version}`, `${name}.json`), "utf8"));
      const machine = Machine.with(tree);
      // As an installer leaves it.
      if (handsOver && machine.find(/wants\/new\.timer$/).length === 0)
        machine.plant({ "/etc/systemd/system/timers.target.wants/new.timer": { link: Object.keys(SUCCESSOR)[0] } });
      assert.ok(machine.find(/\/manifest\.json/)[0][1].data.startsWith(`{"schemaVersion":${version},`));
      const { status, transactions } = machine.run("status");
      const after = machine.must("recover", "verify").run("status").transactions[0];
      machine.must("restore old --sealed");
      const wanted = added === undefined ? original() : withAdded(original(), machine, added);
      const whole = String(machine.picture()) === String(wanted.picture());
      assert.deepEqual([transactions[0].state, status, after?.state, whole], expected);
      assert.equal(after?.entries.length ?? entries, entries);
      assert.equal(machine.find(/\/\.mothball-\w+$/).length, name === "abandoned" ? claims : 0);
    });
  }
}
