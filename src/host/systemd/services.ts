/** The running side of a transaction, on a real systemd. */

import { readFileSync } from "node:fs";
import { DEFAULT_JOB_DEADLINE_MS } from "../../base/limits.js";
import { isInside, type RootedPath } from "../../base/path.js";
import { fail, OK, type Outcome, ok, tryEach, type Warnings } from "../../base/result.js";
import { hears, type Manager, type RunningUnit, type ServiceRecord } from "../../base/units.js";
import type { Addon } from "../../disk/addon/addon.js";
import type { Root } from "../../disk/root.js";
import type { Footprint, Recorded, Services } from "../services.js";
import { isOurs, isUp, type LoadedUnit, loadedUnits, runningManagers } from "./loaded-units.js";
import { whyForbidden, whyNoSystemd } from "./presence.js";
import { startUnits } from "./start.js";
import { stopUnits } from "./stop.js";
import { systemctl } from "./systemctl.js";

function ownControlGroups(): string[] {
  try {
    return [...readFileSync("/proc/self/cgroup", "utf8").matchAll(/^\d+:(?:name=systemd)?:(.*)$/gm)].map(
      (match) => match[1] ?? "",
    );
  } catch {
    return [];
  }
}

function checkNotInside(units: readonly LoadedUnit[]): Outcome<void> {
  const groups = ownControlGroups();
  const unit = units.find(
    ({ controlGroup }) =>
      controlGroup !== "" && groups.some((own) => own === controlGroup || isInside(own, controlGroup)),
  );
  return unit === undefined ? OK : fail({ is: "inside-unit", unit: unit.name });
}

export class Systemd implements Services {
  /** The answer to each question put to the root and to policy-rc.d, so that one run gets one answer. */
  readonly #objections = new Map<string, string | null>();
  readonly #said = new Set<string>();
  #stopFailed = false;

  private readonly root: Root;
  private readonly warnings: Warnings;

  constructor({ root, warnings }: { root: Root; rootPath: string; addon: Addon; warnings: Warnings }) {
    this.root = root;
    this.warnings = warnings;
  }

  /** No managers where services are left alone. Not even a reload then: it would fail a timer whose file is gone. */
  #managers({ audiences, units }: Footprint, action: "stop" | "start"): Outcome<Manager[]> {
    if (audiences.length === 0) return ok([]);
    const names = [...new Set(units.map(({ name }) => name))];
    const question = [action, ...names].join(" ");
    if (!this.#objections.has(question))
      this.#objections.set(question, whyNoSystemd(this.root) ?? whyForbidden(names, action));
    const reason = this.#objections.get(question) ?? null;
    if (reason === null) return runningManagers(audiences);
    if (!this.#said.has(reason)) this.warnings.note({ is: "services-left-alone", reason });
    this.#said.add(reason);
    return ok([]);
  }

  #each(footprint: Footprint, action: "stop" | "start", visit: (manager: Manager) => Outcome<unknown>): Outcome<void> {
    const managers = this.#managers(footprint, action);
    return managers.ok ? tryEach(managers.value, visit) : managers;
  }

  #named(manager: Manager, { units }: Footprint): Outcome<LoadedUnit[]> {
    return loadedUnits(
      manager,
      units.filter(({ audience }) => hears(manager, audience)).map(({ name }) => name),
    );
  }

  #ours(manager: Manager, footprint: Footprint): Outcome<LoadedUnit[]> {
    const loaded = this.#named(manager, footprint);
    const units = footprint.units.filter(({ audience }) => hears(manager, audience));
    return loaded.ok ? ok(loaded.value.filter((unit) => isOurs(this.root, units, unit))) : loaded;
  }

  /** Gives the notifier's names as the manager now has them. */
  #reload(manager: Manager, footprint: Footprint): Outcome<LoadedUnit[]> {
    const reloaded = systemctl(manager, ["daemon-reload"], [], DEFAULT_JOB_DEADLINE_MS);
    const loaded = reloaded.ok ? this.#named(manager, footprint) : reloaded;
    if (!loaded.ok) return loaded;
    const failures = loaded.value.filter((unit) => unit.activeState === "failed").map(({ name }) => name);
    const cleared = failures.length === 0 ? OK : systemctl(manager, ["reset-failed"], failures);
    return cleared.ok ? loaded : cleared;
  }

  inspect(footprint: Footprint): Outcome<ServiceRecord> {
    const running: RunningUnit[] = [];
    const asked = this.#each(footprint, "stop", (manager) => {
      const ours = this.#ours(manager, footprint);
      if (!ours.ok) return ours;
      const up = ours.value.filter(isUp);
      const bound = loadedUnits(
        manager,
        up.flatMap(({ bound }) => bound).filter((name) => !up.some((unit) => unit.name === name)),
      );
      if (!bound.ok) return bound;
      const going = [...up, ...bound.value.filter(isUp)];
      for (const { name, isJob, activeState } of going)
        if (!isJob && activeState !== "deactivating") running.push({ name, manager });
      return checkNotInside(going);
    });
    return asked.ok ? ok({ running }) : asked;
  }

  stop(footprint: Footprint): Outcome<void> {
    const stopped = this.#each(footprint, "stop", (manager) =>
      stopUnits(manager, () => this.#ours(manager, footprint)),
    );
    this.#stopFailed = !stopped.ok;
    return stopped;
  }

  beforePutBack(): readonly RootedPath[] {
    return [];
  }

  handOver(): Outcome<readonly RootedPath[]> {
    return ok([]);
  }

  afterRetire(footprint: Footprint, meanwhile: () => void): Outcome<void> {
    meanwhile();
    return this.#each(footprint, "stop", (manager) => {
      const loaded = this.#reload(manager, footprint);
      if (!loaded.ok) return loaded;
      for (const unit of loaded.value.filter(
        ({ name, loadState }) =>
          loadState === "loaded" && footprint.units.some((old) => old.name === name && old.files.length > 0),
      )) {
        const { name, fragment: path, fileState } = unit;
        this.warnings.warn({ is: "unit-takes-over", path, unit: name, fileState, running: isUp(unit) });
      }
      return OK;
    });
  }

  afterPutBack(recorded: Recorded): Outcome<void> {
    return this.#each(recorded, "start", (manager) => {
      const reloaded = this.#reload(manager, recorded);
      if (!reloaded.ok) return reloaded;
      const names = recorded.running.filter((unit) => unit.manager === manager).map(({ name }) => name);
      const stuck = this.#stopFailed && reloaded.value.some(({ activeState }) => activeState === "deactivating");
      return startUnits(manager, names, !stuck, this.warnings);
    });
  }
}
