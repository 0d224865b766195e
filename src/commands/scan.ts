import { listUnowned, scan } from "../advice/scan/scan.js";
import { fail, OK, type Outcome } from "../base/result.js";
import type { Context } from "../engine/state/context.js";
import { EMPTY_PLAN, joinPlans, type Plan } from "../plan/plan.js";
import { planDocument } from "../plan/write-plan.js";

function listCommand({ root, rootPath, report }: Context): Outcome<void> {
  const notifiers = listUnowned(root, rootPath, report);
  if (!notifiers.ok) return notifiers;
  report.scanned = { notifiers: notifiers.value };
  return OK;
}

/** `earlier` is a plan to add this release's digests to. With neither that nor a target, it lists what there is. */
export function scanCommand(
  context: Context,
  named: Pick<Plan, "targets" | "jobs">,
  earlier: Plan | null,
): Outcome<void> {
  const wanted = named.targets.length + named.jobs.length > 0 ? named : earlier;
  if (wanted === null) return listCommand(context);
  const { root, rootPath, host, report } = context;
  const scanned = scan(root, rootPath, wanted, host.progress, report);
  if (!scanned.ok) return scanned;
  const { plan, findings } = scanned.value;
  report.scanned = { findings };
  // An empty plan that looks like a result would retire nothing, silently, on every machine it ships to.
  if (plan.targets.length + plan.lines.length + plan.jobs.length === 0) return fail({ is: "target-absent/scan" });
  const joined = joinPlans(earlier ?? EMPTY_PLAN, plan);
  if (!joined.ok) return joined;
  report.extras.plan = planDocument(joined.value);
  return OK;
}
