import { MAX_ENTRIES } from "../base/limits.js";
import { fail, type Outcome, ok, tryMap } from "../base/result.js";
import type { IfRunning } from "../base/units.js";
import type { IfModified } from "../changes/survey.js";
import type { Root } from "../disk/root.js";
import type { Wanted } from "../engine/retire/scope.js";
import { loadDefaultPlan } from "../plan/load-plan.js";
import { EMPTY_PLAN, joinPlans, type Plan, parseGuard, parseMask, parseSuccessor } from "../plan/plan.js";
import type { Caller } from "./action.js";
import { type Given, parseCheck, parseKeep, parseName, parseSeconds, parseTargets } from "./operands.js";

export function parsePlanFlags(given: Given): Outcome<Plan> {
  const targets = parseTargets(given.operands.slice(1));
  if (!targets.ok) return targets;
  const masks = tryMap(given.repeated.get("mask") ?? [], parseMask);
  if (!masks.ok) return masks;
  const successors = tryMap(given.repeated.get("successor") ?? [], parseSuccessor);
  if (!successors.ok) return successors;
  const guards = tryMap(given.repeated.get("guard") ?? [], (text) => parseGuard("--guard", text));
  if (!guards.ok) return guards;
  const data = tryMap(given.repeated.get("data") ?? [], (text) => parseGuard("--data", text));
  if (!data.ok) return data;
  const settle = parseSeconds(given, "settle");
  if (!settle.ok) return settle;
  const check = parseCheck(given);
  if (!check.ok) return check;
  const keep = parseKeep(given);
  if (!keep.ok) return keep;
  const cronLines = given.flags.has("cron-lines");
  return ok({
    ...EMPTY_PLAN,
    ...targets.value,
    ...check.value,
    keepSchedule: given.flags.has("keep-schedule"),
    cronLines,
    masks: masks.value,
    successors: successors.value,
    guards: guards.value,
    data: data.value,
    settle: settle.value,
    keep: keep.value,
    stopFirst: given.flags.has("stop-first"),
  });
}

/** What the command line says of a retirement. Without `readPlan`, no plan file is opened. */
export function parseRetirement(
  given: Given,
  caller: Caller,
  fallback: IfModified,
  readPlan: boolean,
): Outcome<Wanted> {
  const name = parseName(given, given.operands[0] ?? "");
  if (!name.ok) return name;
  const named = parsePlanFlags(given);
  if (!named.ok) return named;
  const file = given.flags.get("plan");
  const plan = file === undefined || !readPlan ? ok(null) : caller.loadPlan(file);
  if (!plan.ok) return plan;
  const joined = joinPlans(named.value, plan.value ?? EMPTY_PLAN);
  if (!joined.ok) return joined;
  const { targets, jobs, masks, successors, guards, data } = joined.value;
  if (targets.length + jobs.length > MAX_ENTRIES) return fail({ is: "limit-exceeded/targets" });
  const isDefault = plan.value === null && targets.length + jobs.length === 0;
  const withDefault = (root: Root): Outcome<Plan> => {
    const stored = loadDefaultPlan(root, name.value);
    if (stored.ok) return joinPlans(joined.value, stored.value);
    // A mask, a successor, a guard or data is something to do by itself.
    return stored.error.is === "plan-not-found/default" &&
      masks.length + successors.length + guards.length + data.length > 0
      ? joined
      : stored;
  };
  return ok({
    name: name.value,
    plan: isDefault ? withDefault : () => joined,
    given: joined.value,
    ifModified: (given.flags.get("if-modified") as IfModified | undefined) ?? fallback,
    ifRunning:
      (given.flags.get("if-running") as IfRunning | undefined) ??
      (given.command === "retire-notifier" ? "end" : "end-at-seal"),
  });
}
