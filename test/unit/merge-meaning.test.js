/** A merge returns a line only to a place where it means what it meant, and doubles no job. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { dialectOf } from "#src/changes/lines/merge/dialects";
import { merges } from "#src/changes/lines/merge/merge";
import { Parts } from "#src/changes/lines/select/parts";
import { Choice, select } from "#src/changes/lines/select/select";
import { readLines } from "#src/changes/lines/text";
import { testWith } from "../support/needs.js";
import { seeded } from "../support/random.js";
import { SHELLS, workshop } from "../support/shell-files.js";

const N = "/usr/local/bin/old-notify";
const [CRONTAB, RC] = ["/var/spool/cron/crontabs/root", "/etc/rc.local"];
const JOB = `30 6 * * * ${N}`;

/** Null if the restore would be blocked. */
function merged(path, original, edited, selectors = [{ contains: "old-notify" }, { from: "# <", to: "# >" }]) {
  const lines = readLines(Buffer.from(original));
  const choice = new Choice(lines);
  select(choice, selectors);
  const pieces = choice.pieces();
  const [first] = merges(
    { lines, pieces, absentees: [] },
    readLines(Buffer.from(edited)),
    dialectOf(path, lines, pieces),
  );
  return first === undefined ? null : String(first.plain);
}

const fileOf = (text) => text && `${text.replaceAll(" / ", "\n")}\n`;

// biome-ignore format: a table reads best with a row on each line
for (const [sentence, path, original, edited, expected] of [
  ["a job that is back with tabs is not doubled", CRONTAB, `@daily a / ${JOB}`, `@daily a / 30\t6\t*\t*\t*\t${N}`, "same"],
  ["nor one at another time", CRONTAB, `@daily a / ${JOB}`, `@weekly ${N} / @daily a`, "same"],
  ["nor one with a wrapper, a redirection and its bare name", CRONTAB, JOB, '@daily nice "old-notify" >/dev/null', "same"],
  ["nor one beside other work", CRONTAB, JOB, `@daily ${N} && backup`, "same"],
  ["nor one in a crontab that only its lines show to be one", "/srv/jobs", JOB, `@daily ${N}`, "same"],
  ["a job with other arguments is another job", CRONTAB, JOB, `@daily ${N} --all`, `@daily ${N} --all / ${JOB}`],
  ["so is another user's", "/etc/crontab", `@daily root ${N}`, `@daily ann ${N}`, `@daily ann ${N} / @daily root ${N}`],
  ["one new job stands for one old one", CRONTAB, `@daily ${N} / @weekly ${N}`, `@hourly ${N}`, `@hourly ${N} / @weekly ${N}`],
  ["a comment is no job", CRONTAB, JOB, `#${JOB}`, `#${JOB} / ${JOB}`],
  ["a job does not return under a new assignment", CRONTAB, `@daily a / ${JOB}`, '@daily A / MAILTO="" / @daily b', `@daily A / ${JOB} / MAILTO="" / @daily b`],
  ["nor does it follow its neighbour there", CRONTAB, `X=1 / @daily a / ${JOB}`, "X=1 / Y=2 / @daily a", `X=1 / ${JOB} / Y=2 / @daily a`],
  ["the order and the spelling of assignments do not count", CRONTAB, `X=1 / Y=2 / ${JOB}`, 'Y = "2" / X=1', `Y = "2" / X=1 / ${JOB}`],
  ["with an assignment changed, there is no place", CRONTAB, `PATH=/a / ${JOB}`, "PATH=/b", null],
  ["a job does not come between another and Ansible's name for it", CRONTAB, `@daily a / ${JOB} / @daily b`, "@daily a / #Ansible: b / @daily b", `@daily a / ${JOB} / #Ansible: b / @daily b`],
  ["a block's own assignment does not reach a new job", CRONTAB, `@daily a / # < / X=1 / ${JOB} / # >`, "@daily a / @daily b", `@daily a / @daily b / # < / X=1 / ${JOB} / # >`],
  ["but reaches again the jobs that it did", CRONTAB, `# < / X=1 / ${JOB} / # > / @daily a`, "# new / @daily a", `# new / # < / X=1 / ${JOB} / # > / @daily a`],
  ["a line does not return inside a new loop", RC, `a / ${N} / b`, "for i in 1 2; do / a / done / b", `for i in 1 2; do / a / done / ${N} / b`],
  ["nor inside a function", RC, `a / ${N} / b`, "f() { / a / } / b", `f() { / a / } / ${N} / b`],
  ["nor inside a here-document", RC, `a / ${N} / b`, "cat <<! / a / ! / b", `cat <<! / a / ! / ${N} / b`],
  ["nor inside a branch, if the line below has gone there", RC, `a / ${N} / b`, "if x; then / b / fi", `${N} / if x; then / b / fi`],
  ["nor below an exit", RC, `a / ${N}`, "n / exit 0 / a", `n / ${N} / exit 0 / a`],
  ["nor below an endless loop", RC, `a / ${N}`, "while :; do n; done / a", `${N} / while :; do n; done / a`],
  ["nor above the #! line", RC, `${N} / a`, "#!/bin/sh / exec n / a", `#!/bin/sh / ${N} / exec n / a`],
  ["nor between a command and the test of its status", RC, `a / ${N} / b`, "a / x=$? / b", `a / x=$? / ${N} / b`],
  ["nor between a job and the use of its ID", RC, `a / ${N} & / b`, "n & / a / kill $! / b", `n & / a / kill $! / ${N} & / b`],
  ["it returns into its own branch", RC, `if x; then / a / ${N} / fi`, "a / if  x / then / A / fi", `a / if  x / then / ${N} / A / fi`],
  ["with its branch gone, there is no place", RC, `if x; then / a / ${N} / fi`, "if y; then / a / fi", null],
  ["a call that is back in other words is not doubled", RC, `a / ${N} &`, `nohup ${N} >/dev/null & / a`, "same"],
  ["a copy that is only text does not count", RC, `${N} / a`, `a / cat <<! / ${N} / !`, `${N} / a / cat <<! / ${N} / !`],
  ["a block returns without the call that is back", RC, `# < / X=1 / ${N} / # >`, `${N} &`, `${N} & / # < / X=1 / # >`],
  ["a line returns into its own stanza", "/etc/network/interfaces", `iface a inet dhcp / mtu 1 / up ${N}`, "iface a inet static / iface b inet dhcp / mtu 1", `iface a inet static / up ${N} / iface b inet dhcp / mtu 1`],
]) {
  test(sentence, () =>
    assert.equal(merged(path, fileOf(original), fileOf(edited)), fileOf(expected === "same" ? edited : expected)));
}

const some = (random, most, make) => Array.from({ length: random.below(most) }, make);

/** Each job's command, with the assignments that it runs under. */
function jobsIn(text) {
  const variables = {};
  return text.split("\n").flatMap((line) => {
    const [, name, value] = /^(\w+)=(.*)/.exec(line) ?? [];
    if (name !== undefined) variables[name] = value;
    const [, command] = /^@\w+\s+(.*)/.exec(line) ?? [];
    const settings = JSON.stringify(Object.entries(variables).sort());
    return command === undefined
      ? []
      : { command: command.replace(/^nice |\s*>.*/g, "").replace(/\s+/g, " "), settings };
  });
}

test("in random crontabs, a merge leaves each job once, under the assignments that it had", (t) => {
  let blocked = 0;
  const runs = 4000;
  for (let seed = 0; seed < runs; seed++) {
    const random = seeded(seed);
    let serial = 0;
    const theirs = () =>
      random.pick([
        `@daily job${serial++}`,
        `@daily job${serial++}`,
        "",
        "# note",
        `${random.pick("AB")}=${random.below(2)}`,
      ]);
    const original = some(random, 10, () => (random.chance(0.3) ? `@daily ${N} ${serial++}` : theirs()));
    const ours = original.filter((line) => line.includes(N));
    const edited = original.filter((line) => !line.includes(N));
    const respell = () => {
      const [line] = ours.splice(0, 1);
      if (line === undefined) return "";
      return random.pick([
        line,
        line.replaceAll(" ", "\t"),
        line.replace("daily ", "weekly nice "),
        `${line} >/dev/null`,
      ]);
    };
    for (let edits = random.below(4); edits > 0; edits--) {
      const at = random.below(edited.length + 1);
      random.pick([
        () => edited.splice(at, random.below(2), theirs()),
        () => edited.splice(at, 0, respell()),
        () => edited.push(...edited.splice(0, at)),
      ])();
    }
    const [before, now] = [original, edited].map((lines) => lines.map((line) => `${line}\n`).join(""));
    const result = merged(CRONTAB, before, now);
    const present = new Set(jobsIn(now).map(({ command }) => command));
    const lacking = jobsIn(before).filter(({ command }) => command.includes(N) && !present.has(command));
    const sorted = (jobs) => jobs.map((job) => JSON.stringify(job)).sort();
    if (result !== null) assert.deepEqual(sorted(jobsIn(result)), sorted([...jobsIn(now), ...lacking]), `seed ${seed}`);
    else {
      const places = jobsIn(["", ...edited].map((line) => `${line.includes("=") ? line : ""}\n@daily x`).join("\n"));
      assert.ok(
        lacking.some(({ settings }) => places.every((place) => place.settings !== settings)),
        `seed ${seed}`,
      );
      blocked++;
    }
  }
  t.diagnostic(`${blocked} of ${runs} had no place`);
});

/** Edits of a list of whole commands. None changes how often a call that stays where it is would run. */
function editedBy(random, commands, name, respell) {
  const at = random.below(commands.length + 1);
  const wrapped = (open, close) => () =>
    commands.splice(at, 0, [open, ...commands.splice(at, 1 + random.below(2)), ":", close].join("\n"));
  random.pick([
    wrapped("for i in 1 2; do", "done"),
    wrapped(`${name}() {`, `}\n${name}\n${name}`),
    wrapped("if false; then", "fi"),
    wrapped("(\ncd sub", ")"),
    wrapped(`cat <<'${name}'`, name),
    () => commands.splice(at, 0, `false\necho "${name} $?"`),
    () => commands.splice(at + 1, 0, `echo "${name} $?"`),
    () => commands.splice(at, 1, `echo ${name} \\\n  continued`),
    () => commands.splice(at, 0, "exit 0"),
    () => commands.push(...commands.splice(0, at)),
    respell,
  ])();
}

testWith(
  SHELLS,
  "in random shell files, a merge runs each job as often as it ran, and changes no other line's work",
  (t) => {
    const { notifier, run } = workshop(t);
    const seeds = Number(process.env.MOTHBALL_SEEDS ?? 100);
    let blocked = 0;
    for (let seed = 0; seed < seeds; seed++) {
      const random = seeded(seed);
      let serial = 0;
      const [jobs, line] = [[], () => `echo line ${serial++}`];
      const job = () =>
        `${notifier} ${jobs.at(jobs.push(serial++) - 1)} "$PWD"${random.pick(["", " &", " >/dev/null"])}`;
      const loop = () => `for n in 1 2 3; do\n${line()}\n${notifier} looped\ndone`;
      const original = [line(), job(), ...some(random, 6, () => random.pick([line, line, job])())];
      if (random.chance(0.3)) original.splice(random.below(original.length), 0, loop());
      const commands = original
        .map((text) =>
          text
            .split("\n")
            .filter((one) => !one.includes(notifier))
            .join("\n"),
        )
        .filter(Boolean);
      const again = [];
      const respell = () => jobs.length > 0 && again.push(`nice  ${notifier} ${jobs.pop()} "$PWD" 2>&1`);
      for (let edits = 1 + random.below(3); edits > 0; edits--) editedBy(random, commands, `e${edits}`, respell);
      const [before, edited] = [original, [...again, ...commands]].map((lines) => `#!/bin/sh\n${lines.join("\n")}\n`);
      const result = merged(RC, before, edited);
      if (result === null) blocked++;
      // Only the call in the loop can have lost its place.
      assert.ok(result !== null || before.includes("looped"), `seed ${seed}:\n${edited}`);
      for (const shell of result === null ? [] : SHELLS) {
        const [ran, why] = [run(shell, result), `seed ${seed}, ${shell}:\n${before}\nmerged as\n${result}`];
        assert.deepEqual(ran, { stdout: run(shell, edited).stdout, calls: run(shell, before).calls }, why);
      }
    }
    t.diagnostic(`${blocked} of ${seeds} had no place`);
  },
);

test("many parts are found in a line exactly where each would be found alone", () => {
  for (let seed = 0; seed < 2000; seed++) {
    const random = seeded(seed);
    const word = (most) => [random.pick("ab\xe9"), ...some(random, most, () => random.pick("ab\xe9"))].join("");
    const [parts, texts] = [some(random, 6, () => word(5)), some(random, 4, () => word(9))];
    const search = new Parts(parts);
    for (const text of texts)
      assert.equal(
        search.areIn(text, 0, text.length),
        parts.some((part) => text.includes(part)),
        `seed ${seed}`,
      );
    for (const [at, part] of parts.entries())
      assert.equal(
        search.wasFound(at),
        texts.some((text) => text.includes(part)),
        `seed ${seed}`,
      );
  }
});

test("lines are paired across windows, when the file is edited at both ends and in between", () => {
  const lines = Array.from({ length: 600_000 }, (_, at) =>
    at % 100_000 === 7 ? `old-notify ${at}\n` : `line ${at}\n`,
  );
  const edit = (all) =>
    ["new\n", ...all.map((line) => (line === "line 300000\n" ? "x\n".repeat(300_000) : line)), "new\n"].join("");
  const left = lines.filter((line) => !line.startsWith("old"));
  assert.ok(merged("/etc/big", lines.join(""), edit(left)) === edit(lines));
});
