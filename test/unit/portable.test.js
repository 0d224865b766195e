import assert from "node:assert/strict";
import { test } from "node:test";
import { reasonToLeaveBehind } from "#src/succession/portable";

/** A setting, and whether it goes to an account and to the system. */
const ROWS = [
  ["Environment=TOKEN=a/b+c= URL=https://example.org/hook", true, true],
  ["Restart=always\nRestartSec=5\nMemoryMax=1G", true, true],
  ["OnCalendar=\nOnCalendar=daily", true, true],
  ["Environment=PLUGINS=/home/ann/plugins", true, false],
  ["Environment=CONFIG=%h/acme.conf", true, false],
  ['Environment="A=b" "LD_PRELOAD=x.so"', true, false],
  ["Environment=\\x4cD_PRELOAD=x.so", true, false],
  ["Environment=NODE_OPTIONS=--inspect", true, false],
  ["Environment=PYTHONPATH=lib", true, false],
  ["Environment=A=1\nUser=daemon", false, false],
  ["DynamicUser=yes", false, false],
  ["EnvironmentFile=/etc/shadow", false, false],
  ["ExecStartPre=/bin/true", false, false],
  ["StandardOutput=append:/etc/passwd", false, false],
  ["Requires=postgresql.service", false, false],
];

test("only what means the same, and cannot choose the code that runs, goes to the other side", () => {
  assert.deepEqual(
    ROWS.map(([text]) => [
      text,
      ...[false, true].map((isFromAccount) => reasonToLeaveBehind(`[Service]\n${text}\n`, isFromAccount) === null),
    ]),
    ROWS,
  );
});
