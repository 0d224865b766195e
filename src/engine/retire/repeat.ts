/** `retire-notifier` while a retirement is open. It moves nothing: what is at those paths now is the replacement. */

import { isParked, type Manifest } from "../../../journal/manifest.js";
import { groupByParent } from "../../base/group.js";
import { isUnitName } from "../../base/names.js";
import { coveredBy, join, nameOf, parentOf } from "../../base/path.js";
import { fail, OK, type Outcome, ok, tryEach, tryMap } from "../../base/result.js";
import { repeatKeysOf } from "../../changes/lines/select/survey.js";
import type { Root } from "../../disk/root.js";
import type { Plan } from "../../plan/plan.js";
import { isPath, type Target } from "../../plan/target.js";
import { Homes, homeSpellings, type Match } from "../../survey/homes.js";
import { targetsOf } from "../../survey/targets.js";
import { ownScope } from "../../units/directories.js";
import type { Context } from "../state/context.js";

/** What a plan asks for besides its targets. A manifest keeps each `key`, by which a repeat is recognised. */
export function requestsIn(plan: Plan): { readonly key: string; readonly what: string }[] {
  return [
    ...repeatKeysOf(plan),
    ...plan.masks.map((unit) => ({ key: `mask:${unit}`, what: `a mask on ${unit}` })),
    ...plan.successors.map(({ old, new: unit, at }) => ({
      key: `successor:${old}=${at ?? unit}`,
      what: `the successor ${unit} of ${old}`,
    })),
  ];
}

/** What an open retirement was asked for, by every spelling that it recorded. */
export type Known = { readonly root: Root; readonly homes: Homes; readonly keys: ReadonlySet<string> };

function coversMatch({ root, keys }: Known, { path, home }: Match): Outcome<boolean> {
  if (keys.has(path) || (home !== null && homeSpellings(home, path).some((key) => keys.has(key)))) return ok(true);
  const found = root.withParent(path, (parent, name) => {
    const stat = parent.stat(name);
    return stat.ok ? ok({ resolved: join(parent.path, name), present: stat.value !== null }) : stat;
  });
  if (!found.ok) return found;
  const { resolved = path, present = false } = found.value ?? {};
  // Most homes never had it, and that is no reason to refuse.
  return ok(coveredBy(keys, resolved) !== undefined || (home !== null && !present));
}

export function isCovered(known: Known, what: Target["what"]): Outcome<boolean> {
  const { homes, keys } = known;
  const { admin } = ownScope(known.root);
  if (keys.has(what)) return ok(true);
  if (isPath(what) && admin.includes(parentOf(what)) && keys.has(nameOf(what))) return ok(true);
  if (isUnitName(what)) return ok(admin.some((directory) => keys.has(join(directory, what))));
  const matches = homes.expand(what);
  if (!matches.ok) return matches;
  const covered = tryMap(matches.value, (match) => homes.excuse(match, coversMatch(known, match)));
  return covered.ok ? ok(!covered.value.includes(false)) : covered;
}

function noteReplacements({ root, report }: Context, { entries }: Manifest): Outcome<void> {
  const stillHeld = new Set(entries.filter((entry) => !isParked(entry)).map(({ path }) => path));
  const vacated = entries.filter(({ path }) => !stillHeld.has(path));
  return tryEach(groupByParent(vacated), ([directory, inside]) => {
    const opened = root.openDirectory(directory);
    if (!opened.ok) return opened;
    using parent = opened.value;
    const names = parent?.list() ?? ok([]);
    if (!names.ok) return names;
    const present = new Set(names.value);
    for (const { path } of inside)
      if (present.has(nameOf(path))) report.note({ is: "replacement-present/repeat", path });
    return OK;
  });
}

export function keysIn({ otherTargets, entries }: Manifest): string[] {
  return [...otherTargets, ...entries.filter(isParked).map(({ path }) => path)];
}

export function repeatRetire(context: Context, manifest: Manifest, plan: Plan): Outcome<void> {
  const { name } = manifest;
  const keys = new Set(keysIn(manifest));
  const known = { root: context.root, homes: new Homes(context.root, context.report), keys };
  for (const { what } of targetsOf(plan)) {
    const covered = isCovered(known, what);
    if (!covered.ok) return covered;
    if (!covered.value) return fail({ is: "already-open", name, what, path: isPath(what) ? what : null });
  }
  const further = requestsIn(plan).find(({ key }) => !keys.has(key));
  if (further !== undefined) return fail({ is: "already-open", name, what: further.what, path: null });
  context.report.list(manifest, "retired", manifest);
  context.report.note({ is: "already-retired", name });
  return noteReplacements(context, manifest);
}
