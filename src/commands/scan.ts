import { fail, OK, type Outcome } from "../base/result.js";
import { EMPTY_PLAN, joinPlans, type Plan } from "../discover/plan/plan.js";
import type { Target } from "../discover/plan/target.js";
import { planDocument } from "../discover/plan/write-plan.js";
import { listUnowned, scan } from "../discover/scan/scan.js";
import type { Context } from "../engine/context.js";

function listCommand({ root, rootPath, report }: Context): Outcome<void> {
  const notifiers = listUnowned(root, rootPath, report);
  if (!notifiers.ok) return notifiers;
  report.scanned = { notifiers: notifiers.value };
  return OK;
}

/** `earlier` is a plan to add this release's digests to. With neither that nor a target, it lists what there is. */
export function scanCommand(context: Context, named: readonly Target[], earlier: Plan | null): Outcome<void> {
  if (named.length === 0 && earlier === null) return listCommand(context);
  const { root, rootPath, host, report } = context;
  const scanned = scan(root, rootPath, named.length > 0 ? named : (earlier?.targets ?? []), host.progress, report);
  if (!scanned.ok) return scanned;
  const { plan, findings } = scanned.value;
  report.scanned = { findings };
  // An empty plan that looks like a result would retire nothing, silently, on every machine it ships to.
  if (plan.targets.length + plan.lines.length === 0) return fail({ is: "target-absent/scan" });
  const joined = joinPlans(earlier ?? EMPTY_PLAN, plan);
  if (!joined.ok) return joined;
  report.extras.plan = planDocument(joined.value);
  return OK;
}
