/** `retire-notifier` while a retirement is open. It moves nothing: what is at those paths now is the replacement. */

import type { Manifest } from "../../journal/manifest.js";
import { groupByParent } from "../base/group.js";
import { coveredBy, join, nameOf } from "../base/path.js";
import { fail, OK, type Outcome, ok, tryEach } from "../base/result.js";
import type { Plan } from "../discover/plan/plan.js";
import { isPath, type Target } from "../discover/plan/target.js";
import { ADMIN_DIRECTORIES } from "../discover/units/directories.js";
import type { Root } from "../disk/root.js";
import type { Context } from "./context.js";

function isCovered(root: Root, known: ReadonlySet<string>, what: Target["what"]): Outcome<boolean> {
  if (known.has(what)) return ok(true);
  if (!isPath(what)) return ok(ADMIN_DIRECTORIES.some((directory) => known.has(join(directory, what))));
  const resolved = root.withParent(what, (parent, name) => ok(join(parent.path, name)));
  if (!resolved.ok) return resolved;
  return ok(coveredBy(known, resolved.value ?? what) !== undefined);
}

function noteReplacements({ root, report }: Context, { entries }: Manifest): Outcome<void> {
  return tryEach(groupByParent(entries), ([directory, inside]) => {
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

export function repeatRetire(context: Context, manifest: Manifest, { targets }: Plan): Outcome<void> {
  const { name, entries, otherTargets } = manifest;
  const known = new Set<string>([...otherTargets, ...entries.map(({ path }) => path)]);
  for (const { what } of targets) {
    const covered = isCovered(context.root, known, what);
    if (!covered.ok) return covered;
    if (!covered.value) return fail({ is: "already-open", name, what, path: isPath(what) ? what : null });
  }
  context.report.list(manifest, "retired", entries);
  context.report.note({ is: "already-retired", name });
  return noteReplacements(context, manifest);
}
