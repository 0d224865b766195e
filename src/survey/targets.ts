/** What a plan's successors add to its targets. */

import { isUnitName } from "../base/names.js";
import { type CronTarget, isCronTarget } from "../base/units.js";
import type { Root } from "../disk/root.js";
import { isSharedPlace } from "../jobs/hooks/places.js";
import type { Plan, Successor } from "../plan/plan.js";
import { type Target, unpinned } from "../plan/target.js";

/** One whose OLD is a unit or a path. */
export type FileSuccessor = Successor & { readonly old: Target["what"] };

const ofFiles = ({ successors }: Plan): FileSuccessor[] =>
  successors.filter((one): one is FileSuccessor => !isCronTarget(one.old));

/** The successors whose OLD is not a file, but the lines that the plan takes from one. A shared file is never OLD whole. */
export function succeedingLines(plan: Plan): readonly FileSuccessor[] {
  const { targets, lines, successors } = plan;
  if (successors.length === 0) return [];
  const [named, selected] = [new Set(targets.map(({ what }) => what)), new Set<string>(lines.map(({ path }) => path))];
  return ofFiles(plan).filter(
    ({ old }) => !isUnitName(old) && (isSharedPlace(old) || (selected.has(old) && !named.has(old))),
  );
}

export function succeedingWhole(plan: Plan): readonly FileSuccessor[] {
  const inLines = new Set(succeedingLines(plan));
  return ofFiles(plan).filter((one) => !inLines.has(one));
}

/** Any other OLD is a target too. */
export function targetsOf(plan: Plan): readonly Target[] {
  const { targets, successors } = plan;
  if (successors.length === 0) return targets;
  const named = new Set(targets.map(({ what }) => what));
  const inLines = new Set(succeedingLines(plan).map(({ old }) => old));
  const olds = [...new Set(ofFiles(plan).map(({ old }) => old))].filter((old) => !named.has(old));
  return targets.concat(olds.map(unpinned)).filter(({ what }) => !inLines.has(what));
}

export function cronTargetsOf({ jobs, successors }: Plan): CronTarget[] {
  return [...new Set([...jobs, ...successors.map(({ old }) => old).filter(isCronTarget)])];
}

/** A target begins with `~/`, so no home was named, and no trouble in one may hold up the rest. */
export function meansEveryHome({ domain }: Root, plan: Plan): boolean {
  return domain.home === null && targetsOf(plan).some(({ what }) => what.startsWith("~/"));
}
