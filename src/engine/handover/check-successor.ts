/** What a successor has to show besides staying up: a program for its trigger to start, and the caller's own check. */

import type { NewUnit } from "../../../recovery/successors.js";
import { CHECK_DEADLINE_MS, CHECK_PAUSE_MS } from "../../base/limits.js";
import { isTrigger } from "../../base/names.js";
import { fail, OK, type Outcome, tryEach } from "../../base/result.js";
import type { Root } from "../../disk/root.js";
import { UnitPrograms } from "../../jobs/units/unit-programs.js";
import type { InstalledUnits } from "../../units/installation.js";
import type { Context } from "../state/context.js";

/** A timer starts well enough without a program, and fails only when it is due. */
export function checkTriggered(root: Root, units: InstalledUnits, { name }: NewUnit): Outcome<void> {
  if (!isTrigger(name)) return OK;
  const programs = new UnitPrograms(root);
  const own = programs.workOf(units, name);
  if (!own.ok) return own;
  return tryEach(own.value.triggers, (job) => {
    const work = programs.workOf(units, job);
    const missing = work.ok ? programs.missingIn(work.value) : undefined;
    if (missing === undefined) return work;
    return fail({
      is: "successor-failed/unit",
      unit: name,
      trouble: `starts ${job}, whose program ${missing} is missing or cannot be executed`,
    });
  });
}

export function passCheck({ launcher, host }: Context, line: string): Outcome<void> {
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
