import { type Outcome, refused } from "../base/problem.js";
import { OK } from "../base/result.js";
import type { Context } from "../owner/context.js";
import type { Plan, Target } from "../plan/target.js";
import { planDocument } from "../plan/write-plan.js";
import { scan } from "../scan/scan.js";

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
  report.extras.findings = findings;
  // An empty plan that looks like a result would retire nothing, silently, on every machine it ships to.
  if (targets.length === 0) {
    return refused({
      code: "target-absent",
      message: "The scan found nothing to put in a plan.",
      advice: "Check the names, and --root",
    });
  }
  report.extras.plan = planDocument({
    description: earlier?.description ?? null,
    targets: [...(earlier?.targets ?? []), ...targets],
  });
  return OK;
}
