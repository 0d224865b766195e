/** What the kinds of change are asked before a retirement, and what they answer. */

import type { Manifest } from "../../journal/manifest.js";
import type { Sha256 } from "../base/digest.js";
import type { RootedPath } from "../base/path.js";
import type { Progress } from "../base/progress.js";
import type { Problem, Warnings } from "../base/result.js";
import type { Predecessor, RetiredUnit } from "../base/units.js";
import type { Plan } from "../discover/plan/plan.js";
import type { Home, Homes } from "../discover/survey/homes.js";
import type { Root } from "../disk/root.js";

export type IfModified = "refuse" | "keep" | "retire";

export type SurveyRequest = {
  readonly plan: Plan;
  readonly ifModified: IfModified;
  /** If given, only what matches a pin or has one of these digests is taken. */
  readonly recognised: ReadonlySet<Sha256> | null;
  /** Directories that are retired already, although they stay. */
  readonly emptied: ReadonlySet<string>;
  /** Entries that an earlier attempt answered with `resurvey`. */
  readonly immovable: readonly RootedPath[];
  /** Homes in which an earlier attempt failed, and how. */
  readonly spoiltHomes?: ReadonlyMap<RootedPath, Problem>;
};

export type Surveying = SurveyRequest & {
  readonly root: Root;
  readonly homes: Homes;
  readonly progress: Progress;
  readonly warnings: Warnings;
};

/** Text that would go, for a preview. It is never stored. Lines count from 1. */
export type Excerpt = {
  readonly shown: readonly { readonly line: number; readonly text: string }[];
  readonly more: number;
};

/** What would change. */
export type Changes = Pick<Manifest, "entries" | "otherTargets" | "audiences" | "units" | "emptied"> & {
  /** `--if-modified keep` left the notifier alone, so no later kind takes anything either. */
  readonly kept: boolean;
  /** The same, for the part of it in each of these homes. */
  readonly keptHomes: readonly Home[];
  readonly excerpts: ReadonlyMap<string, Excerpt>;
  readonly predecessors: readonly Predecessor[];
};

export const NO_CHANGES: Changes = {
  entries: [],
  otherTargets: [],
  audiences: [],
  units: [],
  emptied: [],
  kept: false,
  keptHomes: [],
  excerpts: new Map(),
  predecessors: [],
};

/** Each unit once, with every file that systemd may have loaded it from. */
export function joinUnits(first: readonly RetiredUnit[], second: readonly RetiredUnit[]): readonly RetiredUnit[] {
  const joined = new Map<string, RetiredUnit>();
  for (const unit of [...first, ...second]) {
    const key = `${unit.audience} ${unit.name}`;
    joined.set(key, { ...unit, files: [...new Set([...(joined.get(key)?.files ?? []), ...unit.files])] });
  }
  return [...joined.values()];
}
