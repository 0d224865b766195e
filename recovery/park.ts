/**
 * The table for a parked entry. Rollback, restore, discard and recovery all ask here. The answer
 * depends only on where the entry is now, so it is as right the tenth time as the first.
 */

import { type Direction, lost, type Obstacle, type Row, type Situation } from "./decision.js";
import type { ParkObservation } from "./park-evidence.js";

export type ParkAction =
  | "park"
  | "move"
  /** Park the occupant, then move. */
  | "replace"
  /** Make the link again from the manifest. */
  | "rebuild"
  | "replace-and-rebuild"
  /** Remove a stale link or the directories around data, then move. */
  | "supersede"
  | "supersede-and-rebuild"
  /** The occupant is as good: make it durable, then delete the parked copy. */
  | "drop"
  /** The occupant will do, but the parked copy differs from it and stays. */
  | "keep"
  | "delete";

function occupied(action: ParkAction, { entangled }: ParkObservation, situation: Situation): Row<ParkAction> {
  if (entangled) return lost("path-in-use", situation);
  return situation.replace ? { action } : { obstacle: "path-occupied" };
}

function whenIntact(observation: ParkObservation, situation: Situation): Row<ParkAction> {
  switch (observation.home) {
    case "absent":
      return observation.entangled ? lost("path-in-use", situation) : { action: "move" };
    case "identical":
      return { action: "drop" };
    case "equivalent":
      return { action: observation.entry.type === "link" ? "drop" : "keep" };
    case "stale":
      return { action: "supersede" };
    case "drifted":
    case "different":
      return occupied("replace", observation, situation);
  }
}

function whenAltered(observation: ParkObservation, situation: Situation): Row<ParkAction> {
  const { parked, home } = observation;
  const isFree = home === "absent" || (home === "stale" && observation.entry.type === "directory");
  if (situation.from === "firsthand")
    return isFree ? { action: home === "absent" ? "move" : "supersede" } : { obstacle: "path-occupied" };
  // A remnant beside a whole linked copy is a drop that was cut short.
  if (home === "identical") return { action: parked === "remnant" ? "drop" : "keep" };
  if (!situation.force) return lost("parked-altered", situation);
  return whenIntact({ ...observation, home: isFree ? home : "different" }, situation);
}

/** Only its own content at its path shows that an original is safe. Anything else there may have taken its place. */
function whenAbsent(observation: ParkObservation, situation: Situation): Row<ParkAction> {
  const { entry, home } = observation;
  if (situation.from === "firsthand" || home === "identical" || home === "drifted") return { action: "none" };
  if (entry.type === "link") {
    if (home === "different") return occupied("replace-and-rebuild", observation, situation);
    return { action: home === "absent" ? "rebuild" : home === "stale" ? "supersede-and-rebuild" : "none" };
  }
  // This is what an interrupted `--force` leaves of an altered file. It passes with a warning.
  const forcedBack = situation.force && situation.from === "interrupted" && home === "different";
  return forcedBack ? { action: "none" } : lost("parked-missing", situation);
}

export function putBackRow(observation: ParkObservation, situation: Situation): Row<ParkAction> {
  if (observation.claim === "unmounted") return { obstacle: "not-mounted" };
  if (observation.claim === "foreign") {
    const needless =
      situation.from !== "at-rest" && (observation.home === "identical" || observation.home === "drifted");
    return needless ? { action: "none" } : lost("claim-foreign", situation);
  }
  switch (observation.parked) {
    case "intact":
      return whenIntact(observation, situation);
    case "remnant":
    case "altered":
      return whenAltered(observation, situation);
    case "absent":
      return whenAbsent(observation, situation);
  }
}

/** What is wrong with an entry that should be parked. A missing link is no loss: the manifest holds all of it. */
function damageTo({ entry, claim, parked, home }: ParkObservation): Obstacle | null {
  if (claim === "unmounted") return "not-mounted";
  if (claim === "foreign") return "claim-foreign";
  if (parked === "absent")
    return entry.type === "link" || home === "identical" || home === "drifted" ? null : "parked-missing";
  return parked === "intact" ? null : "parked-altered";
}

/** Deletes only what is still, byte for byte, what the manifest lists. */
export function discardRow(observation: ParkObservation, whole: boolean): Row<ParkAction> {
  const obstacle = damageTo(observation);
  if (obstacle === "not-mounted" || (whole && obstacle !== null)) return { obstacle };
  return { action: observation.parked === "intact" || observation.parked === "remnant" ? "delete" : "none" };
}

export function decidePark(observation: ParkObservation, direction: Direction): Row<ParkAction> {
  if (direction.go === "undo") return putBackRow(observation, direction);
  const row = discardRow(observation, direction.go === "inspect" || direction.whole);
  return direction.go === "inspect" && "action" in row ? { action: "none" } : row;
}
