/** `retire-notifier` while a retirement is open. It moves nothing: what is at those paths now is the replacement. */
import type { Manifest } from "../../journal/manifest.js";
import { groupByParent } from "../base/group.js";
import { coveredBy, join, nameOf } from "../base/path.js";
import { type Outcome, refused } from "../base/problem.js";
import { OK, ok } from "../base/result.js";
import type { Root } from "../disk/root.js";
import type { Context } from "../owner/context.js";
import { isPath, type Target } from "../plan/target.js";
import { ADMIN_DIRECTORIES } from "../units/directories.js";

function isCovered(root: Root, known: ReadonlySet<string>, what: Target["what"]): Outcome<boolean> {
  if (known.has(what)) return ok(true);
  if (!isPath(what)) return ok(ADMIN_DIRECTORIES.some((directory) => known.has(join(directory, what))));
  const resolved = root.withParent(what, (parent, name) => ok(join(parent.path, name)));
  if (!resolved.ok) return resolved;
  return ok(coveredBy(known, resolved.value ?? what) !== undefined);
}

function noteReplacements({ root, report }: Context, { entries }: Manifest): Outcome<void> {
  for (const [directory, inside] of groupByParent(entries)) {
    const opened = root.openDirectory(directory);
    if (!opened.ok) return opened;
    using parent = opened.value;
    const names = parent?.list() ?? ok([]);
    if (!names.ok) return names;
    const present = new Set(names.value);
    for (const { path } of inside.filter(({ path }) => present.has(nameOf(path)))) {
      report.note({
        code: "replacement-present",
        path,
        message: `What is at ${path} now is taken to be the replacement, and stays.`,
      });
    }
  }
  return OK;
}

export function repeatRetire(context: Context, manifest: Manifest, targets: readonly Target[]): Outcome<void> {
  const { name, entries, otherTargets } = manifest;
  const known = new Set<string>([...otherTargets, ...entries.map(({ path }) => path)]);
  for (const { what } of targets) {
    const covered = isCovered(context.root, known, what);
    if (!covered.ok) return covered;
    if (covered.value) continue;
    const message = `${name} has an open retirement that does not cover ${what}.`;
    const advice = "Use another NAME for it, or undo the open retirement first";
    return refused({
      code: "already-open",
      message,
      advice,
      command: `restore ${name}`,
      ...(isPath(what) && { path: what }),
    });
  }
  context.report.list(manifest, "retired", entries);
  context.report.note({ code: "already-retired", message: `${name} is retired already; nothing moves.` });
  return noteReplacements(context, manifest);
}
