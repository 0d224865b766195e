import assert from "node:assert/strict";
import { test } from "node:test";
import { Checker } from "./checker.js";
import { cutWithUnsyncedLines, cutWithUnsyncedTwin, killThenOtherWork } from "./interplay.js";
import { fresh, SCENARIOS } from "./scenarios.js";

const pathOf = (line) => line.slice(0, line.indexOf(" "));

for (const [name, scenario] of Object.entries(SCENARIOS)) {
  test(`${name} leaves the tree that the scenario spells out`, () => {
    const { original = fresh, gone, parked, claimed = parked > 0, rebuilt, rewritten = {} } = scenario;
    const isNew = (path) => path === rebuilt || path in rewritten;
    const tree = scenario.start().must(scenario.command).picture();
    const comparable = (lines) => lines.map((line) => (isNew(pathOf(line)) ? line.replace(/ \d+,\d+ /, " ") : line));
    const expected = Object.entries(rewritten)
      .reduce((machine, [path, data]) => machine.alter(path, { data }), original())
      .picture()
      .filter((line) => !gone.some((path) => `${pathOf(line)}/`.startsWith(`${path}/`)));
    assert.deepEqual(comparable(tree.filter((line) => !line.includes("/.mothball-"))), comparable(expected));
    assert.equal(tree.filter((line) => /\/\.mothball-\S+ (?:file|link) /.test(line)).length, parked);
    assert.equal(
      tree.some((line) => line.includes("/.mothball-")),
      claimed,
    );
  });

  test(`${name} is all or nothing at every crash point, with every subset of unsynced changes`, (t) => {
    const { states, distinct } = new Checker(scenario).exhaust();
    t.diagnostic(`${states} crash states, ${distinct} distinct`);
  });
}

test("a parked copy is not dropped until the identical occupant is durable", () => cutWithUnsyncedTwin(null));

test("a parked original is not dropped until the file that has its lines is durable", () => cutWithUnsyncedLines(null));

test("a killed command's unsynced last step cannot undo what later commands acknowledged", () =>
  killThenOtherWork(null));
