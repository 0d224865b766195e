/** The report for people. Results and notes go to standard output; warnings and errors to standard error. */

import { readableSize } from "../base/text.js";
import type { Remark } from "../engine/state/report.js";
import type { Finished } from "./finished.js";
import { inheritancesOf } from "./inheritance.js";
import { type Calling, nextStep, withRealClaims } from "./next-step.js";
import { type Paint, painter } from "./paint.js";
import { isBrief, isPreview, onlyLooks } from "./parse.js";
import { printable, safeJson } from "./quote.js";
import { checksOf } from "./render-json.js";
import { transactionLines } from "./render-transactions.js";
import { diffLines, historyLines } from "./render-versions.js";
import { scanLines } from "./scan.js";
import { describe } from "./words/describe.js";
import { type Described, EXIT } from "./words/wording.js";

/** Notes of what is as it should be. */
const DETAILS =
  /^(?:target-absent|(?:vendor-unit|linked-file|drop-in|mask|directory)-stays|nothing-to-do|occupant-(?:kept|parked))$/;

export type Rendered = { readonly stdout: string; readonly stderr: string };

function problemLines(label: string, problem: Described, finished: Calling, between: readonly string[] = []): string[] {
  const next = nextStep(problem, finished);
  return [
    `${label} ${printable(problem.message)}`,
    ...between,
    ...(next === null ? [] : [`  Next: ${printable(next)}`]),
  ];
}

function spaceLines(finished: Finished): string[] {
  const { space } = finished.report.extras;
  const { command, flags } = finished.invocation;
  if (space === undefined || (command !== "gc" && space.heldBytes + space.freedBytes === 0)) return [];
  const held = readableSize(space.heldBytes);
  if (command === "status" || command === "verify")
    return [`${held} parked${command === "verify" && finished.error === null ? ", all intact" : ""}.`];
  const apply = command === "gc" && !flags.has("apply") && finished.report.changed ? " Add --apply to do it." : "";
  return [
    `${isPreview(finished.invocation) ? "Would free" : "Freed"} ${readableSize(space.freedBytes)}; ${held} stays parked.${apply}`,
  ];
}

function productLines({ report }: Finished): string[] {
  return (report.extras.inService ?? []).map(({ name, version }) =>
    version === null ? `${name} has its old notifier in service again.` : `${name} has version ${version} in service.`,
  );
}

function checkLines(finished: Finished, paint: Paint): string[] {
  return checksOf(finished).flatMap(({ name, ok, detail, remedy }) => [
    `${ok ? paint("green", "ok   ") : paint("red", "fault")}  ${name.padEnd(12)}  ${printable(detail)}`,
    ...(remedy === null ? [] : [`${"".padEnd(21)}Remedy: ${printable(remedy)}`]),
  ]);
}

/** Of a command that only looks it goes without saying, and could be taken for a word about the transaction. */
function whetherChanged({ report, invocation, error }: Finished): string | null {
  if (error?.aftermath !== undefined) return error.aftermath;
  if (onlyLooks(invocation) && !isPreview(invocation) && error?.exit === EXIT.attention) return null;
  if (report.changed && !isPreview(invocation)) return "Some changes were made; nothing was thrown away.";
  const undone = report.transactions().some(({ state }) => state === "rolled-back") && error?.exit === EXIT.failed;
  return undone ? "Everything was put back." : "Nothing was changed.";
}

export function renderText(
  finished: Finished,
  coloured: { readonly stdout: boolean; readonly stderr: boolean },
): Rendered {
  const { report, error, invocation } = finished;
  const [out, warn] = [painter(coloured.stdout), painter(coloured.stderr)];
  // A maintainer script calls at every upgrade, and mostly has nothing to do.
  const isIdle =
    invocation.command === "maintscript" &&
    (!report.changed ||
      report
        .transactions()
        .every(
          (one) => one.entries.length === 0 && inheritancesOf(one, report).every(({ enabled }) => enabled === null),
        ));
  const quiet = invocation.flags.has("quiet") || isIdle;
  const stdout: string[] = quiet ? [] : transactionLines(finished, out);
  const stderr: string[] = [];
  const said = new Set<string>();
  const unsaid = (lines: readonly string[]): string[] => lines.filter((line) => !said.has(line) && said.add(line));
  // That a check did not run is the last thing to be read.
  const isLast = ({ problem }: Remark): number => Number(problem.is === "nothing-to-do/check");
  for (const { level, problem } of report.remarks().sort((a, b) => isLast(a) - isLast(b))) {
    const words = describe(problem);
    if (level === "warning")
      stderr.push(...unsaid(problemLines(`mothball: ${warn("yellow", "warning:")}`, words, finished)));
    else if (!quiet && !(isBrief(invocation) && DETAILS.test(words.code)))
      stdout.push(...unsaid(problemLines(out("cyan", "note:"), words, finished)));
  }
  if (!quiet) stdout.push(...productLines(finished), ...spaceLines(finished), ...checkLines(finished, out));
  const versions = quiet ? [] : [...historyLines(finished), ...diffLines(finished, out)];
  if (versions.length > 0) stdout.push(versions.join("\n"));
  if (!quiet) {
    const scan = scanLines(finished, { stdout: out, stderr: warn });
    stdout.push(...scan.stdout);
    stderr.push(...scan.stderr);
  }
  if (report.extras.plan !== undefined) stdout.push(safeJson(report.extras.plan, 2));
  if (error !== null) {
    const changes = whetherChanged(finished);
    const lines = changes === null ? [] : [`  ${changes}`];
    stderr.push(...problemLines(`mothball: ${warn("red", "error:")}`, error, finished, lines));
  }
  const joined = (lines: string[]): string =>
    lines.length === 0 ? "" : withRealClaims(`${lines.join("\n")}\n`, finished, printable);
  return { stdout: joined(stdout), stderr: joined(stderr) };
}
