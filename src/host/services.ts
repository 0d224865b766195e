import type { Outcome } from "../base/result.js";
import type { ServiceRecord, UnitFootprint } from "../base/units.js";

/** The running side of a notifier. Where services are left alone, every method succeeds and does nothing. */
export interface Services {
  /** What a rollback would have to start. Changes nothing, and may refuse. */
  look(footprint: UnitFootprint): Outcome<ServiceRecord>;
  stop(footprint: UnitFootprint): Outcome<void>;
  /** Reloads, and leaves nothing failed. */
  afterRetire(footprint: UnitFootprint): Outcome<void>;
  /** Reloads, and starts what was running. */
  afterPutBack(recorded: UnitFootprint & ServiceRecord): Outcome<void>;
}
