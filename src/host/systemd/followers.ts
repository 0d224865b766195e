import { type Outcome, ok } from "../../base/result.js";
import { MAX_FOLLOWER_DEPTH } from "../limits.js";
import { isUp, type LoadedUnit, loadedUnits, namesOf, type Relation } from "./loaded-units.js";
import type { Connection } from "./systemctl.js";

/** mothball's own stop spreads only to what is bound. But systemd stops those in the ordinary way, which spreads on. */
const FIRST: readonly Relation[] = ["BoundBy"];
const FURTHER: readonly Relation[] = ["BoundBy", "RequiredBy", "RequisiteOf", "ConsistsOf", "PropagatesStopTo"];

/** The other running units that go down when these are stopped, however indirectly. */
export function followersOf(connection: Connection, stopping: readonly LoadedUnit[]): Outcome<LoadedUnit[]> {
  const seen = new Set(namesOf(stopping));
  const followers: LoadedUnit[] = [];
  let ring = stopping;
  for (let depth = 0; depth < MAX_FOLLOWER_DEPTH && ring.length > 0; depth++) {
    const names = ring.flatMap(({ related }) => (depth === 0 ? FIRST : FURTHER).flatMap((key) => related[key]));
    const next = loadedUnits(
      connection,
      names.filter((name) => !seen.has(name) && seen.add(name)),
    );
    if (!next.ok) return next;
    followers.push(...next.value.filter(isUp));
    // A stop job passes through a unit that is down, but none begins at one.
    ring = depth === 0 ? next.value.filter(isUp) : next.value;
  }
  return ok(followers);
}
