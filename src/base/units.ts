/** What a retirement knows about units and processes: what the survey finds, and what the manifest keeps. */
import type { UnitName } from "./names.js";
import type { RootedPath } from "./path.js";

/** A systemd manager: the system's, or the one of the user with this ID. */
export type Manager = "system" | number;
/** The managers that read a unit directory. `users` is every user's. */
export type Audience = Manager | "users";

export type IfRunning = "warn" | "refuse" | "stop";

export type RetiredUnit = {
  readonly name: UnitName;
  readonly audience: Audience;
  /** The files that systemd may have loaded it from. Empty if only its links were left. */
  readonly files: readonly RootedPath[];
};

export type RunningUnit = { readonly name: UnitName; readonly manager: Manager };

/** One of the notifier's units, as the retirement found it. */
export type UnitState = RunningUnit & {
  readonly enabled: boolean;
  readonly active: boolean;
  /** systemd's ID for that run of the unit, which tells it from any later one. */
  readonly invocation: string;
  /** A generator made it from a retired file. */
  readonly generated: boolean;
  /** Another unit upholds it, so it stays down only once its file is gone. */
  readonly upheld: boolean;
};

/** One `OLD=NEW`, for one audience in which OLD has a file or a link. */
export type Predecessor = {
  readonly old: UnitName | RootedPath;
  readonly successor: UnitName;
  readonly audience: Audience;
  /** Null unless the audience is one user. */
  readonly home: RootedPath | null;
  /** A path is `enabled` if it would have run. */
  readonly standing: "absent" | "kept" | "disabled" | "enabled";
};

export type Handover = Predecessor & {
  /** NEW, before the retirement. */
  readonly earlier: "enabled" | "disabled" | "absent";
  /** What was running, in each manager that could be asked. */
  readonly activity: readonly { readonly manager: Manager; readonly old: boolean; readonly successor: boolean }[];
};

/** A process that executed a retired file. Its command line is not kept: that may hold secrets. */
export type RecordedProcess = { readonly pid: number; readonly started: number; readonly path: RootedPath };

/** The running side's keys in a manifest. The optional ones are missing where nothing was recorded. */
export type ServiceRecord = {
  /** What to start again when the entries go back. */
  readonly running: readonly RunningUnit[];
  readonly unitStates?: readonly UnitState[];
  /** Present under `--if-running stop`. */
  readonly processesToEnd?: readonly RecordedProcess[];
  /** Needs format 2. */
  readonly handovers?: readonly Handover[];
};

export function hears(manager: Manager, audience: Audience): boolean {
  return audience === manager || (audience === "users" && manager !== "system");
}

export const BOOT_UNIT = "mothball-recover.service";
