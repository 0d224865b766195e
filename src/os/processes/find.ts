/** The search for the notifier's processes. One that is not `certain` is reported, and never signalled. */

import type { RootedPath } from "../../base/path.js";
import { elapsed } from "../clock.js";
import { PROCESS_SEARCH_DEADLINE_MS } from "../limits.js";
import { evidenceAgainst } from "./evidence.js";
import type { RetiredFiles } from "./retired-files.js";
import { hasOwnTable, isInGroup, membersOf, type ProcessId, processIds, statusOf } from "./table.js";

/** A process of the notifier: it executes the retired `path`, or was left in the control group of a stopped `unit`. */
export type Survivor = ProcessId & { readonly certain: boolean } & (
    | { readonly path: RootedPath }
    | { readonly unit: string; readonly group: string }
  );

export type ProcessSearch = { readonly found: Survivor[]; readonly unsearched: number };

function executing(files: RetiredFiles, pid: number): Survivor[] {
  // Read first: if the ID is reused meanwhile, the match then names a process that has ended.
  const status = statusOf(pid);
  const evidence = status && evidenceAgainst(files, status);
  return status === null || evidence === null ? [] : [{ pid, started: status.started, ...evidence }];
}

export function findExecuting(files: RetiredFiles, deadlineMs = PROCESS_SEARCH_DEADLINE_MS): ProcessSearch {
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
    return started !== undefined && isInGroup(pid, group) ? [{ pid, started, unit, group, certain: true }] : [];
  });
}

/** It has neither ended nor gone on to execute something else. */
export function isStill(files: RetiredFiles, survivor: Survivor): boolean {
  const { pid, started } = survivor;
  if ("path" in survivor)
    return executing(files, pid).some((now) => now.started === started && (now.certain || !survivor.certain));
  return isInGroup(pid, survivor.group) && statusOf(pid)?.started === started;
}
