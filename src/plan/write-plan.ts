import type { Kind } from "../../journal/manifest.js";
import { groupBy } from "../base/group.js";
import { isUnitName } from "../base/names.js";
import { CRON_PREFIX } from "../jobs/cron/commands.js";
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
 * A plan as JSON data. Targets that name one thing become one entry with all their pins. The optional
 * keys are written only if they say something.
 */
export function planDocument(plan: Plan): object {
  const { description, targets, lines, cronLines, jobs, masks, successors, keepSchedule, guards, data, settle } =
    withoutRepeats(plan);
  const merged = [...groupBy(targets, ({ what }) => what)];
  const sections = (Object.keys(SECTIONS) as Kind[]).map((kind) => [
    SECTIONS[kind],
    merged.filter(([, same]) => same[0]?.kind === kind).map(([what, same]) => entryOf(what, same)),
  ]);
  const byOld = [...groupBy(successors, ({ old }) => old)].map(([old, all]) => [
    old,
    all.length === 1 ? (all[0]?.at ?? all[0]?.new) : all.map((one) => one.at ?? one.new),
  ]);
  return {
    schemaVersion: PLAN_VERSION,
    ...(description !== null && { description }),
    ...Object.fromEntries(sections),
    ...(lines.length > 0 && { lines: lines.map(({ path, selector }) => ({ path, ...selector })) }),
    ...(cronLines && { cronLines }),
    ...(jobs.length > 0 && { jobs: jobs.map((job) => job.slice(CRON_PREFIX.length)) }),
    ...(masks.length > 0 && { masks }),
    ...(successors.length > 0 && { successors: Object.fromEntries(byOld) }),
    ...(keepSchedule && { keepSchedule }),
    ...(guards.length > 0 && { guards }),
    ...(data.length > 0 && { data }),
    ...(plan.check !== null && { check: plan.check }),
    ...(plan.checkTimeout !== null && { checkTimeout: plan.checkTimeout }),
    ...(settle !== null && { settle }),
    ...(plan.keep !== null && { keep: plan.keep }),
    ...(plan.stopFirst && { stopFirst: true }),
  };
}
