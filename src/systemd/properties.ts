/** From what `systemctl show` prints to a unit's state. */

import { type LoadedUnit, RELATIONS, type Relation } from "../../recovery/unit-snapshot.js";
import { DEFAULT_JOB_DEADLINE_MS } from "../base/limits.js";
import { isUnitName, type UnitName } from "../base/names.js";
import { isInside, isResolvedPath } from "../base/path.js";
import { MILLISECONDS } from "../base/text.js";
import { isInGroup } from "../os/processes/table.js";

/** A property that systemd printed several times has its values joined by line breaks. */
export type Properties = ReadonlyMap<string, string>;

export const UNIT_PROPERTIES = [
  ..."Id Names FragmentPath SourcePath LoadState ActiveState SubState UnitFileState Result InvocationID".split(" "),
  ..."ControlGroup Job Type CanStart RefuseManualStart RefuseManualStop TimeoutStopUSec ExecStop ExecStopPost".split(
    " ",
  ),
  ..."ConditionResult ConditionTimestampMonotonic Accept TimersMonotonic LastTriggerUSecMonotonic".split(" "),
  "InactiveExitTimestampMonotonic",
  "TimeoutStartUSec",
  ...RELATIONS,
];

export function parseProperties(printed: string): Properties[] {
  return printed
    .split(/\n\n+/)
    .map((block) => {
      const properties = new Map<string, string>();
      for (const [, key = "", value = ""] of block.matchAll(/^(\w+)=(.*)$/gm)) {
        properties.set(key, properties.has(key) ? `${properties.get(key)}\n${value}` : value);
      }
      return properties;
    })
    .filter((properties) => properties.size > 0);
}

/** A time span as systemctl prints it, such as `1min 30s`. Null for `infinity`, zero or nothing. */
export function parseSpan(text: string): number | null {
  const parts = [...text.matchAll(/([\d.]+)([a-z]+)/g)];
  return (
    Math.ceil(parts.reduce((sum, [, amount, unit = ""]) => sum + Number(amount) * (MILLISECONDS.get(unit) ?? 0), 0)) ||
    null
  );
}

const FAILED_COMMAND =
  /; ignore_errors=no ; start_time=[^;]* ; stop_time=[^;]* ; pid=\d+ ; code=(?!\(null\))\w+ ; status=(?!0\b)\d+/;

/** `within` is the manager's own control group. Null if the name is no unit's. */
export function loadedUnitOf(properties: Properties, within: string): LoadedUnit | null {
  const get = (key: string): string => properties.get(key) ?? "";
  const isSet = (key: string): boolean => !["", "0"].includes(get(key));
  // In a list, systemctl quotes a name that holds a backslash.
  const namesIn = (key: string): UnitName[] =>
    get(key)
      .split(" ")
      .map((word) => (word.startsWith('"') ? word.slice(1, -1).replaceAll("\\\\", "\\") : word))
      .filter(isUnitName);
  const [name, group] = [get("Id"), get("ControlGroup")];
  if (!isUnitName(name)) return null;
  // A user's manager is that user's program, and must not point root at anybody else's processes.
  const controlGroup = isResolvedPath(group) && isInside(group, within) ? group : "";
  // systemd notes that a unit has left `inactive` only once its process runs. It tests the conditions before that.
  const startTimes = isSet("InactiveExitTimestampMonotonic")
    ? ["InactiveExitTimestampMonotonic", "ConditionTimestampMonotonic"].filter(isSet).map((key) => Number(get(key)))
    : [];
  const timer = {
    fromBoot: /On(?:Boot|Startup)USec/.test(get("TimersMonotonic")),
    fromJob: /OnUnit(?:Active|Inactive)USec/.test(get("TimersMonotonic")),
    hasFired: isSet("LastTriggerUSecMonotonic"),
    elapsed: get("SubState") === "elapsed",
  };
  return {
    name,
    names: [...new Set([name, ...namesIn("Names")])],
    fragment: get("FragmentPath"),
    source: get("SourcePath"),
    loadState: get("LoadState"),
    activeState: get("ActiveState"),
    fileState: get("UnitFileState"),
    result: get("Result"),
    invocation: get("InvocationID"),
    startedAt: Math.min(...(startTimes.length > 0 ? startTimes : [0])),
    controlGroup,
    isCaller: isInGroup(process.pid, controlGroup),
    hasJob: isSet("Job"),
    isOneshot: get("Type") === "oneshot",
    starts: get("RefuseManualStart") === "yes" ? "by-others" : get("CanStart") === "no" ? "never" : "by-hand",
    refusesStop: get("RefuseManualStop") === "yes",
    startTimeoutMs: parseSpan(get("TimeoutStartUSec")) ?? (name.endsWith(".service") ? DEFAULT_JOB_DEADLINE_MS : 0),
    stopTimeoutMs: parseSpan(get("TimeoutStopUSec")) ?? (name.endsWith(".service") ? DEFAULT_JOB_DEADLINE_MS : 0),
    failedStopCommand: ["ExecStop", "ExecStopPost"].find((key) => FAILED_COMMAND.test(get(key))),
    conditionFailed: get("ConditionResult") === "no" && isSet("ConditionTimestampMonotonic"),
    accepts: get("Accept") === "yes",
    timer: name.endsWith(".timer") ? timer : null,
    related: Object.fromEntries(RELATIONS.map((key) => [key, namesIn(key)])) as Record<Relation, UnitName[]>,
  };
}
