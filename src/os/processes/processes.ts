/** The notifier's processes that no unit's stop takes with it: finding them, and ending them. */

import type { FileName, RootedPath } from "../../base/path.js";
import type { Recorded, Taken } from "../../base/units.js";
import type { Addon } from "../../disk/addon/addon.js";
import { MAX_ENDING_ROUNDS } from "../limits.js";
import { isPresent } from "../peek.js";
import { callersAmong, endProcesses } from "./end.js";
import { findExecuting, findLeftIn, type Survivor } from "./find.js";
import { RetiredFiles } from "./retired-files.js";
import { argumentsOf, isAlive, isInGroup, isWatcher, type ProcessId, statusOf, timeOf } from "./table.js";

/** Enough of a command line to know it by. */
const COMMAND_CHARACTERS = 200;

type UnitGroup = { readonly name: string; readonly controlGroup: string };

export type Sought = Pick<Taken, "parked"> & {
  /** Null while the files are in place. */
  readonly claim: FileName | null;
  /** Known for certain to execute the files, before they moved. */
  readonly proven: readonly ProcessId[];
  /** Processes in `covered` units are accounted for with their unit. All that are in `stopped` ones are left over. */
  readonly covered: readonly UnitGroup[];
  readonly stopped: readonly UnitGroup[];
  /** Only those that have started since then, in milliseconds since 1970. */
  readonly since?: number;
  readonly only?: (one: FoundProcess) => boolean;
};

/** One that `isOlder` began before this process. */
export type FoundProcess = Survivor & {
  readonly command: string;
  readonly isCaller: boolean;
  readonly isOlder: boolean;
};
export type FoundProcesses = { readonly found: readonly FoundProcess[]; readonly unsearched: number };

export interface Processes {
  find(sought: Sought): FoundProcesses;
  /** Ends those that `mayEnd`, and gives what is left. */
  end(sought: Sought): FoundProcesses & { readonly ended: readonly FoundProcess[] };
  /**
   * Those that run a replacement, or one of the `going` files of an installer. Call it before the files move back: while the
   * original is parked, whatever is at its path is the replacement.
   */
  replacing(
    recorded: Recorded,
    skipped: readonly RootedPath[],
    going: readonly RootedPath[],
    ends: boolean,
  ): ReturnType<Processes["end"]>;
  isAlive(process: ProcessId): boolean;
  isInGroup(pid: number, controlGroup: string): boolean;
}

export const mayEnd = ({ certain, isCaller }: FoundProcess): boolean => certain && !isCaller;

function find({ parked, claim, proven, covered, stopped, since = 0, only = () => true }: Sought): FoundProcesses {
  const executing =
    parked.length === 0 ? { found: [], unsearched: 0 } : findExecuting(new RetiredFiles(parked, claim, proven));
  const all = [...executing.found, ...stopped.flatMap(({ name, controlGroup }) => findLeftIn(name, controlGroup))];
  const isCovered = (pid: number): boolean =>
    isWatcher(pid) || covered.some(({ controlGroup }) => isInGroup(pid, controlGroup));
  const loose = all.filter(({ pid, started }) => !isCovered(pid) && !(timeOf(started + 1) < since));
  const distinct = [...new Map(loose.map((one) => [one.pid, one])).values()];
  const callers = new Set(callersAmong(distinct));
  const ownStart = statusOf(process.pid)?.started ?? 0;
  const found = distinct.map((one) => ({
    ...one,
    command: argumentsOf(one.pid).join(" ").slice(0, COMMAND_CHARACTERS),
    isCaller: callers.has(one),
    isOlder: one.started < ownStart,
  }));
  return { found: found.filter(only), unsearched: executing.unsearched };
}

function end(addon: Addon, sought: Sought): ReturnType<Processes["end"]> {
  const tried = new Map<number, FoundProcess>();
  let search = find(sought);
  for (let round = 0; round < MAX_ENDING_ROUNDS; round++) {
    const doomed = search.found.filter((one) => mayEnd(one) && !tried.has(one.pid));
    if (doomed.length === 0) break;
    endProcesses(addon, new RetiredFiles(sought.parked, sought.claim, sought.proven), doomed);
    for (const one of doomed) tried.set(one.pid, one);
    search = find(sought);
  }
  return { ...search, ended: [...tried.values()].filter((one) => !isAlive(one)) };
}

function replacingIn(
  { parked, claim, retiredAt }: Recorded,
  skipped: readonly RootedPath[],
  going: readonly RootedPath[],
): Sought {
  const [originals, staying] = [new RetiredFiles(parked, claim), new Set(skipped)];
  const vacated = parked.filter(({ path }) => !staying.has(path) && isPresent(originals.placeOf(path)));
  // Most interpreters show only their script's path. One that is older than the retirement runs the original.
  return {
    parked: [...vacated, ...going.map((path) => ({ path }))],
    claim: null,
    proven: [],
    covered: [],
    stopped: [],
    since: retiredAt ?? 0,
  };
}

export function realProcesses(addon: Addon): Processes {
  return {
    find,
    end: (sought) => end(addon, sought),
    replacing(recorded, skipped, going, ends) {
      const sought = replacingIn(recorded, skipped, going);
      return ends ? end(addon, sought) : { ...find(sought), ended: [] };
    },
    isAlive,
    isInGroup,
  };
}
