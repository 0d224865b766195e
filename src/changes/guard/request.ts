/** What a `run` asks of the survey, beyond a retirement. */

import type { RunRecord } from "../../../journal/version.js";
import type { RootedPath } from "../../base/path.js";
import type { Plan } from "../../plan/plan.js";
import type { DataRequest } from "../data/survey.js";

export type GuardRequest = DataRequest & {
  /** Whole, with what an earlier retirement has taken. */
  readonly plan: Plan;
  readonly upgrade: boolean;
  /** The one that is to be installed, and whether an earlier one is in service. */
  readonly version: number;
  readonly follows: boolean;
  /** For the manifest. Whether a version without a number can be kept is known only after the survey. */
  readonly run: RunRecord;
  /** Data that an earlier attempt could not copy while its service ran. */
  readonly restless: RootedPath | null;
  /** systemd runs in this root, so what is in `/run` is its own. */
  readonly isLive: boolean;
  /** What the last install kept in service, if that is still wanted. */
  readonly keptBefore: ReadonlySet<RootedPath>;
};
