/** Between the records and the running side. */

import { claimName } from "../../journal/claim.js";
import { isParked, type Manifest } from "../../journal/manifest.js";
import { groupByParent } from "../base/group.js";
import { type RootedPath, rooted } from "../base/path.js";
import { OK, type Outcome, tryEach } from "../base/result.js";
import { isClosed, isUntrusted } from "../disk/root.js";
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

/** Where installers put things. */
const INSTALL_PLACES = ["/", "/etc", "/usr", "/usr/local", "/opt", "/var", "/var/lib"];

/** Installers seldom sync. A seal must not outlive the replacement's own files. */
export function syncInstalled(owner: Owner, { entries, handovers = [] }: Manifest): Outcome<void> {
  const synced = new Set<number>();
  const places = [
    ...INSTALL_PLACES.map(rooted),
    ...handovers.flatMap(({ home }) => home ?? []),
    ...groupByParent(entries).keys(),
  ];
  return tryEach(places, (path) => {
    const opened = owner.context.root.openDirectory(path);
    if (!opened.ok || opened.value === null) return opened.ok || isClosed(opened.error) ? OK : opened;
    using directory = opened.value;
    const stat = directory.describe();
    if (!stat.ok || synced.has(stat.value.device)) return stat;
    synced.add(stat.value.device);
    return owner.root.syncFileSystem("what the installer wrote", directory);
  });
}
