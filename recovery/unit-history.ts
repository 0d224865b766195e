/** What has been done so far on the way to a goal. */

import type { Problem } from "../src/base/result.js";
import type { UnitRecords } from "./unit-records.js";
import { isUp, type SeenUnit } from "./unit-snapshot.js";
import type { Moment } from "./units.js";

/** `units` are as they were just before. `pull-in` starts a unit as another's dependency. */
export type UnitAction = { readonly units: readonly SeenUnit[] } & (
  | { readonly is: "stop" | "reset-failed" | "start" | "pull-in" | "run-job" | "replan-boot" }
  | { readonly is: "await-followers" | "stay-up"; readonly ms: number }
);

export type Done = UnitAction & { readonly failure: Problem | null; readonly tookMs: number };

/** While a manager starts up, nothing is waited for: those units may be ordered after the one that runs mothball. */
export type BootStage = "early-boot" | "starting" | "up";

export class History {
  readonly actions: Done[] = [];
  readonly #byUnit = new Map<string, { readonly act: Done; readonly before: SeenUnit }>();

  constructor(
    readonly records: UnitRecords,
    readonly moment: Moment,
    readonly stage: BootStage,
    /** The longest that this manager may be waited for. */
    readonly patienceMs: number,
  ) {}

  add(act: Done): void {
    this.actions.push(act);
    for (const before of act.units)
      this.#byUnit.set(`${act.is === "pull-in" ? "start" : act.is} ${before.name}`, { act, before });
  }

  all(is: UnitAction["is"]): Done[] {
    return this.actions.filter((act) => act.is === is);
  }

  last(is: UnitAction["is"], { name }: SeenUnit): { readonly act: Done; readonly before: SeenUnit } | undefined {
    return this.#byUnit.get(`${is} ${name}`);
  }

  get hasStarted(): boolean {
    return this.actions.some(({ is }) => is === "start" || is === "pull-in");
  }

  /** A start from inside a unit that is itself still starting would wait for its own caller. */
  waitsFor(units: Iterable<SeenUnit>): boolean {
    return (
      this.stage === "up" && ![...units].some(({ isCaller, activeState }) => isCaller && activeState === "activating")
    );
  }

  /** It was told to stop, and that very run goes on. */
  hasSurvived(unit: SeenUnit): boolean {
    const before = this.last("stop", unit)?.before;
    return before !== undefined && isUp(before) && isUp(unit) && before.invocation === unit.invocation;
  }
}
