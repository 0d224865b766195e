/** What was found of a parked entry, reduced to the words of its table. */

import type { ParkEntry } from "../journal/manifest.js";
import { isEnablingDirectory, isUnitDirectory, isUnitName, templateOf } from "../src/base/names.js";
import { lastPart, nameOf, parentOf } from "../src/base/path.js";
import type { Facts, Fingerprint } from "../src/disk/fingerprint.js";
import type { Observation } from "./decision.js";

/** What is in the claim. `remnant` is a directory with members missing, and nothing added or changed. */
export type ParkedState = "absent" | "intact" | "remnant" | "altered";

/**
 * What is at the entry's own path. `drifted` has its content, but another mode or owner. `equivalent` is a link that
 * enables the same unit, and `stale` one that would, but leads to nothing. So is a directory that is only there to hold data.
 */
export type PathState = "absent" | "identical" | "drifted" | "equivalent" | "stale" | "different";

export type ParkObservation = Observation<ParkEntry> & {
  readonly parked: ParkedState;
  readonly home: PathState;
  /** The parked content is intact, but its mode or owner is not as recorded. */
  readonly drifted: boolean;
  /** The occupant, or the altered parked copy, has another claim inside it. */
  readonly entangled: boolean;
};

/** `opaque` is something that was not worth reading, or could not be the entry. */
export type FoundFile = Fingerprint | "opaque" | null;

function sameContent(a: Facts, b: Facts): boolean {
  return a.type === b.type && a.sha256 === b.sha256;
}

function sameOwnership(a: Facts, b: Facts | undefined): boolean {
  return a.mode === b?.mode && a.uid === b.uid && a.gid === b.gid;
}

/** The same content, mode and owner, throughout. */
export function isIdentical(entry: Fingerprint, found: FoundFile): boolean {
  if (found === null || found === "opaque" || !sameContent(entry, found) || !sameOwnership(entry, found)) return false;
  return entry.members?.every((member, at) => sameOwnership(member, found.members?.[at])) ?? true;
}

export function classifyParked(entry: ParkEntry, found: FoundFile): ParkedState {
  if (found === null) return "absent";
  if (found === "opaque") return "altered";
  if (sameContent(entry, found)) return "intact";
  if (entry.members === undefined || found.members === undefined) return "altered";
  const listed = new Map(entry.members.map((member) => [member.path, member]));
  const allListed = found.members.every((member) => {
    const recorded = listed.get(member.path);
    return recorded !== undefined && sameContent(recorded, member);
  });
  return allListed ? "remnant" : "altered";
}

/**
 * In a `.wants` directory the name alone says which unit is enabled, so any link to a file of that
 * unit will do. An alias must name the same unit as before. A unit's own link is the unit itself.
 */
function enablesSameUnit(entry: ParkEntry, target: string): boolean {
  const name = nameOf(entry.path);
  const unit = lastPart(target);
  if (!isUnitName(name) || !isUnitName(unit)) return false;
  const recorded = entry.target === undefined ? name : lastPart(entry.target);
  if (isEnablingDirectory(parentOf(entry.path))) {
    return isUnitName(recorded) && [recorded, name, templateOf(name)].includes(unit);
  }
  return unit === recorded && unit !== name && isUnitDirectory(parentOf(entry.path));
}

export function classifyHome(entry: ParkEntry, found: FoundFile): PathState {
  if (found === null) return "absent";
  if (isIdentical(entry, found)) return "identical";
  if (found === "opaque") return "different";
  if (entry.staying !== undefined && found.members?.every(({ type }) => type === "directory")) return "stale";
  if (found.target !== undefined && enablesSameUnit(entry, found.target)) return "equivalent";
  return sameContent(entry, found) ? "drifted" : "different";
}
