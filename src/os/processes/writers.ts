/** The processes that have files open for writing, whoever's they are. */

import { fromBinary } from "../../base/bytes.js";
import type { UnitName } from "../../base/names.js";
import type { Addon } from "../../disk/addon/addon.js";
import type { FileId } from "../../disk/disk.js";
import { waitUntil } from "../clock.js";
import { PAUSE_DEADLINE_MS } from "../limits.js";
import { peekNames, peekText } from "../peek.js";
import { ancestorsOfProcess, hasOwnTable, processIds, serviceOfProcess } from "./table.js";

/** A regular file that a process has open for writing. */
export type OpenFile = {
  readonly pid: number;
  readonly id: FileId;
  /** As the kernel names it, whatever the root. */
  readonly path: string;
  /** It cannot read the file, which is then a log or the like, and no part of a store. */
  readonly onlyWrites: boolean;
};

export interface Writers {
  /** Those of all the processes that this user may look at. It is one pass over /proc. */
  openFiles(): readonly OpenFile[];
  /** The service that a process is in. */
  unitOf(pid: number): UnitName | null;
  /** The other processes of these services. */
  inUnits(names: readonly UnitName[]): number[];
  /** They go on when the result is disposed of, or this process dies. Its callers, and what may not be signalled, run on. */
  pause(pids: readonly number[]): Disposable;
}

function openFiles(addon: Addon): OpenFile[] {
  const listed = hasOwnTable() ? addon.openFiles() : "";
  return (typeof listed === "string" ? fromBinary(listed) : "").split("\0").flatMap((line) => {
    const [, pid, id, mode, path] = /^(\d+) (\S+) (\w+) (.*)$/s.exec(line) ?? [];
    return path === undefined ? [] : [{ pid: Number(pid), id: id as FileId, path, onlyWrites: mode === "w" }];
  });
}

/** A thread stops only once its present call has returned. */
function isStill(pid: number): boolean {
  return peekNames(`/proc/${pid}/task`).every(
    (task) => !/\) [RSD] [^)]*$/.test(peekText(`/proc/${pid}/task/${task}/stat`)),
  );
}

/** One that somebody else has stopped must stay so. */
function pause(addon: Addon, pids: readonly number[]): Disposable {
  const spared = pids.length === 0 ? [] : [1, process.pid, ...ancestorsOfProcess(process.pid)];
  const paused = [...new Set(pids)]
    .filter((pid) => !spared.includes(pid) && !isStill(pid))
    .map((pid) => ({ pid, ends: new Int32Array(2) }))
    .filter(({ pid, ends }) => addon.pauseProcess(pid, ends) === 0);
  waitUntil(PAUSE_DEADLINE_MS, () => paused.every(({ pid }) => isStill(pid)));
  return {
    [Symbol.dispose]() {
      for (const { ends } of paused.splice(0)) for (const end of ends) addon.close(end);
    },
  };
}

function inUnits(names: readonly UnitName[]): number[] {
  const all = names.length > 0 && hasOwnTable() ? processIds() : [];
  const meant = new Set<UnitName | null>(names);
  return all.filter((pid) => pid !== process.pid && meant.has(serviceOfProcess(pid)));
}

export function realWriters(addon: Addon): Writers {
  return { openFiles: () => openFiles(addon), unitOf: serviceOfProcess, inUnits, pause: (pids) => pause(addon, pids) };
}
