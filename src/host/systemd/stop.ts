import { QUERY_DEADLINE_MS } from "../../base/limits.js";
import { isTrigger } from "../../base/names.js";
import { fail, OK, type Outcome, ok, type Problem } from "../../base/result.js";
import { elapsed, waitUntil } from "../clock.js";
import { FRESH_INSPECTION_MS, MAX_STOP_ROUNDS } from "../limits.js";
import { type Inspection, isGenerated } from "./inspect.js";
import { isCaller, isOurs, isUp, type LoadedUnit, loadedUnits, namesOf } from "./loaded-units.js";
import type { Managers } from "./managers.js";
import type { Connection } from "./systemctl.js";

/** Without this mode, the stop would spread to everything that requires these units. */
const STOP = ["stop", "--job-mode=ignore-requirements"] as const;

/** ExecStop and the SIGTERM after it each get the unit's timeout, and ordered units stop in turn. */
function deadlineFor(units: readonly LoadedUnit[]): number {
  return units.reduce((sum, { stopTimeoutMs }) => sum + 2 * stopTimeoutMs, QUERY_DEADLINE_MS);
}

/**
 * What went wrong in this very stop. A job that SIGTERM ends is `failed` too, but that is a stop that worked, and a unit
 * that keeps failing to start carries the result of its last start.
 */
function troubleOf(before: LoadedUnit, after: LoadedUnit, tookMs: number): string | null {
  if (after.activeState !== "failed") return null;
  if (after.result === "timeout" && before.result !== "timeout" && tookMs >= before.stopTimeoutMs)
    return "did not stop within its timeout";
  return after.failedStopCommand === undefined ? null : `failed in its ${after.failedStopCommand}=`;
}

/** systemd has no stop that leaves these out. */
function reportHooks(managers: Managers, before: LoadedUnit, after: LoadedUnit): void {
  const hook = after.activeState === "failed" ? "OnFailure" : "OnSuccess";
  for (const started of isUp(after) ? [] : before.related[hook])
    managers.warn({ is: "stop-triggered", unit: before.name, hook, started });
}

export type Stopped = {
  /** Units that are still up. */
  readonly standing: readonly LoadedUnit[];
  readonly troubles: readonly { readonly unit: LoadedUnit; readonly problem: Problem }[];
};

/** `systemctl stop` succeeds even when ExecStop failed or the unit had to be killed, so the units are asked afterwards. */
export function stopTogether(
  managers: Managers,
  connection: Connection,
  units: readonly LoadedUnit[],
): Outcome<Stopped> {
  if (units.length === 0) return ok({ standing: [], troubles: [] });
  const began = elapsed();
  const stopped = connection.ask(STOP, namesOf(units), { deadlineMs: deadlineFor(units) });
  const tookMs = elapsed() - began;
  const shown = loadedUnits(connection, namesOf(units));
  if (!shown.ok) return stopped.ok ? shown : fail({ is: "stop-failed", cause: stopped.error });
  const troubles = units.flatMap((unit): Stopped["troubles"] => {
    const after = shown.value.find(({ name }) => name === unit.name);
    if (after === undefined) return [];
    if (isUp(unit)) reportHooks(managers, unit, after);
    if (isUp(after) && !stopped.ok) return [{ unit, problem: { is: "stop-failed", cause: stopped.error } }];
    const trouble = isUp(after) ? `is still ${after.activeState} after its stop` : troubleOf(unit, after, tookMs);
    return trouble === null ? [] : [{ unit, problem: { is: "stop-failed/unit", unit: unit.name, trouble } }];
  });
  return ok({ standing: shown.value.filter(isUp), troubles });
}

/** For the stops of a restore or a handover, which go on without a unit that must keep running, and say so. */
export function mayStop(
  managers: Managers,
  { manager }: Connection,
  unit: LoadedUnit,
  followers: readonly LoadedUnit[] = [],
): boolean {
  if ([unit, ...followers].some(isCaller)) managers.warn({ is: "still-running/caller", unit: unit.name, manager });
  else if (managers.access([unit.name], "stop", false) !== "act")
    managers.warn({ is: "still-running/unit", unit: unit.name, manager });
  else return true;
  return false;
}

/** Whatever starts units goes before what it starts. */
export function firstToStop(up: readonly LoadedUnit[]): LoadedUnit[] {
  const upholders = new Set(up.flatMap(({ related }) => related.UpheldBy));
  const isUpheld = ({ related }: LoadedUnit): boolean => up.some(({ name }) => related.UpheldBy.includes(name));
  const free = up.filter((unit) => !isUpheld(unit));
  const starters = free.filter(({ name }) => isTrigger(name) || upholders.has(name));
  return starters.length > 0 ? starters : [...up];
}

/** systemd stops these by itself, a moment later. Their `ExecStop` may need the files too. */
export function awaitFollowers(managers: Managers, connection: Connection, followers: readonly LoadedUnit[]): void {
  let now: readonly LoadedUnit[] = [];
  waitUntil(Math.min(deadlineFor(followers), connection.patienceMs), () => {
    const shown = loadedUnits(connection, namesOf(followers));
    now = shown.ok ? shown.value : [];
    return !now.some(({ hasJob, activeState }) => hasJob || activeState === "deactivating");
  });
  for (const after of now) reportHooks(managers, after, after);
}

/**
 * The usual notifier is a timer and an idle job. A timer stops at once and cannot fail at it, and naming the job in the
 * same call covers a timer that has just fired, so nothing is left to ask afterwards.
 */
function stoppedInOneCall(connection: Connection, ours: readonly LoadedUnit[]): boolean {
  const isPlain = (unit: LoadedUnit): boolean =>
    (!isUp(unit) || /\.(?:timer|path)$/.test(unit.name)) &&
    unit.related.OnFailure.length + unit.related.OnSuccess.length + unit.related.UpheldBy.length === 0;
  if (!ours.every(isPlain)) return false;
  const units = [...ours.filter(isUp), ...ours.filter((unit) => !isUp(unit) && unit.loadState === "loaded")];
  return connection.ask([...STOP, "--quiet"], namesOf(units), { deadlineMs: deadlineFor(units) }).ok;
}

/** Before the move. The list is read again after each round: a timer may have fired, or a stop set off another unit. */
export function stopOurs(managers: Managers, inspection: Inspection): Outcome<void> {
  const { connection, units, followers } = inspection;
  const left = new Set(namesOf([...inspection.spared, ...inspection.upheld]));
  const read = (): Outcome<readonly LoadedUnit[]> => {
    const shown = loadedUnits(connection, namesOf([...units, ...inspection.ours]));
    return shown.ok ? ok(shown.value.filter((unit) => isOurs(managers.setting.root, units, unit))) : shown;
  };
  let seen = elapsed() - inspection.time < FRESH_INSPECTION_MS ? ok(inspection.ours) : read();
  for (let round = 0; round < MAX_STOP_ROUNDS; round++) {
    if (!seen.ok) return seen;
    const ours = seen.value.filter(({ name }) => !left.has(name));
    const up = ours.filter(isUp);
    if (up.length === 0 || stoppedInOneCall(connection, ours)) break;
    const chosen = firstToStop(up);
    const stopped = stopTogether(managers, connection, chosen);
    if (!stopped.ok) return stopped;
    for (const { unit, problem } of stopped.value.troubles) {
      if (!isGenerated(unit)) return fail(problem);
      left.add(unit.name);
    }
    const startsOthers = ({ name, related }: LoadedUnit): boolean =>
      isTrigger(name) || related.OnFailure.length + related.OnSuccess.length > 0;
    if (chosen.length === up.length && !chosen.some(startsOthers)) break;
    seen = read();
  }
  if (followers.length > 0) awaitFollowers(managers, connection, followers);
  return OK;
}
