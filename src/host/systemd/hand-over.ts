/** Giving each NEW the state that its OLD had. Every step looks first, so the whole can be repeated. */

import { isUnitName, type UnitName } from "../../base/names.js";
import type { RootedPath } from "../../base/path.js";
import { fail, OK, type Outcome, ok, type Problem, tryEach } from "../../base/result.js";
import { hears } from "../../base/units.js";
import type { Recorded } from "../services.js";
import { disable, enable, type FileState, fileStateOf, linkDirectories } from "./enablement.js";
import { isCaller, isUp, type LoadedUnit, loadedUnits, namesOf, ownJobsOf, stemOf } from "./loaded-units.js";
import { isReliedOn, type Managers } from "./managers.js";
import { stateFinder } from "./recorded.js";
import { clearFailures, reload } from "./reload.js";
import { seeUp } from "./see-up.js";
import { DEFAULT_TARGET, stageOf, startUnits } from "./start.js";
import { mayStop, stopTogether } from "./stop.js";
import { type Local, type Successor, successorsIn, successorsOf } from "./successors.js";
import type { Connection } from "./systemctl.js";
import { type Installed, isEarlier, isOwnLink, standsForFile, type UnitLink } from "./unit-links.js";

const TRIGGER_SUFFIXES = [".timer", ".socket", ".path"];

function shouldRun({ standing, oldWasActive, handovers }: Local, enabledMeansRunning: boolean): boolean {
  if (standing === "kept") return false;
  const wouldHaveRun = handovers.some((one) => one.standing === "enabled" && !isUnitName(one.old));
  const goesByEnablement = enabledMeansRunning || oldWasActive === null;
  return wouldHaveRun || oldWasActive === true || (goesByEnablement && standing === "enabled");
}

export class HandOver {
  readonly #undo: (() => unknown)[] = [];
  /** Successors that are left alone. */
  readonly #passed: Successor[] = [];

  constructor(
    private readonly managers: Managers,
    private readonly recorded: Recorded,
    private readonly enabledMeansRunning: boolean,
  ) {}

  #triggerOf(successor: Successor): UnitName | null {
    const stem = stemOf(successor.name);
    const { setting, system } = this.managers;
    const loaded =
      successor.audience === "system" && this.managers.access([], "start", false) !== "none"
        ? loadedUnits(system, [successor.name])
        : null;
    const [known] = loaded?.ok ? loaded.value.flatMap(({ related }) => related.TriggeredBy) : [];
    const namesakes = TRIGGER_SUFFIXES.map((suffix) => stem + suffix).filter(isUnitName);
    const exists = (name: UnitName): boolean => {
      const state = fileStateOf(setting, { ...successor, name });
      return name !== successor.name && state.ok && state.value !== "absent";
    };
    return known ?? namesakes.find(exists) ?? null;
  }

  #installed(successor: Successor): Outcome<FileState> {
    const state = fileStateOf(this.managers.setting, successor);
    if (!state.ok) return fail({ is: "successor-failed", unit: successor.name, cause: state.error });
    return state.value === "absent" ? fail({ is: "successor-failed/missing", unit: successor.name }) : state;
  }

  /** What `Also=` names is disabled with a unit, unless it was enabled before the retirement, or is `spared`. */
  #setEnabled(unit: Installed, enabled: boolean, spared: readonly Installed[] = []): Outcome<void> {
    const { setting } = this.managers;
    const isMeantToStay = (link: UnitLink): boolean =>
      isEarlier(this.recorded, link) || spared.some((other) => isOwnLink(link, other));
    const stays = (link: UnitLink): boolean =>
      standsForFile(link, unit) || (!isOwnLink(link, unit) && isMeantToStay(link));
    return enabled ? enable(setting, unit) : disable(setting, unit, stays);
  }

  /** An OLD whose package stays may have been enabled again by the install, and would start beside NEW at the next boot. */
  #disableOlds(successors: readonly Successor[]): void {
    const { managers } = this;
    for (const { old: name, standing, audience, home } of successors.flatMap(({ handovers }) => handovers)) {
      if (!isUnitName(name) || standing === "kept" || successors.some((one) => one.name === name)) continue;
      const old = { name, audience, home };
      const state = fileStateOf(managers.setting, old);
      if (!state.ok || state.value !== "enabled") continue;
      this.#undo.push(() => this.#setEnabled(old, true));
      const set = this.#setEnabled(old, false);
      if (!set.ok) managers.warn(set.error);
    }
  }

  #enable(successor: Successor, others: readonly Successor[]): Outcome<void> {
    const { name: unit, standing, old } = successor;
    const state = this.#installed(successor);
    if (!state.ok) return state;
    if (state.value === "static") {
      this.#passed.push(successor);
      this.managers.warn({ is: "successor-static", unit, old, trigger: this.#triggerOf(successor) });
      return OK;
    }
    if (standing === "kept") this.managers.warn({ is: "successor-held", unit, old });
    const [wanted, was] = [standing === "enabled", state.value === "enabled"];
    // A generator decides for its own units. In a home, an interrupted `enable` may have left work.
    if (state.value === "generated" || (wanted === was && !(wanted && successor.home !== null))) return OK;
    if (wanted !== was) this.#undo.push(() => this.#setEnabled(successor, was));
    const set = this.#setEnabled(
      successor,
      wanted,
      others.filter((one) => one.standing === "enabled"),
    );
    if (!set.ok) return fail({ is: "successor-failed", unit, cause: set.error });
    const after = wanted || successor.home === null ? null : fileStateOf(this.managers.setting, successor);
    if (after?.ok && after.value === "enabled")
      this.managers.warn({
        is: "successor-failed/unit",
        unit,
        trouble: `is enabled for all users, and so stays on in ${successor.home}`,
      });
    return OK;
  }

  #stop(connection: Connection, units: readonly LoadedUnit[]): Outcome<void> {
    const { managers } = this;
    const stopped = stopTogether(
      managers,
      connection,
      units.filter((unit) => mayStop(managers, connection, unit)),
    );
    if (!stopped.ok) return stopped;
    const stuck = stopped.value.troubles.find(({ unit }) => namesOf(stopped.value.standing).includes(unit.name));
    return stuck === undefined ? OK : fail(stuck.problem);
  }

  /** Puts these units back as they were shown. */
  #revert(connection: Connection, before: readonly LoadedUnit[]): void {
    const now = loadedUnits(connection, namesOf(before.filter((unit) => !isUp(unit))));
    if (now.ok)
      this.#stop(
        connection,
        now.value.filter((unit) => isUp(unit) || unit.hasJob),
      );
    const after = loadedUnits(connection, namesOf(before.filter(({ activeState }) => activeState === "inactive")));
    if (after.ok) clearFailures(connection, after.value);
    startUnits(connection, "start", namesOf(before.filter(isUp)), false);
  }

  #run(connection: Connection): Outcome<void> {
    const { manager } = connection;
    const locals = successorsIn(this.recorded, manager).filter(
      ({ name, standing }) =>
        standing !== "absent" && !this.#passed.some((one) => one.name === name && hears(manager, one.audience)),
    );
    if (locals.length === 0) return OK;
    const olds = locals
      .flatMap(({ handovers }) => handovers)
      .filter(({ standing }) => standing !== "kept")
      .map(({ old }) => old)
      .filter(isUnitName);
    const reloaded = reload(connection);
    const shown = reloaded.ok ? loadedUnits(connection, [...namesOf(locals), ...olds, DEFAULT_TARGET]) : reloaded;
    if (!shown.ok) return shown;
    const stage = stageOf(connection, shown.value);
    if (!stage.ok) return stage;

    const among = (some: readonly Local[]): LoadedUnit[] =>
      shown.value.filter(({ names }) => some.some(({ name }) => names.includes(name)));
    const [all, wanted] = [among(locals), among(locals.filter((one) => shouldRun(one, this.enabledMeansRunning)))];
    const stateOf = stateFinder(this.recorded, manager);
    // An installer may have started OLD again, and where it could not be stopped it still runs under NEW's name.
    const isOld = (unit: LoadedUnit): boolean =>
      all.includes(unit)
        ? unit.invocation === stateOf(unit.name)?.invocation
        : olds.includes(unit.name) && stateOf(unit.name) !== undefined;
    const off = all.filter((unit) => !wanted.includes(unit));
    const fresh = among(locals.filter(({ wasAbsent }) => wasAbsent));
    const jobNames = off.filter((unit) => fresh.includes(unit)).flatMap(ownJobsOf);
    const jobs = loadedUnits(
      connection,
      jobNames.filter((name) => !namesOf(all).includes(name)),
    );
    if (!jobs.ok) return jobs;
    // A socket will not start while its service is up, so that one starts again after it.
    const early = wanted.filter(({ name }) =>
      wanted.some(
        (socket) => socket.name.endsWith(".socket") && !isUp(socket) && socket.related.Triggers.includes(name),
      ),
    );
    const unwanted = [...new Set([...shown.value.filter(isOld), ...off, ...jobs.value, ...early])];
    this.#undo.push(() => this.#revert(connection, all));
    const stopped = this.#stop(
      connection,
      unwanted.filter((unit) => isUp(unit) || unit.hasJob),
    );
    const cleared = stopped.ok ? clearFailures(connection, wanted) : stopped;
    if (!cleared.ok) return cleared;

    const wait = stage.value === "up" && !wanted.some(isCaller);
    const [cause] = startUnits(connection, "start", namesOf(wanted), wait);
    if (cause !== undefined) return fail({ is: "successor-failed", unit: namesOf(wanted).join(", "), cause });
    if (wanted.length === 0) return OK;
    const up = seeUp(connection, namesOf(wanted), wait);
    // NEW may want an OLD whose file stays.
    const staying = shown.value.filter((unit) => !all.includes(unit) && isOld(unit) && unit.fragment !== "");
    const pulledIn = up.ok ? loadedUnits(connection, namesOf(staying)) : up;
    if (!pulledIn.ok) return pulledIn;
    for (const { name } of pulledIn.value.filter(isUp))
      this.managers.warn({ is: "still-running/unit", unit: name, manager });
    return OK;
  }

  #all(successors: readonly Successor[]): Outcome<void> {
    const { managers, recorded } = this;
    this.#disableOlds(successors);
    for (const successor of successors) {
      const enabled = this.#enable(successor, successors);
      if (enabled.ok) continue;
      if (isReliedOn(recorded, successor.audience)) return enabled;
      this.#passed.push(successor);
      managers.warn(enabled.error);
    }
    if (managers.access(namesOf(successors), "start", true) !== "act") return OK;
    const audiences = successors.map(({ audience }) => audience);
    const asItIs = (_: unknown, cause: Problem): Problem => cause;
    return managers.each(audiences, recorded, asItIs, (connection) => this.#run(connection));
  }

  foresee(): Outcome<void> {
    const needed = successorsOf(this.recorded).filter(
      ({ standing, audience }) => standing !== "absent" && isReliedOn(this.recorded, audience),
    );
    return tryEach(needed, (successor) => this.#installed(successor));
  }

  /** On failure, every NEW is as it was. Gives the directories to sync. */
  perform(): Outcome<RootedPath[]> {
    // Links for all users come first: they may make a user's own needless. Disabling comes last: `Also=` may undo it.
    const rankOf = ({ home, standing }: Successor): number =>
      2 * Number(home !== null) + Number(standing !== "enabled");
    const successors = successorsOf(this.recorded)
      .filter(({ standing }) => standing !== "absent")
      .sort((a, b) => rankOf(a) - rankOf(b));
    if (successors.length === 0) return ok([]);
    const done = this.#all(successors);
    if (done.ok) return ok(linkDirectories(this.managers.setting.root, successors));
    for (const undo of this.#undo.reverse()) undo();
    if (this.managers.access(namesOf(successors), "start", false) === "act" && this.#undo.length > 0)
      this.managers.each(
        successors.map(({ audience }) => audience),
        this.recorded,
        (_, cause) => cause,
        (connection) => reload(connection),
      );
    return done;
  }
}
