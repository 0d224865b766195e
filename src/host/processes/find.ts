/**
 * Which processes execute a retired file. A path alone proves nothing, since a container may have another
 * file there, so each match also needs the process's file to be the very inode that is retired. In doubt,
 * a process is not the notifier's.
 */

import { ancestorsOf, lastPart, type RootedPath } from "../../base/path.js";
import { elapsed } from "../clock.js";
import { PROCESS_SEARCH_DEADLINE_MS } from "../limits.js";
import { isPresent, isSameFile, peekLink, peekNames } from "../peek.js";
import type { RetiredFiles } from "../retired-files.js";
import { scriptOf } from "./interpreters.js";
import { argumentsOf, hasOwnTable, isInGroup, membersOf, type ProcessId, processIds, statusOf } from "./table.js";

/** A process of the notifier: it executes the retired `path`, or was left in the control group of a stopped `unit`. */
export type Survivor = ProcessId & ({ readonly path: RootedPath } | { readonly unit: string; readonly group: string });

export type Search = { readonly found: Survivor[]; readonly unsearched: number };

const DELETED = " (deleted)";
/** Where bash and dash keep their script open. */
const SCRIPT_DESCRIPTORS = ["255", "10"];

/** The process has this root, and finds there what mothball finds, or else the same directory without it. */
function seesAlike(pid: number, place: string): boolean {
  const root = `/proc/${pid}/root`;
  const nearest = [place, ...ancestorsOf(place as RootedPath)].find((at) => isPresent(at) || isPresent(root + at));
  return isSameFile(root, "/") && (nearest === undefined || isSameFile(root + nearest, nearest));
}

/** The retired file behind a link of /proc. One that was deleted or upgraded while it ran counts as its path. */
function retiredBehind(files: RetiredFiles, pid: number, link: string, target: string): RootedPath | null {
  const path = files.at(target);
  if (path !== null && isSameFile(`/proc/${pid}/${link}`, target)) return path;
  if (!target.endsWith(DELETED)) return null;
  const gone = target.slice(0, -DELETED.length) as RootedPath;
  // A file that is really called "… (deleted)" is no earlier version of anything.
  if (isSameFile(`/proc/${pid}/${link}`, `/proc/${pid}/root${target}`)) return null;
  const earlier = files.at(gone) ?? (files.has(gone) && !files.isReplaced(gone) ? gone : null);
  return earlier !== null && seesAlike(pid, files.placeOf(earlier)) ? earlier : null;
}

/** A shell holds its script open, which tells which file it is even after a `cd`. */
function openScript(pid: number, script: string): { link: string; target: string } | undefined {
  const open = peekNames(`/proc/${pid}/fd`);
  return SCRIPT_DESCRIPTORS.filter((fd) => open.includes(fd))
    .map((fd) => ({ link: `fd/${fd}`, target: peekLink(`/proc/${pid}/fd/${fd}`) ?? "" }))
    .find(({ target }) => lastPart(target).replace(DELETED, "") === lastPart(script));
}

function retiredScript(files: RetiredFiles, pid: number, script: string): RootedPath | null {
  const open = openScript(pid, script);
  if (open !== undefined) return retiredBehind(files, pid, open.link, open.target);
  const directory = script.startsWith("/") ? "/" : peekLink(`/proc/${pid}/cwd`);
  const path = directory === null ? null : files.resolve(`${files.at(directory) ?? directory}/${script}`);
  if (path === null || !files.has(path) || files.isReplaced(path)) return null;
  return seesAlike(pid, files.placeOf(path)) ? path : null;
}

function executing(files: RetiredFiles, pid: number): Survivor[] {
  // Read first: if the ID is reused meanwhile, the match then names a process that has ended.
  const status = statusOf(pid);
  const executable = status && peekLink(`/proc/${pid}/exe`);
  if (status === null || executable === null) return [];
  const itself = retiredBehind(files, pid, "exe", executable);
  const script = itself ?? scriptOf(executable.replace(DELETED, ""), status.name, argumentsOf(pid));
  const path = itself ?? (script ? retiredScript(files, pid, script) : null);
  return path === null ? [] : [{ pid, started: status.started, path }];
}

export function findExecuting(files: RetiredFiles, deadlineMs = PROCESS_SEARCH_DEADLINE_MS): Search {
  const pids = hasOwnTable() ? processIds().filter((pid) => pid !== process.pid) : [];
  const end = elapsed() + deadlineMs;
  const found: Survivor[] = [];
  for (const [done, pid] of pids.entries()) {
    if (elapsed() >= end) return { found, unsearched: pids.length - done };
    found.push(...executing(files, pid));
  }
  return { found, unsearched: 0 };
}

export function findLeftIn(unit: string, group: string): Survivor[] {
  if (group === "" || !hasOwnTable()) return [];
  return membersOf(group).flatMap((pid) => {
    const started = pid === process.pid ? undefined : statusOf(pid)?.started;
    return started !== undefined && isInGroup(pid, group) ? [{ pid, started, unit, group }] : [];
  });
}

/** It has neither ended nor gone on to execute something else. */
export function isStill(files: RetiredFiles, survivor: Survivor): boolean {
  const { pid, started } = survivor;
  if ("path" in survivor) return executing(files, pid)[0]?.started === started;
  return isInGroup(pid, survivor.group) && statusOf(pid)?.started === started;
}
