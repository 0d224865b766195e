/** Whether a successor that was started has really come up. */

import type { UnitName } from "../../base/names.js";
import { fail, OK, type Outcome } from "../../base/result.js";
import { STAY_UP_MS } from "../limits.js";
import { sleep } from "../terminal.js";
import { type LoadedUnit, loadedUnits } from "./loaded-units.js";
import type { Connection } from "./systemctl.js";

/** A job is done when it has not failed. Anything else must be up, and in the run that was started. */
function whyNotUp(unit: LoadedUnit, first: LoadedUnit | undefined, waited: boolean): string | null {
  if (!waited && unit.hasJob) return null;
  if (unit.isOneshot) return unit.activeState === "failed" ? "failed" : null;
  if (unit.activeState !== "active" && unit.activeState !== "reloading")
    return `is ${unit.activeState} after its start`;
  return waited && first !== undefined && first.invocation !== unit.invocation ? "keeps being restarted" : null;
}

/** `systemctl start` succeeds for a program that exits at once, and for a unit whose condition fails. */
export function seeUp(connection: Connection, names: readonly UnitName[], waited: boolean): Outcome<void> {
  let first: readonly LoadedUnit[] = [];
  for (const pauseMs of [0, STAY_UP_MS]) {
    sleep(pauseMs);
    const shown = loadedUnits(connection, names);
    if (!shown.ok) return shown;
    for (const unit of shown.value) {
      const trouble = whyNotUp(
        unit,
        first.find(({ name }) => name === unit.name),
        waited,
      );
      if (trouble !== null) return fail({ is: "successor-failed/unit", unit: unit.name, trouble });
    }
    first = shown.value;
    if (!first.some(({ name, isOneshot }) => name.endsWith(".service") && !isOneshot)) break;
  }
  return OK;
}
