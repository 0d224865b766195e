/** `mothball run` on scratch roots: what COMMAND is given, and what becomes of the retirement. */
import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { start, until } from "../support/concurrent.js";
import { PATH, testWith } from "../support/needs.js";
import { everything, picture, visible } from "../support/picture.js";
import {
  attempt,
  codesOf,
  defer,
  SAMPLE,
  SAMPLE_TARGETS,
  scratchDirectory,
  scratchRoot,
  statesOf,
} from "../support/scratch.js";

const SCRIPT = "/usr/local/bin/old-notify";
const running = (script, ...args) => ["run", "old", ...SAMPLE_TARGETS, "--", "sh", "-c", script, ...args];
const quoted = (words) => words.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(" ");

/** COMMAND says that it is up, and waits for its input. */
async function startWaiting(t, root, prelude = "") {
  const run = start(t, root.argv(running(`${prelude} echo up; read line`)));
  await until(() => run.output.stdout);
  return run;
}

test("COMMAND runs with the notifier retired, and its success seals", (t) => {
  const root = scratchRoot(t, SAMPLE);
  const report = root.ok(...running('test ! -e "$0"', root.at(SCRIPT)));
  assert.deepEqual([statesOf(report), report.changed, statesOf(root.ok("status"))], [["sealed"], true, ["sealed"]]);
});

test("a failing COMMAND is exit 1 with its status, and the notifier is back even over what it wrote", (t) => {
  const root = scratchRoot(t, SAMPLE);
  const before = picture(root);
  const { error, ...report } = root.exits(1, ...running('echo new >"$0"; exit 7', root.at(SCRIPT)));
  assert.deepEqual(
    [error.code, error.status, statesOf(report), visible(root)],
    ["command-failed", 7, ["restored"], before],
  );
  assert.ok(codesOf(report).includes("occupant-parked"));
  assert.match(root.text(running("kill -KILL $$")).stderr, /sh was ended by SIGKILL\.\n {2}The old notifier is back/);
});

test("a restore that is blocked is exit 3, and its advice gets out", (t) => {
  const root = scratchRoot(t, SAMPLE);
  const report = root.exits(3, ...running('rm "$0"/.mothball-*/old-notify; exit 1', root.at("/usr/local/bin")));
  assert.deepEqual([report.error.code, codesOf(report).includes("command-failed")], ["parked-missing", true]);
  assert.deepEqual([statesOf(root.follow(report.error)), statesOf(root.ok("status"))], [["restored"], ["restored"]]);
});

test("a missing COMMAND, an open NAME and a preview write nothing, and run nothing", (t) => {
  const root = scratchRoot(t, SAMPLE);
  const touching = running(': >"$0"', root.at("/ran"));
  let before = everything(root);
  for (const program of ["no-such-program", root.at("/etc/systemd/system/old.timer"), root.at("/etc")])
    assert.equal(root.exits(2, "run", "old", "old.timer", "--", program).error.code, "command-not-found");
  for (const end of [[], ["--"], ["--", ""]])
    assert.equal(root.exits(2, "run", "old", "old.timer", ...end).error.code, "usage");
  assert.deepEqual([statesOf(root.ok("--dry-run", ...touching)), everything(root)], [["planned"], before]);
  root.ok("retire-notifier", "old", ...SAMPLE_TARGETS);
  before = everything(root);
  assert.deepEqual([root.exits(2, ...touching).error.code, everything(root)], ["already-open", before]);
});

test("a COMMAND that would be retired, or whose directory would be, is refused", (t) => {
  const root = scratchRoot(t, { "/opt/old/sub/upgrade": { text: "#!/bin/sh\n", mode: 0o755 } });
  const before = everything(root);
  const refusal = (cwd, program) => {
    const { status, stderr } = root.text(["run", "old", "/opt/old", "--", program], { cwd: root.at(cwd) });
    assert.deepEqual([status, everything(root)], [2, before]);
    return stderr;
  };
  assert.match(refusal("/opt/old/sub", "true"), /current directory would be retired with \/opt\/old\./);
  assert.match(refusal("/opt", "old/sub/upgrade"), /command would be retired with \/opt\/old\./);
  assert.equal(root.text(["run", "old", "/opt/old", "--", "true"], { cwd: root.at("/opt") }).status, 0);
});

test("a COMMAND whose interpreter is missing says so", (t) => {
  const root = scratchRoot(t, { ...SAMPLE, "/srv/install": { text: "#!/bin/sh\r\ntrue\r\n", mode: 0o755 } });
  const { status, stderr } = root.text(["run", "old", SCRIPT, "--", root.at("/srv/install")]);
  assert.equal(status, 1);
  assert.match(stderr, /interpreter in its #! line, is missing/);
});

testWith(["systemctl"], "after a successor has failed, the advice is to run again, not to seal", (t) => {
  const root = scratchRoot(t, SAMPLE);
  const { error } = root.exits(1, "run", "old", "old.timer", "--successor", "old.timer=new.timer", "--", "true");
  assert.deepEqual([error.code, error.next], ["successor-failed", "Mend it, and repeat the mothball command."]);
});

test("with nothing to retire a success still seals, and from then on nothing that was named is retired", (t) => {
  const root = scratchRoot(t);
  assert.deepEqual(statesOf(root.ok(...running("true"))), ["sealed"]);
  const before = picture(root.plant(SAMPLE));
  assert.deepEqual(
    [root.text(["--quiet", ...running("echo ran")]).output, root.exits(1, ...running("exit 4")).error.status],
    ["ran\n", 4],
  );
  assert.deepEqual(picture(root), before);
});

test("COMMAND has the caller's input, environment, directory, mask, descriptors and bytes, and none of mothball's files", (t) => {
  const root = scratchRoot(t, SAMPLE);
  const work = scratchDirectory(t);
  const script =
    'cat; echo "$NODE_OPTIONS $PWD $(umask)"; printf %s "$1" | od -An -tx1; echo extra >&5; ls /proc/$$/fd | tr "\\n" " "';
  const caller = `umask 027; "$@" "$(printf '\\351')" 5>&1`;
  const argv = ["sh", "-c", caller, "sh", ...root.argv(["--quiet", ...running(script, "sh")])];
  const { output } = attempt(argv, { input: "typed\n", cwd: work, env: { NODE_OPTIONS: "--no-warnings" } });
  assert.match(output, new RegExp(`^typed\n--no-warnings ${work} 0027\n e9\nextra\n0 1 2 (?:\\d+ ){1,3}$`));
  const opened = root.text(["--again", ...running("ls -l /proc/$$/fd")]).stdout;
  assert.ok(!opened.includes(root.path) && !opened.includes("anon_inode"), opened);
});

test("with --json, what COMMAND prints goes to standard error", (t) => {
  const { stdout, stderr } = scratchRoot(t, SAMPLE).text(["--json", ...running("echo noise")]);
  assert.deepEqual([JSON.parse(stdout).ok, stderr], [true, "noise\n"]);
});

test("COMMAND may call mothball: other names work, its own is busy, and what is parked can be read", (t) => {
  const root = scratchRoot(t, { ...SAMPLE, "/opt/other": "x" });
  const calls = [
    "retire-notifier other /opt/other",
    "status",
    "recover",
    "gc --older-than 0s --apply",
    `cat old ${SCRIPT}`,
  ];
  const busy = [
    "restore old",
    "seal old",
    "discard old",
    "reclaim old",
    "retire-notifier old /opt/x",
    "run old /opt/x -- true",
  ];
  const script = [...calls, ...busy].map((line) => `"$@" ${line} >/dev/null 2>&1; echo $?`).join("; ");
  const { stdout } = root.text(["--quiet", ...running(script, "sh", ...root.argv([]))]);
  assert.deepEqual(stdout.trim().split("\n").map(Number), [...calls.map(() => 0), ...busy.map(() => 75)]);
  assert.deepEqual(statesOf(root.ok("status")), ["sealed", "retired"]);
});

for (const signal of ["SIGTERM", "SIGINT", "SIGHUP", "SIGUSR1"]) {
  test(`${signal} goes on to COMMAND, whose answer decides`, async (t) => {
    const root = scratchRoot(t, SAMPLE);
    for (const [prelude, status, state] of [
      ["", 1, "restored"],
      [`trap 'exit 0' ${signal.slice(3)};`, 0, "sealed"],
    ]) {
      const run = await startWaiting(t, root, prelude);
      run.child.kill(signal);
      assert.deepEqual([(await run.ended).status, statesOf(root.ok("status")).at(-1)], [status, state]);
    }
  });
}

test("the step that a signalled installer leaves behind ends before the restore", async (t) => {
  const root = scratchRoot(t, SAMPLE);
  const before = visible(root);
  const step = `trap 'echo late >"$0"; exit 1' TERM; echo $$; while :; do sleep 0.05; done`;
  const run = start(t, root.argv(running('sh -c "$1" "$0"; true', root.at(SCRIPT), step)));
  await until(() => run.output.stdout);
  const orphan = Number(run.output.stdout);
  defer(t, () => existsSync(`/proc/${orphan}`) && process.kill(orphan, "SIGKILL"));
  run.child.kill("SIGTERM");
  await until(() => run.child.exitCode !== null);
  assert.deepEqual([run.child.exitCode, existsSync(`/proc/${orphan}`), visible(root)], [1, false, before]);
  assert.ok(codesOf(root.ok("status")).includes("occupant-parked"));
});

test("a daemon that COMMAND starts and ends is seen to be gone", (t) => {
  const script = "pid=$(sleep 100 >/dev/null & echo $!); kill $pid; while kill -0 $pid 2>/dev/null; do :; done";
  assert.deepEqual(statesOf(scratchRoot(t, SAMPLE).ok(...running(script))), ["sealed"]);
});

test("if mothball is killed, the retirement is left alone while COMMAND lives, and then restored", async (t) => {
  const root = scratchRoot(t, SAMPLE);
  const before = picture(root);
  const work = scratchDirectory(t);
  defer(t, () => writeFileSync(`${work}/end`, ""));
  const run = start(
    t,
    root.argv(running('echo up; until [ -e "$0/end" ] || [ ! -d "$0" ]; do sleep 0.05; done', work)),
  );
  await until(() => run.output.stdout);
  run.child.kill("SIGKILL");
  await until(() => run.child.signalCode);
  assert.deepEqual([root.ok("recover").changed, root.exits(75, "restore", "old").error.code], [false, "lock-busy"]);
  writeFileSync(`${work}/end`, "");
  await until(() => root.json(["status"]).status === 3);
  assert.deepEqual([statesOf(root.ok("recover")), picture(root)], [["restored"], before]);
});

testWith(["flock"], "the seal waits for the lock beyond --wait", async (t) => {
  const root = scratchRoot(t, SAMPLE);
  const run = start(t, root.argv(["--wait", "0", ...running("echo up; read go")]));
  await until(() => run.output.stdout);
  const holder = start(t, ["flock", root.at("/var/lib/mothball/lock"), "sh", "-c", "echo held; sleep 1"]);
  await until(() => holder.output.stdout);
  run.child.stdin.end("\n");
  assert.deepEqual([(await run.ended).status, statesOf(root.ok("status"))], [0, ["sealed"]]);
});

testWith(
  ["script", "bash"],
  "on a terminal COMMAND reads keys, Ctrl-Z and fg work, and Ctrl-C reaches it once",
  async (t) => {
    const root = scratchRoot(t, SAMPLE);
    const work = scratchDirectory(t);
    const installer = `trap 'echo x >>${work}/interrupts' INT; test -t 0 && echo "ask""ing"; read answer; echo "got $answer"; sleep 60; sleep 1; exit 9`;
    const terminal = start(t, ["script", "-qec", "bash --norc -i", "/dev/null"], {
      env: { PATH, TERM: "dumb", HOME: work },
    });
    const type = (keys, answer) =>
      terminal.child.stdin.write(keys) &&
      until(() => answer.test(terminal.output.stdout), `${answer} in ${terminal.output.stdout}`);
    await type(`${quoted(root.argv(running(installer)))}\n`, /asking/);
    await type("\x1a", /Stopped/);
    await type("fg\nyes\n", /got yes/);
    await type("\x03", /exited with status 9/);
    await type("exit\n", /exit\s*$/);
    assert.deepEqual([readFileSync(`${work}/interrupts`, "utf8"), existsSync(root.at(SCRIPT))], ["x\n", true]);
  },
);
