import { DEFAULT_JOB_DEADLINE_MS, QUERY_DEADLINE_MS } from "../../base/limits.js";
import { isTrigger, isUnitName, type UnitName } from "../../base/names.js";
import { OK, type Outcome, ok, type Warnings } from "../../base/result.js";
import type { Manager } from "../../base/units.js";
import { show, systemctl } from "./systemctl.js";

/** The targets that a boot is on its way to. They were planned while the links were parked. */
function bootTargets(): Outcome<UnitName[]> {
  const jobs = systemctl("system", ["list-jobs", "--no-legend", "--plain", "--full"], []);
  if (!jobs.ok) return jobs;
  return ok(
    [...jobs.value.matchAll(/^\s*\d+\s+(\S+\.target)\s+start\s/gm)].map((match) => match[1]).filter(isUnitName),
  );
}

/**
 * A unit that will not start is a warning: its files are back, and recovery could do no better.
 * During boot nothing is waited for, since those units are ordered after the one that runs mothball.
 * Nor is a unit whose stop has just hung (`wait` false).
 */
export function startUnits(
  manager: Manager,
  names: readonly UnitName[],
  wait: boolean,
  warnings: Warnings,
): Outcome<void> {
  const shown = show(manager, ["SystemState"], []);
  if (!shown.ok) return shown;
  const state = shown.value[0]?.get("SystemState");
  const targets = manager === "system" && state === "initializing" ? bootTargets() : ok([]);
  if (!targets.ok) return targets;
  const blocking = wait && state !== "initializing" && state !== "starting";
  // A socket refuses to start once its service is running.
  for (const group of [names.filter(isTrigger), names.filter((name) => !isTrigger(name)), targets.value]) {
    if (group.length === 0) continue;
    const started = systemctl(
      manager,
      blocking ? ["start"] : ["start", "--no-block"],
      group,
      DEFAULT_JOB_DEADLINE_MS + QUERY_DEADLINE_MS,
    );
    if (!started.ok) warnings.warn({ is: "start-failed", cause: started.error });
  }
  return OK;
}
