import { fail, OK, type Outcome } from "../base/result.js";
import { EMPTY_PLAN, type Plan } from "../discover/plan/plan.js";
import type { Target } from "../discover/plan/target.js";
import { planDocument } from "../discover/plan/write-plan.js";
import { scan } from "../discover/scan/scan.js";
import type { Context } from "../engine/context.js";

/** `earlier` is a plan to add this release's digests to. */
export function scanCommand(
  { root, rootPath, host, report }: Context,
  named: readonly Target[],
  earlier: Plan | null,
): Outcome<void> {
  const seeds = named.length > 0 ? named : (earlier?.targets ?? []);
  const scanned = scan(root, rootPath, seeds, host.progress);
  if (!scanned.ok) return scanned;
  const { targets, findings } = scanned.value;
  report.scanned = { findings };
  // An empty plan that looks like a result would retire nothing, silently, on every machine it ships to.
  if (targets.length === 0) return fail({ is: "target-absent/scan" });
  report.extras.plan = planDocument({
    ...EMPTY_PLAN,
    description: earlier?.description ?? null,
    targets: [...(earlier?.targets ?? []), ...targets],
  });
  return OK;
}
