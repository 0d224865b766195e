/** What the successors have to show before a seal: that they stay up, and that the caller's own check passes. */

import { isStarting } from "../../../recovery/units.js";
import { CHECK_DEADLINE_MS, CHECK_PAUSE_MS } from "../../base/limits.js";
import { fail, OK, type Outcome, ok } from "../../base/result.js";
import type { Context } from "../state/context.js";
import type { HandedOver } from "./hand-over.js";

function passCheck({ launcher, host }: Context, line: string): Outcome<void> {
  for (const end = host.elapsed() + CHECK_DEADLINE_MS; ; host.sleep(CHECK_PAUSE_MS)) {
    const checked = launcher.check(line, Math.max(CHECK_PAUSE_MS, end - host.elapsed()));
    if (checked.ok) return OK;
    if (host.signalled() || host.elapsed() + CHECK_PAUSE_MS > end)
      return fail({ is: "successor-failed/check", line, how: checked.error });
    host.progress(
      "Checking",
      Math.floor((host.elapsed() + CHECK_DEADLINE_MS - end) / 1000),
      CHECK_DEADLINE_MS / 1000,
      0,
    );
  }
}

/** A check could never pass while the administrator has every successor switched off. */
export function verify(
  context: Context,
  { plan: { handovers }, attempt }: HandedOver,
  check: string | null,
): Outcome<void> {
  if (!attempt.done.ok || check === null) return attempt.done;
  const wants = [...attempt.found.values()].flatMap((goal) => [...goal.values()].map(({ want }) => want));
  const isOn = wants.length > 0 ? wants.some(isStarting) : handovers.some(({ standing }) => standing === "enabled");
  if (!isOn && handovers.some(({ standing }) => standing !== "absent"))
    return ok(context.report.note({ is: "nothing-to-do/check" }));
  const passed = passCheck(context, check);
  return passed.ok ? attempt.confirm() : passed;
}
