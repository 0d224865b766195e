/** Where the time goes: clock.c, preloaded into the unchanged executable. */
import { join } from "node:path";
import { compiler } from "../addon.js";
import { at, tool } from "../project.js";
import { median, run, takeTurns, timeOf, work } from "./measure.js";
import { executables, IN_PREINST } from "./peers.js";
import { IDLE, mothball, newRoot, rootWithFiles } from "./roots.js";
import { fiveEntries, retireByPlan } from "./scratch.js";

/** In the order that clock.c writes them. */
const CLOCKED = ["loading the addon", "syncs", "other system calls", "JavaScript and hashing"];

/**
 * @param {string} heading
 * @param {readonly string[]} cells
 */
function line(heading, cells) {
  console.log(`${heading.padEnd(40)}${cells.map((cell) => cell.padStart(9)).join("")}`);
}

export function profile() {
  const clock = join(work, "clock.so");
  tool(compiler, ["-O2", "-shared", "-fPIC", "-o", clock, at("scripts/bench/clock.c"), "-ldl"]);
  const env = { LD_PRELOAD: clock };
  const sealed = newRoot();
  run(mothball(sealed, "seal", "sealed"));
  const { empty, idle, retire, restore } = takeTurns(101, {
    ...fiveEntries(env),
    idle: () => ({ argv: [executables().ours, "--root", sealed, ...IDLE], env: { ...env, ...IN_PREINST } }),
  });
  const { many } = takeTurns(3, { many: () => ({ ...retireByPlan(rootWithFiles(1e4)), env }) });
  const start = timeOf(empty);
  /**
   * @param {string} part
   * @param {(run: import("./measure.js").Run) => number} figureOf
   */
  const show = (part, figureOf) =>
    line(
      `  ${part}`,
      [idle, retire, restore, many].map((runs) => median(runs.map(figureOf)).toFixed(1)),
    );
  line("milliseconds", ["idle", "retire", "restore", "10,000"]);
  show("an empty Node executable", () => start);
  show("code cache, modules and exit", ({ elapsed, clocked }) => clocked.reduce((a, b) => a - b, elapsed - start));
  for (const [number, part] of CLOCKED.entries()) show(part, ({ clocked }) => clocked[number] ?? Number.NaN);
  show("in all", ({ elapsed }) => elapsed);
}
