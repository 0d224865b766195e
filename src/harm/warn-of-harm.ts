/** Warnings before a retirement, and in its preview. They are advice: failing to look does not stop the retirement. */
import type { Outcome, Warnings } from "../base/problem.js";
import { OK } from "../base/result.js";
import type { Context } from "../owner/context.js";
import { ownersOf } from "../references/packages.js";
import type { Survey } from "../survey/survey.js";
import { warnStillNeeded } from "./still-needed.js";

function warnPackaged({ root, rootPath }: Context, { entries }: Survey, warnings: Warnings): Outcome<void> {
  const owners = ownersOf(
    root,
    rootPath,
    entries.map(({ path }) => path),
  );
  if (!owners.ok) return owners;
  for (const [path, { manager, name, conffile }] of owners.value) {
    const advice = `Remove the package ${name} if it is no longer wanted`;
    if (conffile) {
      const message = `${path} is a conffile of the package ${name}: dpkg will take it as deleted on purpose, and not install it again.`;
      warnings.warn({ code: "package-conffile", path, message, advice });
    } else {
      const message = `${path} belongs to the ${manager} package ${name}, and will return with its next upgrade.`;
      warnings.warn({ code: "package-owned", path, message, advice });
    }
  }
  return OK;
}

export function warnOfHarm(context: Context, survey: Survey, warnings: Warnings): void {
  for (const looked of [warnStillNeeded(context.root, survey, warnings), warnPackaged(context, survey, warnings)]) {
    if (looked.ok) continue;
    warnings.warn({
      code: "check-failed",
      message: `What else depends on these files is not fully known. ${looked.error.message}`,
    });
  }
}
