/** Looks at where every entry is. Writes nothing. */

import type { Entry } from "../../journal/manifest.js";
import {
  type ClaimState,
  classifyHome,
  classifyParked,
  type Found,
  isIdentical,
  type Sighting,
} from "../../recovery/evidence.js";
import { nameOf, parentOf, type RootedPath } from "../base/path.js";
import { EXIT, type Outcome } from "../base/problem.js";
import { OK, ok } from "../base/result.js";
import type { Directory } from "../disk/directory.js";
import { fingerprint } from "../disk/fingerprint.js";
import type { Host } from "./context.js";
import type { Sites } from "./sites.js";
import { findStrangers, type Stranger } from "./strangers.js";

export type Evidence = {
  /** In manifest order. */
  readonly sightings: readonly Sighting[];
  readonly strangers: readonly Stranger[];
};

/** `glance` trusts a file of the right type and size, and does not look inside a directory. */
export type Depth = "hash" | "glance";

/** Reads only what could be the entry, so a huge or hostile occupant costs nothing. */
export function lookFor(entry: Entry, directory: Directory | null, depth: Depth = "hash"): Outcome<Found> {
  const name = nameOf(entry.path);
  const stat = directory === null ? ok(null) : directory.stat(name);
  if (!stat.ok) return stat;
  if (directory === null || stat.value === null) return ok(null);
  const { type, size, mode, uid, gid } = stat.value;
  if (type !== "link" && (type !== entry.type || (type === "file" && size !== entry.size))) return ok("opaque");
  if (type !== "link" && depth === "glance") return ok({ ...entry, mode, uid, gid });
  const found = fingerprint(directory, name, stat.value);
  if (found.ok) return found;
  const cannotBeEntry = found.error.exit === EXIT.refused || found.error.code === "entry-changed";
  return cannotBeEntry ? ok("opaque") : found;
}

/**
 * A missing claim proves nothing unless the file system it was made on is there. That is so if the
 * directory is under the mount point recorded for it, or if another claim recorded under that mount
 * point is found beside it, as in a root that was copied onto one disk.
 */
function claimStates(sites: Sites): Outcome<Map<RootedPath, ClaimState>> {
  const states = new Map<RootedPath, ClaimState>();
  const looked = sites.each(({ claim, foreign }, { directory }) => {
    states.set(directory, claim !== null ? "present" : foreign ? "foreign" : "missing");
    return OK;
  });
  if (!looked.ok) return looked;
  if (![...states.values()].includes("missing")) return ok(states);
  const routes: { directory: RootedPath; moved: boolean; route: string }[] = [];
  const traced = sites.each(({ parent }, { directory, mountPoint }) => {
    const now = sites.root.mountPointOf(parent?.path ?? directory);
    if (now.ok) routes.push({ directory, moved: now.value !== mountPoint, route: `${mountPoint}\0${now.value}` });
    return now;
  });
  if (!traced.ok) return traced;
  const proven = new Set(
    routes.filter(({ directory }) => states.get(directory) === "present").map(({ route }) => route),
  );
  for (const { directory, moved, route } of routes) {
    if (states.get(directory) === "missing" && moved && !proven.has(route)) states.set(directory, "unmounted");
  }
  return ok(states);
}

export function gather(sites: Sites, host: Host, depth: Depth = "hash"): Outcome<Evidence> {
  const states = claimStates(sites);
  if (!states.ok) return states;
  const { entries } = sites.intent.manifest;
  const sightings: Sighting[] = [];
  for (const entry of entries) {
    host.progress("Verifying", sightings.length, entries.length, depth === "hash" ? entry.size : 0);
    const directory = parentOf(entry.path);
    const site = sites.at(directory);
    if (!site.ok) return site;
    const inClaim = lookFor(entry, site.value.claim, depth);
    if (!inClaim.ok) return inClaim;
    const atHome = lookFor(entry, site.value.parent, depth);
    if (!atHome.ok) return atHome;
    const parked = classifyParked(entry, inClaim.value);
    sightings.push({
      entry,
      claim: states.value.get(directory) ?? "missing",
      parked,
      home: classifyHome(entry, atHome.value),
      drifted: parked === "intact" && !isIdentical(entry, inClaim.value),
    });
  }
  const strangers = findStrangers(sites);
  return strangers.ok ? ok({ sightings, strangers: strangers.value }) : strangers;
}
