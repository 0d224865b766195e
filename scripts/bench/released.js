/** The work that the release's own benchmark timed, done by the release and by this build in turns. */
import { copyFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { executable, fail, tool } from "../project.js";
import { buildRelease, canHaveRelease, RELEASE, releasedExecutable } from "../released.js";
import { plant, SAMPLE } from "../sample.js";
import { peakMemory, ratio, row, takeTurns, work } from "./measure.js";
import { newRoot, RETIRE, rootWithFiles, rootWithHistory } from "./roots.js";

/** @typedef {(...args: string[]) => import("./measure.js").Command} Caller */

/** Where a copy lies in the page cache moves its start by a millisecond or two, so each build has several. */
const COPIES = 4;

/**
 * Calls the next copy of an executable each time.
 * @param {string} name
 * @param {string} original
 * @returns {Caller}
 */
function callerOf(name, original) {
  for (let copy = 0; copy < COPIES; copy++) copyFileSync(original, join(work, `${name}${copy}`));
  let calls = 0;
  // Two calls a copy, since retirements and restores alternate.
  return (...args) => ({ argv: [join(work, `${name}${(calls++ >> 1) % COPIES}`), "--root", ...args] });
}

/**
 * Times a retirement and its restore in the root that `prepare` gives.
 * @param {{ before: Caller, now: Caller }} builds
 * @param {string} what
 * @param {number} rounds
 * @param {() => string} prepare
 * @param {readonly string[]} retire
 */
function thereAndBack({ before, now }, what, rounds, prepare, retire) {
  let root = "";
  /** @param {Caller} build */
  const there = (build) => () => {
    root = prepare();
    return build(root, ...retire);
  };
  const runs = takeTurns(rounds, {
    retireBefore: there(before),
    restoreBefore: () => before(root, "restore", "old"),
    retire: there(now),
    restore: () => now(root, "restore", "old"),
  });
  ratio(`retire ${what} / the release`, runs.retire, runs.retireBefore, 1);
  ratio(`restore ${what} / the release`, runs.restore, runs.restoreBefore, 1);
}

/**
 * The same, and their memory, in one root whose records are cleared each time.
 * @param {{ before: Caller, now: Caller }} builds
 * @param {string} what
 * @param {number} rounds
 * @param {string} root
 * @param {readonly string[]} targets
 */
function large(builds, what, rounds, root, targets) {
  const retire = ["retire-notifier", "old", ...targets];
  const cleared = () => {
    rmSync(`${root}/var/lib/mothball`, { recursive: true, force: true });
    return root;
  };
  thereAndBack(builds, what, rounds, cleared, retire);
  const [before = [], now = []] = [builds.before, builds.now].map((build) => [
    peakMemory(build(cleared(), ...retire)),
    peakMemory(build(root, "restore", "old")),
  ]);
  for (const [at, verb] of ["retire", "restore"].entries()) {
    const [ours = Number.NaN, theirs = Number.NaN] = [now[at], before[at]];
    row(`${verb} ${what}, memory / the release`, ours / theirs, 1, `${ours.toFixed(0)} MB / ${theirs.toFixed(0)} MB`);
  }
}

export function released() {
  if (!canHaveRelease()) fail(`this part needs the commit ${RELEASE} in git's history.`);
  buildRelease();
  const builds = { before: callerOf("before", releasedExecutable), now: callerOf("now", executable) };
  thereAndBack(builds, "five entries", 101, () => newRoot(SAMPLE), RETIRE);

  const used = rootWithHistory(1000);
  plant(used, SAMPLE);
  thereAndBack(builds, "five, after 1,000 transactions", 51, () => used, RETIRE);
  const idle = takeTurns(101, { before: () => builds.before(used, "recover"), now: () => builds.now(used, "recover") });
  ratio("idle recover after 1,000 transactions / the release", idle.now, idle.before, 1);

  const [fewer, more] = [rootWithFiles(1e4), rootWithFiles(1e5)];
  large(builds, "10,000 files", 21, fewer, ["--plan", `${fewer}.json`]);
  large(builds, "100,000 files", 3, more, ["--plan", `${more}.json`]);

  const root = newRoot({ "/opt/large": "" });
  tool("dd", ["if=/dev/urandom", `of=${root}/opt/large`, "bs=1M", "count=1024", "status=none"]);
  large(builds, "1 GiB", 3, root, ["/opt/large"]);
}
