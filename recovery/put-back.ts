/**
 * How each entry gets back to its path. Rollback, restore and recovery all ask here. The answer
 * depends only on where the entry is now, so it is as right the tenth time as the first.
 */
import { type Decision, decideEach, type Obstacle, type Row } from "./decision.js";
import type { Sighting } from "./evidence.js";

export type PutBack =
  /** It is at its path already. */
  | "none"
  | "move"
  /** Park the occupant, then move. */
  | "replace"
  /** Make the link again from the manifest. */
  | "rebuild"
  | "replace-and-rebuild"
  /** The occupant is as good: delete the parked copy. */
  | "drop"
  /** The occupant will do, but the parked copy differs from it and stays. */
  | "keep"
  /** Lost or altered, and `--partial` says to go on without it. */
  | "skip";

export type Situation = {
  /**
   * `at-rest`: the retirement is complete, so every entry should be parked.
   * `interrupted`: some may have been moved, by a process that is gone.
   * `firsthand`: this process is undoing its own moves. What it parked goes back, changed or not.
   */
  readonly from: "at-rest" | "interrupted" | "firsthand";
  readonly replace: boolean;
  readonly partial: boolean;
};

function lost(obstacle: Obstacle, { partial }: Situation): Row<PutBack> {
  return partial ? { action: "skip" } : { obstacle };
}

function occupied(action: PutBack, { replace }: Situation): Row<PutBack> {
  return replace ? { action } : { obstacle: "path-occupied" };
}

function whenIntact({ entry, home }: Sighting, situation: Situation): Row<PutBack> {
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

function whenAltered({ parked, home }: Sighting, situation: Situation): Row<PutBack> {
  if (situation.from === "firsthand") return home === "absent" ? { action: "move" } : { obstacle: "path-occupied" };
  if (home !== "identical") return lost("parked-altered", situation);
  // A remnant beside a whole twin is a drop that was cut short.
  return { action: parked === "remnant" ? "drop" : "keep" };
}

function whenAbsent({ entry, home }: Sighting, situation: Situation): Row<PutBack> {
  const isLink = entry.type === "link";
  if (situation.from === "firsthand" || home === "identical") return { action: "none" };
  if (home === "absent") return isLink ? { action: "rebuild" } : lost("parked-missing", situation);
  if (home === "equivalent" && isLink) return { action: "none" };
  if (isLink && (situation.from === "at-rest" || situation.replace)) return occupied("replace-and-rebuild", situation);
  // Mid-transaction, this entry was not taken yet or is back already, and has been edited since.
  if (situation.from === "interrupted" && !situation.partial) return { action: "none" };
  return lost("parked-missing", situation);
}

export function putBackRow(sighting: Sighting, situation: Situation): Row<PutBack> {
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

/** `sightings` are in manifest order. Steps come in reverse, so a trigger returns after what it runs. */
export function decidePutBack(sightings: readonly Sighting[], situation: Situation): Decision<PutBack> {
  return decideEach(sightings.toReversed(), (sighting) => putBackRow(sighting, situation));
}
