/** Units, and the systemd managers that run them. */

import type { UnitName } from "./names.js";
import type { RootedPath } from "./path.js";

/** A systemd manager: the system's, or the one of the user with this ID. */
export type Manager = "system" | number;
/** The managers that read a unit directory. `users` is every user's. */
export type Audience = Manager | "users";

export type RetiredUnit = {
  readonly name: UnitName;
  readonly audience: Audience;
  /** The retired files that systemd may have loaded it from. Empty if only its links were left. */
  readonly files: readonly RootedPath[];
};

export type RunningUnit = { readonly name: UnitName; readonly manager: Manager };

/** What a retirement takes from the running system. */
export type UnitFootprint = {
  /** Who must reload once the entries have moved. */
  readonly audiences: readonly Audience[];
  readonly units: readonly RetiredUnit[];
};

/** What the running system was like before a retirement. */
export type ServiceRecord = {
  /** What to start again when the entries go back. */
  readonly running: readonly RunningUnit[];
};

export const BOOT_UNIT = "mothball-recover.service";
