/** What a failed COMMAND leaves running is ended before the restore, and nothing else is. */
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { start, until } from "../support/concurrent.js";
import { testWith } from "../support/needs.js";
import { visible } from "../support/picture.js";
import { attempt, defer, SAMPLE, SAMPLE_TARGETS, scratchDirectory, scratchRoot, statesOf } from "../support/scratch.js";

const SCRIPT = "/usr/local/bin/old-notify";

/** It notes its ID, and overwrites the script as soon as that is back. */
const STEP = 'echo $$ >"$1/pid"; until [ -e "$0" ] || [ ! -d "$1" ]; do sleep 0.02; done; echo new >"$0"';
const STARTED = 'until [ -s "$2/pid" ]; do sleep 0.02; done';

const lives = (pid) => /\) [^Z]/.test(attempt(["cat", `/proc/${pid}/stat`]).stdout);

/** An installer that starts `step` by way of `launch`, and then does `ending`. */
function installing(t, { launch = "", step = STEP, ending = "exit 1", flags = [] }) {
  const [root, work] = [scratchRoot(t, SAMPLE), scratchDirectory(t)];
  const script = `${launch} sh -c "$0" "$1" "$2" </dev/null >/dev/null 2>&1 & ${STARTED}; ${ending}`;
  const pid = () => Number(readFileSync(`${work}/pid`, "utf8"));
  defer(t, () => existsSync(`${work}/pid`) && lives(pid()) && process.kill(pid(), "SIGKILL"));
  const args = ["run", "old", ...SAMPLE_TARGETS, ...flags, "--", "bash", "-c", script, step, root.at(SCRIPT), work];
  return { root, args, pid, before: visible(root) };
}

for (const [sentence, situation] of Object.entries({
  "a step in the background": {},
  "a step in a process group of its own": { launch: "set -m;" },
  "a step with no environment": { launch: "env -i" },
  "a step below another": { launch: "timeout 60 nohup" },
  "a step that starts another as it ends": { step: `trap 'sleep 60 & echo $! >"$1/pid"; exit' TERM; ${STEP}` },
  "a step that ignores SIGTERM": { step: `trap '' TERM; ${STEP}` },
  "the step of an installer that crashes": { ending: "kill -KILL $$" },
  "the step of an installer whose successor is missing": { ending: "", flags: ["--successor", "old.timer=new.timer"] },
})) {
  testWith(["bash"], `${sentence} ends before the restore`, (t) => {
    const { root, args, pid, before } = installing(t, situation);
    root.exits(1, ...args);
    assert.deepEqual([lives(pid()), visible(root)], [false, before]);
  });
}

testWith(["bash", "script"], "Ctrl-C at a terminal ends the step that the shell shields from it", async (t) => {
  const { root, args, pid, before } = installing(t, { ending: "echo waiting; sleep 60" });
  const line = root.argv(args).map((word) => `'${word.replaceAll("'", "'\\''")}'`);
  // Without a shell that stays, the terminal would hang up on the step.
  const session = `trap : INT; ${line.join(" ")}; echo "exit $?"; read end`;
  const terminal = start(t, ["script", "-qec", session, "/dev/null"]);
  await until(() => /waiting\r/.test(terminal.output.stdout));
  terminal.child.stdin.write("\x03");
  await until(() => /exit 1/.test(terminal.output.stdout));
  assert.deepEqual([lives(pid()), visible(root)], [false, before]);
});

testWith(["bash", "mount", "unshare"], "a step is found without /proc", (t) => {
  const { root, args, pid, before } = installing(t, {});
  root.wrapper = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /proc && exec "$@"', "sh"];
  root.exits(1, ...args);
  assert.deepEqual([lives(pid()), visible(root)], [false, before]);
});

testWith(["bash"], "recovery ends the step of a run that was killed", async (t) => {
  const { root, args, pid, before } = installing(t, { ending: "kill -KILL $PPID" });
  assert.equal(root.text(args).signal, "SIGKILL");
  await until(() => root.json(["status"]).status === 3);
  root.ok("recover", "--dry-run");
  assert.ok(lives(pid()));
  assert.deepEqual([statesOf(root.ok("recover")), lives(pid()), visible(root)], [["restored"], false, before]);
});

const IDLE = 'echo $$ >"$1/pid"; exec sleep 60';

for (const [sentence, situation] of Object.entries({
  "a daemon of a failed installer": { launch: "setsid" },
  "a daemon of a run that was killed": { launch: "setsid", ending: "kill -KILL $PPID" },
  "what a good installer leaves running": { ending: "" },
})) {
  testWith(["bash", "setsid"], `${sentence} lives on`, async (t) => {
    const { root, args, pid } = installing(t, { ...situation, step: IDLE });
    root.text(args);
    await until(() => root.ok("recover").warnings.every(({ code }) => code !== "run-in-progress"));
    assert.ok(lives(pid()));
  });
}

test("a child of the shell that became mothball by exec is no step", (t) => {
  const root = scratchRoot(t, SAMPLE);
  const argv = root.argv(["--quiet", "run", "old", SCRIPT, "--", "false"]);
  const { status, stdout } = attempt(["sh", "-c", 'sleep 60 >/dev/null 2>&1 & echo $!; exec "$@"', "sh", ...argv]);
  const survived = lives(Number(stdout));
  if (survived) process.kill(Number(stdout));
  assert.deepEqual([status, survived], [1, true]);
});
