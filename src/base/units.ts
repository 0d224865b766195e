/** What a retirement knows about units and processes: what the survey finds, and what the manifest keeps. */
import type { ManagerId } from "./manager-id.js";
import { isEnablingDirectory, isTemplate, isUnitName, type UnitName } from "./names.js";
import { type FileName, nameOf, parentOf, type RootedPath } from "./path.js";

/** The managers that read a unit directory. `users` is every user's. */
export type Audience = ManagerId | "users";

/**
 * What becomes of whatever would go on running. The first three are the option's values. Without the option it is ended,
 * at once or just before the handover, and whatever survives that fails the command.
 */
export type IfRunning = "warn" | "refuse" | "stop" | "end" | "end-at-seal";

export type RetiredUnit = {
  readonly name: UnitName;
  readonly audience: Audience;
  /** The files that systemd may have loaded it from. Empty if only its links were left. */
  readonly files: readonly RootedPath[];
};

export type RunningUnit = { readonly name: UnitName; readonly manager: ManagerId };

/** What a restore has to start again. */
export type StoppedUnit = RunningUnit & {
  /** It was up and in order, so a restore has failed unless it runs again. */
  readonly wasWell: boolean;
  /** A timer that counts from the boot fires at each start. One that counts only from its job's last run may never fire. */
  readonly onStart: "nothing" | "fires" | "stalls";
};

/** One of the notifier's units, as the retirement found it. */
export type UnitState = RunningUnit & {
  readonly enabled: boolean;
  readonly active: boolean;
  /** systemd's ID for that run of the unit, which tells it from any later one. */
  readonly invocation: string;
  /** A generator made it from a retired file. */
  readonly generated: boolean;
};

/** `cron:COMMAND`: the jobs that run that command. */
export type CronTarget = `cron:${string}` & { readonly brand: "CronTarget" };

/** Why an OLD stands as it does, where there is more to say than that it is enabled, disabled, kept or absent. */
// biome-ignore format: each line is one kind of reason
export const WHYS = [
  "masked", "service-masked", "file-gone", "deleted", "renamed",
  "commented", "stopped", "not-executable", "disarmed", "never-due", "would-not-run", "yields", "other-work",
  "wrong-name", "wrong-owner", "wrong-mode", "linked", "no-final-newline", "bad-line", "unknown-user", "too-long",
] as const;

export type Why = (typeof WHYS)[number];

/** When a job runs. `times` and `leeway` are lines of a `[Timer]` section. */
export type Schedule = {
  /** As its own file says it. */
  readonly text: string;
  readonly times: readonly string[];
  readonly leeway: readonly string[];
  /** Set if it runs once in each, at no set time. */
  readonly period: string | null;
  /** Why no timer can say it. It completes the sentence "It …". */
  readonly inexact: string | null;
};

/** An administrator's drop-in. `of` is the unit that it adds to, whose own name its directory need not have. */
export type OldDropIn = {
  readonly path: RootedPath;
  readonly of: UnitName;
  readonly audience: Audience;
  readonly home: RootedPath | null;
};

/** What an OLD leaves to its successor, besides being on or off. */
export type OldSettings = {
  readonly why: Why | null;
  readonly dropIns: readonly OldDropIn[];
  readonly schedule: Schedule | null;
  readonly keepsSchedule: boolean;
  /** It is a timer that remembers its last run. */
  readonly persistent: boolean;
  /** Where it was, if its successor is another manager's. */
  readonly from: { readonly audience: Audience; readonly home: RootedPath | null } | null;
};

export const NO_OLD_SETTINGS: OldSettings = {
  why: null,
  dropIns: [],
  schedule: null,
  keepsSchedule: false,
  persistent: false,
  from: null,
};

/** One `OLD=NEW`, for one audience in which OLD has a file or a link. */
export type Predecessor = OldSettings & {
  readonly old: UnitName | RootedPath | CronTarget;
  readonly successor: UnitName;
  /** NEW's. It is OLD's too, unless that was `from` another. */
  readonly audience: Audience;
  /** Null unless the audience is one user. */
  readonly home: RootedPath | null;
  /** A path or a job is `enabled` if it would have run. */
  readonly standing: "absent" | "kept" | "disabled" | "enabled";
};

export type Activity = {
  readonly manager: ManagerId;
  readonly old: boolean;
  /** OLD had ended by itself, in failure. */
  readonly failed: boolean;
  readonly successor: boolean;
};

export type Handover = Predecessor & {
  /** NEW, before the retirement. */
  readonly earlier: "enabled" | "disabled" | "absent";
  /** What was running, in each manager that could be asked. */
  readonly activity: readonly Activity[];
};

/** A process that executed a retired file. Its command line is not kept: that may hold secrets. */
export type RecordedProcess = {
  readonly pid: number;
  readonly started: number;
  readonly path: RootedPath;
  /** A daemon of the system's that stays, but has that file as its program, and so goes down with the process. */
  readonly host: UnitName | null;
};

/** A link that enables a unit, or gives it another name. */
export type UnitLink = { readonly path: RootedPath; readonly target: string };

/** Every link in one of the directories where units are enabled, and in its `.wants` and the like. */
export type LinkListing = { readonly directory: RootedPath; readonly links: readonly UnitLink[] };

/** A unit whose files a `run` would guard. `managed` is as for a current unit. */
export type GuardedUnit = { readonly name: UnitName; readonly audience: Audience; readonly managed: boolean };

/** A unit whose files a `run` guards and does not park: the version that is in service, as the run found it. */
export type CurrentUnit = RunningUnit & {
  readonly active: boolean;
  readonly invocation: string;
  /** The install is to leave it running, as a successor or a kept notifier. Any other is restarted only if it runs on. */
  readonly managed: boolean;
};

/** All that was active in a manager before a `run`. `clock` is the time then, in microseconds since the boot. */
export type ActiveUnits = { readonly manager: ManagerId; readonly clock: number; readonly active: readonly UnitName[] };

/** The running side's keys in a manifest. */
export type ServiceRecord = {
  readonly running: readonly StoppedUnit[];
  readonly unitStates: readonly UnitState[];
  /** The manager that a plain unit name meant. */
  readonly ownManager: ManagerId;
  /** A target began with `~/`, so no user's manager may hold up the rest. */
  readonly everyHome: boolean;
  readonly ifRunning: IfRunning;
  readonly processesToEnd: readonly RecordedProcess[];
  readonly handovers: readonly Handover[];
  readonly currentUnits: readonly CurrentUnit[];
  /** They ran before a `run`, and systemd stops them whenever the installer stops the version in service. */
  readonly dependents: readonly RunningUnit[];
  /** The current units are down from before the copies until the handover. Otherwise they serve during COMMAND. */
  readonly pauses: boolean;
  readonly activeBefore: readonly ActiveUnits[];
  /** How long a successor must stay up. */
  readonly settleMs: number;
};

/** What a retirement takes from the running system. */
export type Taken = {
  readonly audiences: readonly Audience[];
  readonly units: readonly RetiredUnit[];
  /** What is parked whole. */
  readonly parked: readonly { readonly path: RootedPath }[];
};

/** A manifest, as the running side reads it. `claim` is the claims' file name, `.mothball-ID`. */
export type Recorded = Taken &
  ServiceRecord & { readonly claim: FileName; readonly retiredAt: number | null; readonly version: number | null };

/** A unit's name may begin so too. */
export function isCronTarget(value: unknown): value is CronTarget {
  return typeof value === "string" && value.startsWith("cron:") && !isUnitName(value);
}

export function namesOf(units: readonly { readonly name: UnitName }[]): UnitName[] {
  return units.map(({ name }) => name);
}

export function hostsOf(processes: readonly RecordedProcess[]): UnitName[] {
  return [...new Set(processes.flatMap(({ host }) => host ?? []))];
}

export function hostOf(processes: readonly RecordedProcess[], pid: number): UnitName | null {
  return processes.find((one) => one.pid === pid)?.host ?? null;
}

export const oldAudienceOf = ({ from, audience }: Predecessor): Audience => from?.audience ?? audience;

export function hears(manager: ManagerId, audience: Audience): boolean {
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

type UnitFacts = ServiceRecord & {
  readonly units: readonly RetiredUnit[];
  readonly entries: readonly { readonly path: RootedPath }[];
};

/** What a manager said comes first. Where none was asked, the parked links tell what was enabled. */
export function unitsOf({ units, entries, running, unitStates, handovers }: UnitFacts): ReportedUnit[] {
  const rows: ReportedUnit[] = [];
  const add = (name: string, manager: Audience, enabled: boolean, active: boolean): void => {
    const own = handovers.filter(
      (one) =>
        one.old === name &&
        (oldAudienceOf(one) === manager || (oldAudienceOf(one) === "users" && manager !== "system")),
    );
    const wasEnabled = enabled || own.some(({ standing }) => standing === "enabled");
    rows.push({ name, manager, enabled: wasEnabled, active, successor: own[0]?.successor ?? null });
  };
  const isListed = (name: string, audience: Audience): boolean =>
    rows.some(
      (row) => row.name === name && (row.manager === audience || (audience === "users" && row.manager !== "system")),
    );
  for (const { name, manager, enabled, active } of unitStates)
    if (!isTemplate(name)) add(name, manager, enabled, active);
  for (const one of handovers) {
    const [{ old, standing, activity }, audience] = [one, oldAudienceOf(one)];
    if (standing === "absent" || isListed(old, audience)) continue;
    add(old, audience, false, isUnitName(old) ? activity.some((seen) => seen.old) : standing === "enabled");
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

export const BOOT_UNIT = "mothball-recover.service" as UnitName;

/** What a `run` installs for its own recovery has a name that begins so, and ends in the transaction's ID. */
export const [WATCHER_PREFIX, RESCUE_PREFIX] = ["mothball-watch-", "mothball-rescue-"];

/** The services of the version in service that ran when a `run` began, and that it has not stopped before COMMAND. */
export function servingIn({ currentUnits, pauses }: Pick<ServiceRecord, "currentUnits" | "pauses">): CurrentUnit[] {
  return pauses
    ? []
    : currentUnits.filter(({ name, managed, invocation }) => managed && invocation !== "" && name.endsWith(".service"));
}
