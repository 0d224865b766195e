/** What a retirement knows about units and processes: what the survey finds, and what the manifest keeps. */
import { isEnablingDirectory, isTemplate, isUnitName, type UnitName } from "./names.js";
import { nameOf, parentOf, type RootedPath } from "./path.js";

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
  /** A target began with `~/`, so no user's manager may hold up the rest. */
  readonly everyHome?: boolean;
  /** Present under `--if-running stop`. */
  readonly processesToEnd?: readonly RecordedProcess[];
  /** Needs format 2. */
  readonly handovers?: readonly Handover[];
};

export function hears(manager: Manager, audience: Audience): boolean {
  return audience === manager || (audience === "users" && manager !== "system");
}

/** A unit before the retirement, as a report shows it. */
export type ReportedUnit = {
  readonly name: string;
  readonly manager: Audience;
  readonly enabled: boolean;
  readonly active: boolean;
  readonly successor: UnitName | null;
};

type Known = ServiceRecord & {
  readonly units: readonly RetiredUnit[];
  readonly entries: readonly { readonly path: RootedPath }[];
};

/** What a manager said comes first. Where none was asked, the parked links tell what was enabled. */
export function unitsOf({ units, entries, running, unitStates = [], handovers = [] }: Known): ReportedUnit[] {
  const rows: ReportedUnit[] = [];
  const add = (name: string, manager: Audience, enabled: boolean, active: boolean): void => {
    const isFor = (audience: Audience): boolean =>
      audience === manager || (audience === "users" && manager !== "system");
    const own = handovers.filter(({ old, audience }) => old === name && isFor(audience));
    const wasEnabled = enabled || own.some(({ standing }) => standing === "enabled");
    rows.push({ name, manager, enabled: wasEnabled, active, successor: own[0]?.successor ?? null });
  };
  const isListed = (name: string, audience: Audience): boolean =>
    rows.some(
      (row) => row.name === name && (row.manager === audience || (audience === "users" && row.manager !== "system")),
    );
  for (const { name, manager, enabled, active } of unitStates)
    if (!isTemplate(name)) add(name, manager, enabled, active);
  for (const { old, audience, standing, activity } of handovers) {
    if (standing === "absent" || isListed(old, audience)) continue;
    add(old, audience, false, isUnitName(old) ? activity.some((one) => one.old) : standing === "enabled");
  }
  const links = units.length === 0 ? [] : entries.filter(({ path }) => isEnablingDirectory(parentOf(path)));
  const linked = new Set(links.map(({ path }) => nameOf(path)));
  for (const { name, audience } of units) {
    if (isTemplate(name) || isListed(name, audience)) continue;
    add(
      name,
      audience,
      linked.has(name),
      running.some((unit) => unit.name === name && hears(unit.manager, audience)),
    );
  }
  return rows;
}

export const BOOT_UNIT = "mothball-recover.service";
