import { type Outcome, ok } from "../base/result.js";
import { scanCommand } from "../commands/scan.js";
import { type Action, bind, type Caller } from "./action.js";
import { type Given, parseTargets } from "./operands.js";
import type { Paint } from "./paint.js";
import { usage } from "./parse.js";
import { printable } from "./quote.js";
import type { Finished } from "./run.js";

export function scanAction(given: Given, caller: Caller): Outcome<Action> {
  const file = given.flags.get("merge");
  if (file === undefined && given.operands.length === 0)
    return usage(given.command, "scan needs a TARGET: a unit name or an absolute path.");
  const targets = parseTargets(given.operands);
  if (!targets.ok) return targets;
  const earlier = file === undefined ? ok(null) : caller.loadPlan(file);
  return bind(earlier, (context, plan) => scanCommand(context, targets.value, plan));
}

/** What a scan adds to the JSON report. */
export function scanData({ report }: Finished): object {
  return report.scanned ?? {};
}

export function scanLines(
  { report }: Finished,
  paint: { readonly stdout: Paint; readonly stderr: Paint },
): { stdout: string[]; stderr: string[] } {
  const stderr = (report.scanned?.findings ?? []).map(
    ({ included, path, reason }) =>
      `${included ? paint.stderr("green", "in ") : paint.stderr("yellow", "out")}  ${printable(`${path}: ${reason}`)}`,
  );
  return { stdout: [], stderr };
}
