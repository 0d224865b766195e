import { QUERY_DEADLINE_MS } from "../../base/limits.js";
import { isTrigger } from "../../base/names.js";
import { fail, OK, type Outcome } from "../../base/result.js";
import type { Manager } from "../../base/units.js";
import { isUp, type LoadedUnit, loadedUnits } from "./loaded-units.js";
import { systemctl } from "./systemctl.js";

/** `systemctl stop` succeeds even when ExecStop failed or the unit had to be killed, so the units are asked afterwards. */
function stopTogether(manager: Manager, units: readonly LoadedUnit[]): Outcome<void> {
  if (units.length === 0) return OK;
  const names = units.map(({ name }) => name);
  // ExecStop and the SIGTERM after it each get the unit's timeout, and ordered units stop in turn.
  const deadline = units.reduce((sum, { stopTimeoutMs }) => sum + 2 * stopTimeoutMs, QUERY_DEADLINE_MS);
  // Without this mode, the stop would spread to everything that requires these units.
  const stopped = systemctl(manager, ["stop", "--job-mode=ignore-requirements"], names, deadline);
  const after = loadedUnits(manager, names);
  if (!stopped.ok && (!after.ok || after.value.some(isUp))) return fail({ is: "stop-failed", cause: stopped.error });
  if (!after.ok) return after;
  for (const unit of after.value) {
    const trouble = isUp(unit) ? `is still ${unit.activeState} after its stop` : unit.stopTrouble;
    if (trouble !== null) return fail({ is: "stop-failed/unit", unit: unit.name, trouble });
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
