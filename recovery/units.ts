/**
 * What each unit should be at each moment of a transaction. There is no I/O here. The table is the one in docs/systemd.md,
 * and unit-steps.ts finds the way there.
 */

import { stemOf, type UnitName } from "../src/base/names.js";
import type { LocalNewUnit } from "./successors.js";
import type { UnitRecords } from "./unit-records.js";
import {
  followersOf,
  holdsCaller,
  isGenerated,
  isInService,
  isUp,
  relativesOf,
  type SeenUnit,
  type Snapshot,
} from "./unit-snapshot.js";

/** `resumed` is a later try at starting what a restore could not. */
export const MOMENTS = [
  "before-move",
  "retired",
  "before-seal",
  "sealed",
  "before-restore",
  "restored",
  "resumed",
] as const;

export type Moment = (typeof MOMENTS)[number];

/**
 * `down` must stay down, and `asked` is stopped if it will. Of one that is `ended`, only the present run must go. `renewed` is
 * ended and then `up`. `awaited` goes down by itself. `cleared` only loses a failed state.
 */
export type Want = "down" | "asked" | "ended" | "renewed" | "up" | "awaited" | "cleared" | "left";

/** One unit, with all that its role depends on. */
type Case = {
  readonly unit: SeenUnit;
  readonly records: UnitRecords;
  readonly snapshot: Snapshot;
  readonly moment: Moment;
  /** The hidden units, and whatever would start one. */
  readonly held: ReadonlySet<SeenUnit>;
};

function isOld({ unit, records, moment }: Pick<Case, "unit" | "records" | "moment">): boolean {
  if (moment === "before-move") return records.isOldInPlace(unit);
  return records.isOldParked(unit) || (moment === "sealed" && records.isPredecessor(unit));
}

/** Whether the notifier's processes are ended by now. */
export function endsProcesses({ ifRunning }: Pick<UnitRecords, "ifRunning">, moment: Moment): boolean {
  if (moment === "before-move") return false;
  return ifRunning === "end" || ifRunning === "stop" || (ifRunning === "end-at-seal" && moment !== "retired");
}

const isNewAndOff = ({ sharesName, wasActive }: LocalNewUnit): boolean => !sharesName && wasActive === false;

/** The version in service, unless a handover says that it is to be off. */
function staysOn({ unit, records }: Case): boolean {
  return records.currentUnitOf(unit)?.active === true && records.successorOf(unit)?.shouldRun !== false;
}

const isManaged = ({ unit, records }: Case): boolean => records.currentUnitOf(unit)?.managed === true;

/** The install may have done away with it, unless it is a successor. */
const isStillThere = ({ unit, records }: Case): boolean => unit.hasFile || records.successorOf(unit) !== undefined;

const ROLES = {
  "current, to be copied": (one) => one.records.pauses && isManaged(one),
  "current, changed": (one) =>
    staysOn(one) &&
    one.records.isDisturbed(one.unit) &&
    ((isManaged(one) && isStillThere(one)) || (one.records.runsOn(one.unit) && one.unit.hasFile)),
  "current, on": (one) => staysOn(one) && isManaged(one) && isStillThere(one),
  "current, off": (one) =>
    isManaged(one) && one.records.successorOf(one.unit) === undefined && one.unit.related.TriggeredBy.length === 0,
  "successor, stale": ({ unit, records }) =>
    records.successorOf(unit)?.shouldRun === true && (records.isFirstRun(unit) || records.isDisturbed(unit)),
  "successor, on": ({ unit, records }) => records.successorOf(unit)?.shouldRun === true,
  "successor, off": ({ unit, records, snapshot }) =>
    records.successorOf(unit)?.shouldRun === false ||
    records.isJobOf(snapshot, unit, ({ shouldRun }) => shouldRun === false),
  "successor, new": ({ unit, records, snapshot }) => {
    const successor = records.successorOf(unit);
    if (successor !== undefined) return isNewAndOff(successor);
    return !records.hasOwnName(unit) && records.isJobOf(snapshot, unit, isNewAndOff);
  },
  upheld: (one) =>
    isOld(one) &&
    relativesOf(one.snapshot, one.unit, "UpheldBy").some((unit) => isUp(unit) && !isOld({ ...one, unit })),
  generated: (one) =>
    isOld(one) &&
    (isGenerated(one.unit) || one.records.stateOf(one.unit)?.generated === true) &&
    !endsProcesses(one.records, one.moment),
  old: isOld,
  hidden: ({ unit, records }) => records.isHidden(unit) && !records.isFirstRun(unit),
  "replacement, was running": ({ unit, records, held }) =>
    records.isLaterRun(unit) && records.stoppedAs(unit) !== undefined && !held.has(unit),
  "replacement, was not": ({ unit, records, held }) =>
    records.isLaterRun(unit) && (records.wasDown(unit) || held.has(unit)),
  "replacement, not known": ({ unit, records }) =>
    records.isLaterRun(unit) && isInService(unit) && records.isOldInPlace(unit),
  "leads to hidden": ({ unit, held }) => held.has(unit),
  "guarded, was running": ({ unit, records }) => records.ranBeforeInstall(unit) === true,
  "guarded, was not": ({ unit, records }) => records.ranBeforeInstall(unit) === false,
  host: ({ unit, records }) => records.isHost(unit) && records.isDisturbed(unit),
  dependent: ({ unit, records }) =>
    records.dependents.has(unit.name) && !isUp(unit) && unit.loadState === "loaded" && unit.starts !== "never",
  "was running": ({ unit, records }) => records.stoppedAs(unit) !== undefined,
  "current, cut short": (one) =>
    one.records.pauses && isManaged(one) && one.records.currentUnitOf(one.unit)?.invocation !== "",
  "same name": ({ unit, records }) => records.hasOwnName(unit),
} satisfies Record<string, (one: Case) => boolean>;

export type UnitRole = keyof typeof ROLES | "follower" | "follower that returns";

const _ = null;

/** At each moment, a unit has the first role that fits it and has a want there. Followers are found from the others. */
// biome-ignore format: it is a table
export const WANTS: Readonly<Record<UnitRole, readonly (Want | null)[]>> = {
  //                          before-move retired    before-seal sealed     before-restore restored   resumed
  "current, to be copied":    ["down",    _,         _,          _,         _,             _,         _],
  "current, changed":         [_,         _,         _,          "renewed", _,             _,         _],
  "current, on":              [_,         _,         _,          "up",      _,             _,         _],
  "current, off":             [_,         _,         _,          "down",    _,             _,         _],
  "successor, stale":         [_,         _,         _,          "renewed", _,             _,         _],
  "successor, on":            [_,         _,         _,          "up",      _,             _,         _],
  "successor, off":           [_,         _,         _,          "down",    _,             _,         _],
  "successor, new":           [_,         _,         _,          _,         "down",        "down",    _],
  upheld:                     ["left",    "down",    "down",     "down",    _,             _,         _],
  generated:                  ["asked",   "cleared", _,          "left",    _,             _,         _],
  old:                        ["down",    "down",    "down",     "down",    _,             _,         _],
  hidden:                     [_,         _,         _,          _,         _,             "down",    "down"],
  "replacement, was running": [_,         _,         _,          _,         "ended",       "renewed", _],
  "replacement, was not":     [_,         _,         _,          _,         "ended",       "ended",   _],
  "replacement, not known":   [_,         _,         _,          _,         _,             "renewed", _],
  "leads to hidden":          [_,         _,         _,          _,         _,             "left",    "left"],
  "guarded, was running":     [_,         _,         _,          _,         "ended",       "renewed", _],
  "guarded, was not":         [_,         _,         _,          _,         "ended",       "ended",   _],
  host:                       [_,         _,         _,          "up",      _,             _,         _],
  dependent:                  [_,         _,         _,          "up",      _,             _,         _],
  "was running":              [_,         _,         _,          _,         _,             "up",      "up"],
  "current, cut short":       [_,         _,         _,          "cleared", _,             "cleared", _],
  "same name":                [_,         "cleared", _,          _,         _,             "cleared", _],
  "follower that returns":    [_,         _,         _,          "up",      "awaited",     "up",      _],
  follower:                   ["awaited", "awaited", "awaited",  "awaited", "awaited",     "awaited", "awaited"],
};

export type Aim = {
  /** As it was when it was classified. */
  readonly unit: SeenUnit;
  readonly role: UnitRole;
  readonly want: Want;
  /** Why it is left although its role would stop it. */
  readonly spared?: "caller" | "forbidden";
  /** It goes down with a unit that is stopped. */
  readonly follows?: true;
};

export type Goal = ReadonlyMap<UnitName, Aim>;

const wantOf = (role: UnitRole, moment: Moment): Want | null => WANTS[role][MOMENTS.indexOf(moment)] ?? null;

export const isStopping = (want: Want): boolean => ["down", "asked", "ended", "renewed"].includes(want);
export const isStarting = (want: Want): boolean => want === "up" || want === "renewed";
export const isNotifiers = ({ role }: Aim): boolean => role === "old" || role === "upheld" || role === "generated";

function heldIn(records: UnitRecords, snapshot: Snapshot, moment: Moment): Set<SeenUnit> {
  const held = new Set(
    wantOf("hidden", moment) === null ? [] : [...snapshot.values()].filter((unit) => records.isHidden(unit)),
  );
  for (const unit of held)
    for (const other of relativesOf(snapshot, unit, "TriggeredBy", "BoundBy", "RequiredBy")) held.add(other);
  return held;
}

function aimOf(one: Case): Aim | null {
  const { unit, records, snapshot, moment } = one;
  for (const [role, fits] of Object.entries(ROLES) as [UnitRole, (one: Case) => boolean][]) {
    const want = wantOf(role, moment);
    if (want === null || !fits(one)) continue;
    if (isStopping(want) && holdsCaller(snapshot, unit)) return { unit, role, want: "left", spared: "caller" };
    if (isStopping(want) && isUp(unit) && records.circumstances.stopsForbidden)
      return { unit, role, want: "left", spared: "forbidden" };
    return { unit, role, want };
  }
  return null;
}

export function goalOf(records: UnitRecords, moment: Moment, snapshot: Snapshot): Goal {
  const held = heldIn(records, snapshot, moment);
  const aims = [...snapshot.values()].flatMap((unit) => aimOf({ unit, records, snapshot, moment, held }) ?? []);
  const goal = new Map(aims.map((aim) => [aim.unit.name, aim]));
  // A socket will not start while its service is up, so that one starts again after it.
  const isDueSocket = (unit: SeenUnit): boolean =>
    unit.name.endsWith(".socket") && !isUp(unit) && isStarting(goal.get(unit.name)?.want ?? "left");
  for (const aim of aims.filter(({ want, unit }) => want === "up" && isUp(unit) && !holdsCaller(snapshot, unit)))
    if (relativesOf(snapshot, aim.unit, "TriggeredBy").some(isDueSocket))
      goal.set(aim.unit.name, { ...aim, want: "renewed" });

  const leaders = [...goal.values()].filter(
    ({ unit, want, role }) => isUp(unit) && (isStopping(want) || role === "upheld"),
  );
  const followersAmong = (some: readonly Aim[]): SeenUnit[] =>
    followersOf(
      snapshot,
      some.map(({ unit }) => unit),
    );
  const returning = new Set(
    followersAmong(leaders.filter(({ want, role }) => isStarting(want) || role.endsWith(", was running"))),
  );
  for (const unit of followersAmong(leaders)) {
    const role = returning.has(unit) && canReturn(unit) && !held.has(unit) ? "follower that returns" : "follower";
    const own = goal.get(unit.name);
    const aim =
      own === undefined || own.want === "cleared"
        ? ({ unit, role, want: wantOf(role, moment) ?? "awaited" } as const)
        : own;
    goal.set(unit.name, { ...aim, follows: true });
  }
  return goal;
}

/** A passive target comes with whatever wants it. */
export function canReturn(unit: SeenUnit): boolean {
  return (
    isInService(unit) && (unit.starts === "by-hand" || (unit.starts === "by-others" && !unit.name.endsWith(".target")))
  );
}

/**
 * Whether the reload after the move can be left to the seal of a `run`. That takes a successor, whose handover reloads, and old units
 * that are down and without a file, which nothing starts and whose names no successor has.
 */
export function canReloadAtSeal(records: UnitRecords, snapshot: Snapshot): boolean {
  const stems = new Set([...records.successors.keys()].map(stemOf));
  const isIdle = (unit: SeenUnit): boolean =>
    unit.activeState === "inactive" &&
    !unit.hasJob &&
    !unit.hasFile &&
    !isGenerated(unit) &&
    !relativesOf(snapshot, unit, "TriggeredBy", "UpheldBy").some(isUp);
  const own = [...snapshot.values()].filter((unit) => records.hasOwnName(unit));
  return stems.size > 0 && !records.ownNames.some((name) => stems.has(stemOf(name))) && own.every(isIdle);
}
