/** The notifier's processes that no unit's stop took with it: reporting them, and ending them if that was asked for. */
import type { Problem, Warnings } from "../base/result.js";
import type { Addon } from "../disk/addon/addon.js";
import { MAX_STOP_ROUNDS } from "./limits.js";
import { callersAmong, endProcesses } from "./processes/end.js";
import { findExecuting, findLeftIn, isStill, type Search, type Survivor } from "./processes/find.js";
import { argumentsOf, isAlive, isInGroup } from "./processes/table.js";
import type { RetiredFiles } from "./retired-files.js";

/** Enough of a command line to know it by. */
const COMMAND_CHARACTERS = 200;

type Group = { readonly name: string; readonly controlGroup: string };

/** Processes in `covered` units are accounted for with their unit. All that are in `stopped` ones are left over. */
export type Units = { readonly covered: readonly Group[]; readonly stopped: readonly Group[] };

function commandOf(pid: number): string {
  return argumentsOf(pid).join(" ").slice(0, COMMAND_CHARACTERS);
}

/** `executing` may be from a moment ago. */
export function survivorsOf(files: RetiredFiles, executing: Search, { covered, stopped }: Units): Search {
  const left = stopped.flatMap(({ name, controlGroup }) => findLeftIn(name, controlGroup));
  const all = [...executing.found.filter((one) => isStill(files, one)), ...left];
  const loose = all.filter(({ pid }) => !covered.some(({ controlGroup }) => isInGroup(pid, controlGroup)));
  return { ...executing, found: [...new Map(loose.map((one) => [one.pid, one])).values()] };
}

export function stillRunning({ found, unsearched }: Search): Problem[] {
  const callers = callersAmong(found);
  const problems = found.map((one): Problem => {
    const process = { pid: one.pid, command: commandOf(one.pid), isCaller: callers.includes(one) };
    return "path" in one
      ? { is: "still-running/process", ...process, path: one.path }
      : { is: "still-running/left", ...process, unit: one.unit };
  });
  return unsearched === 0 ? problems : [...problems, { is: "still-running/unsearched", unsearched }];
}

/** For a preview of `endSurvivors`. */
export function announceEnding(warnings: Warnings, search: Search): Search {
  const callers = callersAmong(search.found);
  for (const { pid } of search.found.filter((one) => !callers.includes(one)))
    warnings.note({ is: "process-ended/preview", pid, command: commandOf(pid) });
  return { ...search, found: callers };
}

/** Searches again after each round, since a process may fork as it ends. Gives what is left. */
export function endSurvivors(
  addon: Addon,
  warnings: Warnings,
  files: RetiredFiles,
  first: Search,
  units: Units,
): Search {
  const tried = new Set<number>();
  let search = first;
  for (let round = 0; round < MAX_STOP_ROUNDS; round++) {
    const callers = callersAmong(search.found);
    const doomed = search.found.filter((one) => !callers.includes(one) && !tried.has(one.pid));
    if (doomed.length === 0) break;
    const commands = new Map(doomed.map((one): [Survivor, string] => [one, commandOf(one.pid)]));
    endProcesses(addon, files, doomed);
    for (const [{ pid, started }, command] of commands) {
      if (isAlive({ pid, started })) tried.add(pid);
      else warnings.note({ is: "process-ended", pid, command });
    }
    search = survivorsOf(files, findExecuting(files), units);
  }
  return search;
}
