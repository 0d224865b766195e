/** The only way to systemd and to other processes. `systemctl` is one implementation, and the tests have a simulated one. */

import type { BootStage } from "../../recovery/unit-history.js";
import type { LoadedUnit } from "../../recovery/unit-snapshot.js";
import type { ManagerId } from "../base/manager-id.js";
import type { UnitName } from "../base/names.js";
import type { RootedPath } from "../base/path.js";
import type { Outcome } from "../base/result.js";
import type { ActiveUnits } from "../base/units.js";
import type { Processes } from "../os/processes/processes.js";

export interface Manager {
  readonly id: ManagerId;
  /** The longest that any one call may take, whatever the manager says of its units' timeouts. */
  patienceMs: number;
  version(): Outcome<string>;
  stage(): Outcome<BootStage>;
  /** Each unit once. A template stands for its loaded instances. */
  show(names: readonly UnitName[]): Outcome<LoadedUnit[]>;
  /** The services and triggers that are active now. */
  listActive(): Outcome<ActiveUnits>;
  /** It is the slowest call, so it may be given other work to call `meanwhile`. */
  reload(meanwhile?: () => unknown): Outcome<unknown>;
  /** It does not spread to the units that only require these. */
  stop(names: readonly UnitName[], deadlineMs: number): Outcome<unknown>;
  resetFailed(names: readonly UnitName[]): Outcome<unknown>;
  start(names: readonly UnitName[], wait: boolean, deadlineMs: number): Outcome<unknown>;
  /** Starts them as the dependencies of a passing unit, which `RefuseManualStart=` allows. */
  pullIn(names: readonly UnitName[], wait: boolean, deadlineMs: number): Outcome<unknown>;
  /** Runs a program that forks, as a passing service that nothing else depends on. Its first process has ended when this returns. */
  launch(name: UnitName, description: string, argv: readonly string[]): Outcome<unknown>;
  /** Has the targets that the boot is on its way to look again at what they want. */
  replanBoot(): Outcome<unknown>;
}

/** The one reason for which an account's units are changed without its manager. */
export const OFFLINE = "SYSTEMD_OFFLINE is set";

/** What runs in a root. */
export interface LiveSystem {
  /** Each gives the reason why services are left alone, or null. */
  whyNoSystemd(): string | null;
  whyForbidden(names: readonly UnitName[], action: "stop" | "start"): string | null;
  /** The one that a plain unit name means: the system's, or an account's. */
  readonly own: Manager;
  /** Those of other accounts that are running now. Only root has any. */
  userManagers(): Outcome<Manager[]>;
  /** Null unless this machine's processes are the root's. */
  readonly processes: Processes | null;
  /** This very program: the words that start it for as long as this process lives, and its file if it is only one. */
  readonly self: { readonly argv: readonly string[]; readonly executable: RootedPath | null };
  /** A pipe that another process can open by its path. It ends with this process, and gives a line only once it is released. */
  lifeline(): Outcome<{ readonly path: string; release(): void }>;
  mayExecute(path: RootedPath): boolean;
  /** Moves this process into a scope of its own. False if it stays where it is. */
  leaveUnit(): boolean;
  /** A time in microseconds since the boot, in milliseconds since 1970. */
  timeOf(sinceBoot: number): number;
  sleep(milliseconds: number): void;
  /** Milliseconds on a clock that nobody can set. */
  elapsed(): number;
}
