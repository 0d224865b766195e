/** Which paths one claim's guards reach, for every walk over them. */

import { RESERVED_PREFIX } from "../../../journal/claim.js";
import { GUARD_REASONS, type Guard } from "../../../journal/guard.js";
import { isPlace } from "../../../recovery/guard.js";
import { ancestorsOf, type FileName, nameOf, parentOf, type RootedPath } from "../../base/path.js";
import { type Outcome, ok } from "../../base/result.js";
import { RESCUE_PREFIX } from "../../base/units.js";
import type { Directory } from "../../disk/directory.js";
import type { Stat } from "../../disk/disk.js";
import { isOtherMount } from "../../disk/fingerprint.js";

export function stronger(first: Guard | null, second: Guard | null | undefined): Guard | null {
  if (first === null || second == null) return first ?? second ?? null;
  return GUARD_REASONS.indexOf(second.reason) < GUARD_REASONS.indexOf(first.reason) ? second : first;
}

/** A directory there is put back as a whole, with its own metadata. In the places, only the files in one are. */
export const isWhole = (guard: Guard | null): boolean => guard !== null && !isPlace(guard.reason);

/** No rename leads from there to the claim. A btrfs subvolume has a device of its own. */
export function isElsewhere(stat: Stat, claim: Stat): boolean {
  return isOtherMount(stat, claim.mount) || (stat.type === "directory" && stat.device !== claim.device);
}

export class GuardedReach {
  readonly #at = new Map<RootedPath, Guard>();
  /** For each directory on the way to a guard: the names that lead on, and the strongest guard below. */
  readonly #ways = new Map<RootedPath, { readonly names: Set<FileName>; below: Guard | null }>();

  /** `exempt` paths are another kind of change's, or were skipped. */
  constructor(
    guards: readonly Guard[],
    private readonly exempt: ReadonlySet<RootedPath>,
  ) {
    for (const guard of guards) {
      this.#at.set(guard.path, stronger(guard, this.#at.get(guard.path)) ?? guard);
      for (const path of [guard.path, ...ancestorsOf(guard.path)]) {
        const way = this.#ways.get(parentOf(path)) ?? { names: new Set(), below: null };
        way.below = stronger(way.below, guard);
        this.#ways.set(parentOf(path), way);
        way.names.add(nameOf(path));
      }
    }
  }

  /** `above` is the answer for its directory. Null on the way to a guard. */
  guardAt(path: RootedPath, above: Guard | null): Guard | null {
    return stronger(above, this.#at.get(path));
  }

  guardBelow(path: RootedPath): Guard | null {
    return this.#ways.get(path)?.below ?? null;
  }

  /** The names to look at in a directory. */
  namesIn(directory: Directory, guard: Guard | null): Outcome<readonly FileName[]> {
    return guard === null ? ok([...(this.#ways.get(directory.path)?.names ?? [])]) : directory.list();
  }

  /** Claims and rescue units come and go with other transactions. */
  passesOver(path: RootedPath, name: FileName): boolean {
    return name.startsWith(RESERVED_PREFIX) || name.startsWith(RESCUE_PREFIX) || this.exempt.has(path);
  }
}
