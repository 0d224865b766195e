import { MAX_ENTRIES } from "../base/limits.js";
import { fail, type Outcome, ok } from "../base/result.js";
import type { IfRunning } from "../base/units.js";
import type { IfModified } from "../changes/survey.js";
import type { Wanted } from "../commands/retire.js";
import { loadDefaultPlan } from "../discover/plan/load-plan.js";
import { EMPTY_PLAN } from "../discover/plan/plan.js";
import type { Caller } from "./action.js";
import { type Given, parseName, parseTargets } from "./operands.js";

/** What the command line says of a retirement. Without `readPlan`, no plan file is opened. */
export function parseRetirement(
  given: Given,
  caller: Caller,
  fallback: IfModified,
  readPlan: boolean,
): Outcome<Wanted> {
  const name = parseName(given, given.operands[0] ?? "");
  if (!name.ok) return name;
  const named = parseTargets(given.operands.slice(1));
  if (!named.ok) return named;
  const file = given.flags.get("plan");
  const plan = file === undefined || !readPlan ? ok(null) : caller.loadPlan(file);
  if (!plan.ok) return plan;
  const targets = named.value.concat(plan.value?.targets ?? []);
  if (targets.length > MAX_ENTRIES) return fail({ is: "limit-exceeded/targets" });
  const isDefault = plan.value === null && targets.length === 0;
  return ok({
    name: name.value,
    plan: (root) => (isDefault ? loadDefaultPlan(root, name.value) : ok({ ...EMPTY_PLAN, targets })),
    ifModified: (given.flags.get("if-modified") as IfModified | undefined) ?? fallback,
    ifRunning: (given.flags.get("if-running") as IfRunning | undefined) ?? "warn",
  });
}
