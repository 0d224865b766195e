/** All that is asked of a retirement, whether by a plan file, the command line, or both. */

import type { UnitName } from "../../base/names.js";
import type { RootedPath } from "../../base/path.js";
import type { Target } from "./target.js";

/** Each text is one line, and not blank. Only `contains` may have blanks at an end. */
export type Selector =
  { readonly equals: string } | { readonly contains: string } | { readonly from: string; readonly to: string };

export type LineTarget = { readonly path: RootedPath; readonly selector: Selector };

/** Neither is a template. */
export type Successor = { readonly old: Target["what"]; readonly new: UnitName };

export type Plan = {
  readonly description: string | null;
  readonly targets: readonly Target[];
  readonly lines: readonly LineTarget[];
  readonly cronLines: boolean;
  readonly masks: readonly UnitName[];
  readonly successors: readonly Successor[];
};

export const EMPTY_PLAN: Plan = {
  description: null,
  targets: [],
  lines: [],
  cronLines: false,
  masks: [],
  successors: [],
};
