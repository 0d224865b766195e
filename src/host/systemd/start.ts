import { DEFAULT_JOB_DEADLINE_MS, QUERY_DEADLINE_MS } from "../../base/limits.js";
import { isTrigger, isUnitName, type UnitName } from "../../base/names.js";
import { type Outcome, ok, type Problem } from "../../base/result.js";
import { type LoadedUnit, loadedUnits, namesOf } from "./loaded-units.js";
import type { Connection } from "./systemctl.js";

/** While a manager starts up, nothing is waited for: those units may be ordered after the one that runs mothball. */
export type Stage = "early-boot" | "starting" | "up";

/** Asked about along with other units, it mostly saves a call for the stage. */
export const DEFAULT_TARGET = "default.target" as UnitName;

export function stageOf(connection: Connection, shown: readonly LoadedUnit[]): Outcome<Stage> {
  const goal = shown.find(({ names }) => names.includes(DEFAULT_TARGET));
  if (
    goal?.activeState === "active" &&
    !goal.hasJob &&
    !shown.some(({ hasJob }) => hasJob) &&
    !mayBeCalledFromUnit(connection)
  )
    return ok("up");
  const asked = connection.show(["SystemState"], []);
  if (!asked.ok) return asked;
  const state = asked.value[0]?.get("SystemState");
  if (state === "initializing" && connection.manager === "system") return ok("early-boot");
  return ok(state === "initializing" || state === "starting" ? "starting" : "up");
}

/** A unit such as cloud-init's last may still be starting after the default target is reached, and may be the caller. */
function mayBeCalledFromUnit({ manager }: Connection): boolean {
  return manager === "system" && process.env.INVOCATION_ID !== undefined;
}

/** The targets that a boot is on its way to, which were planned while the links were parked. Passive ones come with them. */
export function bootTargets(connection: Connection): Outcome<UnitName[]> {
  const jobs = connection.ask(["list-jobs", "--no-legend", "--plain", "--full"], []);
  if (!jobs.ok) return jobs;
  const names = [...jobs.value.matchAll(/^\s*\d+\s+(\S+\.target)\s+start\s/gm)].map((match) => match[1]);
  const targets = loadedUnits(connection, names.filter(isUnitName));
  return targets.ok ? ok(namesOf(targets.value.filter(({ mayStart }) => mayStart))) : targets;
}

/** Gives the failures. */
export function startUnits(
  connection: Connection,
  verb: "start" | "try-restart",
  names: readonly UnitName[],
  wait: boolean,
): Problem[] {
  const deadlineMs = DEFAULT_JOB_DEADLINE_MS + QUERY_DEADLINE_MS;
  // A socket refuses to start once its service is running.
  return [names.filter(isTrigger), names.filter((name) => !isTrigger(name))].flatMap((group) => {
    if (group.length === 0) return [];
    const started = connection.ask(wait ? [verb] : [verb, "--no-block"], [...new Set(group)], { deadlineMs });
    return started.ok ? [] : [started.error];
  });
}
