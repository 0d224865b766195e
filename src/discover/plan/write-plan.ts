import type { Kind } from "../../../journal/manifest.js";
import { groupBy } from "../../base/group.js";
import { isUnitName } from "../../base/names.js";
import { type Plan, withoutRepeats } from "./plan.js";
import { PLAN_VERSION, SECTIONS } from "./read-plan.js";
import type { Target } from "./target.js";

function entryOf(what: Target["what"], same: readonly Target[]): string | object {
  const digests = [...new Set(same.flatMap((target) => target.digests))];
  const links = [...new Set(same.flatMap((target) => target.linkTargets))];
  if (digests.length + links.length === 0) return what;
  return {
    [isUnitName(what) ? "name" : "path"]: what,
    ...(links.length > 0 && { target: links.length === 1 ? links[0] : links }),
    ...(digests.length > 0 && { sha256: digests }),
  };
}

/**
 * A plan as JSON data. Targets that name one thing become one entry with all their pins. The keys
 * that an older mothball would refuse are written only if they say something.
 */
export function planDocument(plan: Plan): object {
  const { description, targets, lines, cronLines, masks, successors } = withoutRepeats(plan);
  const merged = [...groupBy(targets, ({ what }) => what)];
  const sections = (Object.keys(SECTIONS) as Kind[]).map((kind) => [
    SECTIONS[kind],
    merged.filter(([, same]) => same[0]?.kind === kind).map(([what, same]) => entryOf(what, same)),
  ]);
  return {
    schemaVersion: PLAN_VERSION,
    ...(description !== null && { description }),
    ...Object.fromEntries(sections),
    ...(lines.length > 0 && { lines: lines.map(({ path, selector }) => ({ path, ...selector })) }),
    ...(cronLines && { cronLines }),
    ...(masks.length > 0 && { masks }),
    ...(successors.length > 0 && { successors: Object.fromEntries(successors.map((one) => [one.old, one.new])) }),
  };
}
