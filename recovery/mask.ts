/** The table for a mask. It holds nothing that could be lost, so only a missing file system is an obstacle. */
import type { MaskEntry } from "../journal/mask.js";
import type { Direction, Observation, Row } from "./decision.js";

/** What has a name. `other` is anything but a link to /dev/null. */
export type AtMaskPath = "nothing" | "mask" | "other";

export type MaskObservation = Observation<MaskEntry> & {
  readonly home: AtMaskPath;
  /** In the claim, where an unmasking that was cut short leaves it. */
  readonly outgoing: AtMaskPath;
  /** The name of another transaction that wants the mask too. */
  readonly sharedWith: string | null;
};

export type MaskAction =
  | "mask"
  | "unmask"
  /** Park what has taken the mask's place, so that the unit is the packaged one again. */
  | "replace";

export function decideMask(
  { entry, claim, home, outgoing, sharedWith }: MaskObservation,
  direction: Direction,
): Row<MaskAction> {
  if (claim === "unmounted") return { obstacle: "not-mounted" };
  if (direction.go !== "undo" || sharedWith) return { action: "none" };
  if (home === "mask" || outgoing === "mask") return { action: "unmask" };
  // Where a file was parked, what is there may be that file. Its own entry knows.
  const isOccupied = home === "other" && !entry.displaces;
  return { action: isOccupied && direction.replace && claim !== "foreign" ? "replace" : "none" };
}
