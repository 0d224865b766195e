/** How an OLD stands that is some lines of a file. */

import { type LinesEntry, piecesOf } from "../../../../journal/lines.js";
import { toBinary } from "../../../base/bytes.js";
import type { RootedPath } from "../../../base/path.js";
import { fail, OK, type Outcome, ok } from "../../../base/result.js";
import { NO_OLD_SETTINGS, type Predecessor } from "../../../base/units.js";
import { isCrontab } from "../../../jobs/cron/crontab.js";
import type { JobTest } from "../../../jobs/cron/lines.js";
import { placeNamedBy } from "../../../jobs/hooks/places.js";
import { type JobStanding, standingOfRuns } from "../../../jobs/hooks/would-run.js";
import type { LineSelector } from "../../../plan/plan.js";
import type { TargetPath } from "../../../plan/target.js";
import type { Match } from "../../../survey/homes.js";
import { succeedingLines } from "../../../survey/targets.js";
import type { Changes, Surveying } from "../../survey.js";
import { readShared, resolveShared } from "./shared-file.js";

/** What the survey of lines found, by resolved path: the entry, or that the file's lines could not be taken. */
export type Findings = ReadonlyMap<RootedPath, LinesEntry | "no-match" | "left">;

type OldLines = JobStanding & Pick<Predecessor, "old">;

/** `selectors` are the plan's for that file, and `retired` is what `--cron-lines` takes. */
type LinesQuery = {
  readonly findings: Findings;
  readonly selectors: readonly LineSelector[];
  readonly retired: JobTest | null;
};

/** The lines that go, and those that would if they were not commented out. Null if there are none. */
function standingOfLines(
  { root, wouldRun }: Surveying,
  path: RootedPath,
  { findings, selectors, retired }: LinesQuery,
): Outcome<JobStanding | null> {
  const read = readShared(root, path);
  if (!read.ok || read.value === null) return read.ok ? ok(null) : read;
  const [{ lines }, finding] = [read.value, findings.get(path)];
  const going = new Uint8Array(lines.count);
  for (const { line, count } of typeof finding === "object" ? piecesOf(finding) : []) going.fill(1, line, line + count);
  const isComment = (line: number): boolean => lines.key(line).startsWith("#");
  const equal = new Set(selectors.flatMap((one) => ("equals" in one ? toBinary(one.equals) : [])));
  const runs = wouldRun().lines(
    path,
    (job) => going[job.line - 1] === 1 || (isComment(job.line - 1) && retired?.isOurs(job) === true),
  );
  if (!runs.ok) return runs;
  if (runs.value !== null && runs.value.length > 0) return ok(standingOfRuns(runs.value));
  if (runs.value === null && going.some((goes, line) => goes && lines.key(line) !== "" && !isComment(line)))
    return ok({ standing: "enabled", why: null, schedule: null });
  const isCommented = going.some(
    (goes, line) => goes || (isComment(line) && equal.has(lines.key(line).replace(/^[#\s]+/, ""))),
  );
  return ok(isCommented ? { standing: "disabled", why: "commented", schedule: null } : null);
}

function standingAt(surveying: Surveying, earlier: Changes, query: LinesQuery, match: Match): Outcome<OldLines | null> {
  const { root } = surveying;
  const resolved = resolveShared(root, match);
  if (!resolved.ok || resolved.value === null) return resolved.ok ? ok(null) : resolved;
  const old = resolved.value;
  const isKept =
    earlier.kept || query.findings.get(old) === "left" || earlier.keptHomes.some((home) => home === match.home);
  if (isKept) {
    const stat = root.withParent(old, (parent, name) => parent.stat(name));
    return stat.ok ? ok(stat.value && { ...NO_OLD_SETTINGS, old, standing: "kept" }) : stat;
  }
  const stands = standingOfLines(surveying, old, query);
  return stands.ok ? ok(stands.value && { ...stands.value, old }) : stands;
}

function checkSelected(
  { root, plan }: Surveying,
  findings: Findings,
  old: TargetPath,
  matches: readonly Match[],
): Outcome<void> {
  const syntax = placeNamedBy(old)?.syntax;
  const isAsked = (match: Match): boolean => {
    const resolved = resolveShared(root, match);
    return resolved.ok && resolved.value !== null && findings.has(resolved.value);
  };
  const isSelected =
    plan.lines.some(({ path }) => path === old) ||
    (plan.cronLines && syntax !== undefined && isCrontab(syntax)) ||
    matches.some(isAsked);
  return isSelected ? OK : fail({ is: "protected-path/shared-file", path: old });
}

export function predecessorsInLines(
  surveying: Surveying,
  earlier: Changes,
  findings: Findings,
  retired: JobTest | null,
): Outcome<Predecessor[]> {
  const { plan, homes, recognised } = surveying;
  const { domain } = surveying.root;
  const predecessors: Predecessor[] = [];
  for (const { old: what, new: successor } of succeedingLines(plan)) {
    const matches = homes.expand(what as TargetPath);
    if (!matches.ok) return matches;
    const selected = checkSelected(surveying, findings, what as TargetPath, matches.value);
    if (!selected.ok) return selected;
    const selectors = plan.lines.filter(({ path }) => path === what).map(({ selector }) => selector);
    const known = predecessors.length;
    for (const match of matches.value) {
      const found = homes.excuse(match, standingAt(surveying, earlier, { findings, selectors, retired }, match));
      if (!found.ok) return found;
      const [audience, home] = [match.home?.uid ?? domain.manager, match.home?.path ?? domain.home] as const;
      // Once NAME has handed over, only an OLD that has come back does so again.
      if (found.value !== null && (recognised === null || found.value.standing !== "disabled"))
        predecessors.push({ ...NO_OLD_SETTINGS, ...found.value, successor, audience, home });
    }
    if (predecessors.length === known && recognised === null)
      predecessors.push({
        ...NO_OLD_SETTINGS,
        old: what as RootedPath,
        successor,
        audience: what.startsWith("~") && domain.home === null ? "users" : domain.manager,
        home: domain.home,
        standing: "absent",
      });
  }
  return ok(predecessors);
}
