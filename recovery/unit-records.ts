/** A manifest's running side, for one manager: the one answer to each question about whose a unit is. */

import { groupBy } from "../src/base/group.js";
import type { ManagerId } from "../src/base/manager-id.js";
import { isUnitName, stemOf, templateOf, type UnitName } from "../src/base/names.js";
import { coveredBy, lastPart, type RootedPath } from "../src/base/path.js";
import {
  type ActiveUnits,
  type CurrentUnit,
  hears,
  hostsOf,
  type IfRunning,
  namesOf,
  type Recorded,
  type RetiredUnit,
  type StoppedUnit,
  type UnitState,
} from "../src/base/units.js";
import { type LocalNewUnit, successorsIn } from "./successors.js";
import { isUp, relativesOf, type SeenUnit, type Snapshot } from "./unit-snapshot.js";

/** What a command knows beyond the manifest. */
export type Circumstances = {
  /** The paths that a partial restore leaves parked. */
  readonly skipped?: readonly RootedPath[];
  /** The old package's `prerm` may have stopped OLD before anybody looked. */
  readonly enabledMeansRunning?: boolean;
  /** policy-rc.d allows no stop. */
  readonly stopsForbidden?: boolean;
  /** The units whose files an install has changed, or its rollback does. */
  readonly disturbed?: ReadonlySet<UnitName>;
};

export class UnitRecords {
  readonly ifRunning: IfRunning;
  readonly successors: ReadonlyMap<UnitName, LocalNewUnit>;
  readonly currentUnits: ReadonlyMap<UnitName, CurrentUnit>;
  readonly dependents: ReadonlySet<UnitName>;
  readonly pauses: boolean;
  readonly settleMs: number;
  /** It is of a `run`. */
  readonly isInstall: boolean;
  readonly #activeUnits: ActiveUnits | undefined;
  readonly #units: ReadonlyMap<UnitName, readonly RetiredUnit[]>;
  readonly #files: ReadonlySet<RootedPath>;
  readonly #states: ReadonlyMap<UnitName, UnitState>;
  readonly #stopped: ReadonlyMap<UnitName, StoppedUnit>;
  readonly #olds: ReadonlySet<UnitName>;
  readonly #hosts: ReadonlySet<UnitName>;
  readonly #skipped: ReadonlySet<RootedPath>;
  readonly #claim: string;

  /** `parked` are the paths of `recorded.parked`, which all managers share. */
  constructor(
    recorded: Recorded,
    private readonly parked: ReadonlySet<RootedPath>,
    readonly manager: ManagerId,
    readonly circumstances: Circumstances,
  ) {
    const byName = <T extends { readonly name: UnitName }>(all: readonly T[]): Map<UnitName, T> =>
      new Map(all.map((one) => [one.name, one]));
    const units = recorded.units.filter(({ audience }) => hears(manager, audience));
    const successors = successorsIn(recorded, manager, circumstances.enabledMeansRunning === true);
    const wereRunning = successors
      .filter(({ wasActive, sharesName }) => wasActive && !sharesName)
      .map(({ name }): StoppedUnit => ({ name, manager, wasWell: false, onStart: "nothing" }));
    const handovers = [
      ...successors.flatMap((one) => one.handovers).filter(({ from }) => from === null),
      ...recorded.handovers.filter(({ from }) => from !== null && hears(manager, from.audience)),
    ].filter(({ standing }) => standing !== "kept");
    this.ifRunning = recorded.ifRunning;
    this.successors = byName(successors);
    this.currentUnits = byName(recorded.currentUnits.filter((one) => one.manager === manager));
    this.dependents = new Set(namesOf(recorded.dependents.filter((one) => one.manager === manager)));
    this.pauses = recorded.pauses;
    this.settleMs = recorded.settleMs;
    this.isInstall = recorded.version !== null;
    this.#activeUnits = recorded.activeBefore.find((one) => one.manager === manager);
    this.#units = groupBy(units, ({ name }) => name);
    this.#files = new Set(units.flatMap(({ files }) => files));
    this.#states = byName(recorded.unitStates.filter((state) => state.manager === manager));
    this.#stopped = byName([...wereRunning, ...recorded.running.filter((unit) => unit.manager === manager)]);
    this.#olds = new Set(handovers.map(({ old }) => old).filter(isUnitName));
    this.#hosts = new Set(manager === recorded.ownManager ? hostsOf(recorded.processesToEnd) : []);
    this.#skipped = new Set(circumstances.skipped);
    this.#claim = `/${recorded.claim}`;
  }

  /** The notifier's own. A template stands for its instances. */
  get ownNames(): UnitName[] {
    return [...this.#units.keys(), ...this.#states.keys()];
  }

  get stoppedNames(): UnitName[] {
    return namesOf([...this.#stopped.values()]);
  }

  #retiredAs({ names }: SeenUnit): RetiredUnit[] {
    return [...new Set(names.flatMap((name) => [name, templateOf(name)]))].flatMap(
      (name) => this.#units.get(name) ?? [],
    );
  }

  /** Undefined if the retirement did not see it as the notifier's. */
  stateOf({ names }: SeenUnit): UnitState | undefined {
    return names.map((name) => this.#states.get(name) ?? this.#states.get(templateOf(name))).find(Boolean);
  }

  successorOf({ names }: SeenUnit): LocalNewUnit | undefined {
    return names.map((name) => this.successors.get(name)).find(Boolean);
  }

  currentUnitOf({ names }: SeenUnit): CurrentUnit | undefined {
    return names.map((name) => this.currentUnits.get(name)).find(Boolean);
  }

  /** It stays, but its program was retired and its process ended. */
  isHost({ name }: SeenUnit): boolean {
    return this.#hosts.has(name);
  }

  /** The version in service, which nothing has stopped since the `run` began. */
  runsOn(unit: SeenUnit): boolean {
    return isUp(unit) && unit.invocation === this.currentUnitOf(unit)?.invocation;
  }

  isDisturbed({ names }: SeenUnit): boolean {
    return names.some((name) => [name, templateOf(name)].some((one) => this.circumstances.disturbed?.has(one)));
  }

  /**
   * For a unit whose files a rollback changes: whether it ran before the install. Null for any other, and for somebody else's
   * unit that has run on undisturbed since then.
   */
  ranBeforeInstall(unit: SeenUnit): boolean | null {
    if (!this.isDisturbed(unit) || this.hasOwnName(unit)) return null;
    const [currentUnit, activeUnits] = [this.currentUnitOf(unit), this.#activeUnits];
    if (currentUnit !== undefined) return currentUnit.active;
    if (activeUnits === undefined || (isUp(unit) && unit.startedAt <= activeUnits.clock)) return null;
    return activeUnits.active.includes(unit.name);
  }

  stoppedAs({ names }: SeenUnit): StoppedUnit | undefined {
    return names.map((name) => this.#stopped.get(name)).find(Boolean);
  }

  hasOwnName(unit: SeenUnit): boolean {
    return this.#retiredAs(unit).length > 0 || this.stateOf(unit) !== undefined;
  }

  /** It has not been stopped since the retirement looked at it. */
  isFirstRun(unit: SeenUnit): boolean {
    return isUp(unit) && unit.invocation === this.stateOf(unit)?.invocation;
  }

  #isFromOwnFile({ hops }: SeenUnit): boolean {
    return hops.some((hop) => this.#files.has(hop) || coveredBy(this.parked, hop) !== undefined);
  }

  /**
   * With the files in place, a unit is the notifier's if systemd has it from one of them, or if it has no file left. So a
   * packaged unit of the same name, or a user's own, is never stopped.
   */
  isOldInPlace(unit: SeenUnit): boolean {
    const isInstanceAlone = ({ name, files }: RetiredUnit): boolean =>
      files.length === 0 && name === unit.name && name !== templateOf(name);
    return this.#isFromOwnFile(unit) || this.#retiredAs(unit).some((one) => !unit.hasFile || isInstanceAlone(one));
  }

  /** With the files parked. If a unit's file went and it has one again, a later run is whatever has taken the name over. */
  isOldParked(unit: SeenUnit): boolean {
    if ([unit.fragment, unit.source].some((path) => path.includes(this.#claim))) return true;
    if (!this.hasOwnName(unit)) return false;
    if (unit.loadState !== "loaded" || this.isFirstRun(unit)) return true;
    return this.successorOf(unit) === undefined && this.#retiredAs(unit).some((one) => this.#keepsFiles(one));
  }

  /** An installer may have put it back, and started it. */
  isPredecessor(unit: SeenUnit): boolean {
    return this.#olds.has(unit.name) && this.stateOf(unit) !== undefined && this.successorOf(unit) === undefined;
  }

  #keepsFiles({ files }: RetiredUnit): boolean {
    return files.length > 0 && files.every((file) => coveredBy(this.parked, file) === undefined);
  }

  /** Another file provides a name whose own file is parked. */
  isTakenOver(unit: SeenUnit): boolean {
    const isVacated = (one: RetiredUnit): boolean =>
      one.name === unit.name && one.files.length > 0 && !this.#keepsFiles(one);
    return unit.loadState === "loaded" && this.successorOf(unit) === undefined && this.#retiredAs(unit).some(isVacated);
  }

  /** Which file a generated or linked unit came from is not recorded, so it counts as back. */
  comesBack(unit: SeenUnit): boolean {
    const retired = this.#retiredAs(unit);
    if (retired.length === 0) return this.stateOf(unit) !== undefined;
    return retired.some(({ files }) => files.length > 0 && !files.some((file) => this.#skipped.has(file)));
  }

  /** It has been started since the retirement, or is about to be, so it may run something other than what comes back. */
  isLaterRun(unit: SeenUnit): boolean {
    return this.comesBack(unit) && (isUp(unit) ? !this.isFirstRun(unit) : unit.hasJob && this.wasDown(unit));
  }

  wasDown(unit: SeenUnit): boolean {
    return this.stateOf(unit)?.active === false && this.stoppedAs(unit) === undefined;
  }

  /** It was the notifier's, and with the files back it loads from another. Ask after the reload. */
  isHidden(unit: SeenUnit): boolean {
    const state = this.stateOf(unit);
    // A template's state speaks only for the instances that have no file of their own.
    const wasOwn = state !== undefined && [...unit.names, lastPart(unit.fragment)].includes(state.name);
    const isWhole = this.#retiredAs(unit).length > 0 || this.#skipped.size === 0;
    return (
      wasOwn &&
      isWhole &&
      this.comesBack(unit) &&
      unit.loadState === "loaded" &&
      unit.hasFile &&
      !this.#isFromOwnFile(unit)
    );
  }

  /** The service of its own name that a successor starts, where that successor was not there before. */
  isJobOf(snapshot: Snapshot, unit: SeenUnit, test: (successor: LocalNewUnit) => boolean): boolean {
    return relativesOf(snapshot, unit, "TriggeredBy").some((trigger) => {
      const successor = this.successorOf(trigger);
      return successor?.earlier === "absent" && stemOf(trigger.name) === stemOf(unit.name) && test(successor);
    });
  }
}
