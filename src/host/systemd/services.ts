/** The running side of a transaction, on a real machine. */

import type { RootedPath } from "../../base/path.js";
import { fail, OK, type Outcome, ok } from "../../base/result.js";
import type { Manager, RunningUnit, ServiceRecord } from "../../base/units.js";
import { findExecuting, type Search } from "../processes/find.js";
import { isAlive } from "../processes/table.js";
import { findReplacing, stillReplacing } from "../replacements.js";
import { RetiredFiles } from "../retired-files.js";
import type { Inquiry, Recorded, Services } from "../services.js";
import { endSurvivors, stillRunning, survivorsOf } from "../survivors.js";
import { takeStock } from "../take-stock.js";
import { type Aftermath, aftermathIn, finishInManager } from "./after-retire.js";
import { HandOver } from "./hand-over.js";
import type { Inspection } from "./inspect.js";
import { type LoadedUnit, loadedUnits, namesOf } from "./loaded-units.js";
import { didNotStart, Managers, mayStillRun, type Setting } from "./managers.js";
import { isRunningRoot, whyNoSystemd } from "./presence.js";
import { PutBack } from "./put-back.js";
import { allNames, audiencesOf } from "./recorded.js";
import { stopOurs } from "./stop.js";
import { takeBackEnablement } from "./take-back.js";

const NOTHING: Search = { found: [], unsearched: 0 };

export class Systemd implements Services {
  readonly #managers: Managers;
  /** Of the retirement that this process is making. */
  #inspections: readonly Inspection[] = [];
  #refusesSurvivors = false;
  #stop: "none" | "done" | "failed" = "none";
  /** Of the put-back that is under way. */
  #skipped: readonly RootedPath[] = [];
  #replacing = NOTHING;
  readonly #putBacks = new Map<Manager, PutBack>();

  constructor(private readonly setting: Setting) {
    this.#managers = new Managers(setting);
  }

  inspect(inquiry: Inquiry): Outcome<ServiceRecord> {
    const stock = takeStock(this.#managers, inquiry);
    if (!stock.ok) return stock;
    this.#inspections = stock.value.inspections;
    this.#refusesSurvivors = inquiry.ifRunning === "refuse" && isRunningRoot(this.setting.root);
    return ok(stock.value.record);
  }

  /** Whether a stop leaves processes behind cannot be known beforehand. */
  #checkNoneSurvives({ parked }: Recorded): Outcome<void> {
    const files = new RetiredFiles(parked, null);
    const covered = this.#inspections.flatMap(({ upheld }) => upheld);
    const stopped: LoadedUnit[] = [];
    for (const { connection, ours, upheld } of this.#inspections) {
      const now = loadedUnits(connection, namesOf(ours.filter((unit) => !upheld.includes(unit))));
      if (now.ok) stopped.push(...now.value);
    }
    const [cause] = stillRunning(survivorsOf(files, findExecuting(files), { covered, stopped }));
    return cause === undefined ? OK : fail({ is: "cause/survived-stop", cause });
  }

  stop(recorded: Recorded): Outcome<void> {
    const managers = this.#managers;
    const mayAct = this.#inspections.length > 0 && managers.access(allNames(recorded), "stop", false) === "act";
    const stopped = managers.each(mayAct ? audiencesOf(recorded) : [], recorded, mayStillRun, (connection) => {
      const inspection = this.#inspections.find((one) => one.connection.manager === connection.manager);
      return inspection === undefined ? OK : stopOurs(managers, inspection);
    });
    this.#stop = stopped.ok ? "done" : "failed";
    return stopped.ok && this.#refusesSurvivors ? this.#checkNoneSurvives(recorded) : stopped;
  }

  afterRetire(recorded: Recorded, meanwhile: () => void): Outcome<void> {
    const managers = this.#managers;
    const { root, addon, warnings } = this.setting;
    this.#stop = "none";
    const files = new RetiredFiles(recorded.parked, recorded.claim);
    let executing: Search | undefined;
    const overlap = (): Search => {
      if (executing !== undefined) return executing;
      meanwhile();
      executing = recorded.parked.length > 0 && isRunningRoot(root) ? findExecuting(files) : NOTHING;
      return executing;
    };
    const audiences = audiencesOf(recorded);
    const access = audiences.length === 0 ? "none" : managers.access(allNames(recorded), "stop", true);
    const aftermaths: Aftermath[] = [];
    const finished = managers.each(access === "none" ? [] : audiences, recorded, mayStillRun, (connection) => {
      const after =
        access === "act"
          ? finishInManager(managers, connection, recorded, files, overlap)
          : aftermathIn(connection, recorded, files);
      if (!after.ok) return after;
      aftermaths.push(after.value);
      for (const { name } of after.value.standing)
        managers.warn({ is: "still-running/unit", unit: name, manager: connection.manager });
      return OK;
    });
    const search = overlap();
    if (!finished.ok || !isRunningRoot(root)) return finished;
    const units = {
      covered: aftermaths.flatMap(({ standing }) => standing),
      stopped: aftermaths.flatMap(({ down }) => down),
    };
    const found = survivorsOf(files, search, units);
    const left = recorded.processesToEnd === undefined ? found : endSurvivors(addon, warnings, files, found, units);
    for (const problem of stillRunning(left)) managers.warn(problem);
    return OK;
  }

  #eachPutBack(recorded: Recorded, visit: (putBack: PutBack) => Outcome<void>): Outcome<void> {
    const managers = this.#managers;
    const handovers = recorded.handovers ?? [];
    const audiences = [...audiencesOf(recorded), ...handovers.map(({ audience }) => audience)];
    const names = [...allNames(recorded), ...handovers.map(({ successor }) => successor)];
    if (audiences.length === 0 || managers.access(names, "start", true) !== "act") return OK;
    return managers.each(audiences, recorded, didNotStart, (connection) => {
      const putBack =
        this.#putBacks.get(connection.manager) ?? new PutBack(managers, connection, recorded, this.#skipped);
      this.#putBacks.set(connection.manager, putBack);
      return visit(putBack);
    });
  }

  beforePutBack(recorded: Recorded, skipped: readonly RootedPath[]): readonly RootedPath[] {
    this.#skipped = skipped;
    this.#putBacks.clear();
    // A retirement that undoes itself has given nothing else the time to start.
    if (this.#stop !== "none") return [];
    this.#managers.forgetUsers();
    this.#eachPutBack(recorded, (putBack) => {
      putBack.before();
      return OK;
    });
    this.#replacing = isRunningRoot(this.setting.root) ? findReplacing(recorded, skipped) : NOTHING;
    return takeBackEnablement(this.#managers, recorded);
  }

  afterPutBack(recorded: Recorded): Outcome<void> {
    const started = this.#eachPutBack(recorded, (putBack) => putBack.after(this.#stop === "failed"));
    for (const problem of stillReplacing(this.#replacing)) this.#managers.warn(problem);
    [this.#stop, this.#skipped, this.#replacing] = ["none", [], NOTHING];
    this.#putBacks.clear();
    const ended = isRunningRoot(this.setting.root) ? (recorded.processesToEnd ?? []) : [];
    for (const { path } of ended.filter((one) => !isAlive(one))) this.#managers.warn({ is: "not-restarted", path });
    return started;
  }

  liveUnits(recorded: Recorded): Outcome<readonly RunningUnit[]> {
    const files = new RetiredFiles(recorded.parked, recorded.claim);
    const audiences = whyNoSystemd(this.setting.root) === null ? audiencesOf(recorded) : [];
    const live: RunningUnit[] = [];
    const asked = this.#managers.each(audiences, recorded, mayStillRun, (connection) => {
      const after = aftermathIn(connection, recorded, files);
      if (after.ok) live.push(...after.value.standing.map(({ name }) => ({ name, manager: connection.manager })));
      return after;
    });
    return asked.ok ? ok(live) : asked;
  }

  foreseeHandOver(recorded: Recorded): Outcome<void> {
    return new HandOver(this.#managers, recorded, false).foresee();
  }

  handOver(recorded: Recorded, enabledMeansRunning: boolean): Outcome<readonly RootedPath[]> {
    this.#managers.forgetUsers();
    return new HandOver(this.#managers, recorded, enabledMeansRunning).perform();
  }
}
