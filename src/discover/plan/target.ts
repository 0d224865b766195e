import type { Kind } from "../../../journal/manifest.js";
import type { Sha256 } from "../../base/digest.js";
import { isUnitName, type UnitName } from "../../base/names.js";
import { parsePath, type RootedPath } from "../../base/path.js";
import { fail, type Outcome, ok } from "../../base/result.js";

/** One thing that a plan or the command line names. */
export type Target = {
  /** A path starts with a slash, and a unit name cannot hold one. */
  readonly what: RootedPath | UnitName;
  /** Null on the command line, where whatever is there decides. */
  readonly kind: Kind | null;
  readonly digests: readonly Sha256[];
  /** Pins of a link, given as its target. */
  readonly linkTargets: readonly string[];
};

export const NO_PINS: readonly never[] = [];

export function isPath(what: Target["what"]): what is RootedPath {
  return what.startsWith("/");
}

export function parseTarget(text: string): Outcome<Target> {
  if (isUnitName(text)) return ok({ what: text, kind: "unit", digests: NO_PINS, linkTargets: NO_PINS });
  const path = parsePath(text);
  if (path.ok) return ok({ what: path.value, kind: null, digests: NO_PINS, linkTargets: NO_PINS });
  return fail({ is: "usage/target", text: text.slice(0, 200), why: path.error });
}
