/** Where the time goes: clock.c, preloaded into the unchanged executable. */
import { join } from "node:path";
import { compiler } from "../addon.js";
import { at, tool } from "../project.js";
import { median, takeTurns, timeOf, work } from "./measure.js";
import { rootWithFiles } from "./roots.js";
import { fiveEntries, retireByPlan } from "./scratch.js";

/** In the order that clock.c writes them. */
const CLOCKED = ["loading the addon", "syncs", "other system calls", "JavaScript and hashing"];

/**
 * @param {string} heading
 * @param {readonly string[]} cells
 */
function line(heading, cells) {
  console.log(`${heading.padEnd(62)}${cells.map((cell) => cell.padStart(9)).join("")}`);
}

export function profile() {
  const clock = join(work, "clock.so");
  tool(compiler, ["-O2", "-shared", "-fPIC", "-o", clock, at("scripts/bench/clock.c"), "-ldl"]);
  const env = { LD_PRELOAD: clock };
  const { empty, retire, restore } = takeTurns(101, fiveEntries(env));
  const { many } = takeTurns(3, { many: () => ({ ...retireByPlan(rootWithFiles(1e4)), env }) });
  const start = timeOf(empty);
  /**
   * @param {string} part
   * @param {(run: import("./measure.js").Run) => number} figureOf
   */
  const show = (part, figureOf) =>
    line(
      `  ${part}`,
      [retire, restore, many].map((runs) => median(runs.map(figureOf)).toFixed(1)),
    );
  line("milliseconds", ["retire", "restore", "10,000"]);
  show("an empty Node executable", () => start);
  show("code cache, modules and exit", ({ elapsed, clocked }) => clocked.reduce((a, b) => a - b, elapsed - start));
  for (const [number, part] of CLOCKED.entries()) show(part, ({ clocked }) => clocked[number] ?? Number.NaN);
  show("in all", ({ elapsed }) => elapsed);
}
