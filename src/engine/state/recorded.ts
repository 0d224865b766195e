/** Between the records and the running side. */

import { claimName } from "../../../journal/claim.js";
import { isParked, type Manifest } from "../../../journal/manifest.js";
import { nameOf } from "../../base/path.js";
import type { Recorded, Taken } from "../../base/units.js";
import type { HeldMasks } from "../../changes/mask/held.js";

export function takenBy({ entries, audiences, units }: Pick<Manifest, "entries" | "audiences" | "units">): Taken {
  return { audiences, units, parked: entries.filter(isParked) };
}

/** A unit whose mask is `held` by another transaction is not to be started. */
export function recordedIn(manifest: Manifest, held: HeldMasks = new Map()): Recorded {
  const masked = new Set<string>([...held.keys()].map(nameOf));
  const running = manifest.running.filter(({ name, manager }) => manager !== manifest.ownManager || !masked.has(name));
  return { ...manifest, ...takenBy(manifest), running, claim: claimName(manifest.id) };
}
