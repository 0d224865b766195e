import { cronLinesOf, jobsOfRetired } from "#src/jobs/cron-lines";
import { Departing } from "#src/jobs/departure";
import { machineOf } from "#src/jobs/machine";

/** What `--cron-lines` would take. */
export function cronLinesOfRetired(root, departure) {
  const departing = new Departing(departure);
  const machine = machineOf(root, departing);
  return cronLinesOf(machine, [jobsOfRetired(machine, departing)]);
}
