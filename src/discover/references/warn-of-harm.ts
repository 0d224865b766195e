/** Warnings before a retirement, and in its preview. They are advice: failing to look does not stop the retirement. */

import type { Manifest } from "../../../journal/manifest.js";
import type { RootedPath } from "../../base/path.js";
import { OK, type Outcome, type Warnings } from "../../base/result.js";
import type { Predecessor } from "../../base/units.js";
import type { Root } from "../../disk/root.js";
import type { Environment } from "../../host/host.js";
import { ownersOf } from "./packages.js";
import { type Departing, warnStillNeeded } from "./still-needed.js";

function warnPackaged(root: Root, rootPath: string, { paths }: Departing, warnings: Warnings): Outcome<void> {
  const owners = ownersOf(root, rootPath, [...paths] as RootedPath[]);
  if (!owners.ok) return owners;
  for (const [path, { manager, name, conffile }] of owners.value)
    warnings.warn(conffile ? { is: "package-conffile", path, name } : { is: "package-owned", path, manager, name });
  return OK;
}

export type Harm = {
  readonly root: Root;
  readonly rootPath: string;
  readonly environment: Environment;
  readonly changes: Pick<Manifest, "entries" | "audiences" | "units"> & {
    readonly predecessors: readonly Predecessor[];
  };
};

/** Warns of what cannot wait until the files have moved, and gives the search for the rest. */
export function warnOfHarm(harm: Harm, warnings: Warnings): (moved: boolean, later: Warnings) => void {
  const { root, rootPath, changes } = harm;
  const departing = { ...changes, paths: new Set(changes.entries.map(({ path }) => path)) };
  for (const looked of [warnStillNeeded(root, departing, warnings), warnPackaged(root, rootPath, departing, warnings)])
    if (!looked.ok) warnings.warn({ is: "check-failed/references", cause: looked.error });
  return () => {};
}
