/** Why a transaction cannot go on, and the command that gets past it. */

import { claimPath } from "../../journal/claim.js";
import type { Intent } from "../../journal/store.js";
import type { Blocked, Obstacle } from "../../recovery/decision.js";
import { join, nameOf, parentOf, ROOT } from "../base/path.js";
import { expect, type Problem, type Warnings, type WayOut } from "../base/result.js";
import { kindOf } from "./kinds.js";

export function problemOf({ manifest, claims }: Intent, { entry, obstacle: is }: Blocked): Problem {
  const { path } = entry;
  const parked = join(claimPath(manifest.id, parentOf(path)), kindOf(entry).namesInClaim(entry)[0] ?? nameOf(path));
  if (is !== "not-mounted") return { is, path, parked };
  return { is, path, mountPoint: claims.find(({ directory }) => directory === parentOf(path))?.mountPoint ?? ROOT };
}

const GRAVEST_FIRST: readonly Obstacle[] = [
  "not-mounted",
  "claim-foreign",
  "parked-altered",
  "parked-missing",
  "path-occupied",
];

/** The gravest obstacle becomes the failure and the rest warnings. `wayOutWith` is given the flags that would get past them all. */
export function blockedBy(
  intent: Intent,
  blocked: readonly Blocked[],
  warnings: Warnings,
  wayOutWith: (flags: string[]) => WayOut,
): Problem {
  const kinds = new Set(blocked.map(({ obstacle }) => obstacle));
  const gravest = GRAVEST_FIRST.find((obstacle) => kinds.has(obstacle));
  const first = expect(
    blocked.find(({ obstacle }) => obstacle === gravest),
    "a blocked decision has an obstacle",
  );
  const replace = kinds.delete("path-occupied") ? ["--replace"] : [];
  const wayOut = wayOutWith(gravest === "not-mounted" ? [] : [...(kinds.size > 0 ? ["--partial"] : []), ...replace]);
  const problem = (one: Blocked): Problem => ({ is: "cause/blocked", cause: problemOf(intent, one), wayOut });
  for (const other of blocked) if (other !== first) warnings.warn(problem(other));
  return problem(first);
}
