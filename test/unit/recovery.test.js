/** The decision tables, row by row. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { decideAll } from "#recovery/decision";
import { decidePark, discardRow, putBackRow } from "#recovery/park";
import { PHASES } from "#recovery/phases";

const courseFor = (phase) => PHASES[phase].course;
const decidePutBack = (observations, situation) => decideAll(observations, { go: "undo", ...situation }, decidePark);
const answer = (row) => row.action ?? row.obstacle;
const observation = (type, claim, parked, home) => ({ entry: { type, path: `/${type}` }, claim, parked, home });

const ROWS = `
  at-rest      file  present    intact   absent      -        move
  at-rest      file  present    intact   identical   -        drop
  at-rest      link  present    intact   equivalent  -        drop
  at-rest      file  present    intact   equivalent  -        keep
  at-rest      file  present    intact   different   -        path-occupied
  at-rest      file  present    intact   different   partial  path-occupied
  at-rest      file  present    intact   different   replace  replace
  at-rest      file  present    altered  absent      -        parked-altered
  at-rest      file  present    altered  absent      partial  skip
  at-rest      file  present    altered  identical   -        keep
  at-rest      file  missing    absent   absent      -        parked-missing
  at-rest      file  missing    absent   different   replace  parked-missing
  at-rest      file  missing    absent   identical   -        none
  at-rest      link  missing    absent   absent      -        rebuild
  at-rest      link  missing    absent   equivalent  -        none
  at-rest      link  missing    absent   different   -        path-occupied
  at-rest      link  missing    absent   different   replace  replace-and-rebuild
  at-rest      file  foreign    absent   identical   -        claim-foreign
  at-rest      link  unmounted  absent   absent      partial  not-mounted
  interrupted  file  missing    absent   different   -        parked-missing
  interrupted  file  missing    absent   drifted     -        none
  interrupted  link  present    absent   different   -        path-occupied
  at-rest      file  present    intact   drifted     -        path-occupied
  at-rest      link  present    intact   stale       -        supersede
  at-rest      file  present    altered  absent      force    move
  at-rest      file  present    altered  different   force    path-occupied
  at-rest      file  present    absent   different   force    parked-missing
  interrupted  file  present    absent   absent      -        parked-missing
  interrupted  file  present    altered  absent      -        parked-altered
  interrupted  dir   present    remnant  identical   -        drop
  interrupted  dir   present    remnant  absent      -        parked-altered
  interrupted  file  foreign    absent   identical   -        none
  firsthand    file  present    altered  absent      -        move
  firsthand    file  present    altered  identical   -        path-occupied
  firsthand    link  present    absent   absent      -        none`;

for (const line of ROWS.trim().split("\n")) {
  const [from, type, claim, parked, home, flag, expected] = line.trim().split(/\s+/);
  test(`${from}: a ${type} that is ${parked} in a ${claim} claim and ${home} at home${flag === "-" ? "" : `, with --${flag},`} gives ${expected}`, () => {
    assert.equal(
      answer(
        putBackRow(observation(type, claim, parked, home), {
          from,
          replace: flag === "replace",
          partial: flag === "partial",
          force: flag === "force",
        }),
      ),
      expected,
    );
  });
}

test("in no situation is anything overwritten, an altered file restored by a later run, or one deleted", () => {
  const product = (...lists) =>
    lists.reduce((rows, list) => rows.flatMap((row) => list.map((item) => [...row, item])), [[]]);
  const all = product(
    ["at-rest", "interrupted", "firsthand"],
    ["file", "link"],
    ["present", "missing", "foreign", "unmounted"],
    ["absent", "intact", "remnant", "altered"],
    ["absent", "identical", "drifted", "equivalent", "stale", "different"],
    [false, true],
    [false, true],
  );
  for (const [from, type, claim, parked, home, replace, partial] of all) {
    const seen = observation(type, claim, parked, home);
    const { action } = putBackRow(seen, { from, replace, partial });
    if (action === "move" || action === "rebuild") assert.equal(home, "absent");
    if (action?.startsWith("replace")) assert.ok(replace);
    if ((action === "move" || action === "replace") && from !== "firsthand") assert.equal(parked, "intact");
    if (action === "drop") assert.ok(parked !== "altered" && (home === "identical" || type === "link"));
    if (claim === "unmounted") assert.deepEqual([action, discardRow(seen, replace).action], [undefined, undefined]);
    if (parked === "altered") assert.notEqual(discardRow(seen, replace).action, "delete");
  }
});

test("entries go back in reverse order, and one obstacle means no steps at all", () => {
  const situation = { from: "at-rest", replace: false, partial: false };
  const observations = [
    observation("link", "present", "intact", "absent"),
    observation("file", "present", "intact", "absent"),
  ];
  assert.deepEqual(
    decidePutBack(observations, situation).steps.map(({ entry }) => entry.type),
    ["file", "link"],
  );
  const blocked = decidePutBack([...observations, observation("file", "present", "altered", "absent")], situation);
  assert.deepEqual([blocked.go, blocked.steps], [false, undefined]);
});

test("only an uncommitted retire goes back", () => {
  assert.deepEqual(["preparing", "retiring", "retired", "restoring", "discarding", "restored"].map(courseFor), [
    "erase",
    "roll-back",
    "finish-retire",
    "finish-restore",
    "finish-discard",
    "settle",
  ]);
});
