/** What state a manager's units are in, and which of them are the notifier's. */

import { DEFAULT_JOB_DEADLINE_MS } from "../../base/limits.js";
import { isTemplate, isUnitName, templateOf, type UnitName } from "../../base/names.js";
import { isInside, isResolvedPath, parsePath } from "../../base/path.js";
import { type Outcome, ok } from "../../base/result.js";
import type { RetiredUnit } from "../../base/units.js";
import type { Root } from "../../disk/root.js";
import { isInGroup } from "../processes/table.js";
import { type Connection, type Properties, parseSpan } from "./systemctl.js";

export type LoadedUnit = {
  readonly name: UnitName;
  /** With its aliases. */
  readonly names: readonly UnitName[];
  readonly fragment: string;
  /** The file that a generator made it from, or nothing. */
  readonly source: string;
  readonly loadState: string;
  readonly activeState: string;
  readonly fileState: string;
  readonly result: string;
  readonly invocation: string;
  /** Empty once no process is left in it. */
  readonly controlGroup: string;
  /** A start or a stop is queued or under way. */
  readonly hasJob: boolean;
  readonly isOneshot: boolean;
  readonly mayStart: boolean;
  readonly mayStop: boolean;
  readonly stopTimeoutMs: number;
  /** `ExecStop` or `ExecStopPost`, if it failed when it last ran. */
  readonly failedStopCommand: string | undefined;
  readonly related: Readonly<Record<Relation, readonly UnitName[]>>;
};

const RELATIONS = [
  "BoundBy",
  "RequiredBy",
  "RequisiteOf",
  "ConsistsOf",
  "PropagatesStopTo",
  "UpheldBy",
  "Triggers",
  "TriggeredBy",
  "OnFailure",
  "OnSuccess",
] as const;

export type Relation = (typeof RELATIONS)[number];

const PROPERTIES = [
  ..."Id Names FragmentPath SourcePath LoadState ActiveState UnitFileState Result InvocationID ControlGroup".split(" "),
  ..."Job Type CanStart RefuseManualStop TimeoutStopUSec ExecStop ExecStopPost".split(" "),
  ...RELATIONS,
];

const FAILED_COMMAND =
  /; ignore_errors=no ; start_time=[^;]* ; stop_time=[^;]* ; pid=\d+ ; code=(?!\(null\))\w+ ; status=(?!0\b)\d+/;

function loadedUnit(connection: Connection, properties: Properties): LoadedUnit[] {
  const get = (key: string): string => properties.get(key) ?? "";
  // In a list, systemctl quotes a name that holds a backslash.
  const namesIn = (key: string): UnitName[] =>
    get(key)
      .split(" ")
      .map((word) => (word.startsWith('"') ? word.slice(1, -1).replaceAll("\\\\", "\\") : word))
      .filter(isUnitName);
  const [name, group] = [get("Id"), get("ControlGroup")];
  if (!isUnitName(name)) return [];
  return [
    {
      name,
      names: [name, ...namesIn("Names")],
      fragment: get("FragmentPath"),
      source: get("SourcePath"),
      loadState: get("LoadState"),
      activeState: get("ActiveState"),
      fileState: get("UnitFileState"),
      result: get("Result"),
      invocation: get("InvocationID"),
      // A user's manager is that user's program, and must not point root at anybody else's processes.
      controlGroup: isResolvedPath(group) && isInside(group, connection.group) ? group : "",
      hasJob: !["", "0"].includes(get("Job")),
      isOneshot: get("Type") === "oneshot",
      mayStart: get("CanStart") !== "no",
      mayStop: get("RefuseManualStop") !== "yes",
      stopTimeoutMs: parseSpan(get("TimeoutStopUSec")) ?? (name.endsWith(".service") ? DEFAULT_JOB_DEADLINE_MS : 0),
      failedStopCommand: ["ExecStop", "ExecStopPost"].find((key) => FAILED_COMMAND.test(get(key))),
      related: Object.fromEntries(RELATIONS.map((key) => [key, namesIn(key)])) as Record<Relation, UnitName[]>,
    },
  ];
}

/** A template stands for its loaded instances. */
export function loadedUnits(connection: Connection, names: readonly UnitName[]): Outcome<LoadedUnit[]> {
  if (names.length === 0) return ok([]);
  const patterns = new Set(names.map((name) => (isTemplate(name) ? name.replace("@.", "@*.") : name)));
  const shown = connection.show(PROPERTIES, [...patterns]);
  if (!shown.ok) return shown;
  const units = shown.value.flatMap((properties) => loadedUnit(connection, properties));
  return ok([...new Map(units.map((unit) => [unit.name, unit])).values()]);
}

export function namesOf(units: readonly { readonly name: UnitName }[]): UnitName[] {
  return units.map(({ name }) => name);
}

export function isUp({ activeState }: LoadedUnit): boolean {
  return activeState !== "inactive" && activeState !== "failed";
}

/** It is up and meant to stay so. To start a oneshot that was in the middle of its run would repeat the job. */
export function isInService(unit: LoadedUnit): boolean {
  return isUp(unit) && unit.activeState !== "deactivating" && !(unit.isOneshot && unit.activeState !== "active");
}

/** mothball itself runs inside it. */
export function isCaller({ controlGroup }: LoadedUnit): boolean {
  return isInGroup(process.pid, controlGroup);
}

/**
 * A unit is the notifier's if systemd loaded or generated it from a retired file, or if it has no file left. So a
 * packaged unit of the same name, or a user's own, is never stopped. Call it while the files are in place.
 */
export function isOurs(root: Root, units: readonly RetiredUnit[], { name, fragment, source }: LoadedUnit): boolean {
  const [loaded, generated] = [fragment, source].map((given) => {
    const path = parsePath(given);
    const followed = path.ok ? root.follow(path.value) : null;
    return followed?.ok ? followed.value : null;
  });
  const hops = [...(loaded?.hops ?? []), ...(generated?.hops ?? [])];
  return units.some((unit) => {
    if (unit.files.some((file) => hops.includes(file))) return true;
    if (unit.name !== name && unit.name !== templateOf(name)) return false;
    return !loaded?.end || (unit.files.length === 0 && unit.name !== templateOf(name));
  });
}

export const stemOf = (name: string): string => name.slice(0, name.lastIndexOf("."));

/** The service of its own name that a timer, socket or path starts. */
export function ownJobsOf({ name, related }: LoadedUnit): UnitName[] {
  return related.Triggers.filter((job) => stemOf(job) === stemOf(name));
}
