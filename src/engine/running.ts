/** Between the records and the running side. */

import { claimName } from "../../journal/claim.js";
import { isParked, type Manifest } from "../../journal/manifest.js";
import type { RootedPath } from "../base/path.js";
import { OK, type Outcome, tryEach } from "../base/result.js";
import { isUntrusted } from "../disk/root.js";
import type { Footprint, Recorded } from "../host/services.js";
import type { Owner } from "./owner.js";

export function takenBy({ entries, audiences, units }: Pick<Manifest, "entries" | "audiences" | "units">): Footprint {
  const parked = entries.filter(isParked);
  return { audiences, units, parked };
}

export function recordedIn(manifest: Manifest): Recorded {
  return { ...manifest, ...takenBy(manifest), claim: claimName(manifest.id) };
}

/** `systemctl` never syncs the links that it makes or removes. */
export function syncLinks(owner: Owner, purpose: string, directories: readonly RootedPath[]): Outcome<void> {
  return tryEach(directories, (path) => {
    const opened = owner.context.root.openDirectory(path);
    // A user may have spoilt the way to their own links.
    if (!opened.ok) return isUntrusted(opened.error) ? OK : opened;
    using directory = opened.value;
    return owner.root.sync(purpose, directory);
  });
}
