/** `uninstall`: a retirement of what the versions have put in place. So `restore` undoes it, and `discard` makes it final. */

import type { NotifierName } from "../base/names.js";
import type { RootedPath } from "../base/path.js";
import { coveredBy, parentOf } from "../base/path.js";
import type { Outcome } from "../base/result.js";
import { ok } from "../base/result.js";
import type { Root } from "../disk/root.js";
import type { Stuck } from "../engine/restore/recover.js";
import { afterRecovery } from "../engine/restore/recover.js";
import type { State } from "../engine/state/access.js";
import { withState } from "../engine/state/access.js";
import type { Context } from "../engine/state/context.js";
import { installedFiles } from "../engine/versions/installed-files.js";
import { versionsOfName } from "../engine/versions/product.js";
import { EMPTY_PLAN } from "../plan/plan.js";
import { unpinned } from "../plan/target.js";
import { retireIn } from "./retire.js";

function uninstallIn(state: State, name: NotifierName, stuck: readonly Stuck[]): Outcome<void> {
  const { context } = state;
  const versions = versionsOfName(state, name);
  if (!versions.ok)
    return versions.error.is === "unknown-product/uninstalled"
      ? ok(context.report.note({ is: "nothing-to-do/uninstall", name }))
      : versions;
  const installed = installedFiles(context, versions.value);
  if (!installed.ok) return installed;
  const { targets, staying } = installed.value;
  const plan = { ...EMPTY_PLAN, targets: targets.map(unpinned), cronLines: true };
  const request = {
    name,
    plan: () => ok(plan),
    given: plan,
    ifModified: "retire",
    ifRunning: "end",
    whenSealed: "again",
    oldVersion: null,
  } as const;
  const retired = retireIn(state, { ...request, uninstall: { staying } }, stuck);
  const paths = new Set([...staying, ...versions.value.manifest.data].map(({ path }) => path));
  const present = [...paths].filter(
    (path) => coveredBy(paths, parentOf(path)) === undefined && isThere(context.root, path),
  );
  if (retired.ok) context.report.note({ is: "uninstalled", name, paths: present, preview: context.dryRun });
  return retired;
}

function isThere(root: Root, path: RootedPath): boolean {
  const stat = root.withParent(path, (parent, name) => parent.stat(name));
  return stat.ok && stat.value !== null;
}

export function uninstallCommand(context: Context, name: NotifierName): Outcome<void> {
  return withState(context, "own", (state) =>
    afterRecovery(state, { name }, [], (stuck) => uninstallIn(state, name, stuck)),
  );
}
