/** The executable as a person or a script meets it. */
import assert from "node:assert/strict";
import { symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { COMMANDS } from "#src/cli/table";
import { version } from "../../scripts/project.js";
import { testWith } from "../support/needs.js";
import { everything, picture } from "../support/picture.js";
import {
  attempt,
  MOTHBALL,
  SAMPLE,
  SAMPLE_TARGETS,
  scratchDirectory,
  scratchRoot,
  statesOf,
} from "../support/scratch.js";

const RETIRE = ["retire-notifier", "old", ...SAMPLE_TARGETS];

test("each command's help has an example, and --version prints the version", (t) => {
  const root = scratchRoot(t);
  for (const name of Object.keys(COMMANDS))
    assert.match(root.text([name, "--help"]).stdout, new RegExp(`Example:\n  mothball ${name}`));
  assert.match(root.text(["help"]).stdout, /Commands:\n {2}run/);
  assert.deepEqual([root.text(["--version"]).stdout, root.ok("--version").version], [`mothball ${version}\n`, version]);
});

test("bad usage exits 2 with the cause and a next step, as text and as JSON, and writes nothing", (t) => {
  const root = scratchRoot(t, SAMPLE);
  const before = everything(root);
  const huge = `${scratchDirectory(t)}/huge.json`;
  writeFileSync(huge, "");
  truncateSync(huge, 2 ** 33);
  for (const [line, says] of [
    ["restor old", /Did you mean restore\?/],
    ["retire old", /Did you mean retire-notifier\?/],
    ["restore old --seald", /Did you mean --sealed\?/],
    ["restore old -sealed", /Did you mean --sealed\?/],
    ["seal old --force", /seal has no option --force/],
    ["retire-notifier old --if-modified kep", /Did you mean keep\?/],
    ["retire-notifier old --plan", /needs a value/],
    ["retire-notifier old --plan a --plan b", /given twice/],
    ["retire-notifier old --plan /absent.json", /no such file/],
    [`retire-notifier old --plan ${huge}`, /limit of 32 MiB/],
    ["retire-notifier old --plan /dev/zero", /limit of 32 MiB/],
    ["retire-notifier /usr/bin/old-notify", /comes before the targets/],
    ["retire-notifier old old", /neither a unit name nor an absolute path/],
    [`seal ${"n".repeat(129)}`, /128/],
    ["seal ../old", /not a NAME/],
    ["restore", /needs a NAME/],
    ["restore a b", /does not take "b"/],
    ["restore uid:xyz", /not a transaction ID/],
    ["status --wait soon", /number of seconds/],
    ["gc", /needs --older-than/],
    ["gc --older-than 6m", /not an age/],
    ["gc --older-than 30", /not an age/],
    ["cat old", /needs a NAME and a PATH/],
    ["run old old.timer", /needs a command/],
    ["--quiet", /No command/],
  ]) {
    const { status, stdout, stderr } = root.text(line.split(" "));
    assert.deepEqual([status, stdout], [2, ""], line);
    assert.match(stderr, says);
    assert.match(stderr, /^mothball: error: .*\n {2}Nothing was changed\.\n {2}Next: .*\n$/);
    const report = root.exits(2, ...line.split(" "));
    assert.deepEqual([report.ok, Object.keys(report.error)], [false, ["code", "message", "path", "next"]]);
  }
  assert.deepEqual(everything(root), before);
});

test("an empty or missing --root is refused rather than taken for /", (t) => {
  const env = { DPKG_ROOT: scratchRoot(t).path };
  assert.match(attempt([...MOTHBALL, "status", "--root", ""], { env }).stderr, /needs a value/);
  assert.equal(
    JSON.parse(attempt([...MOTHBALL, "status", "--json", "--root", `${env.DPKG_ROOT}/absent`]).stdout).error.code,
    "bad-root",
  );
});

test("the JSON report has the fields of the contract, and DPKG_ROOT is the default root", (t) => {
  const root = scratchRoot(t, { "/opt/x": "" });
  const report = JSON.parse(
    attempt([...MOTHBALL, "retire-notifier", "old", "/opt/x", "--json"], { env: { DPKG_ROOT: root.path } }).stdout,
  );
  const { id, retiredAt } = report.transactions[0];
  const sha256 = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";
  const entries = [{ path: "/opt/x", kind: "script", sha256, parkedAt: `/opt/.mothball-${id}/x` }];
  const by = { uid: process.getuid(), sudoUser: null, package: null };
  const transactions = [
    { id, name: "old", state: "retired", kind: "retirement", version: null, retiredAt, by, units: [], entries },
  ];
  assert.deepEqual(report, {
    schemaVersion: 1,
    command: "retire-notifier",
    ok: true,
    changed: true,
    transactions,
    warnings: [],
    error: null,
  });
});

testWith(["executable"], "called through a link named retire-notifier, it is that command", (t) => {
  const root = scratchRoot(t, SAMPLE);
  const link = `${scratchDirectory(t)}/retire-notifier`;
  symlinkSync(MOTHBALL[0], link);
  assert.deepEqual(statesOf(JSON.parse(attempt([link, "old", "old.timer", "--root", root.path, "--json"]).stdout)), [
    "retired",
  ]);
});

test("output is short and aligned, with no colour in a pipe, and --quiet prints nothing", (t) => {
  const root = scratchRoot(t, SAMPLE);
  const { stdout } = root.text([
    "retire-notifier",
    "old",
    "/usr/bin/old-notify",
    "/usr/local/bin/old-notify",
    "--dry-run",
  ]);
  assert.equal(
    stdout,
    "would retire  old  2 entries\n  symlink  /usr/bin/old-notify\n  script   /usr/local/bin/old-notify\n",
  );
  assert.equal(root.text([...RETIRE, "--quiet"]).output, "");
});

testWith(["script"], "a terminal gets colour, unless NO_COLOR is set, and progress on long work", (t) => {
  const root = scratchRoot(t, { "/opt/large": "" });
  truncateSync(root.at("/opt/large"), 2 ** 28);
  const onTerminal = (env) =>
    attempt(
      ["script", "-qec", root.argv(["retire-notifier", "old", "/opt/large", "--dry-run"]).join(" "), "/dev/null"],
      { env: { TERM: "xterm", ...env } },
    ).stdout;
  const coloured = onTerminal({});
  assert.ok(coloured.includes("\x1b[36mwould retire") && coloured.includes("Hashing: 0 of 1"), coloured);
  assert.ok(!onTerminal({ NO_COLOR: "1" }).includes("\x1b[36m"));
});

for (const [what, setting] of [
  ["umask 0", "umask 0"],
  ["umask 0777", "umask 0777"],
  ["an empty PATH", "PATH="],
  ["a deleted working directory", 'mkdir "$0/gone" && cd "$0/gone" && rmdir "$0/gone"'],
  ["ulimit -n 256", "ulimit -n 256"],
  ["NODE_OPTIONS=--max-old-space-size=4096", "export NODE_OPTIONS=--max-old-space-size=4096"],
]) {
  test(`a caller with ${what} gets the same result`, (t) => {
    const many = Array.from({ length: what.startsWith("ulimit") ? 300 : 1 }, (_, number) => `/opt/${number}/file`);
    const root = scratchRoot(t, { ...SAMPLE, ...Object.fromEntries(many.map((path) => [path, "x"])) });
    const before = picture(root);
    root.wrapper = ["/bin/sh", "-c", `${setting}; exec "$@"`, scratchDirectory(t)];
    assert.equal(root.text([...RETIRE, ...many, "--quiet"]).output, "");
    const modes = Object.entries(everything(root)).filter(([path]) =>
      /\/mothball(?:\/lock)?$|\.mothball-\w+$/.test(path),
    );
    assert.deepEqual([...new Set(modes.map(([, line]) => line.split(" ")[0]))].sort(), ["100600", "40700"]);
    root.ok("restore", "old");
    assert.deepEqual(picture(root), before);
  });
}

test("a closed, broken or full standard output changes neither the result nor the exit code", (t) => {
  const root = scratchRoot(t, SAMPLE);
  for (const script of [
    '"$@" >&- 2>&-; echo $? >&3',
    '"$@" >/dev/full; echo $? >&3',
    '{ "$@"; echo $? >&3; } | true',
  ]) {
    assert.equal(attempt(["sh", "-c", `exec 3>&1; ${script}`, "sh", ...root.argv(RETIRE)]).output, "0\n");
    assert.deepEqual(statesOf(root.ok("restore", "old")), ["restored"]);
  }
  assert.equal(attempt(["sh", "-c", '"$@" >/dev/full', "sh", ...root.argv(["scan", "old.timer"])]).status, 1);
});
