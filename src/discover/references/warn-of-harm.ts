/** Warnings before a retirement, and in its preview. They are advice: failing to look does not stop the retirement. */

import type { RootedPath } from "../../base/path.js";
import { OK, type Outcome, type Warnings } from "../../base/result.js";
import type { Root } from "../../disk/root.js";
import { ownersOf } from "./packages.js";
import { type Departing, warnStillNeeded } from "./still-needed.js";

function warnPackaged(root: Root, rootPath: string, { paths }: Departing, warnings: Warnings): Outcome<void> {
  const owners = ownersOf(root, rootPath, [...paths] as RootedPath[]);
  if (!owners.ok) return owners;
  for (const [path, { manager, name, conffile }] of owners.value)
    warnings.warn(conffile ? { is: "package-conffile", path, name } : { is: "package-owned", path, manager, name });
  return OK;
}

export function warnOfHarm(root: Root, rootPath: string, departing: Departing, warnings: Warnings): void {
  for (const looked of [warnStillNeeded(root, departing, warnings), warnPackaged(root, rootPath, departing, warnings)])
    if (!looked.ok) warnings.warn({ is: "check-failed/references", cause: looked.error });
}
