/**
 * Making one manager run the files that come back. Whatever has started under the notifier's names since the retirement
 * may be a replacement, so it is stopped: first while its own files are in place, and again after the reload.
 */

import { templateOf, type UnitName } from "../../base/names.js";
import type { RootedPath } from "../../base/path.js";
import { fail, OK, type Outcome, ok } from "../../base/result.js";
import type { Recorded } from "../services.js";
import { followersOf } from "./followers.js";
import { hiddenAmong, leadingTo } from "./hidden-units.js";
import {
  isCaller,
  isInService,
  isOurs,
  isUp,
  type LoadedUnit,
  loadedUnits,
  namesOf,
  ownJobsOf,
} from "./loaded-units.js";
import type { Managers } from "./managers.js";
import { namesFor, stateFinder, unitsFor } from "./recorded.js";
import { clearFailures, reload } from "./reload.js";
import { bootTargets, DEFAULT_TARGET, stageOf, startUnits } from "./start.js";
import { firstToStop, mayStop, type Stopped, stopTogether } from "./stop.js";
import { successorsIn } from "./successors.js";
import type { Connection } from "./systemctl.js";

export class PutBack {
  readonly #running: Set<UnitName>;
  /** What the first look found, if it found nothing to do. */
  #calm: readonly LoadedUnit[] | null = null;

  /** `skipped` paths do not come back. */
  constructor(
    private readonly managers: Managers,
    private readonly connection: Connection,
    private readonly recorded: Recorded,
    private readonly skipped: readonly RootedPath[],
  ) {
    const { manager } = connection;
    const successors = successorsIn(recorded, manager).filter(({ wasActive, sharesName }) => wasActive && !sharesName);
    this.#running = new Set(namesOf([...recorded.running.filter((unit) => unit.manager === manager), ...successors]));
  }

  #look(): Outcome<LoadedUnit[]> {
    const { connection, recorded } = this;
    return loadedUnits(connection, [...namesFor(recorded, connection.manager), DEFAULT_TARGET]);
  }

  /** Units that have run, or are about to, from something other than the file that comes back. */
  #stale(shown: readonly LoadedUnit[]): { known: LoadedUnit[]; unknown: LoadedUnit[] } {
    const { manager } = this.connection;
    const stateOf = stateFinder(this.recorded, manager);
    const units = unitsFor(this.recorded.units, manager);
    const comesBack = ({ names }: LoadedUnit): boolean => {
      const files = units.filter(({ name }) => names.some((own) => own === name || templateOf(own) === name));
      if (files.length === 0) return names.some((name) => stateOf(name) !== undefined);
      return files.some((unit) => unit.files.length > 0 && !unit.files.some((file) => this.skipped.includes(file)));
    };
    // A manifest from before states were kept lists only what ran, so it says something only if anything did.
    const restWereStopped =
      manager === "system" && this.recorded.unitStates === undefined && this.recorded.running.length > 0;
    const wasStopped = ({ name }: LoadedUnit): boolean =>
      (restWereStopped || stateOf(name)?.active === false) && !this.#running.has(name);
    const stale = shown.filter(
      (unit) =>
        comesBack(unit) &&
        (isUp(unit) ? unit.invocation !== stateOf(unit.name)?.invocation : unit.hasJob && wasStopped(unit)),
    );
    const isKnown = (unit: LoadedUnit): boolean => this.#running.has(unit.name) || wasStopped(unit);
    return { known: stale.filter(isKnown), unknown: stale.filter((unit) => !isKnown(unit)) };
  }

  #stop(stale: readonly LoadedUnit[]): Outcome<Stopped> {
    const { managers, connection } = this;
    const going: LoadedUnit[] = [];
    for (const unit of stale) {
      const followers = followersOf(connection, [unit]);
      if (!followers.ok) return followers;
      if (!mayStop(managers, connection, unit, followers.value)) continue;
      going.push(unit);
      if (this.#running.has(unit.name))
        for (const { name } of followers.value.filter(
          (one) => isInService(one) && one.mayStart && !stale.some((own) => own.name === one.name),
        ))
          this.#running.add(name);
    }
    const first = firstToStop(going);
    const stopped = stopTogether(managers, connection, first);
    if (!stopped.ok || first.length === going.length) return stopped;
    const rest = stopTogether(
      managers,
      connection,
      going.filter((unit) => !first.includes(unit)),
    );
    return rest.ok ? ok({ standing: [...stopped.value.standing, ...rest.value.standing], troubles: [] }) : rest;
  }

  /** Different-named successors that were not running, each with the service that it starts. */
  #stopSuccessors(): Outcome<unknown> {
    const { connection, recorded } = this;
    const unwanted = successorsIn(recorded, connection.manager).filter(
      (one) => !one.sharesName && one.wasActive === false,
    );
    const shown = loadedUnits(connection, namesOf(unwanted));
    if (!shown.ok) return shown;
    const own = shown.value
      .filter(({ name }) => unwanted.some((one) => one.name === name && one.wasAbsent))
      .flatMap(ownJobsOf);
    const jobs = loadedUnits(
      connection,
      own.filter((name) => !namesFor(recorded, connection.manager).includes(name)),
    );
    if (!jobs.ok) return jobs;
    const all = [...shown.value, ...jobs.value];
    const stopped = this.#stop(all.filter((unit) => isUp(unit) || unit.hasJob));
    if (!stopped.ok) return stopped;
    const [standing] = stopped.value.standing;
    if (standing !== undefined) return this.#stillUp(standing);
    const after = loadedUnits(connection, namesOf(all.filter((unit) => unit.activeState !== "inactive")));
    const cleared = after.ok ? clearFailures(connection, after.value) : after;
    const isFresh = ({ name }: LoadedUnit): boolean => unwanted.some((one) => one.name === name && one.wasAbsent);
    const starters = shown.value.filter((unit) => isUp(unit) || isFresh(unit));
    return cleared.ok ? this.#reportJobs(starters, namesOf(all)) : cleared;
  }

  /** Any other unit that a successor starts may have been there before, and may serve others. */
  #reportJobs(starters: readonly LoadedUnit[], handled: readonly UnitName[]): Outcome<void> {
    const { managers, connection, recorded } = this;
    const { manager } = connection;
    const known = new Set([...handled, ...namesFor(recorded, manager), ...this.#running]);
    for (const { name: successor, related } of starters) {
      const jobs = loadedUnits(
        connection,
        related.Triggers.filter((name) => !known.has(name)),
      );
      if (!jobs.ok) return jobs;
      for (const { name } of jobs.value.filter(isUp))
        managers.warn({ is: "still-running/job", unit: name, manager, successor });
    }
    return OK;
  }

  #stillUp({ name, activeState }: LoadedUnit): Outcome<never> {
    return fail({ is: "stop-failed/unit", unit: name, trouble: `is still ${activeState} after its stop` });
  }

  /** Whatever fails here is tried again in `after`, so that nothing holds up the files. */
  before(): void {
    const successors = this.#stopSuccessors();
    const shown = this.#look();
    if (!shown.ok) return;
    const { known, unknown } = this.#stale(shown.value);
    this.#stop(known);
    const isCalm = known.length + unknown.length === 0 && !shown.value.some((unit) => unit.activeState === "failed");
    // Whether a file hides one that comes back shows only after the reload.
    const mayBeHidden = shown.value.some(({ names, fragment }) => fragment !== "" && !names.includes(DEFAULT_TARGET));
    if (isCalm && !mayBeHidden && successors.ok) this.#calm = shown.value;
  }

  /** Gives the units as they were found, and those to restart because nobody knows whether they were running. */
  #settle(): Outcome<{ shown: readonly LoadedUnit[]; restart: UnitName[] }> {
    if (this.#calm !== null) return ok({ shown: this.#calm, restart: [] });
    const { managers, connection, recorded } = this;
    const successors = this.#stopSuccessors();
    const shown = successors.ok ? this.#look() : successors;
    if (!shown.ok) return shown;
    const { known, unknown } = this.#stale(shown.value);
    const stopped = this.#stop(known);
    if (!stopped.ok) return stopped;
    // One that another unit upholds is up again at once, from the right file.
    const same = stopped.value.standing.find(({ invocation }) => known.some((old) => old.invocation === invocation));
    if (same !== undefined) return this.#stillUp(same);
    const now = known.length === 0 ? shown : this.#look();
    const cleared = now.ok ? clearFailures(connection, now.value) : now;
    if (!cleared.ok) return cleared;
    const units = unitsFor(recorded.units, connection.manager);
    const restart = unknown.filter((unit) => isInService(unit) && isOurs(managers.setting.root, units, unit));
    return ok({ shown: shown.value, restart: namesOf(restart.filter((unit) => mayStop(managers, connection, unit))) });
  }

  /** Gives the units whose start would run a replacement's file, and reports that file. */
  #holdBack(shown: readonly LoadedUnit[]): ReadonlySet<UnitName> {
    const { managers, recorded, skipped } = this;
    const { manager } = this.connection;
    const hidden = hiddenAmong(managers.setting.root, recorded, manager, skipped, shown);
    const held = leadingTo(hidden, shown);
    const paths = [...new Set(hidden.map(({ path }) => path))];
    const waiting = [...this.#running].filter((name) => held.has(name));
    for (const { name, path } of hidden)
      managers.warn({ is: "unit-takes-over/hiding", unit: name, manager, path, paths, waiting });
    return held;
  }

  /** A unit that will not start is a warning: its files are back, and recovery could do no better. */
  after(stopHung: boolean): Outcome<void> {
    const { managers, connection } = this;
    const reloaded = reload(connection);
    const settled = reloaded.ok ? this.#settle() : reloaded;
    if (!settled.ok) return settled;
    const { shown, restart } = settled.value;
    const stage = stageOf(connection, shown);
    if (!stage.ok) return stage;
    const targets = stage.value === "early-boot" ? bootTargets(connection) : ok([]);
    if (!targets.ok) return targets;
    const isStuck = stopHung && shown.some(({ activeState }) => activeState === "deactivating");
    // A start from inside a unit that is itself still starting would wait for its own caller.
    const wait = stage.value === "up" && !isStuck && !shown.some(isCaller);
    const held = this.#holdBack(shown);
    const free = (names: Iterable<UnitName>): UnitName[] => [...names].filter((name) => !held.has(name));
    const failures = [
      ...startUnits(connection, "try-restart", free(restart), wait),
      ...startUnits(connection, "start", free(this.#running), wait),
      ...startUnits(connection, "start", targets.value, false),
    ];
    for (const cause of failures) managers.warn({ is: "start-failed", cause });
    return OK;
  }
}
