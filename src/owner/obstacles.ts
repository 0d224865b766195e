/** Puts into words why a transaction cannot go on, and the command that gets past it. */
import { claimPath } from "../../journal/claim.js";
import type { Intent } from "../../journal/store.js";
import type { Blocked, Obstacle } from "../../recovery/decision.js";
import { join, nameOf, parentOf, type RootedPath } from "../base/path.js";
import { EXIT, type Failure, type Problem, type Warnings } from "../base/problem.js";
import { type Err, err, expect } from "../base/result.js";

function parkedPath({ manifest }: Intent, path: RootedPath): RootedPath {
  return join(claimPath(manifest.id, parentOf(path)), nameOf(path));
}

export function describeObstacle(intent: Intent, { entry: { path }, obstacle: code }: Blocked): Problem {
  const parked = parkedPath(intent, path);
  switch (code) {
    case "not-mounted": {
      const mountPoint = intent.claims.find(({ directory }) => directory === parentOf(path))?.mountPoint;
      const message = `${path} was parked on the file system at ${mountPoint}, which is not mounted as it was.`;
      return { code, path, message, advice: `Mount ${mountPoint}` };
    }
    case "claim-foreign":
      return {
        code,
        path,
        message: `${parentOf(parked)}, where ${path} was parked, is not the claim that mothball made.`,
      };
    case "parked-missing":
      return { code, path, message: `The parked copy of ${path} is missing from ${parentOf(parked)}.` };
    case "parked-altered":
      return { code, path, message: `The parked copy of ${path} has been altered; it is at ${parked}.` };
    case "path-occupied":
      return { code, path, message: `Something else is now at ${path}, and mothball never overwrites.` };
  }
}

const GRAVEST_FIRST: readonly Obstacle[] = [
  "not-mounted",
  "claim-foreign",
  "parked-altered",
  "parked-missing",
  "path-occupied",
];

/**
 * The gravest obstacle becomes the error and the rest warnings. `wayOut` is given the flags that
 * would get past them all. With `untouched`, a conflict is a refusal; otherwise all need attention.
 */
export function blockedBy(
  intent: Intent,
  blocked: readonly Blocked[],
  options: { readonly warnings: Warnings; readonly untouched: boolean; readonly wayOut: (flags: string[]) => string },
): Err<Failure> {
  const kinds = new Set(blocked.map(({ obstacle }) => obstacle));
  const gravest = GRAVEST_FIRST.find((obstacle) => kinds.has(obstacle));
  const first = expect(
    blocked.find(({ obstacle }) => obstacle === gravest),
    "a blocked decision has an obstacle",
  );
  const replace = kinds.delete("path-occupied") ? ["--replace"] : [];
  const command = options.wayOut(
    gravest === "not-mounted" ? [] : [...(kinds.size > 0 ? ["--partial"] : []), ...replace],
  );
  for (const other of blocked)
    if (other !== first) options.warnings.warn({ ...describeObstacle(intent, other), command });
  const conflict = gravest === "path-occupied" || gravest === "claim-foreign";
  return err({
    ...describeObstacle(intent, first),
    command,
    exit: options.untouched && conflict ? EXIT.refused : EXIT.attention,
  });
}
