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
  /** The occupant is as good: make it durable, then delete the parked copy. */
  | "drop"
  /** The occupant will do, but the parked copy differs from it and stays. */
  | "keep"
  | "delete";

function occupied(action: ParkAction, { replace }: Situation): Row<ParkAction> {
  return replace ? { action } : { obstacle: "path-occupied" };
}

function whenIntact({ entry, home }: ParkSighting, situation: Situation): Row<ParkAction> {
  switch (home) {
    case "absent":
      return { action: "move" };
    case "identical":
      return { action: "drop" };
    case "equivalent":
      return { action: entry.type === "link" ? "drop" : "keep" };
    case "different":
      return occupied("replace", situation);
  }
}

function whenAltered({ parked, home }: ParkSighting, situation: Situation): Row<ParkAction> {
  if (situation.from === "firsthand") return home === "absent" ? { action: "move" } : { obstacle: "path-occupied" };
  if (home !== "identical") return lost("parked-altered", situation);
  // A remnant beside a whole twin is a drop that was cut short.
  return { action: parked === "remnant" ? "drop" : "keep" };
}

function whenAbsent({ entry, home }: ParkSighting, situation: Situation): Row<ParkAction> {
  const isLink = entry.type === "link";
  if (situation.from === "firsthand" || home === "identical") return { action: "none" };
  if (home === "absent") return isLink ? { action: "rebuild" } : lost("parked-missing", situation);
  if (home === "equivalent" && isLink) return { action: "none" };
  if (isLink && (situation.from === "at-rest" || situation.replace)) return occupied("replace-and-rebuild", situation);
  // Mid-transaction, this entry was not taken yet or is back already, and has been edited since.
  if (situation.from === "interrupted" && !situation.partial) return { action: "none" };
  return lost("parked-missing", situation);
}

export function putBackRow(sighting: ParkSighting, situation: Situation): Row<ParkAction> {
  if (sighting.claim === "unmounted") return { obstacle: "not-mounted" };
  if (sighting.claim === "foreign") {
    const needless = situation.from !== "at-rest" && sighting.home === "identical";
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
  if (parked === "absent") return entry.type === "link" || home === "identical" ? null : "parked-missing";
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
