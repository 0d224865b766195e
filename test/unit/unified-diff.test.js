import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { unifiedDiff } from "#src/changes/versions/unified-diff";
import { testWith } from "../support/needs.js";
import { seeded } from "../support/random.js";
import { attempt, scratchDirectory } from "../support/scratch.js";

const editsIn = (patch) => patch.match(/^[-+](?![-+]{2} )/gm)?.length ?? 0;

testWith(["diff", "patch"], "patch turns one random text into the other, with as few edits as diff needs", (t) => {
  const [a, b] = ["a", "b"].map((name) => `${scratchDirectory(t)}/${name}`);
  for (let seed = 1; seed <= 150; seed++) {
    const random = seeded(seed);
    const lines = Array.from({ length: random.below(30) }, () => `${random.below(6)}\n`);
    const edited = lines.flatMap((line) => (random.chance(0.85) ? line : random.pick([[], "x\n", [line, "y\n"]])));
    const [before, after] = [lines, edited].map((all) => all.join("") + random.pick(["", "", "end"]));
    const hunks = unifiedDiff(before, after);
    writeFileSync(a, before);
    writeFileSync(b, after);
    assert.equal(editsIn(hunks), editsIn(attempt(["diff", "--minimal", "-u", a, b]).stdout), `seed ${seed}`);
    if (hunks !== "") attempt(["patch", "--fuzz=0", a], { input: `--- a\n+++ b\n${hunks}` });
    assert.equal(readFileSync(a, "utf8"), after, `seed ${seed}`);
  }
});

test("texts with nothing in common are given up on, and one line among many is found", () => {
  const numbered = (word) => Array.from({ length: 50_000 }, (_, at) => `${word} ${at}\n`).join("");
  assert.equal(unifiedDiff(numbered("a"), numbered("b")), null);
  assert.match(unifiedDiff(numbered("a"), numbered("a").replace("a 777\n", "")), /^@@ -775,7 \+775,6 @@\n(?:.*\n){7}$/);
});
