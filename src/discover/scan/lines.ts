/** The selectors that take a notifier's jobs out of a file that stays, and leave the rest of it meaning what it did. */

import { groupBy } from "../../base/group.js";
import { onlyServes } from "../references/acts.js";
import { ansibleLabels, isCrontab } from "../references/crontab.js";
import type { Job } from "../references/job.js";
import { givesUpLines } from "../references/places.js";
import { isScript } from "../references/syntax.js";
import type { IncludedLine } from "./footprint.js";
import type { ReadHook } from "./surroundings.js";

export type Selection = { readonly selected: IncludedLine[]; readonly taken: ReadonlySet<Job> };

type Layout = {
  readonly labels: ReadonlyMap<number, string>;
  readonly positions: ReadonlyMap<Job, number>;
  readonly byText: ReadonlyMap<string, readonly Job[]>;
};

/** One crontab may hold thousands of notifiers, and is laid out once for them all. */
const layouts = new WeakMap<ReadHook, Layout>();

function layoutOf(hook: ReadHook): Layout {
  const layout = layouts.get(hook) ?? {
    labels: ansibleLabels(hook.text),
    positions: new Map(hook.jobs.map((job, at) => [job, at])),
    byText: groupBy(hook.jobs, ({ text }) => text),
  };
  layouts.set(hook, layout);
  return layout;
}

const OPENER = /(?<![^\s;(])(?:if|case|for|while|until|\{)(?=\s)|\(/g;
const CLOSER = /(?<![^\s;])(?:fi|esac|done|\})(?![^\s;)&|])|\)/g;
const PART_OF_MORE = /^(?:then|do|else|elif)\b|;;|<</;
const GOES_ON = /(?:&&|\|)$/;
const STARTS_BODY = /(?:\b(?:then|do|else|if|elif|while|until)|[{(])$/;
const ENDS_BODY = /^(?:(?:fi|done|else|elif|then|do)\b|[})])/;

/** Without its quoted text, and then without its comment. */
function codeOf(job: Job | undefined): string {
  return (job?.text ?? "")
    .replace(/"[^"]*"|'[^']*'/g, "_")
    .replace(/\s#.*/, "")
    .trim();
}

function isWholeCommand(job: Job, before: Job | undefined): boolean {
  const code = codeOf(job);
  const isBalanced = code.match(OPENER)?.length === code.match(CLOSER)?.length && !/["']/.test(code);
  return isBalanced && !PART_OF_MORE.test(code) && !GOES_ON.test(code) && !GOES_ON.test(codeOf(before));
}

/** Runs of neighbouring lines, as the positions of the first and the last. */
function runsOf(positions: readonly number[]): [first: number, last: number][] {
  const runs: [number, number][] = [];
  for (const at of positions) {
    const run = runs.at(-1);
    if (run?.[1] === at - 1) run[1] = at;
    else runs.push([at, at]);
  }
  return runs;
}

/** The shell allows no empty body. Lines that are the whole of one go only with an `if` that does nothing but test. */
function selectInScript(hook: ReadHook, wanted: readonly Job[]): Selection {
  const { jobs, source: path } = hook;
  const { positions, byText } = layoutOf(hook);
  const isWholeBody = (first: number, last: number): boolean =>
    STARTS_BODY.test(codeOf(jobs[first - 1])) && ENDS_BODY.test(codeOf(jobs[last + 1]));
  const selected: IncludedLine[] = [];
  const taken = new Set<Job>();
  const single = new Set<Job>();
  const whole = wanted
    .map((job) => positions.get(job) ?? 0)
    .filter((at) => isWholeCommand(jobs[at] as Job, jobs[at - 1]));
  for (const [first, last] of runsOf(whole)) {
    const [above, below] = [jobs[first - 1], jobs[last + 1]];
    if (!isWholeBody(first, last)) for (const job of jobs.slice(first, last + 1)) single.add(job);
    else if (above !== undefined && below?.text === "fi" && !isWholeBody(first - 1, last + 1)) {
      const onlyTests = above.removable && /^if\s/.test(above.text) && above.acts.every(onlyServes);
      if (!onlyTests || byText.get(above.text)?.length !== 1) continue;
      selected.push({
        path,
        line: above.line,
        lastLine: below.line,
        selector: { from: above.text, to: below.text },
        isCronJob: false,
      });
      for (const job of jobs.slice(first - 1, last + 2)) taken.add(job);
    }
  }
  // A selector takes every line that matches.
  for (const [text, same] of groupBy(single, (job) => job.text)) {
    if (!byText.get(text)?.every((job) => single.has(job) || taken.has(job))) continue;
    for (const job of same) {
      selected.push({ path, line: job.line, selector: { equals: text }, isCronJob: false });
      taken.add(job);
    }
  }
  return { selected: selected.sort((a, b) => a.line - b.line), taken };
}

/** `wanted` are jobs that do nothing but start the notifier, in order. */
export function selectLines(hook: ReadHook, wanted: readonly Job[]): Selection {
  const { place, source: path } = hook;
  if (!givesUpLines(place)) return { selected: [], taken: new Set() };
  if (isScript(place.syntax)) return selectInScript(hook, wanted);
  const isCronJob = isCrontab(place.syntax);
  const selected = wanted.flatMap(({ line, text }) => {
    const label = isCronJob ? layoutOf(hook).labels.get(line) : undefined;
    const own = { path, line, selector: { equals: text }, isCronJob };
    return label === undefined ? own : [{ path, line: line - 1, selector: { equals: label }, isCronJob }, own];
  });
  return { selected, taken: new Set(wanted) };
}
