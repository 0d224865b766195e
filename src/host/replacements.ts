/** Processes that execute what a restore moves out of the way. They may be anybody's, so they are only reported. */

import type { RootedPath } from "../base/path.js";
import type { Problem } from "../base/result.js";
import { isPresent, peekText } from "./peek.js";
import { findExecuting, type Search } from "./processes/find.js";
import { isAlive } from "./processes/table.js";
import { RetiredFiles } from "./retired-files.js";
import type { Recorded } from "./services.js";
import { stillRunning } from "./survivors.js";

/** /proc counts in these on every architecture that Node supports. */
const TICK_MS = 10;

/** Call it before the files move: while the original is parked, whatever is at its path is the replacement. */
export function findReplacing({ parked, claim, retiredAt = 0 }: Recorded, skipped: readonly RootedPath[]): Search {
  const [originals, staying] = [new RetiredFiles(parked, claim), new Set(skipped)];
  const vacated = parked.filter(({ path }) => !staying.has(path) && isPresent(originals.placeOf(path)));
  if (vacated.length === 0) return { found: [], unsearched: 0 };
  const search = findExecuting(new RetiredFiles(vacated, null));
  // Most interpreters show only their script's path. One that is older than the retirement runs the original.
  const bootedAt = Date.now() - Number.parseFloat(peekText("/proc/uptime")) * 1000;
  return { ...search, found: search.found.filter(({ started }) => !(bootedAt + (started + 1) * TICK_MS < retiredAt)) };
}

export function stillReplacing(search: Search): Problem[] {
  return stillRunning({ ...search, found: search.found.filter(isAlive) }).map((problem) =>
    problem.is === "still-running/process" ? { ...problem, is: "still-running/replacement" } : problem,
  );
}
