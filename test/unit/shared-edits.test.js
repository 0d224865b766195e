/** Telling the product's changes to a shared file from everybody else's. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { judgeChanges } from "#src/changes/guard/shared-edits";
import { seeded } from "../support/random.js";

const judge = (before, now, grain) => {
  const verdict = judgeChanges(before, now, grain, (text) => text.includes("acme"));
  return verdict.text ?? verdict.is;
};

const BLOCK = "# >>> tool\nif [ -d /opt/acme ]; then\n\n  cat <<END\nhello\nEND\nfi\n";

for (const [what, grain, before, now, expected] of [
  ["the product's job", "lines", "a\n", "a\n# nightly\nacme\n", "product's"],
  ["a colleague's job", "lines", "a\nacme\n", "a\nacme\nb\n", "others'"],
  ["both jobs, with their comments", "lines", "a\n", "a\n# theirs\nb\n# ours\nacme\nc", "a\n# theirs\nb\nc\n"],
  ["a crontab that was replaced by the product's job", "lines", "a\nb\n", "acme\n", "product's"],
  ["the product's line changed, and a colleague's deleted", "lines", "acme 1\na\nb\n", "acme 2\na\n", "acme 1\na\n"],
  [
    "a shared line that got the product's path",
    "lines",
    "PATH=/bin\na\n",
    "PATH=/bin:acme\na\nb\n",
    "PATH=/bin\na\nb\n",
  ],
  [
    "the heading that crontab writes",
    "lines",
    "# (- installed on Monday)\na\n",
    "# (- installed on Friday)\na\nacme\n",
    "product's",
  ],
  ["a line that is continued", "lines", "a\n", "a\nrun \\\n acme\nb\n", "a\nb\n"],
  ["Windows line ends", "lines", "a\r\n", "a\r\nacme\r\nb\r\n", "a\r\nb\r\n"],
  ["a whole statement", "shell", "a\n", `a\n${BLOCK}alias l=ls\n`, "a\nalias l=ls\n"],
  ["a whole statement at the end", "shell", "a\n", `a\nalias l=ls\n${BLOCK}`, "a\nalias l=ls\n"],
  ["a block of settings", "blocks", "a\nb\n", "x\na\nb\nMatch User acme\n  Banner none\n", "x\na\nb\n"],
])
  test(`it tells ${what}`, () => assert.equal(judge(before, now, grain), expected));

test("whatever both add, the product's lines are as before and every other line is as it is now", () => {
  const random = seeded(26);
  for (let round = 0; round < 2000; round++) {
    const line = (who) => `${who} ${random.pick([1, 2, 3, 4, 5, 6])}\n`;
    const before = Array.from({ length: random.pick([0, 1, 3, 6]) }, () => line(random.pick(["acme", "job"])));
    const now = before.filter((one) => one.startsWith("job") || random.chance(0.6));
    for (let added = random.pick([1, 2, 4]); added > 0; added--)
      now.splice(random.pick([...now.keys(), now.length]), 0, line(random.pick(["acme", "job"])));
    const verdict = judge(before.join(""), now.join(""), "lines");
    const result = { "product's": before.join(""), "others'": now.join("") }[verdict] ?? verdict;
    const of = (who, text) => (text.match(new RegExp(`^${who}.*`, "gm")) ?? []).sort();
    assert.deepEqual(
      [of("acme", result), of("job", result)],
      [of("acme", before.join("")), of("job", now.join(""))],
      JSON.stringify([before, now]),
    );
  }
});
