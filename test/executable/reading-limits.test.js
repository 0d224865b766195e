/** Each limit on reading other people's files, under a cap on memory and on processor time. */
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { testWith } from "../support/needs.js";
import { codesOf, Scratch, scratchRoot, statesOf } from "../support/scratch.js";
import { isSoak } from "../support/share.js";

const N = "/usr/local/bin/old-notify";
const ANN = "/var/spool/cron/crontabs/ann";
const MIB = 2 ** 20;
const times = (count, make) => Array.from({ length: count }, (_, at) => make(at));

/** The time is several times what any of these needs, and is there to end a run that has gone wrong. */
const CAPPED = ["prlimit", `--as=${2 * 2 ** 30}`, `--cpu=${isSoak ? 600 : 120}`];

function cappedRoot(t, tree) {
  const { path } = scratchRoot(t, {
    [N]: "x",
    "/etc/passwd": "root:x:0:0::/root:/bin/sh\nann:x:1000:1000::/home/ann:/bin/sh\n",
    "/etc/rc.local": `${N}; other\n`,
    ...tree,
  });
  return new Scratch(path, CAPPED);
}

const searching = (count) =>
  `PATH=${times(count, (at) => `/d/${at}`).join(":")}\n${times(count, (at) => `@daily j${at}\n`).join("")}`;
const directories = (count) => Object.fromEntries(times(count, (at) => [`/d/${at}`, null]));
const UNITS = "/home/ann/.config/systemd/user";

for (const [sentence, tree, limit] of [
  ["a PATH of 5,000 absent directories and 5,000 jobs", () => ({ [ANN]: searching(5000) }), null],
  ["the same with directories that exist", () => ({ [ANN]: searching(5000), ...directories(5000) }), /work of reading/],
  ["a job of 3 million brackets", () => ({ [ANN]: `@daily ${N} ${"(".repeat(3e6)}\n` }), /Line 1 .* longer/],
  ["a job of 30 million", () => ({ [ANN]: `@daily ${"(".repeat(3e7)}\n` }), /Line 1 .* longer/],
  [
    "jobs that nest as deep as a line allows",
    () => ({ [ANN]: `@daily ${"$(".repeat(6e4)}\n@daily ${"(".repeat(1e5)}\n` }),
    null,
  ],
  ["a million jobs", () => ({ [ANN]: `@daily ${N} $A\n`.repeat(1e6) }), /work of reading/],
  [
    "variables that multiply",
    () => ({ [ANN]: `A=${"a".repeat(1000)}\n${`@daily ${N} ${"$A ".repeat(4e4)}\n`.repeat(30)}` }),
    /work of reading/,
  ],
  [
    "30 MiB that are not UTF-8",
    () => ({
      [ANN]: {
        text: Buffer.alloc(
          30 * MIB,
          "#\xe9\xe9\xe9\xe9\xe9\xe9\xe9\xe9\xe9\xe9\xe9\xe9\xe9\xe9\xe9\xe9\xe9\xe9\xe9\xe9\xe9\xe9\xe9\xe9\xe9\xe9\xe9\xe9\xe9\xe9\xe9\xe9\xe9\xe9\xe9\xe9\xe9\xe9\xe9\xe9\xe9\xe9\xe9\xe9\xe9\xe9\xe9\xe9\n",
          "latin1",
        ),
      },
    }),
    /work of reading/,
  ],
  ["a path of 2,000 levels", () => ({ [ANN]: `@daily ${"/a".repeat(2000)}\n` }), /levels/],
  [
    "a start-up file of two million commands",
    () => ({ "/home/ann/.bashrc": `${N}\n${"a\n".repeat(2e6)}` }),
    /work of reading/,
  ],
  [
    "a large template with a thousand instances",
    () => ({
      [`${UNITS}/t@.service`]: `[Service]\n${`ExecStart=${N}\n`.repeat(2e4)}`,
      ...Object.fromEntries(
        times(1000, (at) => [`${UNITS}/default.target.wants/t@${at}.service`, { link: "../t@.service" }]),
      ),
    }),
    /work of reading/,
  ],
]) {
  testWith(
    ["prlimit"],
    `${sentence}: a user holds up neither a retirement nor a scan, and hides nothing of root's`,
    (t) => {
      const root = cappedRoot(t, tree());
      for (const report of [root.ok("scan"), root.ok("retire-notifier", "old", N)]) {
        const limits = report.warnings.filter(({ code }) => code === "limit-exceeded").map(({ message }) => message);
        assert.match(limits.join("\n"), limit ?? /^$/);
        assert.match(JSON.stringify(report), /\/etc\/rc\.local/);
      }
    },
  );
}

testWith(["prlimit"], "--cron-lines passes over a user's crontab that is past a limit, and takes root's job", (t) => {
  const root = cappedRoot(t, {
    [ANN]: searching(5000),
    ...directories(5000),
    "/var/spool/cron/crontabs/root": `@daily ${N}\n`,
  });
  assert.ok(codesOf(root.ok("retire-notifier", "old", N, "--cron-lines")).includes("limit-exceeded"));
  assert.equal(readFileSync(root.at("/var/spool/cron/crontabs/root"), "utf8"), "");
});

testWith(["strace"], "SIGTERM ends the search for warnings, and the retirement is still finished", (t) => {
  for (const [command, status, state] of [
    [["retire-notifier", "old", N], 0, "retired"],
    [["run", "old", N, "--", "true"], 1, "restored"],
  ]) {
    const root = cappedRoot(t, { [ANN]: searching(5000), ...directories(5000) });
    root.wrapper = ["strace", "-o", "/dev/null", "-P", root.at("/d/7"), "-e", "inject=all:signal=TERM:when=1"];
    const report = root.exits(status, ...command);
    assert.deepEqual([codesOf(report).at(-1), statesOf(report)], ["check-failed", [state]]);
    assert.match(report.warnings.at(-1).message, /A signal ended the reading/);
  }
});

testWith(["prlimit"], "a line is merged into millions of blank lines, edited at both ends", (t) => {
  const [root, path, half] = [cappedRoot(t, {}), "/etc/big", "\n".repeat(isSoak ? 3e7 : 3e6)];
  writeFileSync(root.at(path), `${half}above\n${N}\n${half}`);
  root.ok("retire-notifier", "old", ...root.plan(t, { lines: [{ path, equals: N }] }));
  writeFileSync(root.at(path), `first\n${half}above\n${half}last\n`);
  root.ok("restore", "old");
  assert.ok(readFileSync(root.at(path), "latin1") === `first\n${half}above\n${N}\n${half}last\n`);
});
