/** What the kinds of change are asked before a retirement, and what they answer. */

import type { Manifest, ParkEntry } from "../../journal/manifest.js";
import type { Store } from "../../journal/store.js";
import type { Sha256 } from "../base/digest.js";
import type { RootedPath } from "../base/path.js";
import type { Progress } from "../base/progress.js";
import type { Problem, Warnings } from "../base/result.js";
import type { Predecessor, RetiredUnit } from "../base/units.js";
import type { Root } from "../disk/root.js";
import type { WouldRun } from "../jobs/hooks/would-run.js";
import type { Plan } from "../plan/plan.js";
import type { Home, Homes } from "../survey/homes.js";
import type { GuardRequest } from "./guard/request.js";

export type IfModified = "refuse" | "keep" | "retire";

export type SurveyRequest = {
  readonly plan: Plan;
  /** Null before anything has been recorded. */
  readonly store: Store | null;
  readonly ifModified: IfModified;
  /** If given, only what matches a pin or has one of these digests is taken. */
  readonly recognised: ReadonlySet<Sha256> | null;
  /** Directories that are retired already, although they stay. */
  readonly emptied: ReadonlySet<string>;
  /** Entries that an earlier attempt answered with `resurvey`. */
  readonly immovable: readonly RootedPath[];
  /** From `uninstall`: what stays at its path when the directory around it is parked. */
  readonly staying?: ParkEntry["staying"];
  /** From `run`. */
  readonly guarding?: GuardRequest | undefined;
  /** What earlier retirements of a sealed NAME were asked for, which this one goes on recording. */
  readonly earlierTargets?: readonly string[] | undefined;
  /** Homes in which an earlier attempt failed, and how. */
  readonly spoiltHomes?: ReadonlyMap<RootedPath, Problem>;
};

export type Surveying = SurveyRequest & {
  readonly root: Root;
  readonly homes: Homes;
  readonly progress: Progress;
  readonly signalled: () => boolean;
  readonly warnings: Warnings;
  readonly wouldRun: () => WouldRun;
  /** The homes in which the notifier stays, by their paths, or with null everywhere. */
  readonly keeping: ReadonlySet<RootedPath | null>;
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
  /** A job that has to stay cannot do without what would be parked. */
  readonly isNeeded: boolean;
  /** The same as `kept`, for the part of it in each of these homes. */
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
  isNeeded: false,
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
