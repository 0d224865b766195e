/** The look at the running system before a retirement writes anything: what to record, and what will go on running. */

import {
  holdsCaller,
  isGenerated,
  isInService,
  isUp,
  relativesOf,
  type SeenUnit,
  servesConnection,
} from "../../recovery/unit-snapshot.js";
import { type Aim, canReturn, goalOf, isNotifiers } from "../../recovery/units.js";
import type { ManagerId } from "../base/manager-id.js";
import { isTemplate, templateOf, type UnitName } from "../base/names.js";
import { fileName } from "../base/path.js";
import { fail, OK, type Outcome, ok, type Problem } from "../base/result.js";
import type { ActiveUnits, Activity, GuardedUnit } from "../base/units.js";
import {
  type Audience,
  type Handover,
  hears,
  hostOf,
  hostsOf,
  type IfRunning,
  namesOf,
  type RecordedProcess,
  type RetiredUnit,
  type ServiceRecord,
  type StoppedUnit,
  type Taken,
  type UnitState,
} from "../base/units.js";
import { type FoundProcess, mayEnd } from "../os/processes/processes.js";
import { currentUnitsIn, dependentsOf, type SeenCurrentUnit } from "./current-units.js";
import { derivedUnits } from "./derived-units.js";
import { OFFLINE } from "./manager.js";
import { type Managers, mayStillRun } from "./managers.js";
import { observe } from "./reconcile.js";
import { groupsIn, stillRunning, type UnitsSeen } from "./survivors.js";

export type UnitRequest = Taken & {
  /** Unit names as given, also skipped ones. Empty where NAME is sealed: a running one is then the replacement. */
  readonly named: readonly UnitName[];
  readonly handovers: readonly Omit<Handover, "activity">[];
  /** A target began with `~/`, so no user's manager may hold up the rest. */
  readonly everyHome: boolean;
  /** There is nothing to retire, and not because an edited notifier is kept. */
  readonly findsNothing: boolean;
  readonly ifRunning: IfRunning;
  readonly settleMs: number;
  /** Null unless it is for a `run`. */
  readonly guarded: {
    readonly units: readonly GuardedUnit[];
    readonly pauses: boolean;
    readonly stopsAll: boolean;
  } | null;
  readonly preview: boolean;
  /** The system's daemons whose program is parked. It reads every unit, so it is asked only if a process is to be ended. */
  readonly hostsOfParked: () => readonly UnitName[];
};

type UnitsBefore = UnitsSeen & {
  readonly manager: ManagerId;
  readonly ours: readonly Aim[];
  readonly currentUnits: readonly SeenCurrentUnit[];
  readonly dependents: readonly SeenUnit[];
  readonly activeBefore: readonly ActiveUnits[];
};

const NO_RECORD = {
  running: [],
  unitStates: [],
  processesToEnd: [],
  handovers: [],
  currentUnits: [],
  dependents: [],
  pauses: false,
  activeBefore: [],
  claim: fileName(".mothball-"),
  retiredAt: null,
  version: null,
};

function stoppedIn({ manager, ours, goal, snapshot, currentUnits, dependents }: UnitsBefore): StoppedUnit[] {
  const followers = [...goal.values()].filter(({ follows }) => follows).map(({ unit }) => unit);
  // Other timers, paths and sockets fail when the unit that they start is gone.
  const triggers = ours.flatMap(({ unit }) => relativesOf(snapshot, unit, "TriggeredBy"));
  const all = new Set([
    ...ours.map(({ unit }) => unit).filter(isInService),
    ...[...followers, ...triggers].filter(canReturn),
    ...currentUnits.map(({ unit }) => unit).filter(isInService),
    ...dependents.map((unit) => snapshot.get(unit.name) ?? unit),
  ]);
  return [...all]
    .filter((unit) => !servesConnection(snapshot, unit))
    .map(({ name, activeState, loadState, timer }) => ({
      name,
      manager,
      wasWell: activeState !== "activating" && loadState === "loaded",
      onStart: timer?.fromBoot && timer.hasFired ? "fires" : timer?.fromJob && !timer.elapsed ? "stalls" : "nothing",
    }));
}

/** A template's state says that no other instance was running. */
function statesIn({ manager, ours, snapshot }: UnitsBefore, units: readonly RetiredUnit[]): UnitState[] {
  const present = ours
    .map(({ unit }) => unit)
    .filter((unit) => unit.loadState !== "not-found" || unit.activeState !== "inactive" || unit.controlGroup !== "");
  const templates = namesOf(units.filter(({ audience, files }) => hears(manager, audience) && files.length > 0)).filter(
    isTemplate,
  );
  return [
    ...present.map((unit) => ({
      name: unit.name,
      manager,
      enabled: unit.fileState === "enabled",
      active: isInService(unit) && !servesConnection(snapshot, unit),
      invocation: isUp(unit) ? unit.invocation : "",
      generated: isGenerated(unit),
    })),
    ...templates.map((name) => ({ name, manager, enabled: false, active: false, invocation: "", generated: false })),
  ];
}

function withActivity(handover: UnitRequest["handovers"][number], surveys: readonly UnitsBefore[]): Handover {
  const { old, successor, audience, from, standing } = handover;
  const isOld = ({ names, source }: SeenUnit): boolean => source === old || names.some((name) => name === old);
  const activityIn = (meant: Audience): Activity[] =>
    surveys
      .filter(({ manager }) => hears(manager, meant))
      .map(({ manager, snapshot, ours, currentUnits }) => ({
        manager,
        old:
          ours.some(({ unit }) => isInService(unit) && isOld(unit)) ||
          currentUnits.some(({ unit, active }) => active && isOld(unit)),
        failed: ours.some(({ unit }) => unit.activeState === "failed" && isOld(unit)),
        successor: [...snapshot.values()].some((unit) => isInService(unit) && unit.names.includes(successor)),
      }));
  if (from === null || audience === "users" || surveys.length === 0)
    return { ...handover, activity: activityIn(audience) };
  // NEW's manager is told how OLD stood in its own. If that is not running, OLD would have started with it.
  const [own, theirs] = [activityIn(audience), activityIn(from.audience)];
  const crossed = {
    manager: audience,
    old: theirs.length === 0 ? standing === "enabled" : theirs.some((one) => one.old),
    failed: theirs.some(({ failed }) => failed),
    successor: own.some((one) => one.successor),
  };
  return { ...handover, activity: [crossed] };
}

/** Running units that were named, but whose files stay. */
function namedButStaying({ manager, snapshot, goal }: UnitsBefore, skipped: ReadonlySet<UnitName>): Problem[] {
  return [...snapshot.values()]
    .filter((unit) => isUp(unit) && !goal.has(unit.name))
    .filter(({ names }) => names.some((name) => skipped.has(name) || skipped.has(templateOf(name))))
    .map(({ name, fragment }) => ({ is: "still-running/staying", unit: name, manager, path: fragment }));
}

const isPackaged = (problem: Problem): boolean =>
  problem.is === "still-running/staying" && problem.manager === "system" && /^(?:\/usr)?\/lib\//.test(problem.path);

/** Asks each manager that it concerns. With `mayAct` false, services are left alone. */
function look(
  managers: Managers,
  unitRequest: UnitRequest,
  skipped: ReadonlySet<UnitName>,
): Outcome<{ surveys: UnitsBefore[]; mayAct: boolean }> {
  const { parked, handovers, guarded } = unitRequest;
  const ownManager = managers.root.domain.manager;
  const derived =
    parked.length > 0 && managers.live.whyNoSystemd() === null ? derivedUnits(managers.root, parked) : ok([]);
  if (!derived.ok) return derived;
  const units = [...unitRequest.units, ...derived.value];
  const acting = [...unitRequest.audiences, ...derived.value.map(({ audience }) => audience)];
  const everyone: Audience[] = skipped.size > 0 ? ["system", "users"] : [];
  const audiences = [
    ...acting,
    ...[...units, ...handovers, ...(guarded?.units ?? [])].map(({ audience }) => audience),
    ...everyone,
    ...(guarded === null ? [] : [ownManager]),
  ];
  const managed = guarded?.units.filter((unit) => unit.managed) ?? [];
  const leave =
    audiences.length === 0 ? "none" : managers.leaveTo("stop", namesOf([...units, ...managed]), acting.length > 0);
  const round = { audiences: leave === "none" ? [] : audiences, excuse: mayStillRun, stopsForbidden: leave !== "act" };
  const surveys: UnitsBefore[] = [];
  // A manager that has the version in service counts from the start.
  const currentUnits = managed.flatMap(({ name, audience: manager }) =>
    manager === "users" ? [] : [{ name, manager, active: false, invocation: "", managed: true }],
  );
  const asked = managers.each({ ...unitRequest, ...NO_RECORD, units, ownManager, currentUnits }, round, (view) => {
    const manager = view.manager.id;
    const successors = handovers.filter(({ audience }) => hears(manager, audience)).map(({ successor }) => successor);
    const own = leave === "act" ? (guarded?.units.filter(({ audience }) => hears(manager, audience)) ?? []) : [];
    const snapshot = observe(view, [...view.records.ownNames, ...skipped, ...successors, ...namesOf(own)]);
    if (!snapshot.ok) return snapshot;
    const goal = goalOf(view.records, "before-move", snapshot.value);
    const ours = [...goal.values()].filter(isNotifiers);
    const currentUnits = currentUnitsIn(
      snapshot.value,
      manager,
      own,
      ours.map(({ unit }) => unit),
      guarded ?? { pauses: false, stopsAll: false },
    );
    // Retiring an init script has never needed its stop to work.
    const stopping = [
      ...ours.filter(({ role }) => leave === "act" && role !== "generated"),
      ...currentUnits.filter((one) => one.managed),
    ];
    const caller = stopping.find(({ unit }) => holdsCaller(snapshot.value, unit));
    if (caller !== undefined && !(guarded !== null && unitRequest.preview))
      return fail({ is: "inside-unit", unit: caller.unit.name });
    const activeUnits = guarded !== null && leave === "act" ? view.manager.listActive() : ok(null);
    if (!activeUnits.ok) return activeUnits;
    const staying = [
      ...currentUnits.filter(({ managed }) => managed),
      ...ours.filter(({ unit }) => successors.includes(unit.name)),
    ];
    const dependents = dependentsOf(view, guarded === null ? [] : staying.map(({ unit }) => unit).filter(isUp));
    if (!dependents.ok) return dependents;
    surveys.push({
      dependents: dependents.value.filter(({ name }) => !ours.some(({ unit }) => unit.name === name)),
      manager,
      goal,
      snapshot: snapshot.value,
      ours,
      currentUnits,
      activeBefore: activeUnits.value === null ? [] : [activeUnits.value],
    });
    return OK;
  });
  if (!asked.ok && asked.error.is === "inside-unit") return asked;
  // With nothing to stop, the question was only for a warning, and a failing systemd holds up no file.
  if (!asked.ok && acting.length + handovers.length + managed.length === 0 && unitRequest.ifRunning !== "refuse")
    managers.warn(mayStillRun(ownManager, asked.error));
  else if (!asked.ok) return asked;
  return ok({ surveys, mayAct: leave === "act" });
}

/** A failing systemd holds up no file, so then no process has a host. */
function toEnd({ live }: Managers, { hostsOfParked }: UnitRequest, doomed: readonly FoundProcess[]): RecordedProcess[] {
  const shown = doomed.length > 0 && live.whyNoSystemd() === null ? live.own.show(hostsOfParked()) : null;
  const hosts = shown?.ok ? shown.value.filter(isInService) : [];
  return doomed.flatMap((one) => {
    const host = hosts.find(({ controlGroup }) => live.processes?.isInGroup(one.pid, controlGroup))?.name ?? null;
    return "path" in one ? [{ pid: one.pid, started: one.started, path: one.path, host }] : [];
  });
}

/** A system without systemd is an image, whose units start with its boot. An account without a manager may never get one. */
function checkReachable({ root, live }: Managers, { units, handovers, guarded }: UnitRequest): Outcome<void> {
  const { home, user } = root.domain;
  const [unit] = [
    ...namesOf([...units, ...(guarded?.units.filter(({ managed }) => managed) ?? [])]),
    ...handovers.map(({ successor }) => successor),
  ];
  const isAbsent = home !== null && unit !== undefined && ![null, OFFLINE].includes(live.whyNoSystemd());
  return isAbsent ? fail({ is: "no-user-manager", unit, user }) : OK;
}

export function surveyUnits(managers: Managers, asked: UnitRequest): Outcome<ServiceRecord> {
  const { ifRunning, preview, everyHome, parked } = asked;
  const ownManager = managers.root.domain.manager;
  const reachable = checkReachable(managers, asked);
  if (!reachable.ok) return reachable;
  // With no transaction nothing is stopped, not even a unit that has lost its file.
  const isIdle = parked.length + asked.handovers.length === 0 && asked.units.every(({ files }) => files.length === 0);
  const unitRequest = isIdle ? { ...asked, units: [], audiences: [] } : asked;
  const taken = new Set(namesOf(unitRequest.units.filter(({ files }) => files.length > 0)));
  const skipped = new Set(unitRequest.named.filter((name) => !taken.has(name)));
  let looked = look(managers, unitRequest, skipped);
  // A daemon that updates its own program is restarted although it is no successor.
  const isInside = looked.ok
    ? !preview &&
      looked.value.surveys.some(({ snapshot, currentUnits }) =>
        currentUnits.some(({ unit }) => holdsCaller(snapshot, unit)),
      )
    : looked.error.is === "inside-unit";
  if (isInside && asked.guarded !== null && managers.live.leaveUnit()) {
    managers.hasLeftUnit = true;
    looked = look(managers, unitRequest, skipped);
  }
  if (!looked.ok) return looked;
  const { surveys, mayAct } = looked.value;

  const ends = ifRunning !== "warn" && ifRunning !== "refuse";
  const followers = surveys.flatMap(({ goal }) =>
    [...goal.values()].filter(({ follows }) => follows).map(({ unit }) => unit),
  );
  const { covered, stopped } = groupsIn(surveys);
  // A real run that only warns does so after the move, when it knows rather than expects.
  const processes = preview || ifRunning !== "warn" ? managers.live.processes : null;
  const loose = processes?.find({ parked, claim: null, proven: [], covered: [...covered, ...followers], stopped }) ?? {
    found: [],
    unsearched: 0,
  };
  const doomed = ends ? loose.found.filter(mayEnd) : [];
  const staying = surveys.flatMap((surveyed) => namedButStaying(surveyed, skipped));
  const spared = surveys.flatMap(({ manager, ours }) =>
    ours
      .filter(
        ({ unit, want, spared }) =>
          isUp(unit) && (spared !== undefined || (want === "asked" && unit.refusesStop && !ends)),
      )
      .map(({ unit }): Problem => ({ is: "still-running/unit", unit: unit.name, manager })),
  );
  const surviving = [
    ...staying,
    ...spared,
    ...stillRunning({ ...loose, found: loose.found.filter((one) => !ends || !mayEnd(one)) }),
  ];
  const cause =
    ifRunning === "refuse"
      ? surviving[0]
      : ifRunning === "end" && unitRequest.findsNothing
        ? staying.find(isPackaged)
        : undefined;
  managers.warn(...(preview || cause !== undefined ? surviving : staying).filter((problem) => problem !== cause));
  if (cause !== undefined) return fail({ is: "cause/refused-running", cause });
  const processesToEnd = toEnd(managers, unitRequest, doomed);
  for (const { pid, command } of preview ? doomed : [])
    managers.warnings.note({ is: "process-ended/preview", pid, command, host: hostOf(processesToEnd, pid) });
  const hosts = hostsOf(processesToEnd).map(
    (name): StoppedUnit => ({ name, manager: ownManager, wasWell: true, onStart: "nothing" }),
  );

  return ok({
    // Where services are left alone, nothing is recorded as stopped, so a restore stops nothing.
    running: [...(mayAct ? surveys.flatMap(stoppedIn) : []), ...hosts],
    unitStates: surveys
      .flatMap((surveyed) => statesIn(surveyed, unitRequest.units))
      .filter(({ active }) => mayAct || active),
    ownManager,
    everyHome,
    ifRunning,
    processesToEnd,
    handovers: unitRequest.handovers.map((one) => withActivity(one, surveys)),
    currentUnits: surveys.flatMap(({ currentUnits }) => currentUnits.map(({ unit: _, ...currentUnit }) => currentUnit)),
    dependents: surveys.flatMap(({ manager, dependents }) => dependents.map(({ name }) => ({ name, manager }))),
    pauses: asked.guarded?.pauses === true,
    activeBefore: surveys.flatMap(({ activeBefore }) => activeBefore),
    settleMs: asked.settleMs,
  });
}
