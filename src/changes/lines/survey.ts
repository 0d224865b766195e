/** Exactly which lines would go from which files. It writes nothing, so a preview is the same code. */

import type { LinesEntry, Piece } from "../../../journal/lines.js";
import { bytesOf, fromBinary } from "../../base/bytes.js";
import { sha256 } from "../../base/digest.js";
import { groupBy } from "../../base/group.js";
import { coveredBy, join, type RootedPath } from "../../base/path.js";
import { fail, OK, type Outcome, ok } from "../../base/result.js";
import type { LineTarget, Plan, Selector } from "../../discover/plan/plan.js";
import { checkWithin, type Match } from "../../discover/survey/homes.js";
import { locateAll } from "../../discover/survey/locate.js";
import type { Root } from "../../disk/root.js";
import { shellBrokenBy } from "../../host/shell-syntax.js";
import type { Changes, Excerpt, Surveying } from "../survey.js";
import { crontabsOf } from "./crontabs.js";
import { excerptOf } from "./excerpt.js";
import { Choice, cut, marksOf, select } from "./select.js";
import { checkExchangeable, findAbsentees, readShared, type SharedFile } from "./shared-file.js";
import { shellsFor, splitCommand } from "./shell.js";

/** Keeps the numbers of the lines within a manifest's size. */
const MAX_PIECES = 5_000_000;

/** All that is asked of one file, by whichever routes. */
type Wanted = { match: Match; readonly selectors: Selector[]; pick?: (text: string) => readonly Piece[] };

type Planned = { readonly entry: LinesEntry; readonly excerpt: Excerpt; readonly matched: ReadonlySet<Selector> };

/** What a repeat of the request is recognised by. They are digests, because a selector is a line's text. */
export function repeatKeysOf({ lines, cronLines }: Plan): { key: string; path: string }[] {
  const keyOf = ({ path, selector }: LineTarget): string =>
    `lines:${sha256(bytesOf([path, ...Object.entries(selector).sort().flat()].join("\0")))}`;
  const keys = lines.map((target) => ({ key: keyOf(target), path: target.path as string }));
  return cronLines ? [...keys, { key: "lines:cron", path: "--cron-lines" }] : keys;
}

/** Null if its directory does not exist. */
function resolve(root: Root, { path, home }: Match): Outcome<RootedPath | null> {
  return root.withParent(path, (parent, name) => {
    const within = home === null ? OK : checkWithin(home, parent, path);
    return within.ok ? ok(join(parent.path, name)) : within;
  });
}

/** By resolved path. */
function gather(surveying: Surveying, earlier: Changes): Outcome<Map<RootedPath, Wanted>> {
  const { root, homes } = surveying;
  const { lines, cronLines } = surveying.plan;
  const wanted = new Map<RootedPath, Wanted>();
  const wantedAt = (path: RootedPath, match: Match): Wanted => {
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
      const resolved = homes.excuse(match, resolve(root, match));
      if (!resolved.ok) return resolved;
      if (resolved.value === null) continue;
      const { selectors } = wantedAt(resolved.value, match);
      for (const { selector } of targets) selectors.push(selector);
    }
  }
  const crontabs = cronLines ? crontabsOf(surveying, earlier) : ok([]);
  if (!crontabs.ok) return crontabs;
  for (const { path, pick, match } of crontabs.value) wantedAt(path, match).pick = pick;
  return ok(wanted);
}

function choose({ path, lines }: SharedFile, { selectors, pick }: Wanted): Outcome<Choice> {
  const choice = new Choice(lines);
  const endless = select(choice, selectors);
  if (endless !== null) return fail({ is: "block-unclosed", path, line: endless + 1 });
  // Cron knows no other line end or encoding, so in such a file it runs no job.
  const isCrontab = lines.encoding.units === "bytes" && lines.encoding.separator === "\n";
  for (const piece of (isCrontab && pick?.(fromBinary(lines.text))) || []) choice.take(piece);
  return ok(choice);
}

/** Null if nothing in the file matches. */
function planFor({ root, progress }: Surveying, path: RootedPath, wanted: Wanted): Outcome<Planned | null> {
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
  const { homes, warnings } = surveying;
  const { lines, cronLines } = surveying.plan;
  if (earlier.kept || (lines.length === 0 && !cronLines)) return ok(earlier);
  const wanted = gather(surveying, earlier);
  if (!wanted.ok) return wanted;
  const parked = new Set<string>(earlier.entries.map(({ path }) => path));
  const planned: Planned[] = [];
  const matched = new Set<Selector>();
  for (const [path, asked] of wanted.value) {
    // The lines of a file that is parked whole go with it.
    const goes = coveredBy(parked, path) !== undefined;
    const one = goes ? ok(null) : homes.excuse(asked.match, planFor(surveying, path, asked));
    if (!one.ok) return one;
    if (one.value !== null) planned.push(one.value);
    for (const selector of goes ? asked.selectors : (one.value?.matched ?? [])) matched.add(selector);
  }
  const unmatched = lines.filter(({ selector }) => !matched.has(selector));
  const isPattern = (path: string): boolean => path.includes("*") && !planned.some(({ entry }) => entry.path === path);
  for (const [path, targets] of groupBy(unmatched, (target) => target.path)) {
    if (isPattern(path)) warnings.warn({ is: "target-absent/pattern", path });
    else for (const { selector } of targets) warnings.note({ is: "target-absent/lines", path, selector });
  }
  return ok({
    ...earlier,
    // A line is what starts the notifier, so it goes first and returns last.
    entries: [...planned.map(({ entry }) => entry), ...earlier.entries],
    excerpts: new Map(planned.map(({ entry, excerpt }) => [entry.path, excerpt])),
    otherTargets: [...earlier.otherTargets, ...repeatKeysOf(surveying.plan).map(({ key }) => key)],
  });
}
