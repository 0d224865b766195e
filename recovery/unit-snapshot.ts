/** What one manager says of some units, and what follows from their relations alone. */

import { MAX_FOLLOWER_DEPTH } from "../src/base/limits.js";
import type { UnitName } from "../src/base/names.js";
import type { RootedPath } from "../src/base/path.js";

export const RELATIONS = [
  "BoundBy",
  "RequiredBy",
  "RequisiteOf",
  "ConsistsOf",
  "PropagatesStopTo",
  "WantedBy",
  "UpheldBy",
  "Triggers",
  "TriggeredBy",
  "OnFailure",
  "OnSuccess",
] as const;

export type Relation = (typeof RELATIONS)[number];

export type LoadedUnit = {
  readonly name: UnitName;
  /** With its aliases. */
  readonly names: readonly UnitName[];
  readonly fragment: string;
  /** The file that a generator made it from, or nothing. */
  readonly source: string;
  readonly loadState: string;
  readonly activeState: string;
  readonly fileState: string;
  readonly result: string;
  /** systemd's ID for this run of it. */
  readonly invocation: string;
  /** When that run began, in microseconds since the boot. */
  readonly startedAt: number;
  /** Empty once no process is left in it. */
  readonly controlGroup: string;
  /** mothball itself runs inside it. */
  readonly isCaller: boolean;
  /** A start or a stop is queued or under way. */
  readonly hasJob: boolean;
  readonly isOneshot: boolean;
  /** `by-others` is for `RefuseManualStart=`. */
  readonly starts: "by-hand" | "by-others" | "never";
  readonly refusesStop: boolean;
  readonly startTimeoutMs: number;
  readonly stopTimeoutMs: number;
  /** `ExecStop` or `ExecStopPost`, if it failed when it last ran. */
  readonly failedStopCommand: string | undefined;
  readonly conditionFailed: boolean;
  /** A socket that starts an instance for each connection. */
  readonly accepts: boolean;
  /** Null unless it is a timer. One that has `elapsed` has no next time. */
  readonly timer: Readonly<Record<"fromBoot" | "fromJob" | "hasFired" | "elapsed", boolean>> | null;
  readonly related: Readonly<Record<Relation, readonly UnitName[]>>;
};

export type SeenUnit = LoadedUnit & {
  /** Every path on the way to its file, and to that file's source. */
  readonly hops: readonly RootedPath[];
  readonly hasFile: boolean;
};

/** The units that were asked about, closed over the relations that a decision needs. */
export type Snapshot = ReadonlyMap<UnitName, SeenUnit>;

export function isUp({ activeState }: LoadedUnit): boolean {
  return activeState !== "inactive" && activeState !== "failed";
}

/** It is up and meant to stay so. To start a oneshot that was in the middle of its run would repeat the job. */
export function isInService(unit: LoadedUnit): boolean {
  return isUp(unit) && unit.activeState !== "deactivating" && !(unit.isOneshot && unit.activeState !== "active");
}

export function isGenerated({ source, fileState }: LoadedUnit): boolean {
  return source !== "" && (fileState === "generated" || fileState === "");
}

export function relativesOf(snapshot: Snapshot, unit: LoadedUnit, ...relations: readonly Relation[]): SeenUnit[] {
  return relations.flatMap((relation) => unit.related[relation].flatMap((name) => snapshot.get(name) ?? []));
}

/** mothball's own stop spreads only to what is bound. But systemd stops those in the ordinary way, which spreads on by these. */
export const SPREADING: readonly Relation[] = [
  "BoundBy",
  "RequiredBy",
  "RequisiteOf",
  "ConsistsOf",
  "PropagatesStopTo",
];

/** The other running units that go down when these are stopped, however indirectly. */
export function followersOf(snapshot: Snapshot, stopping: readonly SeenUnit[]): SeenUnit[] {
  const seen = new Set(stopping);
  const unseen = (units: readonly SeenUnit[]): SeenUnit[] => units.filter((unit) => !seen.has(unit) && seen.add(unit));
  const followers: SeenUnit[] = [];
  // A stop job passes through a unit that is down, but none begins at one.
  let ring = unseen(stopping.flatMap((unit) => relativesOf(snapshot, unit, "BoundBy")).filter(isUp));
  for (let depth = 0; depth < MAX_FOLLOWER_DEPTH && ring.length > 0; depth++) {
    followers.push(...ring.filter(isUp));
    ring = unseen(ring.flatMap((unit) => relativesOf(snapshot, unit, ...SPREADING)));
  }
  return followers;
}

/** Stopping it would end mothball. */
export function holdsCaller(snapshot: Snapshot, unit: SeenUnit): boolean {
  return isUp(unit) && [unit, ...followersOf(snapshot, [unit])].some(({ isCaller }) => isCaller);
}

/** It served one connection to a socket, and cannot be started without one. */
export function servesConnection(snapshot: Snapshot, unit: LoadedUnit): boolean {
  return relativesOf(snapshot, unit, "TriggeredBy").some(({ accepts }) => accepts);
}
