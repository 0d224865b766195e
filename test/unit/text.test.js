/** Bytes as text, text as shell words, and the syntax of unit files. */
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";
import { bytesOf, textOf } from "#src/base/bytes";
import { printable, shellWord } from "#src/cli/quote";
import { parseSpan } from "#src/systemd/properties";
import { expandSpecifiers, parseUnitFile, splitValue, withoutPrefixes } from "#src/units/unit-file";
import { testWith } from "../support/needs.js";
import { seeded } from "../support/random.js";

function* randomBytes(count) {
  const random = seeded(5);
  const pieces = [..."a '\"\\$`\n\x1bé€😀\u202e\u{1f480}"].map((text) => Buffer.from(text));
  for (let round = 0; round < count; round++) {
    yield Buffer.concat(
      Array.from({ length: 1 + random.below(8) }, () =>
        random.chance(0.5) ? random.pick(pieces) : Buffer.of(1 + random.below(255)),
      ),
    );
  }
}

test("any bytes survive the trip through text and JSON, and never reach a terminal as controls", () => {
  for (const bytes of randomBytes(5000)) {
    assert.deepEqual(bytesOf(JSON.parse(JSON.stringify(textOf(bytes)))), bytes);
    assert.doesNotMatch(printable(textOf(bytes)), /[\p{Cc}\p{Cs}\u202e]/u);
  }
});

for (const shell of ["sh", "bash"])
  testWith([shell], `a quoted word reaches ${shell} as the bytes it was`, () => {
    const words = [...randomBytes(300)];
    const { stdout } = spawnSync(
      shell,
      ["-c", `printf '%s\\0' ${words.map((bytes) => shellWord(textOf(bytes))).join(" ")}`],
      { env: { PATH: process.env.PATH, LC_ALL: "C" } },
    );
    assert.deepEqual(stdout, Buffer.concat(words.flatMap((bytes) => [bytes, Buffer.of(0)])));
  });

test("unit files are read with continuations, comments inside them, a BOM and CRLF", () => {
  const text =
    "\ufeff[Service]\r\n# a comment \\\r\n ExecStart = /bin/a \\\r\n; ignored\r\n  b\\\\\r\nType=\r\nExecStop=/bin/c \\";
  assert.deepEqual(
    parseUnitFile(text).map(({ section, key, value, line }) => [section, key, value, line]),
    [
      ["Service", "ExecStart", "/bin/a    b\\\\", 3],
      ["Service", "Type", "", 6],
      ["Service", "ExecStop", "/bin/c", 7],
    ],
  );
});

test("Exec lines are split as systemd splits them", () => {
  assert.deepEqual(splitValue(`"/opt/my app/run" 'a "b"' c\\sd \\x41\\101 "" ; /bin/next \\; ";"`), [
    ["/opt/my app/run", 'a "b"', "c d", "AA", ""],
    ["/bin/next", ";", ";"],
  ]);
  assert.deepEqual(
    [
      ["-+/bin/a", "b"],
      ["@/bin/a", "argv0", "b"],
      ["!!:/bin/a", "b"],
    ].map(withoutPrefixes),
    Array(3).fill(["/bin/a", "b"]),
  );
  assert.equal(
    expandSpecifiers("%n %N %p %i %I %h %% %t", "a@b-c.service", "/home/u"),
    "a@b-c.service a@b-c a b-c b/c /home/u % %t",
  );
});

test("systemd's time spans are read, and infinity is no span", () => {
  assert.deepEqual(["1min 30s", "500ms", "1h 2.5s", "infinity", ""].map(parseSpan), [
    90_000,
    500,
    3_602_500,
    null,
    null,
  ]);
});
