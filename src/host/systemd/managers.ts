/** The managers that are running now, and whether a command may act on them. */

import type { UnitName } from "../../base/names.js";
import { OK, type Outcome, ok, type Problem, type Warnings } from "../../base/result.js";
import { type Audience, hears, type Manager, type RetiredUnit } from "../../base/units.js";
import type { Addon } from "../../disk/addon/addon.js";
import type { Root } from "../../disk/root.js";
import { USER_MANAGER_PATIENCE_MS } from "../limits.js";
import { peekNames } from "../peek.js";
import { whyForbidden, whyNoSystemd } from "./presence.js";
import { Connection } from "./systemctl.js";

/** What every step on the running side works with. */
export type Setting = {
  readonly root: Root;
  /** The root as the caller named it. */
  readonly rootPath: string;
  readonly addon: Addon;
  readonly warnings: Warnings;
};

/** Where policy-rc.d forbids, a manager may still be asked. Not even to reload: that fails a timer whose file is gone. */
export type Access = "none" | "look" | "act";

/** Whose failure is the command's. */
export type Reliance = { readonly units: readonly RetiredUnit[]; readonly everyHome?: boolean };

export function usersWithRuntime(): number[] {
  return peekNames("/run/user").map(Number).filter(Number.isInteger);
}

/** A user counts only if the caller named that user's unit. Otherwise any user could block an install. */
export function isReliedOn({ units, everyHome }: Reliance, audience: Audience): boolean {
  return typeof audience !== "number" || (!everyHome && units.some((unit) => unit.audience === audience));
}

export class Managers {
  readonly system: Connection;
  #users: Outcome<Connection[]> | undefined;
  /** The answer to each question put to policy-rc.d, so that one run gets one answer. */
  readonly #objections = new Map<string, string | null>();
  readonly #said = new Set<string>();

  constructor(readonly setting: Setting) {
    this.system = new Connection(setting.addon, "system");
  }

  #isNews(fact: string): boolean {
    return !this.#said.has(fact) && this.#said.add(fact).has(fact);
  }

  /** A step may be taken twice in one command, and still says a thing once. */
  warn(problem: Problem): void {
    if (this.#isNews(JSON.stringify(problem))) this.setting.warnings.warn(problem);
  }

  /** With `explain`, the report says why services are left alone. */
  access(names: readonly UnitName[], action: "stop" | "start", explain: boolean): Access {
    const absence = whyNoSystemd(this.setting.root);
    const distinct = [...new Set(names)].sort();
    const question = [action, ...distinct].join(" ");
    if (absence === null && !this.#objections.has(question))
      this.#objections.set(question, whyForbidden(distinct, action));
    const reason = absence ?? this.#objections.get(question) ?? null;
    if (reason === null) return "act";
    if (explain && this.#isNews(reason)) this.setting.warnings.note({ is: "services-left-alone", reason });
    return absence === null ? "look" : "none";
  }

  #findUsers(): Outcome<Connection[]> {
    if (usersWithRuntime().length === 0) return ok([]);
    const shown = this.system.show(["Id", "ActiveState", "ControlGroup"], ["user@*.service"]);
    if (!shown.ok) return shown;
    return ok(
      shown.value.flatMap((unit) => {
        const uid = Number(/^user@(\d+)\./.exec(unit.get("Id") ?? "")?.[1]);
        const group = unit.get("ControlGroup");
        const isRunning = Number.isInteger(uid) && group && unit.get("ActiveState") === "active";
        return isRunning ? [new Connection(this.setting.addon, uid, group)] : [];
      }),
    );
  }

  #hearing(audiences: readonly Audience[]): Outcome<Connection[]> {
    const system = audiences.includes("system") ? [this.system] : [];
    if (audiences.every((audience) => audience === "system")) return ok(system);
    const users = this.#users ?? this.#findUsers();
    this.#users = users;
    if (!users.ok) return users;
    return ok([...system, ...users.value.filter(({ manager }) => audiences.some((one) => hears(manager, one)))]);
  }

  /** Users log in and out while an installer runs. */
  forgetUsers(): void {
    this.#users = undefined;
  }

  /** Visits each running manager that reads these audiences' directories. `excuse` words a failure that does not count. */
  each(
    audiences: readonly Audience[],
    reliance: Reliance,
    excuse: (manager: Manager, cause: Problem) => Problem,
    visit: (connection: Connection) => Outcome<unknown>,
  ): Outcome<void> {
    const connections = this.#hearing(audiences);
    if (!connections.ok) return connections;
    for (const connection of connections.value) {
      const counts = isReliedOn(reliance, connection.manager);
      connection.patienceMs = counts ? Number.POSITIVE_INFINITY : USER_MANAGER_PATIENCE_MS;
      const visited = visit(connection);
      // No user can put mothball inside a unit, unless that user is the caller.
      if (!visited.ok && (counts || visited.error.is === "inside-unit")) return visited;
      if (!visited.ok) this.warn(excuse(connection.manager, visited.error));
    }
    return OK;
  }
}

export const mayStillRun = (manager: Manager, cause: Problem): Problem => ({
  is: "still-running/manager",
  manager,
  cause,
});

export const didNotStart = (_: Manager, cause: Problem): Problem => ({ is: "start-failed", cause });
