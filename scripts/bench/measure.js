/** Timing whole commands side by side, in a clean environment. */
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { temporaryDirectory, tool } from "../project.js";

/**
 * With `enter`, the command runs behind that prefix, and is timed from behind it too.
 * @typedef {{ argv: readonly string[], env?: Record<string, string>, enter?: readonly string[] }} Command
 */

/**
 * In milliseconds. `clocked` is what clock.c wrote, if it was preloaded.
 * @typedef {{ elapsed: number, clocked: number[] }} Run
 */

const CLEAN = { PATH: "/usr/sbin:/usr/bin:/sbin:/bin" };
const STOPWATCH = ["bash", "-c", 'began=$EPOCHREALTIME; "$@" && echo "from $began to $EPOCHREALTIME" >&2', "bash"];

/** Where all that is measured lives. */
export const work = temporaryDirectory("bench");

/**
 * @param {Command} command
 * @returns {Run}
 */
export function run({ argv, env, enter }) {
  const [program = "", ...args] = enter === undefined ? argv : [...enter, ...STOPWATCH, ...argv];
  const began = performance.now();
  const { status, stderr } = spawnSync(program, args, {
    env: { ...CLEAN, ...env },
    stdio: ["ignore", "ignore", "pipe"],
    encoding: "utf8",
    maxBuffer: 2 ** 30,
  });
  const outside = performance.now() - began;
  if (status !== 0) throw new Error(`${argv.join(" ").slice(0, 200)} exited ${status}: ${stderr.slice(-2000)}`);
  const [, from, to] = /^from (\S+) to (\S+)$/m.exec(stderr) ?? [];
  return {
    elapsed: enter === undefined ? outside : (Number(to) - Number(from)) * 1000,
    clocked: /^clocked (.*)$/m.exec(stderr)?.[1]?.split(" ").map(Number) ?? [],
  };
}

/**
 * Each contestant prepares its root and gives the command to time. They take turns, so that a busy
 * moment hits all alike, and the disk is synced first, so that none pays for its preparation.
 * Gives each one's runs.
 * @template {string} Name
 * @param {number} rounds
 * @param {Record<Name, () => Command>} contestants
 */
export function takeTurns(rounds, contestants) {
  const names = /** @type {Name[]} */ (Object.keys(contestants));
  const runs = /** @type {Record<Name, Run[]>} */ ({});
  for (const name of names) runs[name] = [];
  for (let round = 0; round < rounds; round++) {
    for (const name of names) {
      const command = contestants[name]();
      tool("sync", ["-f", work]);
      runs[name].push(run(command));
    }
  }
  return runs;
}

/** @param {readonly number[]} values */
export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;

/** @param {readonly Run[]} runs */
export const timeOf = (runs) => median(runs.map(({ elapsed }) => elapsed));

/**
 * Peak resident memory, in MB.
 * @param {Command} command
 */
export function peakMemory({ argv }) {
  run({ argv: ["/usr/bin/time", "-f", "%M", "-o", `${work}/memory`, ...argv] });
  return (Number(readFileSync(`${work}/memory`, "utf8")) * 1024) / 1e6;
}

/**
 * @param {string} what
 * @param {number} measured
 * @param {number} limit
 */
export function row(what, measured, limit, detail = "") {
  const shown = Number.isInteger(measured) ? String(measured) : measured.toFixed(measured < 20 ? 2 : 0);
  const verdict = measured <= limit ? "met   " : "MISSED";
  console.log(`${what.padEnd(64)}${shown.padStart(7)}  ≤ ${String(limit).padEnd(4)}  ${verdict}  ${detail}`);
}

/**
 * @param {string} what
 * @param {readonly Run[]} ours
 * @param {readonly Run[]} theirs
 * @param {number} limit
 * @param {number} passes How many times ours does the work that theirs does once.
 */
export function ratio(what, ours, theirs, limit, passes = 1) {
  const [time, yardstick] = [timeOf(ours) / passes, timeOf(theirs)];
  row(what, time / yardstick, limit, `${time.toFixed(1)} ms / ${yardstick.toFixed(1)} ms`);
}
