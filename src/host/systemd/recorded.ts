/** Reading a manifest's running side. */
import { templateOf, type UnitName } from "../../base/names.js";
import { type Audience, hears, type Manager, type RetiredUnit, type UnitState } from "../../base/units.js";
import type { Recorded } from "../services.js";
import { namesOf } from "./loaded-units.js";

/** With the managers of units that no target named. */
export function audiencesOf({ audiences, unitStates = [] }: Recorded): Audience[] {
  return [...new Set([...audiences, ...unitStates.map(({ manager }) => manager)])];
}

/** What policy-rc.d is asked about. */
export function allNames({ units, unitStates = [] }: Recorded): UnitName[] {
  return namesOf([...units, ...unitStates.filter(({ generated }) => generated)]);
}

export function unitsFor(units: readonly RetiredUnit[], manager: Manager): RetiredUnit[] {
  return units.filter(({ audience }) => hears(manager, audience));
}

export function namesFor({ units, unitStates = [] }: Recorded, manager: Manager): UnitName[] {
  return namesOf([...unitsFor(units, manager), ...unitStates.filter((state) => state.manager === manager)]);
}

/** Undefined if the retirement did not see that unit as the notifier's. */
export function stateFinder(
  { unitStates = [] }: Recorded,
  manager: Manager,
): (name: UnitName) => UnitState | undefined {
  const states = new Map(unitStates.filter((state) => state.manager === manager).map((state) => [state.name, state]));
  return (name) => states.get(name) ?? states.get(templateOf(name));
}
