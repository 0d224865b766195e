import { cronLinesOf, jobsOfRetired } from "#src/jobs/cron/lines";
import { machineOf } from "#src/jobs/machine";
import { RemovedPaths } from "#src/jobs/removal";

/** What `--cron-lines` would take. */
export function cronLinesOfRetired(root, removal) {
  const removed = new RemovedPaths(removal);
  const machine = machineOf(root, removed);
  return cronLinesOf(machine, [jobsOfRetired(machine, removed)]);
}
