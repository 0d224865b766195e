import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { CODES } from "#src/base/problem";
import { COMMANDS, FLAGS } from "#src/cli/table";
import { at } from "../../scripts/project.js";

const read = (...path) => readFileSync(at(...path), "utf8");
const files = ["src", "journal", "recovery"].flatMap((folder) =>
  readdirSync(at(folder), { recursive: true })
    .filter((name) => name.endsWith(".ts"))
    .map((name) => join(folder, name)),
);
const importsOf = (file) =>
  [...read(file).matchAll(/^import (type )?[^;]*? from "([^"]+)";/gms)].map(([, typeOnly, from]) => ({
    typeOnly,
    from: from.startsWith(".") ? join(dirname(file), from) : from,
  }));

/** The table on the architecture page lists the layers from the bottom up. */
const LAYERS = [...read("docs", "architecture.md").matchAll(/^\| `((?:src|journal|recovery)[\w/]*)\/` +\|/gm)].map(
  (match) => match[1],
);

test("the folders are those of the architecture page, and imports run only down its table", () => {
  assert.deepEqual([...new Set(files.map(dirname))].sort(), LAYERS.toSorted());
  for (const file of files) {
    for (const { from } of importsOf(file).filter((one) => !one.from.startsWith("node:"))) {
      const [own, theirs] = [file, from].map((path) => LAYERS.indexOf(dirname(path)));
      assert.ok(theirs >= 0 && theirs <= own, `${file} imports ${from}`);
    }
  }
});

test("recovery takes only types from the disk, and nothing from Node", () => {
  for (const { from, typeOnly } of files.filter((file) => file.startsWith("recovery")).flatMap(importsOf))
    assert.ok(typeOnly || /^(?:recovery|src\/base)\//.test(from), from);
});

test("files in the root are reached only through the disk interface", () => {
  const users = files.filter(
    (file) => /"node:(?:fs|child_process)"/.test(read(file)) && !/^src\/(?:system|systemd)\//.test(file),
  );
  assert.deepEqual(users.sort(), [
    "src/addon/load.ts",
    "src/disk/native-disk.ts",
    "src/main.ts",
    "src/plan/load-plan.ts",
  ]);
  assert.equal(JSON.parse(read("package.json")).dependencies, undefined);
});

test("every code is in use, and the manual has every code, command and flag", () => {
  const source = files
    .filter((file) => file !== "src/base/problem.ts")
    .map((file) => read(file))
    .join("");
  const manual = read("docs", "commands.md");
  for (const code of CODES) assert.ok(source.includes(`"${code}"`) && manual.includes(`\`${code}\``), code);
  for (const word of [
    ...Object.keys(COMMANDS).map((name) => `mothball ${name}`),
    ...Object.keys(FLAGS).map((name) => `--${name}`),
  ])
    assert.ok(manual.includes(word), word);
});
