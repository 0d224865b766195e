/** What one manager runs of the notifier, and what a retirement would do about it. Nothing is changed. */

import { isTemplate, type UnitName } from "../../base/names.js";
import { fail, type Outcome, ok } from "../../base/result.js";
import type { RetiredUnit, RunningUnit, UnitState } from "../../base/units.js";
import type { Root } from "../../disk/root.js";
import { elapsed } from "../clock.js";
import { followersOf } from "./followers.js";
import { isCaller, isInService, isOurs, isUp, type LoadedUnit, loadedUnits, namesOf } from "./loaded-units.js";
import type { Connection } from "./systemctl.js";

export type Inspection = {
  readonly connection: Connection;
  readonly time: number;
  readonly units: readonly RetiredUnit[];
  /** Everything that was asked about. */
  readonly shown: readonly LoadedUnit[];
  readonly ours: readonly LoadedUnit[];
  /** Those of ours that will go on running. */
  readonly spared: readonly LoadedUnit[];
  /** Those of ours that systemd would start again at once, as long as they have a file. */
  readonly upheld: readonly LoadedUnit[];
  readonly followers: readonly LoadedUnit[];
  /** Other timers, paths and sockets, which fail when the unit that they start is gone. */
  readonly triggers: readonly LoadedUnit[];
};

export function isGenerated({ source, fileState }: LoadedUnit): boolean {
  return source !== "" && (fileState === "generated" || fileState === "");
}

/** Retiring an init script has never needed its stop to work, so such a unit is reported and stops nothing. */
function sparedAmong(connection: Connection, up: readonly LoadedUnit[]): Outcome<LoadedUnit[]> {
  const spared: LoadedUnit[] = [];
  for (const unit of up.filter(isGenerated)) {
    const followers = followersOf(connection, [unit]);
    if (!followers.ok) return followers;
    if (!unit.mayStop || [unit, ...followers.value].some(isCaller)) spared.push(unit);
  }
  return ok(spared);
}

/** `others` are asked about in the same call. */
export function inspectManager(
  root: Root,
  connection: Connection,
  units: readonly RetiredUnit[],
  others: readonly UnitName[],
  mayAct: boolean,
): Outcome<Inspection> {
  const shown = loadedUnits(connection, [...namesOf(units), ...others]);
  if (!shown.ok) return shown;
  const ours = shown.value.filter((unit) => isOurs(root, units, unit));
  const up = ours.filter(isUp);
  const spared = mayAct ? sparedAmong(connection, up) : ok(up);
  if (!spared.ok) return spared;
  const stopping = up.filter((unit) => !spared.value.includes(unit));
  const followers = followersOf(connection, stopping);
  if (!followers.ok) return followers;
  const caller = [...stopping, ...followers.value].find(isCaller);
  if (caller !== undefined) return fail({ is: "inside-unit", unit: caller.name });

  const own = new Set(namesOf(ours));
  const around = mayAct ? ours.flatMap(({ related }) => [...related.UpheldBy, ...related.TriggeredBy]) : [];
  const neighbours = loadedUnits(
    connection,
    around.filter((name) => !own.has(name)),
  );
  if (!neighbours.ok) return neighbours;
  const active = neighbours.value.filter(isUp);
  return ok({
    connection,
    time: elapsed(),
    units,
    shown: shown.value,
    ours,
    spared: spared.value,
    upheld: stopping.filter(({ related }) => active.some(({ name }) => related.UpheldBy.includes(name))),
    followers: followers.value,
    triggers: active.filter(({ related }) => related.Triggers.some((name) => own.has(name))),
  });
}

export function runningIn({ connection: { manager }, ours, followers, triggers }: Inspection): RunningUnit[] {
  const others = [...followers, ...triggers].filter(({ mayStart }) => mayStart);
  return [...new Set(namesOf([...ours, ...others].filter(isInService)))].map((name) => ({ name, manager }));
}

/** A template's state says that no other instance was running. */
export function statesIn({ connection: { manager }, units, ours, upheld }: Inspection): UnitState[] {
  const present = ours.filter(
    (unit) => unit.loadState !== "not-found" || unit.activeState !== "inactive" || unit.controlGroup !== "",
  );
  const idle = { manager, enabled: false, active: false, invocation: "", generated: false, upheld: false };
  return [
    ...present.map((unit) => ({
      name: unit.name,
      manager,
      enabled: unit.fileState === "enabled",
      active: isInService(unit),
      invocation: isUp(unit) ? unit.invocation : "",
      generated: isGenerated(unit),
      upheld: upheld.includes(unit),
    })),
    ...namesOf(units.filter(({ files }) => files.length > 0))
      .filter(isTemplate)
      .map((name) => ({ name, ...idle })),
  ];
}
