/** Finding the processes that write a file, and holding them still. */
import assert from "node:assert/strict";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { openAddon } from "#src/disk/addon/load";
import { realWriters } from "#src/os/processes/writers";
import { at } from "../../scripts/project.js";
import { start, until } from "../support/concurrent.js";
import { scratchDirectory } from "../support/scratch.js";

const ADDON = process.env.MOTHBALL_ADDON ?? at("build", "addon.node");
const writers = realWriters(openAddon(ADDON));
const stateOf = ({ pid }) => /\) (\w)/.exec(readFileSync(`/proc/${pid}/stat`, "utf8"))[1];

async function sleeper(t, redirections = "", cwd = "/") {
  const { child, output } = start(t, ["sh", "-c", `exec ${redirections}; echo up; exec sleep 1000`], { cwd });
  await until(() => output.stdout && stateOf(child) === "S");
  return child;
}

test("a regular file that is open for writing is found by its identity, and one that is only read is not", async (t) => {
  const directory = scratchDirectory(t);
  writeFileSync(`${directory}/read`, "");
  const { pid } = await sleeper(t, "3<read 4>>'a log\n' 5<>store 6>/dev/null", directory);
  const expected = (name, onlyWrites) => {
    const { dev, ino } = statSync(`${directory}/${name}`, { bigint: true });
    return { pid, id: `${dev}:${ino}`, path: `${directory}/${name}`, onlyWrites };
  };
  assert.deepEqual(
    writers.openFiles().filter((one) => one.pid === pid),
    [expected("a log\n", true), expected("store", false)],
  );
});

test("a paused process goes on afterwards, unless somebody else had stopped it", async (t) => {
  const [running, stopped] = [await sleeper(t), await sleeper(t)];
  stopped.kill("SIGSTOP");
  await until(() => stateOf(stopped) === "T");
  const pause = writers.pause([running.pid, stopped.pid, process.pid, process.ppid]);
  assert.equal(stateOf(running), "T");
  pause[Symbol.dispose]();
  await until(() => stateOf(running) === "S");
  assert.equal(stateOf(stopped), "T");
});

test("a paused process goes on when the one that paused it is killed", async (t) => {
  const victim = await sleeper(t);
  const script = `const m = { exports: {} }; process.dlopen(m, "${ADDON}");
    m.exports.pauseProcess(${victim.pid}, new Int32Array(2)); setInterval(() => {}, 1000);`;
  const pauser = start(t, [process.execPath, "-e", script], { env: process.env });
  await until(() => stateOf(victim) === "T");
  pauser.child.kill("SIGKILL");
  await until(() => stateOf(victim) === "S");
});
