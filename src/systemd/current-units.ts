/** The version in service before a `run`: the units whose files it guards, and does not park. */

import {
  followersOf,
  isInService,
  isUp,
  type SeenUnit,
  type Snapshot,
  SPREADING,
  servesConnection,
} from "../../recovery/unit-snapshot.js";
import { canReturn } from "../../recovery/units.js";
import { MAX_FOLLOWER_DEPTH } from "../base/limits.js";
import type { ManagerId } from "../base/manager-id.js";
import { templateOf } from "../base/names.js";
import type { Outcome } from "../base/result.js";
import { ok } from "../base/result.js";
import type { CurrentUnit, GuardedUnit } from "../base/units.js";
import { namesOf } from "../base/units.js";
import type { ManagerView } from "./reconcile.js";
import { observe } from "./reconcile.js";

export type SeenCurrentUnit = CurrentUnit & { readonly unit: SeenUnit };

/** One that is enabled and has crashed counts as active, since that was nobody's choice. */
function currentUnitOf(snapshot: Snapshot, unit: SeenUnit, manager: ManagerId, managed: boolean): SeenCurrentUnit {
  const hasCrashed = unit.fileState === "enabled" && unit.activeState === "failed" && !unit.isOneshot;
  const active = (isInService(unit) || hasCrashed) && !servesConnection(snapshot, unit);
  return { unit, name: unit.name, manager, active, invocation: isUp(unit) ? unit.invocation : "", managed };
}

/**
 * `retired` units are not among them. With `pauses`, whatever goes down with one has to come back with it, and so is. With
 * `stopsAll`, any that runs is stopped and started as a successor is, since it may be writing the data.
 */
export function currentUnitsIn(
  snapshot: Snapshot,
  manager: ManagerId,
  guarded: readonly GuardedUnit[],
  retired: readonly SeenUnit[],
  { pauses, stopsAll }: { readonly pauses: boolean; readonly stopsAll: boolean },
): SeenCurrentUnit[] {
  const found = [...snapshot.values()]
    .filter((unit) => !retired.includes(unit))
    .flatMap((unit) => {
      const own = guarded.filter(({ name }) => unit.names.includes(name) || templateOf(unit.name) === name);
      const managed = (own.some((one) => one.managed) || (stopsAll && canReturn(unit))) && unit.loadState === "loaded";
      return own.length === 0 ? [] : [currentUnitOf(snapshot, unit, manager, managed)];
    });
  const paused = found.filter(({ unit, managed }) => pauses && managed && isUp(unit)).map(({ unit }) => unit);
  const followers = followersOf(snapshot, paused).filter((unit) => canReturn(unit) && !retired.includes(unit));
  return [
    ...found.filter(({ unit }) => !followers.includes(unit)),
    ...followers.map((unit) => currentUnitOf(snapshot, unit, manager, true)),
  ];
}

/** The running units that an ordinary stop of these would spread to, however indirectly. */
export function dependentsOf(view: ManagerView, units: readonly SeenUnit[]): Outcome<SeenUnit[]> {
  const seen = new Set(namesOf(units));
  const found: SeenUnit[] = [];
  for (let [ring, depth] = [units, 0]; ring.length > 0 && depth < MAX_FOLLOWER_DEPTH; depth++) {
    const names = ring
      .flatMap(({ related }) => SPREADING.flatMap((relation) => related[relation]))
      .filter((name) => !seen.has(name) && seen.add(name));
    const shown = observe(view, names);
    if (!shown.ok) return shown;
    ring = names.flatMap((name) => shown.value.get(name) ?? []);
    found.push(...ring.filter((unit) => canReturn(unit) && !servesConnection(shown.value, unit)));
  }
  return ok(found);
}
