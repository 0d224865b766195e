/** The selectors that take a notifier's jobs out of a file that stays, and leave the rest of it meaning what it did. */

import { groupBy } from "../../base/group.js";
import { isCrontab } from "../../jobs/cron/crontab.js";
import { givesUpLines } from "../../jobs/hooks/places.js";
import type { Job } from "../../jobs/job.js";
import { physicalLines } from "../../jobs/logical-lines.js";
import type { IncludedLine } from "./footprint.js";
import type { ReadHook } from "./surroundings.js";

export type Selection = {
  readonly selected: IncludedLine[];
  /** Each with the reason. */
  readonly left: ReadonlyMap<Job, string>;
};

type FileLayout = {
  readonly jobAt: ReadonlyMap<number, Job>;
  readonly textAt: ReadonlyMap<number, string>;
  /** How many lines have each text. A selector takes them all. */
  readonly counts: ReadonlyMap<string, number>;
};

/** One crontab may hold thousands of notifiers, and is laid out once for them all. */
const layouts = new WeakMap<ReadHook, FileLayout>();

function layoutOf(hook: ReadHook): FileLayout {
  const known = layouts.get(hook);
  if (known !== undefined) return known;
  const [textAt, counts] = [new Map<number, string>(), new Map<string, number>()];
  for (const { line, text } of physicalLines(hook.text)) {
    if (text === "" || (text.startsWith("#") && !text.startsWith("#Ansible:"))) continue;
    textAt.set(line, text);
    counts.set(text, (counts.get(text) ?? 0) + 1);
  }
  const layout = { jobAt: new Map(hook.jobs.map((job) => [job.line, job])), textAt, counts };
  layouts.set(hook, layout);
  return layout;
}

const lastLineOf = ({ line, whole }: Job): number => whole?.lastLine ?? line;

/** A block is named by its first line, and ends at the next that is like its last. */
function canNameBlock({ textAt, counts }: FileLayout, job: Job): boolean {
  const last = textAt.get(lastLineOf(job));
  for (let line = job.line; line < lastLineOf(job); line++) if (textAt.get(line) === last) return false;
  return last === "fi" && counts.get(job.text) === 1;
}

/** `referring` are the jobs that refer to the notifier, in order. One that is all that an `if` holds goes with it. */
export function selectLines(
  hook: ReadHook,
  referring: readonly Job[],
  reasonToLeave: (job: Job) => string | null,
): Selection {
  const { place, source: path } = hook;
  if (!givesUpLines(place))
    return { selected: [], left: new Map(referring.map((job) => [job, "the lines of a script count on each other"])) };
  const layout = layoutOf(hook);
  const objections = new Map<Job, string | null>();
  const objectionTo = (job: Job): string | null => {
    if (!objections.has(job))
      objections.set(
        job,
        reasonToLeave(job) ??
          (lastLineOf(job) === job.line || canNameBlock(layout, job) ? null : "no selector names just those lines"),
      );
    return objections.get(job) ?? null;
  };
  const holderOf = ({ whole }: Job): Job | undefined => layout.jobAt.get(whole?.within ?? 0);
  const left = new Map<Job, string>();
  /** What is to go, each with the referring jobs in it. */
  const going = new Map<Job, Job[]>();
  let last: Job | undefined;
  for (const job of referring) {
    if (last === undefined || lastLineOf(last) < job.line) {
      last = objectionTo(job) === null ? job : undefined;
      for (let outer = holderOf(job); outer !== undefined; outer = holderOf(outer))
        if (objectionTo(outer) === null) last = outer;
    }
    if (last === undefined) left.set(job, objectionTo(job) ?? "");
    else going.get(last)?.push(job) ?? going.set(last, [job]);
  }
  const leave = (jobs: readonly Job[], why: string): void => {
    for (const job of jobs) {
      for (const inner of going.get(job) ?? []) left.set(inner, why);
      going.delete(job);
    }
  };
  for (const [body, jobs] of groupBy(going.keys(), ({ whole }) => whole?.body))
    if (jobs.length === body?.size) leave(jobs, "it is all that its block holds");
  for (const [text, jobs] of groupBy([...going.values()].flat(), (job) => job.text))
    if (jobs.length < (layout.counts.get(text) ?? 0))
      leave(
        jobs.filter((job) => lastLineOf(job) === job.line),
        "an equal line has to stay",
      );

  const isCronJob = isCrontab(place.syntax);
  const labelOf = ({ line }: Job): string | undefined =>
    isCronJob && layout.textAt.get(line - 1)?.startsWith("#Ansible:") ? layout.textAt.get(line - 1) : undefined;
  const labelled = groupBy(going.keys(), labelOf);
  const selected = [...going.keys()].flatMap((job): IncludedLine[] => {
    const [{ line, text }, lastLine, label] = [job, lastLineOf(job), labelOf(job)];
    if (lastLine > line) return [{ path, line, lastLine, selector: { from: text, to: "fi" }, isCronJob }];
    const own = { path, line, selector: { equals: text }, isCronJob };
    const takesLabel = label !== undefined && labelled.get(label)?.length === layout.counts.get(label);
    return takesLabel ? [{ path, line: line - 1, selector: { equals: label }, isCronJob }, own] : [own];
  });
  return { selected, left };
}
