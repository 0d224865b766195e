/**
 * The table for a parked entry. Rollback, restore, discard and recovery all ask here. The answer
 * depends only on where the entry is now, so it is as right the tenth time as the first.
 */

import { type Direction, lost, type Obstacle, type Row, type Situation } from "./decision.js";
import type { ParkSighting } from "./park-evidence.js";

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

function occupied(action: ParkAction, { entangled }: ParkSighting, situation: Situation): Row<ParkAction> {
  if (entangled) return lost("path-in-use", situation);
  return situation.replace ? { action } : { obstacle: "path-occupied" };
}

function whenIntact(sighting: ParkSighting, situation: Situation): Row<ParkAction> {
  switch (sighting.home) {
    case "absent":
      return sighting.entangled ? lost("path-in-use", situation) : { action: "move" };
    case "identical":
      return { action: "drop" };
    case "equivalent":
      return { action: sighting.entry.type === "link" ? "drop" : "keep" };
    case "stale":
      return { action: "supersede" };
    case "drifted":
    case "different":
      return occupied("replace", sighting, situation);
  }
}

function whenAltered(sighting: ParkSighting, situation: Situation): Row<ParkAction> {
  const { parked, home } = sighting;
  const isFree = home === "absent" || (home === "stale" && sighting.entry.type === "directory");
  if (situation.from === "firsthand")
    return isFree ? { action: home === "absent" ? "move" : "supersede" } : { obstacle: "path-occupied" };
  // A remnant beside a whole twin is a drop that was cut short.
  if (home === "identical") return { action: parked === "remnant" ? "drop" : "keep" };
  if (!situation.force) return lost("parked-altered", situation);
  return whenIntact({ ...sighting, home: isFree ? home : "different" }, situation);
}

/** Only its own content at its path shows that an original is safe. Anything else there may have taken its place. */
function whenAbsent(sighting: ParkSighting, situation: Situation): Row<ParkAction> {
  const { entry, home } = sighting;
  if (situation.from === "firsthand" || home === "identical" || home === "drifted") return { action: "none" };
  if (entry.type === "link") {
    if (home === "different") return occupied("replace-and-rebuild", sighting, situation);
    return { action: home === "absent" ? "rebuild" : home === "stale" ? "supersede-and-rebuild" : "none" };
  }
  // This is what an interrupted `--force` leaves of an altered file. It passes with a warning.
  const forcedBack = situation.force && situation.from === "interrupted" && home === "different";
  return forcedBack ? { action: "none" } : lost("parked-missing", situation);
}

export function putBackRow(sighting: ParkSighting, situation: Situation): Row<ParkAction> {
  if (sighting.claim === "unmounted") return { obstacle: "not-mounted" };
  if (sighting.claim === "foreign") {
    const needless = situation.from !== "at-rest" && (sighting.home === "identical" || sighting.home === "drifted");
    return needless ? { action: "none" } : lost("claim-foreign", situation);
  }
  switch (sighting.parked) {
    case "intact":
      return whenIntact(sighting, situation);
    case "remnant":
    case "altered":
      return whenAltered(sighting, situation);
    case "absent":
      return whenAbsent(sighting, situation);
  }
}

/** What is wrong with an entry that should be parked. A missing link is no loss: the manifest holds all of it. */
function damageTo({ entry, claim, parked, home }: ParkSighting): Obstacle | null {
  if (claim === "unmounted") return "not-mounted";
  if (claim === "foreign") return "claim-foreign";
  if (parked === "absent")
    return entry.type === "link" || home === "identical" || home === "drifted" ? null : "parked-missing";
  return parked === "intact" ? null : "parked-altered";
}

/** Deletes only what is still, byte for byte, what the manifest lists. */
export function discardRow(sighting: ParkSighting, whole: boolean): Row<ParkAction> {
  const obstacle = damageTo(sighting);
  if (obstacle === "not-mounted" || (whole && obstacle !== null)) return { obstacle };
  return { action: sighting.parked === "intact" || sighting.parked === "remnant" ? "delete" : "none" };
}

export function decidePark(sighting: ParkSighting, direction: Direction): Row<ParkAction> {
  if (direction.go === "undo") return putBackRow(sighting, direction);
  const row = discardRow(sighting, direction.go === "inspect" || direction.whole);
  return direction.go === "inspect" && "action" in row ? { action: "none" } : row;
}
