/** The first half of the engine's one loop: observe every change, then decide. It writes nothing. */

import {
  type ClaimState,
  type Decision,
  type Direction,
  decideAll,
  lost,
  type Observation,
  type Row,
} from "../../../recovery/decision.js";
import { parentOf, type RootedPath } from "../../base/path.js";
import type { Progress } from "../../base/progress.js";
import { OK, type Outcome, ok, tryMap, type Warnings } from "../../base/result.js";
import type { Depth } from "../../changes/kind.js";
import type { Sites } from "../../changes/sites.js";
import { kindOf } from "./kinds.js";

/**
 * A missing claim proves nothing unless the file system it was made on is there. That is so if the
 * directory is under the mount point recorded for it, or if another claim recorded under that mount
 * point is found beside it, as in a root that was copied onto one disk.
 */
export function claimStates(sites: Sites): Outcome<Map<RootedPath, ClaimState>> {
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

export function observeAll(sites: Sites, progress: Progress, depth: Depth = "hash"): Outcome<Observation[]> {
  const states = claimStates(sites);
  if (!states.ok) return states;
  const { entries } = sites.intent.manifest;
  let done = 0;
  const vacated = new Set<RootedPath>();
  // Last first, as an undo would meet them: a later change may hold the path of an earlier one.
  const observations = tryMap(entries.toReversed(), (entry) => {
    progress("Verifying", done++, entries.length, depth === "hash" ? entry.size : 0);
    const directory = parentOf(entry.path);
    const site = sites.at(directory);
    const claim = states.value.get(directory) ?? "missing";
    if (!site.ok) return site;
    const seen = kindOf(entry).observe(
      entry,
      vacated.has(entry.path) ? { ...site.value, parent: null } : site.value,
      claim,
      depth,
      sites,
    );
    if (seen.ok && seen.value.vacates) vacated.add(entry.path);
    if (seen.ok && sites.held.get(entry.path)?.retired) return ok({ ...seen.value, held: true });
    return seen.ok && site.value.blockedAt !== undefined ? ok({ ...seen.value, unreachable: true }) : seen;
  });
  return observations.ok ? ok(observations.value.reverse()) : observations;
}

export function rowFor(observation: Observation, direction: Direction): Row<string> {
  const kind = kindOf(observation.entry);
  const row = kind.decide(observation, direction);
  const writes = "action" in row && kind.stages[row.action] !== undefined;
  if (direction.go !== "undo") return row;
  if (observation.held && (writes || ("obstacle" in row && row.obstacle === "path-occupied")))
    return lost("path-in-use", direction);
  return writes && observation.unreachable ? lost("path-blocked", direction) : row;
}

export function decide(observations: readonly Observation[], direction: Direction): Decision {
  return decideAll(observations, direction, rowFor);
}

/** What `verify` has to say of an entry: above all, that it is back. */
export function announceFindings(observation: Observation, warnings: Warnings): void {
  const { entry } = observation;
  kindOf(entry).announce({ entry, observation, action: "none" }, "verify", warnings);
}
