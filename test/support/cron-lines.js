import { cronLinesOf, jobsOfRetired } from "#src/jobs/cron/lines";
import { machineOf } from "#src/jobs/machine";
import { Departing } from "#src/jobs/removal";

/** What `--cron-lines` would take. */
export function cronLinesOfRetired(root, departure) {
  const departing = new Departing(departure);
  const machine = machineOf(root, departing);
  return cronLinesOf(machine, [jobsOfRetired(machine, departing)]);
}
