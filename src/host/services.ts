import type { UnitName } from "../base/names.js";
import type { FileName, RootedPath } from "../base/path.js";
import type { Outcome } from "../base/result.js";
import type { Audience, IfRunning, Predecessor, RetiredUnit, RunningUnit, ServiceRecord } from "../base/units.js";

/** What a retirement takes from the running system. */
export type Footprint = {
  readonly audiences: readonly Audience[];
  readonly units: readonly RetiredUnit[];
  /** What is parked whole (no `lines` entries). */
  readonly parked: readonly { readonly path: RootedPath; readonly type: string }[];
};

export type Inquiry = Footprint & {
  /** Unit names as given, also skipped ones. Empty where NAME is sealed: a running one is then the replacement. */
  readonly named: readonly UnitName[];
  readonly predecessors: readonly Predecessor[];
  /** A target began with `~/`, so no user's manager may hold up the rest. */
  readonly everyHome: boolean;
  readonly ifRunning: IfRunning;
  readonly preview: boolean;
};

/** A manifest, as the running side reads it. `claim` is the claims' file name, `.mothball-ID`. The oldest lack `retiredAt`. */
export type Recorded = Footprint & ServiceRecord & { readonly claim: FileName; readonly retiredAt?: number };

/** The running side of a notifier. Where services are left alone, every method succeeds. */
export interface Services {
  /** Changes nothing, and may refuse. It has something to say even when nothing is to be retired. */
  inspect(inquiry: Inquiry): Outcome<ServiceRecord>;
  stop(recorded: Recorded): Outcome<void>;
  /** `meanwhile` is called exactly once, while systemd reloads if it does. */
  afterRetire(recorded: Recorded, meanwhile: () => void): Outcome<void>;
  /** Cannot fail. `skipped` will not come back. Gives the directories to sync; with any, links may have changed. */
  beforePutBack(recorded: Recorded, skipped: readonly RootedPath[]): readonly RootedPath[];
  afterPutBack(recorded: Recorded): Outcome<void>;
  /** Retired units that are up, and are no replacement. Changes nothing. */
  liveUnits(recorded: Recorded): Outcome<readonly RunningUnit[]>;
  /** For a preview: fails if a successor is not installed. Changes nothing. */
  foreseeHandOver(recorded: Recorded): Outcome<void>;
  /** Repeatable. Gives the directories to sync before the seal. */
  handOver(recorded: Recorded, enabledMeansRunning: boolean): Outcome<readonly RootedPath[]>;
}
