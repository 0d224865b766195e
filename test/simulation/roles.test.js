/** The random histories of upgrades, and which cells of the table of wants they and those of retirements reach. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { MOMENTS, WANTS } from "#recovery/units";
import { seeded } from "../support/random.js";
import { isSoak, shareOf } from "../support/share.js";
import { playUpgrades } from "./upgrade-history.js";
import { withoutFix } from "./without-fix.js";

const HISTORIES = Number(process.env.MOTHBALL_SEEDS ?? (isSoak ? 120 : 60));

test(`random upgrades break no rule in ${HISTORIES} histories, and with the retirements' they reach every role`, async (t) => {
  const reached = new Set();
  globalThis.noteRole = (role, moment) => reached.add(`${role} at ${moment}`);
  const noting = [
    ["recovery/units", "return goal;", "for (const { role } of goal.values()) noteRole(role, moment); $&"],
  ];
  const [upgrades, units, neighbours] = [
    await withoutFix(t, noting, "upgrade-history"),
    await withoutFix(t, noting, "unit-history"),
    await withoutFix(t, noting, "neighbour-history"),
  ];
  let judged = 0;
  for (let seed = 1; seed <= HISTORIES; seed++) judged += upgrades.playUpgrades(seeded(seed));
  for (let seed = 1; seed <= 6 * HISTORIES; seed++) units.playUnits(seeded(seed));
  for (let seed = 1; seed <= HISTORIES; seed++) neighbours.playNeighbours(seeded(seed));
  const cells = Object.entries(WANTS).flatMap(([role, wants]) =>
    MOMENTS.filter((_, at) => wants[at] !== null).map((moment) => `${role} at ${moment}`),
  );
  t.diagnostic(
    `${judged} upgrades; ${reached.size} of ${cells.length} cells: ${cells.filter((cell) => reached.has(cell)).join("; ")}`,
  );
  assert.deepEqual(
    cells.filter((cell) => !reached.has(cell)),
    [],
  );
});

/** Each takes one fix out: the module, its text, and the replacement. */
const FAULTS = {
  "a dependent stays down after an upgrade": ["recovery/units", "records.dependents.has(unit.name)", "false"],
  "a user's broken successor is sealed": ["src/systemd/managers", /\|\| currentUnits\.some\(.*\);/, ";"],
  "a slow start is cut short": ["recovery/unit-steps", "3 * startTimeoutMs", "0"],
  "a stopped service goes unchecked": ["src/engine/handover/verify", "!handovers.some(canBeTried)", "true"],
  "the advice after a failed start leads back to it": [
    "src/cli/words/host",
    /command: \["restore", .*"--partial"\]/,
    'command: ["recover"]',
  ],
};

for (const [fault, edit] of shareOf(Object.entries(FAULTS), 0, 3)) {
  test(`the model finds by itself that ${fault}`, async (t) => {
    const faulty = await withoutFix(t, [edit], "upgrade-history");
    let seed = 0;
    assert.throws(() => {
      while (++seed <= 500) faulty.playUpgrades(seeded(seed));
    }, /rule [1-4]/);
    assert.ok(playUpgrades(seeded(seed)) > 0, "with the fix, the same history breaks no rule");
    t.diagnostic(`at seed ${seed}`);
  });
}
