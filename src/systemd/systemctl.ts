/** A manager, asked through `systemctl`. Every call takes many units, and every name has been validated. */

import type { BootStage } from "../../recovery/unit-history.js";
import type { LoadedUnit } from "../../recovery/unit-snapshot.js";
import { batchesOf } from "../base/group.js";
import { DEFAULT_JOB_DEADLINE_MS, MAX_NAMES_PER_CALL, QUERY_DEADLINE_MS } from "../base/limits.js";
import type { ManagerId } from "../base/manager-id.js";
import { isTemplate, isUnitName, type UnitName } from "../base/names.js";
import { ROOT } from "../base/path.js";
import { fail, OK, type Outcome, ok, type Result, tryMap } from "../base/result.js";
import type { ActiveUnits } from "../base/units.js";
import { namesOf } from "../base/units.js";
import type { Exited } from "../os/child.js";
import type { Manager } from "./manager.js";
import { loadedUnitOf, type Properties, parseProperties, UNIT_PROPERTIES } from "./properties.js";

/** Runs one of systemd's programs, with the rights that its manager needs. */
export type Runner = (
  program: string,
  args: readonly string[],
  deadlineMs: number,
  meanwhile?: () => unknown,
) => Result<Exited, string>;

/** Completes "Asking systemd to …". */
function howItFailed(ran: Result<Exited, string>): string {
  if (!ran.ok) return ran.error;
  return `failed: ${ran.value.stderr.replace(/\s*\n\s*/g, " ").replace(/\.$/, "") || `exit ${ran.value.status}`}`;
}

export class Systemctl implements Manager {
  patienceMs = Number.POSITIVE_INFINITY;
  /** A hung manager is waited for once, not at every step. */
  #hung: Outcome<never> | null = null;

  /** `group` is another account's manager's control group, according to the system's. It is null for the own manager. */
  constructor(
    private readonly runner: Runner,
    readonly id: ManagerId,
    private readonly group: string | null = null,
  ) {}

  #run(
    program: string,
    args: readonly string[],
    request: readonly string[],
    deadlineMs: number,
    meanwhile?: () => unknown,
  ): Outcome<string> {
    if (this.#hung !== null) return this.#hung;
    const scope = this.id === "system" ? "--system" : "--user";
    const ran = this.runner(
      program,
      [scope, "--no-ask-password", ...args],
      Math.min(deadlineMs, this.patienceMs),
      meanwhile,
    );
    if (ran.ok && ran.value.status === 0) return ok(ran.value.stdout.toString("utf8"));
    const failure = fail({
      is: "systemd-failed",
      manager: this.id,
      request: request.slice(0, 6),
      how: howItFailed(ran),
    });
    // These two wait for units. If any other gets no answer, the manager itself is hung.
    if (!ran.ok && request[0] !== "start" && request[0] !== "stop") this.#hung = failure;
    return failure;
  }

  /** Gives what it printed. `names` may be empty only for a verb that takes none. */
  #ask(
    [verb = "", ...options]: readonly string[],
    names: readonly string[],
    deadlineMs = QUERY_DEADLINE_MS,
  ): Outcome<string> {
    const printed = tryMap(names.length === 0 ? [[]] : batchesOf(names, MAX_NAMES_PER_CALL), (batch) =>
      this.#run("systemctl", ["--no-pager", verb, ...options, "--", ...batch], [verb, ...batch], deadlineMs),
    );
    return printed.ok ? ok(printed.value.join("\n")) : printed;
  }

  /** With no names, the manager's own. A pattern matches loaded units only. */
  properties(keys: readonly string[], names: readonly string[]): Outcome<Properties[]> {
    const printed = this.#ask(["show", `--property=${keys.join(",")}`], names);
    return printed.ok ? ok(parseProperties(printed.value)) : printed;
  }

  #own(key: string): Outcome<string> {
    const shown = this.properties([key], []);
    return shown.ok ? ok(shown.value[0]?.get(key) ?? "") : shown;
  }

  version(): Outcome<string> {
    return this.#own("Version");
  }

  stage(): Outcome<BootStage> {
    const state = this.#own("SystemState");
    if (!state.ok) return state;
    if (state.value === "initializing") return ok(this.group === null ? "early-boot" : "starting");
    const isInUnit = this.group === null && process.env.INVOCATION_ID !== undefined;
    if (state.value !== "starting" && !isInUnit) return ok("up");
    const targets = this.show(["basic.target", "default.target"] as UnitName[]);
    if (!targets.ok) return targets;
    const [basic, goal] = targets.value;
    // After a soft reboot, systemd 254 and 255 say from the first moment that they are running.
    if (state.value !== "starting") return ok(basic?.activeState !== "active" && basic?.hasJob ? "early-boot" : "up");
    // One stuck job keeps a manager starting for ever. That is no reason not to wait, unless that job may be the caller.
    return ok(goal?.activeState === "active" && !isInUnit ? "up" : "starting");
  }

  show(names: readonly UnitName[]): Outcome<LoadedUnit[]> {
    const patterns = new Set(names.map((name) => (isTemplate(name) ? name.replace("@.", "@*.") : name)));
    const shown = names.length === 0 ? ok([]) : this.properties(UNIT_PROPERTIES, [...patterns]);
    if (!shown.ok) return shown;
    const units = shown.value.flatMap((properties) => loadedUnitOf(properties, this.group ?? ROOT) ?? []);
    return ok([...new Map(units.map((unit) => [unit.name, unit])).values()]);
  }

  listActive(): Outcome<ActiveUnits> {
    const clock = Number(process.hrtime.bigint() / 1000n);
    const options = [
      "--no-legend",
      "--plain",
      "--full",
      "--state=active,reloading",
      "--type=service,timer,socket,path,mount,automount",
    ];
    const listed = this.#ask(["list-units", ...options], []);
    return listed.ok
      ? ok({
          manager: this.id,
          clock,
          active: listed.value
            .split("\n")
            .map((line) => line.trim().split(" ")[0])
            .filter(isUnitName),
        })
      : listed;
  }

  reload(meanwhile?: () => unknown): Outcome<unknown> {
    return this.#run(
      "systemctl",
      ["--no-pager", "daemon-reload", "--"],
      ["daemon-reload"],
      DEFAULT_JOB_DEADLINE_MS,
      meanwhile,
    );
  }

  stop(names: readonly UnitName[], deadlineMs: number): Outcome<unknown> {
    return this.#ask(["stop", "--job-mode=ignore-requirements"], names, deadlineMs);
  }

  resetFailed(names: readonly UnitName[]): Outcome<unknown> {
    return this.#ask(["reset-failed"], names);
  }

  start(names: readonly UnitName[], wait: boolean, deadlineMs: number): Outcome<unknown> {
    return this.#ask(wait ? ["start"] : ["start", "--no-block"], names, deadlineMs);
  }

  pullIn(names: readonly UnitName[], wait: boolean, deadlineMs: number): Outcome<unknown> {
    return tryMap(batchesOf(names, MAX_NAMES_PER_CALL), (batch) => {
      // It reads a list as words, in which a backslash escapes the next character.
      const words = batch.map((name) => name.replaceAll("\\", "\\\\"));
      const relations = words.flatMap((name) => [`--property=Wants=${name}`, `--property=After=${name}`]);
      const options = ["--quiet", "--collect", "--service-type=oneshot", ...(wait ? [] : ["--no-block"])];
      return this.#run("systemd-run", [...options, ...relations, "--", "/bin/true"], ["start", ...batch], deadlineMs);
    });
  }

  launch(name: UnitName, description: string, argv: readonly string[]): Outcome<unknown> {
    const properties = [
      "DefaultDependencies=no",
      "Conflicts=shutdown.target",
      "Before=shutdown.target",
      "SyslogIdentifier=mothball",
    ];
    const options = [
      "--quiet",
      "--collect",
      "--service-type=forking",
      `--unit=${name}`,
      `--description=${description}`,
    ];
    const args = [
      ...options,
      ...properties.map((one) => `--property=${one}`),
      "--",
      ...argv.map((word) => word.replaceAll("$", "$$$$")),
    ];
    return this.#run("systemd-run", args, ["start", name], QUERY_DEADLINE_MS);
  }

  /** Passive targets come with the others. */
  replanBoot(): Outcome<unknown> {
    const jobs = this.#ask(["list-jobs", "--no-legend", "--plain", "--full"], []);
    if (!jobs.ok) return jobs;
    const names = [...jobs.value.matchAll(/^\s*\d+\s+(\S+\.target)\s+start\s/gm)].map((match) => match[1]);
    const targets = this.show(names.filter(isUnitName));
    if (!targets.ok) return targets;
    const active = namesOf(targets.value.filter(({ starts }) => starts === "by-hand"));
    return active.length === 0 ? OK : this.start(active, false, QUERY_DEADLINE_MS);
  }
}
