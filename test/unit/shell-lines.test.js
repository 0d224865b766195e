/** Which lines of a shell file `scan` plans, by example, and over seeded random files that real shells run. */
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";
import { scan } from "#src/advice/scan/scan";
import { Choice, cut, select } from "#src/changes/lines/select/select";
import { readLines } from "#src/changes/lines/text";
import { parseStatements } from "#src/jobs/shell/grammar";
import { countedRoot } from "../support/counted-root.js";
import { testWith } from "../support/needs.js";
import { seeded } from "../support/random.js";
import { attempt } from "../support/scratch.js";
import { BASH_TRAPS, plainCalls, randomShellFile, SHELLS, workshop } from "../support/shell-files.js";

const N = "/usr/local/bin/old-notify";
const RC = "/etc/rc.local";
const UNHEARD = { warn() {}, note() {} };

/** Gives a function from the text of rc.local to what a scan's plan leaves of it, and what the scan says of it. */
function planner(t, notifier) {
  const { root, path } = countedRoot(t, { [notifier]: "#!/bin/sh\n", [RC]: "" });
  return (text) => {
    writeFileSync(path + RC, text);
    const named = [{ what: notifier, kind: null, digests: [], linkTargets: [] }];
    const { plan, findings } = scan(root, path, { targets: named, jobs: [] }, () => {}, UNHEARD).value;
    const choice = new Choice(readLines(Buffer.from(text)));
    assert.equal(
      select(
        choice,
        plan.lines.map(({ selector }) => selector),
      ),
      null,
    );
    const reason = findings.find((one) => one.path === RC && !one.included)?.reason;
    return { left: String(cut(choice.lines, choice.pieces())), reason };
  };
}

test("an ordinary call goes, wherever it is a whole command, and however the file was saved", (t) => {
  const plan = planner(t, N);
  const calls = [
    ...plainCalls(N),
    `su - ann -c '${N} --loop' &`,
    `${N} &>/dev/null & disown`,
    `. ${N}`,
    `[[ -s ${N} ]] && source "${N}"`,
    `command -v old-notify >/dev/null 2>&1 && old-notify`,
    `if [ -x ${N} ]; then\n  sleep 5\n  ${N} &\nfi`,
  ];
  for (const call of calls) {
    for (const [above, below] of [
      ["#!/bin/sh -e\n", "exit 0\n"],
      ["other &\necho $! >pid\n", ""],
      ["if [ -t 0 ]; then\n  echo hi\n", "fi\necho bye\n"],
      ["case $1 in\nstart)\n", "  other ;;\nesac\n"],
      ["\ufeffa=(1 2)\r\ncat <<E\r\nx\r\nE\r\n", "echo\r\n"],
    ]) {
      assert.equal(plan(`${above}${call}\n${below}`).left, above + below, call);
    }
  }
});

test("a line stays if anything after it could notice, and the report says why", (t) => {
  const plan = planner(t, N);
  for (const [text, why] of [
    [`cd /opt/app && ${N}\nrm -rf ./cache`, /cd affects the lines after it/],
    [`ulimit -n 65536; ${N}\nserver`, /ulimit affects the lines after it/],
    [`${N} &\nsleep 5\nkill $!`, /another line refers to its process/],
    [`${N} &\ndisown`, /another line refers to its process/],
    [`trap 'kill $!' EXIT\n${N} &`, /another line refers to its process/],
    [`jobs=(\n${N}\n)`, /part of a larger command/],
    [`cat <<! >/run/job\n${N}\n!`, /part of a larger command/],
    [`${N}\nexit`, /its exit status is used/],
    [`[ -e /flag ] && echo flag\n${N}`, /its exit status is used/],
    [`exec ${N}`, /ends the shell/],
    [`. /etc/profile; ${N}`, /it also runs \/etc\/profile/],
    ["old-notify() { backup; }\nold-notify", /a function or an alias/],
    [`X=/opt/backup\n[ -e /flag ] && X=${N}\n$X`, /it also runs \$X/],
    [`if [ -t 0 ]; then\n${N}\nelse\necho\nfi`, /all that its block holds/],
    [`${N}\ncat <<E\n${N}\nE`, /an equal line has to stay/],
    [`${N}\nif status is-login\nend`, /does not parse/],
  ]) {
    const { left, reason } = plan(`${text}\n`);
    assert.equal(left, `${text}\n`);
    assert.match(reason, why);
  }
});

testWith(SHELLS, "taking the planned lines out of random files changes nothing that the other lines do", (t) => {
  const { notifier, run } = workshop(t);
  const plan = planner(t, notifier);
  const seeds = Number(process.env.MOTHBALL_SEEDS ?? 120);
  let taken = 0;
  for (let seed = 0; seed < seeds; seed++) {
    const isBash = seed % 4 === 0;
    const text = randomShellFile(seeded(seed), notifier, isBash ? BASH_TRAPS(notifier) : []);
    const { left } = plan(text);
    taken += text.split("\n").length - left.split("\n").length;
    for (const shell of left === text ? [] : isBash ? ["bash"] : SHELLS)
      assert.equal(
        run(shell, left).stdout,
        run(shell, text).stdout,
        `seed ${seed}, ${shell}:\n${text}\nbecame\n${left}`,
      );
  }
  assert.ok(taken > seeds / 2, `only ${taken} lines were planned`);
  t.diagnostic(`${taken} lines taken from ${seeds} files`);
});

testWith(["bash"], "a random file that has lost a line parses only if bash agrees", () => {
  for (let seed = 0; seed < 150; seed++) {
    const random = seeded(seed);
    const lines = randomShellFile(random, N, BASH_TRAPS(N)).split("\n");
    assert.notEqual(parseStatements(lines.join("\n")), null, `seed ${seed}`);
    const input = lines.toSpliced(random.below(lines.length), 1).join("\n");
    if (parseStatements(input) !== null)
      assert.equal(attempt(["bash", "-n"], { input }).output, "", `seed ${seed}:\n${input}`);
  }
});
