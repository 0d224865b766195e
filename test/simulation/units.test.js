/** The exit code is true of what runs, and the model that says so can find faults. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { seeded } from "../support/random.js";
import { isSoak, shareOf } from "../support/share.js";
import { playUnits } from "./unit-history.js";
import { withoutFix } from "./without-fix.js";

const HISTORIES = Number(process.env.MOTHBALL_SEEDS ?? (isSoak ? 600 : 200));

test(`random notifiers, successors, installers and faults break no rule in ${HISTORIES} histories`, (t) => {
  let commands = 0;
  for (let seed = 1; seed <= HISTORIES; seed++) commands += playUnits(seeded(seed));
  t.diagnostic(`${commands} commands`);
});

/** Each takes one fix out: the module, its text, and the replacement. */
const FAULTS = {
  "a loop runs on beside its successor": [
    "src/engine/handover/take-over",
    /services\.endOldNotifier\(.*"before-seal"\)/,
    "OK",
  ],
  "a successor that nothing starts is handed over to": [
    "src/engine/handover/hand-over",
    'own.is === "static" && starter.value === null',
    "false",
  ],
  "a package's failed successor leaves neither in service": [
    "src/commands/failed-successor",
    "!isOfSuccessor ||",
    "true ||",
  ],
  "a hidden unit lets a restore succeed": [
    "recovery/unit-verdict",
    "isObstacle: waiting.length > 0",
    "isObstacle: false",
  ],
  "a unit that will not start lets a restore succeed": [
    "recovery/unit-verdict",
    "isOwed ? obstacle : warning",
    "warning",
  ],
  "a unit that refuses a start by hand stays down": ["src/systemd/reconcile", "manager.pullIn(", "manager.start("],
  "the restore of an abandoned retirement leaves its successor": [
    "src/engine/restore/restore",
    ' || marker.phase === "abandoned"',
    "",
  ],
  "a rollback starts another transaction's units": [
    "src/engine/restore/restore",
    "const recorded = runningSideOf(begun);",
    "const recorded = services.first ??= runningSideOf(begun);",
  ],
  "a restore disables what Also= names": [
    "src/engine/handover/take-back",
    "listed ?? assumedBefore(manifest, links, group)",
    "[]",
  ],
  "a salvage forgets that the originals were back": [
    "src/engine/restore/restore",
    "...transaction.marker.outstanding,",
    "",
  ],
  "an alias stays enabled": ["src/units/installation", "real.value ?? given", "given"],
  "a successor with only Also= stays enabled": ["recovery/links", " || family[0]?.linkNames.length === 0", ""],
  "a rollback starts a connection's instance": [
    "src/systemd/survey-units",
    ".filter((unit) => !servesConnection(snapshot, unit))",
    "",
  ],
  "a timer that counts from its job never fires again": ["src/systemd/survey-units", '"stalls"', '"nothing"'],
  "a repeated job goes unsaid": ["src/systemd/survey-units", '"fires"', '"nothing"'],
};

for (const [fault, edit] of shareOf(Object.entries(FAULTS), 0, 5)) {
  test(`the model finds by itself that ${fault}`, async (t) => {
    const faulty = await withoutFix(t, [edit], "unit-history");
    let seed = 0;
    assert.throws(() => {
      while (++seed <= 2000) faulty.playUnits(seeded(seed));
    }, /rule [1-6]/);
    assert.ok(playUnits(seeded(seed)) > 0, "with the fix, the same history breaks no rule");
    t.diagnostic(`at seed ${seed}`);
  });
}
