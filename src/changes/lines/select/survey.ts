/** Exactly which lines would go from which files. It writes nothing, so a preview is the same code. */

import type { LinesEntry, Piece } from "../../../../journal/lines.js";
import { bytesOf, fromBinary } from "../../../base/bytes.js";
import { sha256 } from "../../../base/digest.js";
import { groupBy } from "../../../base/group.js";
import { coveredBy, type RootedPath } from "../../../base/path.js";
import { fail, OK, type Outcome, ok } from "../../../base/result.js";
import { shellBrokenBy } from "../../../os/shell-syntax.js";
import type { LineSelector, LineTarget, Plan } from "../../../plan/plan.js";
import type { Match } from "../../../survey/homes.js";
import { locateAll } from "../../../survey/locate.js";
import { cronTargetsOf } from "../../../survey/targets.js";
import type { Changes, Excerpt, Surveying } from "../../survey.js";
import { type Crontab, crontabsOf, cronViewOf } from "./crontabs.js";
import { excerptOf } from "./excerpt.js";
import { findNamedJobs, NO_NAMED_JOBS } from "./named-jobs.js";
import { type Findings, predecessorsInLines } from "./predecessors.js";
import { Choice, cut, marksOf, select } from "./select.js";
import { checkExchangeable, findAbsentees, readShared, resolveShared, type SharedFile } from "./shared-file.js";
import { shellsFor, splitCommand } from "./shell.js";

/** Keeps the numbers of the lines within a manifest's size. */
const MAX_PIECES = 5_000_000;

/** All that is asked of one file, by whichever routes. */
type WantedLines = { match: Match; readonly selectors: LineSelector[]; pick?: (text: string) => readonly Piece[] };

type Planned = {
  readonly entry: LinesEntry;
  readonly excerpt: Excerpt;
  readonly matched: ReadonlySet<LineSelector>;
};

/** What a repeat of the request is recognised by. They are digests, because a selector is a line's text. */
export function repeatKeysOf(plan: Plan): { key: string; what: string }[] {
  const { lines, cronLines } = plan;
  const keyOf = ({ path, selector }: LineTarget): string =>
    `lines:${sha256(bytesOf([path, ...Object.entries(selector).sort().flat()].join("\0")))}`;
  return [
    ...lines.map((target) => ({ key: keyOf(target), what: `those lines of ${target.path}` })),
    ...(cronLines ? [{ key: "lines:cron", what: "--cron-lines" }] : []),
    ...cronTargetsOf(plan).map((target) => ({ key: target, what: target })),
  ];
}

/** By resolved path. */
function gather(
  surveying: Surveying,
  earlier: Changes,
  crontabs: readonly Crontab[],
): Outcome<Map<RootedPath, WantedLines>> {
  const { root, homes } = surveying;
  const { lines } = surveying.plan;
  const wanted = new Map<RootedPath, WantedLines>();
  const wantedAt = (path: RootedPath, match: Match): WantedLines => {
    const known = wanted.get(path) ?? { match, selectors: [] };
    if (!match.optional) known.match = match;
    wanted.set(path, known);
    return known;
  };
  for (const [path, targets] of groupBy(lines, (target) => target.path)) {
    const matches = homes.expand(path);
    if (!matches.ok) return matches;
    for (const match of matches.value) {
      if (match.optional && earlier.keptHomes.some((home) => home === match.home)) continue;
      const resolved = homes.excuse(match, resolveShared(root, match));
      if (!resolved.ok) return resolved;
      if (resolved.value === null) continue;
      const { selectors } = wantedAt(resolved.value, match);
      for (const { selector } of targets) selectors.push(selector);
    }
  }
  for (const { path, pick, match } of crontabs) wantedAt(path, match).pick = pick;
  return ok(wanted);
}

function choose({ path, lines }: SharedFile, { selectors, pick }: WantedLines): Outcome<Choice> {
  const choice = new Choice(lines);
  const endless = select(choice, selectors);
  if (endless !== null) return fail({ is: "block-unclosed", path, line: endless + 1 });
  // Cron knows no other line end or encoding, so in such a file it runs no job.
  const isCrontab = lines.encoding.separator === "\n";
  for (const piece of (isCrontab && pick?.(fromBinary(lines.text))) || []) choice.take(piece);
  return ok(choice);
}

/** Null if nothing in the file matches. */
function planFor({ root, progress }: Surveying, path: RootedPath, wanted: WantedLines): Outcome<Planned | null> {
  const read = readShared(root, path);
  if (!read.ok || read.value === null) return read.ok ? ok(null) : read;
  const file = read.value;
  const { lines, version } = file;
  const allowed = locateAll(root, [{ path }], progress, () => OK);
  const choice = allowed.ok ? choose(file, wanted) : allowed;
  if (!choice.ok) return choice;
  const pieces = choice.value.pieces(MAX_PIECES);
  if (pieces === null) return fail({ is: "limit-exceeded/lines", path, limit: MAX_PIECES });
  if (pieces.length === 0) return ok(null);
  const absentees = root.withParent(path, (parent, name) => {
    const exchangeable = checkExchangeable(parent, file);
    return exchangeable.ok ? findAbsentees(parent, name, file) : exchangeable;
  });
  if (!absentees.ok) return absentees;
  const shells = shellsFor(path, lines);
  const split = shells.length === 0 ? null : splitCommand(lines, pieces);
  if (split !== null) return fail({ is: "syntax-broken/continued", path, line: split + 1 });
  const left = cut(lines, pieces);
  const shell = shellBrokenBy(shells, version.bytes, left);
  if (shell !== null) return fail({ is: "syntax-broken", path, shell, line: (pieces[0]?.line ?? 0) + 1 });
  const { mode, uid, gid, mtime } = version.stat;
  const entry: LinesEntry = {
    path,
    kind: "lines",
    pinned: false,
    type: "file",
    sha256: version.sha256,
    mode,
    uid,
    gid,
    size: version.bytes.length,
    mtime,
    left: sha256(left),
    cuts: pieces.flatMap(({ line, count }) => [line, count]),
    marks: marksOf(lines, pieces),
    absentees: absentees.value ?? [],
  };
  return ok({ entry, excerpt: excerptOf(lines, pieces), matched: choice.value.matched });
}

export function surveyLines(surveying: Surveying, earlier: Changes): Outcome<Changes> {
  const { homes, warnings, plan } = surveying;
  const { lines, cronLines } = plan;
  const named = cronTargetsOf(plan).length === 0 ? ok(NO_NAMED_JOBS) : findNamedJobs(surveying, earlier);
  if (!named.ok) return named;
  const { test, predecessors: ofJobs, needsTheRest } = named.value;
  const view = earlier.kept || (!cronLines && test === null) ? ok(null) : cronViewOf(surveying, earlier);
  if (!view.ok) return view;
  const withPredecessors = (changes: Changes, findings: Findings): Outcome<Changes> => {
    const found = predecessorsInLines(surveying, changes, findings, view.value?.retired ?? null);
    if (!found.ok) return found;
    const predecessors = [...changes.predecessors, ...found.value, ...ofJobs((path) => findings.get(path) === "left")];
    return ok({ ...changes, predecessors, isNeeded: needsTheRest });
  };
  if (earlier.kept || (lines.length === 0 && view.value === null)) return withPredecessors(earlier, new Map());
  const crontabs = view.value === null ? ok([]) : crontabsOf(view.value, test, earlier);
  const wanted = crontabs.ok ? gather(surveying, earlier, crontabs.value) : crontabs;
  if (!wanted.ok) return wanted;
  const parked = new Set<string>(earlier.entries.map(({ path }) => path));
  const planned: Planned[] = [];
  const findings = new Map<RootedPath, LinesEntry | "no-match" | "left">();
  const matched = new Set<LineSelector>();
  for (const [path, asked] of wanted.value) {
    // The lines of a file that is parked whole go with it.
    const goes = coveredBy(parked, path) !== undefined;
    const tried = goes ? ok(null) : planFor(surveying, path, asked);
    const one = homes.excuse(asked.match, tried);
    if (!one.ok) return one;
    findings.set(path, one.value?.entry ?? (tried.ok ? "no-match" : "left"));
    if (one.value !== null) planned.push(one.value);
    for (const selector of goes ? asked.selectors : (one.value?.matched ?? [])) matched.add(selector);
  }
  const unmatched = lines.filter(({ selector }) => !matched.has(selector));
  const isPattern = (path: string): boolean => path.includes("*") && !planned.some(({ entry }) => entry.path === path);
  for (const [path, targets] of groupBy(unmatched, (target) => target.path)) {
    if (isPattern(path)) warnings.warn({ is: "target-absent/pattern", path });
    else for (const { selector } of targets) warnings.note({ is: "target-absent/lines", path, selector });
  }
  const changes = {
    ...earlier,
    // A line is what starts the notifier, so it goes first and returns last.
    entries: [...planned.map(({ entry }) => entry), ...earlier.entries],
    excerpts: new Map(planned.map(({ entry, excerpt }) => [entry.path, excerpt])),
    otherTargets: [...earlier.otherTargets, ...repeatKeysOf(surveying.plan).map(({ key }) => key)],
  };
  return withPredecessors(changes, findings);
}
