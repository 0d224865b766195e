/** The managers that are running now, whether a command may act on them, and whose failure is the command's. */

import { type Circumstances, UnitRecords } from "../../recovery/unit-records.js";
import { USER_MANAGER_PATIENCE_MS } from "../base/limits.js";
import type { ManagerId } from "../base/manager-id.js";
import type { UnitName } from "../base/names.js";
import { OK, type Outcome, ok, type Problem, type Warnings } from "../base/result.js";
import { type Audience, hears, type Recorded } from "../base/units.js";
import type { Root } from "../disk/root.js";
import type { LiveSystem, Manager } from "./manager.js";
import type { ManagerView } from "./reconcile.js";

/** Where policy-rc.d forbids, a manager may still be asked. Not even to reload: that fails a timer whose file is gone. */
export type Leave = "none" | "look" | "act";

/** A user counts only if the caller named that user's unit. Otherwise any user could block an install. */
export function isReliedOn(
  {
    units,
    currentUnits,
    everyHome,
    ownManager,
    handovers,
  }: Pick<Recorded, "units" | "currentUnits" | "everyHome" | "ownManager" | "handovers">,
  audience: Audience,
): boolean {
  const isNamed =
    units.some((unit) => unit.audience === audience) || currentUnits.some(({ manager }) => manager === audience);
  const isHandedTo = handovers.some((one) => one.from !== null && one.audience === audience);
  return typeof audience !== "number" || audience === ownManager || isHandedTo || (!everyHome && isNamed);
}

export type Round = Circumstances & {
  readonly audiences: readonly Audience[];
  /** Words a failure that does not count. */
  readonly excuse: (manager: ManagerId, cause: Problem) => Problem;
  readonly isCalledOff?: ManagerView["isCalledOff"];
  readonly meanwhile?: ManagerView["meanwhile"];
};

export const mayStillRun: Round["excuse"] = (manager, cause) => ({ is: "still-running/manager", manager, cause });

export class Managers {
  /** This process has moved out of a unit that is to be stopped. */
  hasLeftUnit = false;
  #users: Outcome<Manager[]> | undefined;
  /** The answer to each question put to policy-rc.d, so that one run gets one answer. */
  readonly #objections = new Map<string, string | null>();
  readonly #said = new Set<string>();

  constructor(
    readonly root: Root,
    readonly live: LiveSystem,
    readonly warnings: Warnings,
  ) {}

  #isNews(fact: string): boolean {
    return !this.#said.has(fact) && this.#said.add(fact).has(fact);
  }

  /** A step may be taken twice in one command, and still says a thing once. */
  warn(...problems: readonly Problem[]): void {
    for (const problem of problems) if (this.#isNews(JSON.stringify(problem))) this.warnings.warn(problem);
  }

  /** With `explain`, the report says why services are left alone. */
  leaveTo(action: "stop" | "start", names: readonly UnitName[], explain: boolean): Leave {
    const absence = this.live.whyNoSystemd();
    const distinct = [...new Set(names)].sort();
    const question = [action, ...distinct].join(" ");
    if (absence === null && !this.#objections.has(question))
      this.#objections.set(question, this.live.whyForbidden(distinct, action));
    const reason = absence ?? this.#objections.get(question) ?? null;
    if (reason === null) return "act";
    if (explain && this.#isNews(reason)) this.warnings.note({ is: "services-left-alone", reason });
    return absence === null ? "look" : "none";
  }

  #hearing(audiences: readonly Audience[]): Outcome<Manager[]> {
    const { id } = this.live.own;
    const own = audiences.some((audience) => hears(id, audience)) ? [this.live.own] : [];
    if (audiences.every((audience) => audience === id)) return ok(own);
    const users = this.#users ?? this.live.userManagers();
    this.#users = users;
    if (!users.ok) return users;
    return ok([...own, ...users.value.filter((user) => audiences.some((one) => hears(user.id, one)))]);
  }

  /** Users log in and out while an installer runs. */
  forgetUsers(): void {
    this.#users = undefined;
  }

  /** Visits each running manager that reads these audiences' directories. */
  each(recorded: Recorded, round: Round, visit: (view: ManagerView) => Outcome<unknown>): Outcome<void> {
    const managers = this.#hearing(round.audiences);
    if (!managers.ok) return managers;
    const parked = new Set(managers.value.length === 0 ? [] : recorded.parked.map(({ path }) => path));
    for (const manager of managers.value) {
      const counts = isReliedOn(recorded, manager.id);
      manager.patienceMs = counts ? Number.POSITIVE_INFINITY : USER_MANAGER_PATIENCE_MS;
      const visited = visit({
        root: this.root,
        live: this.live,
        manager,
        records: new UnitRecords(recorded, parked, manager.id, round),
        isCalledOff: round.isCalledOff ?? (() => false),
        meanwhile: round.meanwhile,
      });
      // No user can put mothball inside a unit, unless that user is the caller.
      if (!visited.ok && (counts || visited.error.is === "inside-unit")) return visited;
      if (!visited.ok) this.warn(round.excuse(manager.id, visited.error));
    }
    return OK;
  }
}
