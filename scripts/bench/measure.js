/** Timing whole commands side by side, in a clean environment. */
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { fail, tool } from "../project.js";

const CLEAN = { PATH: "/usr/sbin:/usr/bin:/sbin:/bin" };

/** Gives the time taken, and then any figures that clock.c wrote. All are in milliseconds. */
export function run([program, ...args], env = {}) {
  const began = process.hrtime.bigint();
  const { status, stderr } = spawnSync(program, args, {
    env: { ...CLEAN, ...env },
    stdio: ["ignore", "ignore", "pipe"],
  });
  const elapsed = Number(process.hrtime.bigint() - began) / 1e6;
  if (status !== 0) fail(`${program} ${args.join(" ").slice(0, 200)} exited ${status}: ${stderr}`);
  const clocked = /^[\d. ]+$/m.exec(stderr)?.[0].split(" ") ?? [];
  return [elapsed, ...clocked.map(Number)];
}

/**
 * Each contestant prepares its root and gives the command to time. They take turns, so that a busy
 * moment hits all alike, and the disk is synced first, so that none pays for its preparation.
 * Gives each one's runs.
 */
export function takeTurns(rounds, directory, contestants) {
  const runs = Object.fromEntries(Object.keys(contestants).map((name) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (const [name, prepare] of Object.entries(contestants)) {
      const { argv, env } = prepare();
      tool("sync", ["-f", directory]);
      runs[name].push(run(argv, env));
    }
  }
  return runs;
}

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Each contestant's median time. */
export function race(rounds, directory, contestants) {
  const runs = Object.entries(takeTurns(rounds, directory, contestants));
  return Object.fromEntries(runs.map(([name, all]) => [name, median(all.map(([elapsed]) => elapsed))]));
}

/** Peak resident memory, in MB. */
export function peakMemory(argv, directory) {
  run(["/usr/bin/time", "-f", "%M", "-o", `${directory}/memory`, ...argv]);
  return (Number(readFileSync(`${directory}/memory`, "utf8")) * 1024) / 1e6;
}

export function row(work, measured, limit, detail = "") {
  const shown = Number.isInteger(measured) ? String(measured) : measured.toFixed(measured < 20 ? 2 : 0);
  console.log(
    `${work.padEnd(58)}${shown.padStart(7)}  ≤ ${String(limit).padEnd(4)}  ${measured <= limit ? "met   " : "MISSED"}  ${detail}`,
  );
}

export function ratio(work, ours, theirs, limit) {
  row(work, ours / theirs, limit, `${ours.toFixed(1)} ms / ${theirs.toFixed(1)} ms`);
}
