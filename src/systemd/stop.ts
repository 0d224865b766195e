import type { Manager } from "../../journal/manifest.js";
import { QUERY_DEADLINE_MS } from "../base/limits.js";
import { isTrigger } from "../base/names.js";
import { failed, type Outcome } from "../base/problem.js";
import { OK } from "../base/result.js";
import { isUp, type LoadedUnit, loadedUnits } from "./loaded-units.js";
import { systemctl } from "./systemctl.js";

function stopFailed(message: string): Outcome<never> {
  return failed({
    code: "stop-failed",
    message,
    advice: "Find out why with systemctl status, or stop it by hand, and try again",
  });
}

/** `systemctl stop` succeeds even when ExecStop failed or the unit had to be killed, so the units are asked afterwards. */
function stopTogether(manager: Manager, units: readonly LoadedUnit[]): Outcome<void> {
  if (units.length === 0) return OK;
  const names = units.map(({ name }) => name);
  // ExecStop and the SIGTERM after it each get the unit's timeout, and ordered units stop in turn.
  const deadline = units.reduce((sum, { stopTimeoutMs }) => sum + 2 * stopTimeoutMs, QUERY_DEADLINE_MS);
  // Without this mode, the stop would spread to everything that requires these units.
  const stopped = systemctl(manager, ["stop", "--job-mode=ignore-requirements"], names, deadline);
  const after = loadedUnits(manager, names);
  if (!after.ok) return stopped.ok ? after : stopFailed(stopped.error.message);
  for (const unit of after.value) {
    if (isUp(unit))
      return stopFailed(
        stopped.ok ? `${unit.name} is still ${unit.activeState} after its stop.` : stopped.error.message,
      );
    if (unit.stopTrouble !== null) return stopFailed(`${unit.name} ${unit.stopTrouble}.`);
  }
  return OK;
}

/** Triggers go first, and the list is then read again: a timer may have fired in between. */
export function stopUnits(manager: Manager, ours: () => Outcome<LoadedUnit[]>): Outcome<void> {
  for (const chosen of [({ name }: LoadedUnit) => isTrigger(name), () => true]) {
    const units = ours();
    if (!units.ok) return units;
    const up = units.value.filter(isUp);
    if (up.length === 0) break;
    const stopped = stopTogether(manager, up.filter(chosen));
    if (!stopped.ok) return stopped;
  }
  return OK;
}
