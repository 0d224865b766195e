/** What the successors have to show before a seal: that they stay up, and that the caller's own check passes. */

import { isStarting } from "../../../recovery/units.js";
import { CHECK_PAUSE_MS, DEFAULT_CHECK_SECONDS } from "../../base/limits.js";
import type { UnitName } from "../../base/names.js";
import type { Outcome } from "../../base/result.js";
import { fail, ok } from "../../base/result.js";
import type { Handover } from "../../base/units.js";
import type { Plan } from "../../plan/plan.js";
import type { Context } from "../state/context.js";
import type { HandedOver } from "./hand-over.js";

/** A line for `sh`, and for how many seconds it is tried. */
export type CheckLine = { readonly line: string; readonly seconds: number };

export function checkOf({ check, checkTimeout }: Pick<Plan, "check" | "checkTimeout">): CheckLine | null {
  return check === null ? null : { line: check, seconds: checkTimeout ?? DEFAULT_CHECK_SECONDS };
}

/** `stillUp` fails once a successor has, and then no more tries are waited for. */
function passCheck(
  { launcher, host }: Context,
  { line, seconds }: CheckLine,
  stillUp: () => Outcome<void>,
): Outcome<void> {
  const began = host.elapsed();
  for (const end = began + 1000 * seconds; ; host.sleep(CHECK_PAUSE_MS)) {
    const checked = launcher.check(line, Math.max(CHECK_PAUSE_MS, end - host.elapsed()));
    const up = stillUp();
    if (checked.ok || !up.ok) return up;
    if (host.signalled() || host.elapsed() + CHECK_PAUSE_MS > end)
      return fail({ is: "successor-failed/check", line, how: checked.error });
    host.progress("Checking", Math.floor((host.elapsed() - began) / 1000), Math.ceil(seconds), 0);
  }
}

/** A timer is not started for it: that could set its job off. */
const canBeTried = ({ standing, successor }: Handover): boolean =>
  standing === "enabled" && /\.(?:service|socket)$/.test(successor);

/** Starts the services that the administrator has stopped, and stops them again whatever the check says. */
function checkStopped(context: Context, { recorded, isCalledOff }: HandedOver, check: CheckLine): Outcome<void> {
  const { services } = context;
  const handing = { enabledMeansRunning: false, changed: new Set<UnitName>(), isCalledOff };
  const handovers = recorded.handovers.map((one) =>
    canBeTried(one) ? { ...one, activity: one.activity.map((seen) => ({ ...seen, old: true })) } : one,
  );
  const started = services.handOver({ ...recorded, handovers }, handing);
  const passed = started.done.ok ? passCheck(context, check, started.confirm) : started.done;
  const stopped = services.handOver(recorded, handing).done;
  return passed.ok ? stopped : passed;
}

export function verify(context: Context, handed: HandedOver, check: CheckLine | null): Outcome<void> {
  const {
    plan: { handovers },
    attempt,
  } = handed;
  const { report } = context;
  if (!attempt.done.ok || check === null) return attempt.done;
  const successors = new Set(handovers.map(({ successor }) => successor));
  const aims = [...attempt.found.values()].flatMap((goal) => [...goal.values()]);
  const wants = aims.filter(({ unit }) => unit.names.some((name) => successors.has(name))).map(({ want }) => want);
  const isOn = wants.length > 0 ? wants.some(isStarting) : handovers.some(({ standing }) => standing === "enabled");
  const isOff = !isOn && handovers.some(({ standing }) => standing !== "absent");
  if (isOff && !handovers.some(canBeTried))
    return ok(report.skipCheck("every successor is disabled, or is a timer that was stopped"));
  const passed = isOff ? checkStopped(context, handed, check) : passCheck(context, check, attempt.confirm);
  report.extras.check = passed.ok ? "passed" : "failed";
  return passed;
}
