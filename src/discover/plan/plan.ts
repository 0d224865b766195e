/** All that is asked of a retirement, whether by a plan file, the command line, or both. */

import { isTemplate, isUnitName, type UnitName } from "../../base/names.js";
import { fail, type Outcome, ok } from "../../base/result.js";
import { parseTarget, type Target, type TargetPath, unpinned } from "./target.js";

/** Each text is one line, and not blank. Only `contains` may have blanks at an end. */
export type Selector =
  { readonly equals: string } | { readonly contains: string } | { readonly from: string; readonly to: string };

export type LineTarget = { readonly path: TargetPath; readonly selector: Selector };

/** Neither is a template. */
export type Successor = { readonly old: Target["what"]; readonly new: UnitName };

export type Plan = {
  readonly description: string | null;
  readonly targets: readonly Target[];
  readonly lines: readonly LineTarget[];
  readonly cronLines: boolean;
  readonly masks: readonly UnitName[];
  readonly successors: readonly Successor[];
};

export const EMPTY_PLAN: Plan = {
  description: null,
  targets: [],
  lines: [],
  cronLines: false,
  masks: [],
  successors: [],
};

export function parseMask(text: string): Outcome<UnitName> {
  return isUnitName(text) ? ok(text) : fail({ is: "usage/unit", flag: "--mask", text: text.slice(0, 200) });
}

/** A path may hold `=`, and a unit name cannot. */
export function parseSuccessor(text: string): Outcome<Successor> {
  const equals = text.lastIndexOf("=");
  if (equals < 0) return fail({ is: "usage/successor", text: text.slice(0, 200) });
  const old = parseTarget(text.slice(0, equals));
  if (!old.ok) return old;
  const unit = text.slice(equals + 1);
  if (!isUnitName(unit)) return fail({ is: "usage/unit", flag: "--successor", text: unit.slice(0, 200) });
  const successor = { old: old.value.what, new: unit };
  const flaw = flawIn({ masks: [], successors: [successor] });
  return flaw === null ? ok(successor) : fail({ is: "usage/handover", why: flaw.why });
}

/** The first successor that could not be handed over to, by its position. */
export function flawIn({
  masks,
  successors,
}: Pick<Plan, "masks" | "successors">): { readonly at: number; readonly why: string } | null {
  const masked = new Set(masks);
  const earlier = new Map<string, UnitName>();
  for (const [at, { old, new: unit }] of successors.entries()) {
    const template = [old, unit].find((name) => isUnitName(name) && isTemplate(name));
    if (template !== undefined) return { at, why: `${template} is a template; name each instance instead` };
    if (masked.has(unit)) return { at, why: `${unit} cannot be both a successor and masked` };
    const other = earlier.get(old) ?? unit;
    if (other !== unit) return { at, why: `${old} has two successors, ${other} and ${unit}` };
    earlier.set(old, unit);
  }
  return null;
}

function distinct<T>(items: readonly T[]): T[] {
  return [...new Map(items.map((item) => [JSON.stringify(item), item])).values()];
}

/** Targets may repeat: their pins add up. */
export function withoutRepeats(plan: Plan): Plan {
  return { ...plan, lines: distinct(plan.lines), masks: distinct(plan.masks), successors: distinct(plan.successors) };
}

export function joinPlans(first: Plan, second: Plan): Outcome<Plan> {
  const joined = withoutRepeats({
    description: first.description ?? second.description,
    targets: first.targets.concat(second.targets),
    lines: first.lines.concat(second.lines),
    cronLines: first.cronLines || second.cronLines,
    masks: first.masks.concat(second.masks),
    successors: first.successors.concat(second.successors),
  });
  const flaw = flawIn(joined);
  return flaw === null ? ok(joined) : fail({ is: "usage/handover", why: flaw.why });
}

/** The OLD of a successor is a target too. */
export function targetsOf({ targets, successors }: Plan): readonly Target[] {
  if (successors.length === 0) return targets;
  const named = new Set(targets.map(({ what }) => what));
  return targets.concat(successors.filter(({ old }) => !named.has(old)).map(({ old }) => unpinned(old)));
}
