/** The running side of a transaction: each moment, in each manager that it concerns. */

import { successorsOf } from "../../recovery/successors.js";
import type { Circumstances } from "../../recovery/unit-records.js";
import type { SeenUnit } from "../../recovery/unit-snapshot.js";
import { isUp } from "../../recovery/unit-snapshot.js";
import type { Goal } from "../../recovery/units.js";
import {
  type Aim,
  canReloadAtSeal,
  endsProcesses,
  goalOf,
  isNotifiers,
  isStarting,
  isStopping,
  type Moment,
} from "../../recovery/units.js";
import type { ManagerId } from "../base/manager-id.js";
import type { UnitName } from "../base/names.js";
import type { RootedPath } from "../base/path.js";
import { fail, firstOf, OK, type Outcome, ok, type Problem, tryEach, type Warnings } from "../base/result.js";
import type { CurrentUnit } from "../base/units.js";
import {
  type Audience,
  hostOf,
  hostsOf,
  NO_OLD_SETTINGS,
  namesOf,
  type Recorded,
  type RunningUnit,
  type ServiceRecord,
  type StoppedUnit,
} from "../base/units.js";
import type { Root } from "../disk/root.js";
import { type FoundProcesses, mayEnd } from "../os/processes/processes.js";
import type { LiveSystem } from "./manager.js";
import { isReliedOn, Managers, mayStillRun, type Round } from "./managers.js";
import { endPreviousVersion, type Replaced } from "./previous-version.js";
import { type ManagerView, observe, reconcile } from "./reconcile.js";
import { surveyUnits, type UnitRequest } from "./survey-units.js";
import { groupsIn, stillRunning, type UnitsSeen } from "./survivors.js";
import { Watchers } from "./watchers.js";

/** What a restore learns before the files move, and needs afterwards. */
export type Interruption = {
  readonly skipped: readonly RootedPath[];
  /** They went down with a replacement. */
  readonly followers: readonly StoppedUnit[];
  readonly replacing: FoundProcesses;
  readonly disturbed: ReadonlySet<UnitName>;
  /** Null unless it is the rollback of a `run`, which says what it has done to units. */
  readonly stopped: readonly UnitName[] | null;
};

/** What the rollback of a `run` changes besides the parked paths. `paths` is null for any other restore. */
export type InstallersWork = Pick<Interruption, "disturbed"> & { readonly paths: readonly RootedPath[] | null };

export const UNINTERRUPTED: Interruption = {
  skipped: [],
  followers: [],
  replacing: { found: [], unsearched: 0 },
  disturbed: new Set(),
  stopped: null,
};

export type Handing = Pick<ManagerView, "isCalledOff"> & {
  readonly enabledMeansRunning: boolean;
  /** The current units whose files have changed. */
  readonly changed: ReadonlySet<UnitName>;
};

/** `found` has each unit as the handover found it. */
export type HandOverAttempt = {
  readonly done: Outcome<void>;
  readonly found: ReadonlyMap<ManagerId, ReadonlyMap<UnitName, Aim>>;
  /** Looks once more at the daemons that it left running. */
  readonly confirm: () => Outcome<void>;
};

/** What comes after the old notifier's end: a seal, which reloads anyway, or work that need not wait for the reload. */
type Afterwards = Pick<Round, "meanwhile"> & { readonly sealFollows?: boolean };

/** With the managers of units that no target named. */
function audiencesOf({ audiences, unitStates }: Recorded): Audience[] {
  return [...new Set([...audiences, ...unitStates.map(({ manager }) => manager)])];
}

const managedIn = ({ currentUnits }: Recorded): CurrentUnit[] => currentUnits.filter(({ managed }) => managed);
const managersOf = (all: readonly { readonly manager: ManagerId }[]): ManagerId[] => all.map(({ manager }) => manager);

function checkStillUp({ manager, records }: ManagerView, { goal, snapshot }: UnitsSeen): Outcome<void> {
  const isDaemon = (unit: SeenUnit): boolean =>
    isUp(unit) && !unit.isOneshot && records.successorOf(unit) !== undefined;
  const shown = manager.show(
    namesOf([...snapshot.values()].filter((unit) => isDaemon(unit) && isStarting(goal.get(unit.name)?.want ?? "left"))),
  );
  if (!shown.ok) return shown;
  const ended = shown.value.find(
    (unit) =>
      unit.activeState === "failed" ||
      unit.activeState === "inactive" ||
      unit.invocation !== snapshot.get(unit.name)?.invocation,
  );
  return ended === undefined
    ? OK
    : fail({ is: "successor-failed/unit", unit: ended.name, trouble: "did not stay up during the check" });
}

/** The units that were running, and that a goal takes down. */
function stoppedFor(goal: Goal): UnitName[] {
  return namesOf(
    [...goal.values()]
      .filter(({ unit, want, follows }) => isUp(unit) && (isStopping(want) || follows))
      .map(({ unit }) => unit),
  );
}

/** What policy-rc.d is asked about. */
function allNames({ units, unitStates }: Recorded): UnitName[] {
  return namesOf([...units, ...unitStates.filter(({ generated }) => generated)]);
}

/** Changes nothing. */
function lookAtRetired(view: ManagerView): Outcome<UnitsSeen> {
  const snapshot = observe(view, view.records.ownNames);
  return snapshot.ok
    ? ok({ snapshot: snapshot.value, goal: goalOf(view.records, "retired", snapshot.value) })
    : snapshot;
}

function liveIn({ goal }: UnitsSeen, manager: ManagerId): RunningUnit[] {
  return [...goal.values()]
    .filter((aim) => isNotifiers(aim) && isUp(aim.unit))
    .map(({ unit }) => ({ name: unit.name, manager }));
}

export class Services {
  readonly #managers: Managers;
  readonly watchers: Watchers;
  /** Those whose reload a `run` has left to its seal. Whatever undoes the run reloads too. */
  readonly #unreloaded = new Set<ManagerId>();

  constructor(
    root: Root,
    readonly live: LiveSystem,
    warnings: Warnings,
  ) {
    this.#managers = new Managers(root, live, warnings);
    this.watchers = new Watchers(live, root.domain);
  }

  get hasLeftUnit(): boolean {
    return this.#managers.hasLeftUnit;
  }

  /** Changes nothing, and may refuse. It has something to say even when nothing is to be retired. */
  inspect(unitRequest: UnitRequest): Outcome<ServiceRecord> {
    return surveyUnits(this.#managers, unitRequest);
  }

  /** Fails at the first obstacle. */
  #reach(view: ManagerView, moment: Moment, goal?: Map<UnitName, Aim>): Outcome<UnitsSeen> {
    const reconciled = reconcile(view, moment, goal);
    if (!reconciled.ok) return reconciled;
    const [obstacle, ...others] = reconciled.value.obstacles;
    this.#managers.warn(...reconciled.value.warnings, ...others);
    return obstacle === undefined ? reconciled : fail(obstacle);
  }

  /** Takes the old notifier's units down, or where that is forbidden, says which stay up. */
  #takeDown(
    recorded: Recorded,
    moment: Moment,
    { sealFollows = false, meanwhile }: Afterwards = {},
  ): Outcome<UnitsSeen[]> {
    const managers = this.#managers;
    const pausing = moment === "before-move" && recorded.pauses ? managedIn(recorded) : [];
    const audiences = [...audiencesOf(recorded), ...managersOf(pausing)];
    const leave = audiences.length === 0 ? "none" : managers.leaveTo("stop", allNames(recorded), moment === "retired");
    const starting = recorded.handovers.map(({ successor }) => successor);
    const mayWait = sealFollows && leave === "act" && managers.leaveTo("start", starting, false) === "act";
    const allSeen: UnitsSeen[] = [];
    const isIdle = leave === "none" || (leave === "look" && moment === "before-move");
    const done = managers.each(
      recorded,
      { audiences: isIdle ? [] : audiences, excuse: mayStillRun, meanwhile },
      (view) => {
        const early = mayWait && view.records.successors.size > 0 ? lookAtRetired(view) : null;
        if (early?.ok && canReloadAtSeal(view.records, early.value.snapshot)) {
          this.#unreloaded.add(view.manager.id);
          return ok(allSeen.push(early.value));
        }
        const seen = leave === "act" ? this.#reach(view, moment) : lookAtRetired(view);
        if (!seen.ok) return seen;
        for (const { name, manager } of leave === "act" ? [] : liveIn(seen.value, view.manager.id))
          managers.warn({ is: "still-running/unit", unit: name, manager });
        return ok(allSeen.push(seen.value));
      },
    );
    return done.ok ? ok(allSeen) : done;
  }

  /** Before the move. */
  stop(recorded: Recorded): Outcome<void> {
    const allSeen = this.#takeDown(recorded, "before-move");
    if (!allSeen.ok || recorded.ifRunning !== "refuse") return allSeen.ok ? OK : allSeen;
    // Whether a stop leaves processes behind cannot be known beforehand.
    const left = this.live.processes?.find({
      parked: recorded.parked,
      claim: null,
      proven: [],
      ...groupsIn(allSeen.value),
    });
    const [cause] = left === undefined ? [] : stillRunning(left);
    return cause === undefined ? OK : fail({ is: "cause/survived-stop", cause });
  }

  /** When each of these services of the own manager was last started, and whether it still runs. A failing systemd knows of none. */
  startsOf(names: readonly UnitName[]): { readonly at: number; readonly isUp: boolean }[] {
    const services = this.live.whyNoSystemd() === null ? names.filter((name) => name.endsWith(".service")) : [];
    const shown = services.length === 0 ? ok([]) : this.live.own.show(services);
    const started = shown.ok ? shown.value.filter(({ startedAt }) => startedAt > 0) : [];
    return started.map((unit) => ({ at: this.live.timeOf(unit.startedAt), isUp: isUp(unit) }));
  }

  /** Stops what an installer has started of the product, so that its data can change under it. The handover starts it again. */
  stopForData(recorded: Recorded): Outcome<unknown> {
    const successors = recorded.handovers.flatMap(({ successor: name, activity }) =>
      activity.map(({ manager }): CurrentUnit => ({ name, manager, active: true, invocation: "", managed: true })),
    );
    const currentUnits = [...managedIn(recorded), ...successors];
    return this.#takeDown(
      { ...recorded, units: [], unitStates: [], parked: [], handovers: [], currentUnits, pauses: true },
      "before-move",
    );
  }

  /** With the files parked. It may be repeated, and much later. */
  endOldNotifier(recorded: Recorded, moment: "retired" | "before-seal", afterwards: Afterwards = {}): Outcome<void> {
    const managers = this.#managers;
    const { ifRunning, parked, claim, processesToEnd: proven } = recorded;
    const isStrict = ifRunning === "end" || ifRunning === "end-at-seal";
    if (moment === "before-seal" && !isStrict) return OK;
    if (moment === "before-seal") managers.forgetUsers();
    const allSeen = this.#takeDown(recorded, moment, afterwards);
    const { processes } = this.live;
    const ends = endsProcesses(recorded, moment);
    if (!allSeen.ok || processes === null || (isStrict && !ends)) return allSeen.ok ? OK : allSeen;
    const sought = { parked, claim, proven, ...groupsIn(allSeen.value) };
    const { found, unsearched, ended } = ends ? processes.end(sought) : { ...processes.find(sought), ended: [] };
    for (const { pid, command } of ended)
      managers.warnings.note({ is: "process-ended", pid, command, host: hostOf(proven, pid) });
    managers.warn(
      ...stillRunning({
        found: found.filter((one) => !isStrict || !mayEnd(one)),
        unsearched: isStrict ? 0 : unsearched,
      }),
    );
    return isStrict ? firstOf(stillRunning({ found: found.filter(mayEnd), unsearched }), managers.warnings) : OK;
  }

  /** No manager, unless units may be started. */
  #starting(
    audiences: readonly Audience[],
    names: readonly UnitName[],
    circumstances: Circumstances,
  ): Omit<Round, "excuse"> {
    const managers = this.#managers;
    if (audiences.length === 0 || managers.leaveTo("start", names, true) !== "act") return { audiences: [] };
    return { ...circumstances, audiences, stopsForbidden: managers.leaveTo("stop", names, false) !== "act" };
  }

  /** Gives each successor the running state that its OLD had, and restarts the current units that have `changed`. The links are in place. */
  handOver(recorded: Recorded, { enabledMeansRunning, changed, isCalledOff }: Handing): HandOverAttempt {
    const successors = successorsOf(recorded).filter(({ standing }) => standing !== "absent");
    const currentUnits = recorded.currentUnits.filter(
      ({ name, managed, active }) => managed || (active && changed.has(name)),
    );
    const hosting = new Set(hostsOf(recorded.processesToEnd));
    const hosts = recorded.running.filter(({ name }) => changed.has(name) && hosting.has(name));
    const round = this.#starting(
      [...successors.map(({ audience }) => audience), ...managersOf([...currentUnits, ...hosts]), ...this.#unreloaded],
      namesOf([...successors, ...currentUnits, ...hosts]),
      { enabledMeansRunning, disturbed: changed },
    );
    const found = new Map<ManagerId, Map<UnitName, Aim>>();
    const reached: [ManagerView, UnitsSeen][] = [];
    this.#managers.forgetUsers();
    const done = this.#managers.each(recorded, { ...round, isCalledOff, excuse: (_, cause) => cause }, (view) => {
      const goal = new Map<UnitName, Aim>();
      found.set(view.manager.id, goal);
      const unitsSeen = this.#reach(view, "sealed", goal);
      if (unitsSeen.ok && isReliedOn(recorded, view.manager.id)) reached.push([view, unitsSeen.value]);
      return unitsSeen;
    });
    const unheard = successors.find(
      ({ audience, standing, handovers }) =>
        standing === "enabled" &&
        typeof audience === "number" &&
        !found.has(audience) &&
        handovers.some(({ from }) => from !== null),
    );
    const isStranded = done.ok && unheard !== undefined && round.audiences.length > 0;
    return {
      done: isStranded ? fail({ is: "successor-failed/manager", unit: unheard.name, manager: unheard.audience }) : done,
      found,
      confirm: () => tryEach(reached, ([view, unitsSeen]) => checkStillUp(view, unitsSeen)),
    };
  }

  /** Once the successors have proved themselves, so that a failed upgrade leaves these running. */
  endPreviousVersion(recorded: Recorded, replaced: Replaced): Outcome<void> {
    const activeUnits = recorded.activeBefore.find(({ manager }) => manager === recorded.ownManager);
    return endPreviousVersion(this.#managers, (endsProcesses(recorded, "sealed") && activeUnits) || null, replaced);
  }

  /** Puts the successors back as a failed handover found them, as if they had been retired then. Their links are back. */
  revertHandOver(recorded: Recorded, { found }: HandOverAttempt): Outcome<unknown> {
    const handovers = [...found].flatMap(([manager, goal]) =>
      [...goal.values()]
        .filter(({ role }) => role.startsWith("successor"))
        .map(({ unit }) => ({
          ...({
            old: unit.name,
            successor: unit.name,
            audience: manager,
            home: null,
            standing: "disabled",
            earlier: "disabled",
          } as const),
          ...NO_OLD_SETTINGS,
          activity: [{ manager, old: false, failed: false, successor: isUp(unit) }],
        })),
    );
    const audiences = [...found.keys()].filter((manager) => isReliedOn(recorded, manager));
    const then = {
      ...recorded,
      audiences,
      units: [],
      unitStates: [],
      running: [],
      processesToEnd: [],
      currentUnits: [],
      dependents: [],
      handovers,
    };
    const reverted = this.afterPutBack(then, UNINTERRUPTED, "restored");
    return reverted.ok ? firstOf(reverted.value, this.#managers.warnings) : reverted;
  }

  #restoring(recorded: Recorded, { skipped, disturbed }: Pick<Interruption, "skipped" | "disturbed">): Round {
    const guarded = managersOf([...recorded.running, ...(disturbed.size > 0 ? recorded.activeBefore : [])]);
    const audiences = [...audiencesOf(recorded), ...recorded.handovers.map(({ audience }) => audience), ...guarded];
    const names = [...allNames(recorded), ...recorded.handovers.map(({ successor }) => successor)];
    return {
      ...this.#starting(audiences, names, { skipped, disturbed }),
      excuse: (_, cause) => ({ is: "start-failed", cause }),
    };
  }

  /** Stops the replacement while its own files are in place. Whatever fails is tried again afterwards, so nothing holds up the files. */
  beforePutBack(
    recorded: Recorded,
    skipped: readonly RootedPath[],
    { disturbed, paths }: InstallersWork,
  ): Interruption {
    const followers: StoppedUnit[] = [];
    const stopped: UnitName[] = [];
    this.#managers.forgetUsers();
    const round = this.#restoring(recorded, { skipped, disturbed });
    this.#managers.each(recorded, round, (view) => {
      const goal = new Map<UnitName, Aim>();
      const reconciled = reconcile(view, "before-restore", goal);
      if (reconciled.ok) this.#managers.warn(...reconciled.value.warnings);
      stopped.push(...stoppedFor(goal));
      for (const { unit } of [...goal.values()].filter(({ role }) => role === "follower that returns"))
        followers.push({ name: unit.name, manager: view.manager.id, wasWell: false, onStart: "nothing" });
      return OK;
    });
    const mayEndThem = paths !== null && endsProcesses(recorded, "before-restore") && !round.stopsForbidden;
    const { ended, ...replacing } = this.live.processes?.replacing(recorded, skipped, paths ?? [], mayEndThem) ?? {
      ...UNINTERRUPTED.replacing,
      ended: [],
    };
    for (const { pid, command } of ended) this.#managers.warnings.note({ is: "process-ended/installer", pid, command });
    return { skipped, followers, replacing, disturbed, stopped: paths === null ? null : stopped };
  }

  /** It fails while a replacement may still run. Otherwise it gives what stands in the way of the units that ran before. */
  afterPutBack(
    recorded: Recorded,
    { followers, replacing, stopped, ...changes }: Interruption,
    moment: "restored" | "resumed",
    isCalledOff: () => boolean = () => false,
  ): Outcome<Problem[]> {
    const managers = this.#managers;
    const unstarted: Problem[] = [];
    const [down, started] = [new Set(stopped), [] as UnitName[]];
    const done = managers.each(
      { ...recorded, running: [...followers, ...recorded.running] },
      { ...this.#restoring(recorded, changes), isCalledOff },
      (view) => {
        const reconciled = reconcile(view, moment);
        if (!reconciled.ok) return reconciled;
        const { obstacles, warnings, goal, snapshot } = reconciled.value;
        for (const name of stoppedFor(goal)) down.add(name);
        started.push(
          ...namesOf(
            [...goal.values()]
              .filter(
                ({ unit, want }) =>
                  isStarting(want) && snapshot.get(unit.name)?.invocation !== (isUp(unit) ? unit.invocation : ""),
              )
              .map(({ unit }) => unit),
          ),
        );
        managers.warn(...warnings);
        const standing = obstacles.find(({ is }) => is === "stop-failed" || is === "stop-failed/unit");
        if (standing !== undefined) return fail(standing);
        if (isReliedOn(recorded, view.manager.id)) unstarted.push(...obstacles);
        else managers.warn(...obstacles);
        return OK;
      },
    );
    const ended = [...down].filter((name) => !started.includes(name));
    if (stopped !== null && ended.length + started.length > 0)
      managers.warn({ is: "put-back/units", stopped: ended, started });
    const { processes } = this.live;
    // These may be anybody's, so they are only reported.
    for (const problem of stillRunning({
      ...replacing,
      found: replacing.found.filter((one) => processes?.isAlive(one)),
    }))
      managers.warn(problem.is === "still-running/process" ? { ...problem, is: "still-running/replacement" } : problem);
    for (const one of recorded.processesToEnd)
      if (one.host === null && processes?.isAlive(one) === false)
        managers.warn({ is: "not-restarted", path: one.path });
    return done.ok ? ok(unstarted) : done;
  }

  /** Retired units that are up, and are no replacement. Changes nothing. */
  liveUnits(recorded: Recorded): Outcome<readonly RunningUnit[]> {
    const audiences = this.live.whyNoSystemd() === null ? audiencesOf(recorded) : [];
    const live: RunningUnit[] = [];
    const asked = this.#managers.each(recorded, { audiences, excuse: mayStillRun }, (view) => {
      const seen = lookAtRetired(view);
      return seen.ok ? ok(live.push(...liveIn(seen.value, view.manager.id))) : seen;
    });
    return asked.ok ? ok(live) : asked;
  }
}
