/**
 * A step is whatever the COMMAND of `run` left running, unless that has left the session, as a daemon does. A step could
 * write over what a restore puts back, so it is ended first.
 */

import type { TransactionId } from "../../base/names.js";
import { fail, OK, type Outcome } from "../../base/result.js";
import type { Addon } from "../../disk/addon/addon.js";
import { waitUntil } from "../clock.js";
import { KILL_GRACE_MS, STEP_GRACE_MS } from "../limits.js";
import { SIGKILL, SIGTERM, signalIf } from "./signal.js";
import { ancestorsOfProcess, hasOwnTable, processIds, statusOf, variableOf } from "./table.js";

/** The kernel's PID_MAX_LIMIT. */
const LAST_ID = 4_194_304;
/** What `askChild` answers. */
const [REAPED, IN_SESSION] = [0, 1];

/** Looks again after each signal, since a step that ends leaves steps of its own. */
function endAll(find: () => readonly number[], send: (pid: number, signal: number) => unknown): Outcome<void> {
  let left: readonly number[] = [];
  for (const [signal, graceMs] of [
    [SIGTERM, STEP_GRACE_MS],
    [SIGKILL, KILL_GRACE_MS],
  ] as const) {
    const told = new Set<number>();
    waitUntil(graceMs, () => {
      left = find();
      for (const pid of left) if (!told.has(pid) && told.add(pid)) send(pid, signal);
      return left.length === 0;
    });
    if (left[0] === undefined) return OK;
  }
  return fail({ is: "still-running/step", pids: left });
}

/** Those in this session. Without /proc, the kernel is asked about every ID that there can be. */
export function childrenOf(addon: Addon): number[] {
  if (addon.askChild(0) < 0) return [];
  const ids = hasOwnTable() ? processIds() : new Int32Array(LAST_ID).map((_, at) => at + 1);
  const children: number[] = [];
  let anyEnded = false;
  for (const pid of ids) {
    const answer = addon.askChild(pid);
    if (answer === IN_SESSION) children.push(pid);
    anyEnded ||= answer === REAPED;
  }
  // One that has just ended may have forked since the IDs were listed.
  return anyEnded && children.length === 0 ? childrenOf(addon) : children;
}

/**
 * While mothball lives, each step becomes its child, whose ID stays its own until it is reaped. `inherited` are the
 * children of a shell that became mothball by `exec`, such as a `tee` of its output. They are no steps, and nor is
 * anything that is older than COMMAND.
 */
export function endOrphans(addon: Addon, inherited: readonly number[], commandStarted: number): Outcome<void> {
  const isStep = (pid: number): boolean =>
    !inherited.includes(pid) && (statusOf(pid)?.started ?? commandStarted) >= commandStarted;
  const send = (pid: number, signal: number): void => {
    try {
      process.kill(pid, signal);
    } catch {
      // It has become another user's, and is waited for all the same.
    }
  };
  return endAll(() => childrenOf(addon).filter(isStep), send);
}

/** COMMAND has this variable, with the ID of its session. By it, the steps of a mothball that was killed are known. */
export const stepVariable = (id: TransactionId): string => `MOTHBALL_RUN_${id}`;

function isMarked(id: TransactionId, pid: number): boolean {
  const session = variableOf(pid, stepVariable(id));
  return session !== undefined && Number(session) === statusOf(pid)?.session;
}

/** A step may call mothball, and the run is then still at work. */
export function isCalledByStep(id: TransactionId): boolean {
  return hasOwnTable() && [process.pid, ...ancestorsOfProcess(process.pid)].some((pid) => isMarked(id, pid));
}

export function endMarked(addon: Addon, id: TransactionId): Outcome<void> {
  return endAll(
    () => (hasOwnTable() ? processIds().filter((pid) => isMarked(id, pid)) : []),
    (pid, signal) => signalIf(addon, pid, signal, () => isMarked(id, pid)),
  );
}

/** A daemon has left the session, but still has the variable. */
export function endStartedBy(addon: Addon, id: TransactionId, pids: readonly number[]): Outcome<void> {
  const spared = [process.pid, ...ancestorsOfProcess(process.pid)];
  const isMeant = (pid: number): boolean => !spared.includes(pid) && variableOf(pid, stepVariable(id)) !== undefined;
  return endAll(
    () => [...new Set(pids)].filter(isMeant),
    (pid, signal) => signalIf(addon, pid, signal, () => isMeant(pid)),
  );
}
