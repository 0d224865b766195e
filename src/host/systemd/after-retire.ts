/** What is left to do in one manager once the files are parked. It may be repeated, and much later. */

import { type Outcome, ok } from "../../base/result.js";
import type { RetiredFiles } from "../retired-files.js";
import type { Recorded } from "../services.js";
import { followersOf } from "./followers.js";
import { isCaller, isUp, type LoadedUnit, loadedUnits, namesOf } from "./loaded-units.js";
import type { Managers } from "./managers.js";
import { namesFor, stateFinder, unitsFor } from "./recorded.js";
import { clearFailures, reload } from "./reload.js";
import { awaitFollowers, stopTogether } from "./stop.js";
import type { Connection } from "./systemctl.js";

export type Aftermath = {
  readonly shown: readonly LoadedUnit[];
  /** The notifier's units that are still up, and those that are down. */
  readonly standing: readonly LoadedUnit[];
  readonly down: readonly LoadedUnit[];
};

/** Changes nothing. */
export function aftermathIn(connection: Connection, recorded: Recorded, files: RetiredFiles): Outcome<Aftermath> {
  const shown = loadedUnits(connection, namesFor(recorded, connection.manager));
  if (!shown.ok) return shown;
  const stateOf = stateFinder(recorded, connection.manager);
  const keepingTheirFiles = unitsFor(recorded.units, connection.manager).filter(
    (unit) =>
      unit.files.length > 0 &&
      !unit.files.some((file) => files.has(file)) &&
      !recorded.handovers?.some(({ successor }) => successor === unit.name),
  );
  // If a unit's file went and it has one again, a later run is whatever has taken the name over.
  const isOld = ({ name, loadState, invocation }: LoadedUnit): boolean =>
    loadState !== "loaded" || invocation === stateOf(name)?.invocation || namesOf(keepingTheirFiles).includes(name);
  return ok({
    shown: shown.value,
    standing: shown.value.filter((unit) => isUp(unit) && isOld(unit)),
    down: shown.value.filter((unit) => !isUp(unit) && stateOf(unit.name) !== undefined),
  });
}

function reportTakeovers(
  managers: Managers,
  recorded: Recorded,
  files: RetiredFiles,
  connection: Connection,
  shown: readonly LoadedUnit[],
): void {
  const vacated = unitsFor(recorded.units, connection.manager).filter(
    (old) =>
      old.files.some((file) => files.has(file)) && !recorded.handovers?.some(({ successor }) => successor === old.name),
  );
  for (const unit of shown) {
    if (unit.loadState !== "loaded" || !vacated.some(({ name }) => name === unit.name)) continue;
    // The search for references has said that an init script takes over, in a preview too.
    if (unit.source.includes("/init.d/") && !isUp(unit)) continue;
    const { name, source, fragment, fileState } = unit;
    managers.warn({
      is: "unit-takes-over",
      path: source || fragment,
      unit: name,
      manager: connection.manager,
      fileState,
      running: isUp(unit),
    });
  }
}

/** Reloads, stops what could not stay down while it had a file, and leaves nothing failed. */
export function finishInManager(
  managers: Managers,
  connection: Connection,
  recorded: Recorded,
  files: RetiredFiles,
  meanwhile: () => void,
): Outcome<Aftermath> {
  const reloaded = reload(connection, meanwhile);
  let seen = reloaded.ok ? aftermathIn(connection, recorded, files) : reloaded;
  if (!seen.ok) return seen;
  const stateOf = stateFinder(recorded, connection.manager);
  const late = seen.value.standing.filter((unit) => {
    const state = stateOf(unit.name);
    // A generated unit has had its chance, and without its file it could only be killed.
    return !isCaller(unit) && (state?.upheld || !state?.generated);
  });
  if (late.length > 0) {
    const followers = followersOf(connection, late);
    const stopped = followers.ok ? stopTogether(managers, connection, late) : followers;
    if (followers.ok && followers.value.length > 0) awaitFollowers(managers, connection, followers.value);
    seen = stopped.ok ? aftermathIn(connection, recorded, files) : stopped;
    if (!seen.ok) return seen;
  }
  const cleared = clearFailures(connection, seen.value.shown);
  if (!cleared.ok) return cleared;
  reportTakeovers(managers, recorded, files, connection, seen.value.shown);
  return seen;
}
