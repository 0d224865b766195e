import { MAX_ROWS_SHOWN } from "../base/limits.js";
import { type Outcome, ok } from "../base/result.js";
import { counted } from "../base/text.js";
import { scanCommand } from "../commands/scan.js";
import type { Notifier, ScannedRun } from "../plan/scan-report.js";
import { type Action, bind, type Caller } from "./action.js";
import type { Finished } from "./finished.js";
import { type Calling, nextStep } from "./next-step.js";
import { type Given, parseTargets } from "./operands.js";
import type { Paint } from "./paint.js";
import { printable, shellWord } from "./quote.js";

export function scanAction(given: Given, caller: Caller): Outcome<Action> {
  const file = given.flags.get("merge");
  const targets = parseTargets(given.operands);
  if (!targets.ok) return targets;
  const earlier = file === undefined ? ok(null) : caller.loadPlan(file);
  return bind(earlier, (context, plan) => scanCommand(context, targets.value, plan));
}

function commandFor({ targets }: Notifier, calling: Calling): string | null {
  return targets.length === 0 ? null : nextStep({ message: "", command: ["scan", ...targets] }, calling);
}

/** What a scan adds to the JSON report. */
export function scanData(finished: Finished): object {
  const { scanned } = finished.report;
  if (scanned == null || "findings" in scanned) return scanned ?? {};
  return { notifiers: scanned.notifiers.map((one) => ({ ...one, command: commandFor(one, finished) })) };
}

function notifierLines(notifier: Notifier, calling: Calling, paint: Paint): string[] {
  const { targets, paths, lines, missing, dangling, runs } = notifier;
  const placeOf = ({ path, line }: Pick<ScannedRun, "path" | "line">): string =>
    line === null ? path : `${path}, line ${line}`;
  const timed = new Set(runs.flatMap((run) => [placeOf(run), run.path]));
  const isDispatcher = new Set(runs.map(({ target }) => target)).size > 1;
  const parts = [
    ...runs.map(
      (run) =>
        `${placeOf(run)}: ${run.on ? "on" : "off"}, at "${run.schedule ?? "no time"}"${isDispatcher && run.target ? `, as ${shellWord(run.target)}` : ""}`,
    ),
    ...[...paths, ...lines.map(placeOf)].filter((part) => !timed.has(part)),
  ];
  const command = commandFor(notifier, calling);
  const more = parts.length > MAX_ROWS_SHOWN ? [`and ${parts.length - MAX_ROWS_SHOWN} more`] : [];
  return [
    paint("cyan", printable(targets.join(" ") || "a job that no target can name")) +
      (dangling ? paint("yellow", " (dangling)") : ""),
    ...[...parts.slice(0, MAX_ROWS_SHOWN), ...more].map((part) => `  ${printable(part)}`),
    ...missing.map((what) => `  missing: ${printable(what)}`),
    ...(command === null ? [] : [`  plan it: ${command}`]),
    "",
  ];
}

function inventoryLines(notifiers: readonly Notifier[], calling: Calling, paint: Paint): string[] {
  if (notifiers.length === 0) return ["Every notifier here belongs to an installed package."];
  const total = `Found ${counted(notifiers.length, "notifier")} that no installed package owns.`;
  return [...notifiers.flatMap((one) => notifierLines(one, calling, paint)), total];
}

/** Each stream gets one piece of text, since there can be more lines than a call takes arguments. */
export function scanLines(
  finished: Finished,
  paint: { readonly stdout: Paint; readonly stderr: Paint },
): { stdout: string[]; stderr: string[] } {
  const { scanned } = finished.report;
  if (scanned != null && "notifiers" in scanned)
    return { stdout: [inventoryLines(scanned.notifiers, finished, paint.stdout).join("\n")], stderr: [] };
  const stderr = (scanned?.findings ?? []).map(
    ({ included, path, reason }) =>
      `${included ? paint.stderr("green", "in ") : paint.stderr("yellow", "out")}  ${printable(`${path}: ${reason}`)}`,
  );
  return { stdout: [], stderr: stderr.length === 0 ? [] : [stderr.join("\n")] };
}
