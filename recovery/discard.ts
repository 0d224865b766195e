/** Which parked entries may be deleted: only what is still, byte for byte, what the manifest lists. */
import type { Entry } from "../journal/manifest.js";
import { type Decision, decideEach, type Obstacle, type Row } from "./decision.js";
import type { Sighting } from "./evidence.js";

export type Discard = "delete" | "none";

/** What is wrong with an entry that should be parked. A missing link is no loss: the manifest holds all of it. */
export function damageTo({ entry, claim, parked, home }: Sighting): Obstacle | null {
  if (claim === "unmounted") return "not-mounted";
  if (claim === "foreign") return "claim-foreign";
  if (parked === "absent") return entry.type === "link" || home === "identical" ? null : "parked-missing";
  return parked === "intact" ? null : "parked-altered";
}

/** `whole` is whether every entry should still be parked: not so after a restore, or once deletion has begun. */
export function discardRow(sighting: Sighting, whole: boolean): Row<Discard> {
  const obstacle = damageTo(sighting);
  if (obstacle === "not-mounted" || (whole && obstacle !== null)) return { obstacle };
  return { action: sighting.parked === "intact" || sighting.parked === "remnant" ? "delete" : "none" };
}

export function decideDiscard(sightings: readonly Sighting[], whole: boolean): Decision<Discard> {
  return decideEach(sightings, (sighting) => discardRow(sighting, whole));
}

/** The paths of the regular files in an entry that matched no pin. */
export function onlyCopiesIn(entry: Entry): string[] {
  if (entry.pinned || entry.type === "link") return [];
  if (entry.members === undefined) return [entry.path];
  const pinned = new Set(entry.pinnedMembers);
  return entry.members
    .filter(({ type, path }) => type === "file" && !pinned.has(path))
    .map(({ path }) => `${entry.path}/${path}`);
}
