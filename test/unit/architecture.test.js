import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { PHASES } from "#recovery/phases";
import { MOMENTS, WANTS } from "#recovery/units";
import { COMMANDS, FLAGS } from "#src/cli/table";
import { allCodes } from "#src/cli/words/describe";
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

const layerOf = (path) => LAYERS.findIndex((layer) => path.startsWith(`${layer}/`));

test("the folders are those of the architecture page, and imports run only down its table", () => {
  assert.deepEqual(
    [
      ...new Set(
        files.map((file) =>
          file
            .split("/")
            .slice(0, file.startsWith("src") ? 2 : 1)
            .join("/")
            .replace(/\/\w+\.ts$/, ""),
        ),
      ),
    ].sort(),
    LAYERS.toSorted(),
  );
  for (const file of files) {
    for (const { from } of importsOf(file).filter((one) => !one.from.startsWith("node:"))) {
      const [own, theirs] = [file, from].map(layerOf);
      assert.ok(theirs >= 0 && theirs <= own, `${file} imports ${from}`);
    }
  }
});

test("no file imports itself, however indirectly, and not even for a type", () => {
  const imports = new Map(files.map((file) => [file, importsOf(file).map(({ from }) => from.replace(/\.js$/, ".ts"))]));
  const clear = new Set();
  const visit = (file, way) => {
    assert.ok(!way.includes(file), [...way.slice(way.indexOf(file)), file].join(" imports "));
    if (clear.has(file)) return;
    for (const next of imports.get(file) ?? []) visit(next, [...way, file]);
    clear.add(file);
  };
  for (const file of files) visit(file, []);
  assert.ok(imports.get("src/cli/run.ts").includes("src/cli/request.ts"));
});

test("recovery takes only types from the disk, and nothing from Node", () => {
  for (const { from, typeOnly } of files.filter((file) => file.startsWith("recovery")).flatMap(importsOf))
    assert.ok(typeOnly || /^(?:recovery|src\/base)\//.test(from), from);
});

test("files in the root are reached only through the disk interface", () => {
  const users = files.filter((file) => /"node:(?:fs|child_process)"/.test(read(file)) && !/^src\/os\//.test(file));
  assert.deepEqual(users.sort(), [
    "src/disk/addon/load.ts",
    "src/disk/native-disk.ts",
    "src/main.ts",
    "src/plan/load-plan.ts",
    "src/systemd/this-machine.ts",
  ]);
  assert.equal(JSON.parse(read("package.json")).dependencies, undefined);
});

test("every code is in use, and the manual has every code, command and flag", () => {
  const source = files
    .filter((file) => !/^src\/(?:base\/problems|cli\/words)\//.test(file))
    .map((file) => read(file))
    .join("");
  const manual = read("docs", "commands.md") + read("docs", "report.md");
  for (const code of allCodes())
    assert.ok(new RegExp(`"${code}["/]`).test(source) && manual.includes(`\`${code}\``), code);
  for (const word of [
    ...Object.keys(COMMANDS).map((name) => `mothball ${name}`),
    ...Object.keys(FLAGS).map((name) => `--${name}`),
  ])
    assert.ok(manual.includes(word), word);
});

test("only the owner's access makes a root that writes, and nothing asks what class a thing is", () => {
  const having = (pattern) => files.filter((file) => pattern.test(read(file)));
  assert.deepEqual(having(/new WriteRoot\(/), ["src/engine/state/write-access.ts"]);
  assert.deepEqual(having(/new Owner\(|\.forOwner\(/), ["src/engine/state/access.ts"]);
  assert.deepEqual(having(/instanceof (?!Error|Map)/), []);
});

test("below the CLI, nothing reads whether something changed, an exit code or a message", () => {
  const below = files.filter((file) => !/^src\/(?:cli\/|\w+\.ts|disk\/addon\/)/.test(file));
  assert.deepEqual(
    below.filter((file) => /(?<!\.)\.(?:changed|exit|message)\b|\bEXIT\b/.test(read(file))),
    [],
  );
});

test("the architecture page has every transition between phases", () => {
  const rows = read("docs", "architecture.md").split("\n");
  for (const [phase, { course: _, ...events }] of Object.entries(PHASES)) {
    const row = rows.find((line) => line.startsWith(`| \`${phase}\``));
    for (const next of Object.values(events).filter((next) => next !== null && next !== phase))
      assert.ok(row.includes(`\`${next}\``), `${phase} to ${next}`);
  }
});

test("a type's name means one thing in the whole source", () => {
  const names = files.flatMap((file) => read(file).match(/(?<=^(?:export )?(?:type|interface|class) )\w+/gm) ?? []);
  assert.deepEqual(
    names.filter((name, at) => names.indexOf(name) !== at),
    [],
  );
});

test("systemd is asked in one file, and but for mothball's own watchers only the reconciler's loop changes what runs", () => {
  const having = (pattern) => files.filter((file) => !file.startsWith("src/cli/") && pattern.test(read(file)));
  assert.deepEqual(having(/#run\("system/), ["src/systemd/systemctl.ts"]);
  // By the method alone, whatever the manager is called where it is used.
  const changing = /(?<!\bthis|services|watchers)\.(?:stop|start|pullIn|reload|resetFailed|replanBoot|launch)\(/;
  const withManager = having(/\blive\b|\bManager(?:View)?\b/);
  assert.deepEqual(
    having(changing)
      .filter((file) => withManager.includes(file))
      .sort(),
    ["src/systemd/reconcile.ts", "src/systemd/watchers.ts"],
  );
  assert.doesNotMatch(
    read("src/systemd/watchers.ts"),
    /\bnames?: (?:readonly )?UnitName/,
    "a watcher is named by its ID",
  );
});

test("the table of wants in the manual is the one in the source, row by row", () => {
  const table = /^\| Role \|.*?\n\n/ms.exec(read("docs", "systemd.md"))[0].trim().split("\n");
  const [head, , ...rows] = table.map((row) =>
    row
      .split("|")
      .slice(1, -1)
      .map((cell) => cell.trim()),
  );
  assert.deepEqual(head.slice(2), MOMENTS);
  assert.deepEqual(
    rows.map(([role, , ...wants]) => [role, wants.map((want) => want || null)]),
    Object.entries(WANTS),
  );
});
