/** The table for lines, row by row. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { classifySwap, decideLines, nextStep } from "#recovery/lines";

const AT_REST = {
  claim: "present",
  parked: "intact",
  swapped: "nothing",
  concurrent: false,
  home: "left",
  entangled: false,
};
const observation = (fields) => ({ ...AT_REST, ...fields });

test("what a swap name holds tells whether the exchange happened, and who wrote when", () => {
  const classify = (held, home, unparked = null) => classifySwap({ ours: "o", theirs: "t" }, held, { home, unparked });
  assert.deepEqual(
    [classify("o", "t"), classify("t", "o"), classify("o", "t", "o"), classify("t", "o", "t")],
    ["draft", "spent", "original", "original"],
  );
  assert.deepEqual([classify("x", "o"), classify("x", "y"), classify(null, null)], ["overtaken", "forked", "forked"]);
});

test("each state of a shared file has one next step", () => {
  const absent = { parked: "absent" };
  for (const [fields, step] of [
    [{}, "exchange"],
    [{ home: "edited" }, "merge"],
    [{ home: "whole" }, "drop-original"],
    [{ home: "absent" }, "move"],
    [{ home: "unfit" }, "displace"],
    [{ parked: "altered" }, "unpark"],
    [{ swapped: "draft" }, "drop-swap"],
    [{ swapped: "spent", home: "edited" }, "drop-original"],
    [{ swapped: "overtaken" }, "give-back"],
    [{ swapped: "forked" }, "set-swap-aside"],
    [{ ...absent, swapped: "original" }, "park"],
    [{ ...absent, swapped: "spent" }, "drop-swap"],
    [{ ...absent, swapped: "forked" }, "keep-as-concurrent"],
    [{ ...absent, swapped: "forked", concurrent: true }, "set-swap-aside"],
    [{ ...absent, concurrent: true }, "merge"],
    [{ ...absent, concurrent: true, home: "whole" }, "set-concurrent-aside"],
    [absent, "done"],
  ])
    assert.equal(nextStep(observation(fields)), step, JSON.stringify(fields));
});

test("an undo goes ahead only if it has the lines, or sees them in the file", () => {
  const interrupted = { from: "interrupted" };
  for (const [fields, situation, row] of [
    [{}, {}, "put-back"],
    [{ claim: "unmounted" }, { partial: true }, "not-mounted"],
    [{ claim: "foreign", home: "whole" }, {}, "claim-foreign"],
    [{ claim: "foreign", home: "whole" }, interrupted, "none"],
    [{ home: "linked" }, {}, "path-occupied"],
    [{ home: "unfit" }, { replace: true }, "put-back"],
    [{ home: "unfit", entangled: true }, { replace: true }, "path-in-use"],
    [{ parked: "altered" }, {}, "parked-altered"],
    [{ parked: "altered" }, { partial: true }, "skip"],
    [{ parked: "altered" }, { force: true }, "put-back"],
    [{ parked: "absent", home: "whole" }, {}, "none"],
    [{ parked: "absent", home: "edited" }, interrupted, "parked-missing"],
    [{ parked: "absent", home: "edited" }, { from: "firsthand" }, "none"],
    [{ parked: "absent", swapped: "spent", home: "unfit" }, interrupted, "put-back"],
  ]) {
    const { action, obstacle } = decideLines(observation(fields), { go: "undo", from: "at-rest", ...situation });
    assert.equal(action ?? obstacle, row, JSON.stringify([fields, situation]));
  }
});

test("a discard deletes only an intact original, and an inspection nothing", () => {
  const rows = (direction) =>
    ["intact", "altered", "absent"].flatMap((parked) => Object.values(decideLines(observation({ parked }), direction)));
  assert.deepEqual(rows({ go: "discard", whole: true }), ["delete", "parked-altered", "parked-missing"]);
  assert.deepEqual(rows({ go: "discard", whole: false }), ["delete", "none", "none"]);
  assert.deepEqual(rows({ go: "inspect" }), ["none", "parked-altered", "parked-missing"]);
});
