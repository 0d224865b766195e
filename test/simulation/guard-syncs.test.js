/** Take any one sync out of what an install adds to the protocol, and the checker finds a state that breaks the promise. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { shareOf } from "../support/share.js";
import { killPoints } from "./checker.js";
import { GuardChecker, STORIES } from "./guard-stories.js";
import { fresh, RETIRE, SCENARIOS, SCRIPT, SCRIPT_TEXT } from "./scenarios.js";

function purposesIn(machine, command) {
  const purposes = new Set();
  const note = (call, args) => void (call.startsWith("sync") && purposes.add(args[1]));
  const { beforeSyncs } = killPoints(machine, command, note);
  for (const point of beforeSyncs) point.run("recover", note);
  return purposes;
}

/** These have their own proof, below or in other files. The last is every change of phase's, and here another follows it at once. */
const ELSEWHERE = /^btrfs: |^a successor's links|^a handover's record$|^an install's record$|^entering preparing$/;

/** These order steps on hard links and on emptied directories, in states that no story reaches. They stay, unproven. */
const UNREACHED = new Set([
  "copies that are back, before their originals are written over",
  "what a linked file held, before it is written over",
  "what a killed owner kept of the anchors",
  "data that becomes gone",
  "what stood around data",
  "a rebuilt directory",
  "a rebuilt directory's owner and mode",
]);

test("dropping any one sync of a guard breaks the promise", (t) => {
  const ofParking = new Set(
    Object.values(SCENARIOS).flatMap(({ start, command }) => [...purposesIn(start(), command)]),
  );
  // Only a transaction that is being forgotten needs this one.
  ofParking.delete("a marker that has left for its erasure");
  const users = new Map();
  for (const story of Object.values(STORIES)) {
    const { start, command } = new GuardChecker(story);
    for (const purpose of purposesIn(start, command))
      if (!ofParking.has(purpose) && !ELSEWHERE.test(purpose) && !UNREACHED.has(purpose))
        users.set(purpose, [...(users.get(purpose) ?? []), story]);
  }
  const breaks = (purpose, story, twice) => {
    try {
      new GuardChecker(story, (call, args) =>
        call.startsWith("sync") && args[1] === purpose ? { ok: true } : undefined,
      ).exhaust(twice);
      return false;
    } catch (error) {
      if (error instanceof assert.AssertionError) return true;
      throw error;
    }
  };
  const dropped = shareOf([...users], 1, 12);
  const unneeded = dropped.filter(
    ([purpose, stories]) => ![false, true].some((twice) => stories.some((story) => breaks(purpose, story, twice))),
  );
  assert.deepEqual(
    unneeded.map(([purpose]) => purpose),
    [],
  );
  assert.ok(users.size > 15);
  t.diagnostic(`${dropped.length} of ${users.size} syncs, each shown to be needed`);
});

test("no seal outlives the record of what the install left, unless its sync is dropped", () => {
  const sealed = (hook) => {
    const machine = fresh()
      .must(RETIRE)
      .plant({ [SCRIPT]: SCRIPT_TEXT })
      .settle();
    assert.equal(machine.run("seal old", hook).status, 0);
    return [...machine.storage.everyPowerCut()].map(
      (storage) => machine.afterPowerCut(storage).run("verify --strict").status,
    );
  };
  assert.deepEqual(sealed(null), [0]);
  assert.ok(
    sealed((call, args) => (call === "sync" && args[1] === "an install's record" ? { ok: true } : undefined)).includes(
      3,
    ),
  );
});
