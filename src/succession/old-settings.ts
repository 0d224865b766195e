/** The last part of a survey: what each OLD leaves to its successors. It writes nothing. */

import { groupBy } from "../base/group.js";
import { isUnitName } from "../base/names.js";
import { type Outcome, ok, tryMap } from "../base/result.js";
import type { Predecessor } from "../base/units.js";
import type { Changes, Surveying } from "../changes/survey.js";
import { crossOver } from "./cross-over.js";
import { warnOfDoubles } from "./doubles.js";
import type { Edit, Packaging } from "./edits.js";
import { OldFiles } from "./old-file.js";
import { OldUnits } from "./old-unit.js";
import { withRenaming } from "./renamed.js";

export type AllOldSettings = { readonly predecessors: readonly Predecessor[]; readonly edits: readonly Edit[] };

const isGoing = ({ standing }: Predecessor): boolean => standing === "enabled" || standing === "disabled";

/** A schedule is kept exactly, or not at all. Where it was in force, that is as an edit is. */
function keepSchedules(predecessors: readonly Predecessor[], edits: Edit[]): Predecessor[] {
  const timers = predecessors.filter((one) => isGoing(one) && one.successor.endsWith(".timer"));
  const byOld = groupBy(timers, ({ old, audience }) => `${audience} ${old}`);
  return predecessors.map((one) => {
    const { old, audience, schedule, standing, home } = one;
    const heirs = byOld.get(`${audience} ${old}`) ?? [];
    if (schedule === null || !heirs.includes(one)) return one;
    const isAmbiguous = heirs.length > 1 && !isUnitName(old) && schedule.text.includes(", and ");
    const why =
      schedule.inexact ??
      (isAmbiguous ? "has jobs at different times, and nothing says which successor is for which" : null);
    if (why !== null && standing === "enabled")
      edits.push({
        problem: { is: "schedule-inexact", path: old, schedule: schedule.text, why },
        home,
        canStay: true,
        parks: null,
      });
    return { ...one, keepsSchedule: why === null };
  });
}

export function allOldSettings(surveying: Surveying, packaging: Packaging, changes: Changes): Outcome<AllOldSettings> {
  if (changes.predecessors.length === 0) return ok({ predecessors: [], edits: [] });
  const [files, units] = [OldFiles.read(surveying, packaging, changes), new OldUnits(surveying, packaging, changes)];
  if (!files.ok) return files;
  const found = tryMap(changes.predecessors, (given) => {
    const seen = withRenaming(surveying.root, given);
    if (!seen.ok) return seen;
    const one = seen.value;
    return isUnitName(one.old) && isGoing(one) ? units.inherit(one, one.old) : files.value.withDeletion(one);
  });
  if (!found.ok) return found;
  const ofFiles = files.value.edits();
  if (!ofFiles.ok) return ofFiles;
  const edits = [...units.edits, ...ofFiles.value];
  const predecessors = surveying.plan.keepSchedule ? keepSchedules(found.value, edits) : found.value;
  warnOfDoubles(surveying, changes, units.commands);
  const crossed = crossOver(surveying, predecessors);
  return crossed.ok ? ok({ predecessors: crossed.value, edits }) : crossed;
}
