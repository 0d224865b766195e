/** What is said of the notifier's processes. */

import { isUp, type Snapshot } from "../../recovery/unit-snapshot.js";
import { type Goal, isNotifiers } from "../../recovery/units.js";
import type { Problem } from "../base/result.js";
import type { FoundProcesses, Sought } from "../os/processes/processes.js";

export type UnitsSeen = { readonly goal: Goal; readonly snapshot: Snapshot };

/** The processes of a unit that is still up are its own to take along, or are reported with it. */
export function groupsIn(allSeen: readonly UnitsSeen[]): Pick<Sought, "covered" | "stopped"> {
  const units = allSeen.flatMap(({ goal, snapshot }) =>
    [...goal.values()].filter(isNotifiers).flatMap(({ unit }) => snapshot.get(unit.name) ?? []),
  );
  return { covered: units.filter(isUp), stopped: units.filter((unit) => !isUp(unit)) };
}

export function stillRunning({ found, unsearched }: FoundProcesses): Problem[] {
  const problems = found.map((one): Problem => {
    const { pid, command, isCaller, certain } = one;
    return "path" in one
      ? { is: "still-running/process", pid, command, isCaller, path: one.path, certain }
      : { is: "still-running/left", pid, command, isCaller, unit: one.unit };
  });
  return unsearched === 0 ? problems : [...problems, { is: "still-running/unsearched", unsearched }];
}
