/** Which of a manager's loaded units are the notifier's, and what state they are in. */

import { DEFAULT_JOB_DEADLINE_MS } from "../../base/limits.js";
import { isTemplate, isUnitName, templateOf, type UnitName } from "../../base/names.js";
import { parsePath } from "../../base/path.js";
import { type Outcome, ok } from "../../base/result.js";
import { type Audience, hears, type Manager, type RetiredUnit } from "../../base/units.js";
import type { Root } from "../../disk/root.js";
import { type Properties, parseSpan, show } from "./systemctl.js";

export type LoadedUnit = {
  readonly name: UnitName;
  readonly fragment: string;
  readonly loadState: string;
  readonly activeState: string;
  readonly fileState: string;
  readonly controlGroup: string;
  /** A oneshot in the middle of its run. Starting it again would repeat the job. */
  readonly isJob: boolean;
  readonly stopTimeoutMs: number;
  /** Units that systemd stops when this one goes. */
  readonly bound: readonly UnitName[];
  /** How its last stop went wrong, if it did. */
  readonly stopTrouble: string | null;
};

const PROPERTIES =
  "Id FragmentPath LoadState ActiveState UnitFileState ControlGroup Type TimeoutStopUSec BoundBy Result ExecStop ExecStopPost".split(
    " ",
  );

/** A job that SIGTERM ends is `failed` too, but that is a stop that worked. */
function stopTrouble(get: (key: string) => string): string | null {
  if (get("Result") === "timeout") return "did not stop within its timeout";
  const broke = (command: string): boolean =>
    /; ignore_errors=no ; start_time=.* ; code=(?!\(null\))\w+ ; status=(?!0\b)\d+/.test(command);
  const failing = ["ExecStop", "ExecStopPost"].find((key) => get(key).split("\n").some(broke));
  return failing !== undefined && get("ActiveState") === "failed" ? `failed in its ${failing}=` : null;
}

function loadedUnit(properties: Properties): LoadedUnit[] {
  const get = (key: string): string => properties.get(key) ?? "";
  const name = get("Id");
  if (!isUnitName(name)) return [];
  return [
    {
      name,
      fragment: get("FragmentPath"),
      loadState: get("LoadState"),
      activeState: get("ActiveState"),
      fileState: get("UnitFileState"),
      controlGroup: get("ControlGroup"),
      isJob: get("Type") === "oneshot" && get("ActiveState") !== "active",
      stopTimeoutMs: parseSpan(get("TimeoutStopUSec")) ?? (name.endsWith(".service") ? DEFAULT_JOB_DEADLINE_MS : 0),
      bound: get("BoundBy").split(" ").filter(isUnitName),
      stopTrouble: stopTrouble(get),
    },
  ];
}

export function isUp({ activeState }: LoadedUnit): boolean {
  return activeState !== "inactive" && activeState !== "failed";
}

/** A template stands for its loaded instances. */
export function loadedUnits(manager: Manager, names: readonly UnitName[]): Outcome<LoadedUnit[]> {
  if (names.length === 0) return ok([]);
  const shown = show(manager, PROPERTIES, [
    ...new Set(names.map((name) => (isTemplate(name) ? name.replace("@.", "@*.") : name))),
  ]);
  return shown.ok ? ok([...new Map(shown.value.flatMap(loadedUnit).map((unit) => [unit.name, unit])).values()]) : shown;
}

/**
 * A unit is the notifier's if systemd loaded it from a retired file, or if it has no file left. So a
 * packaged unit of the same name, or a user's own, is never stopped. Call it while the files are in place.
 */
export function isOurs(root: Root, units: readonly RetiredUnit[], { name, fragment }: LoadedUnit): boolean {
  const path = parsePath(fragment);
  const followed = path.ok ? root.follow(path.value) : null;
  const { hops, end } = followed?.ok ? followed.value : { hops: [], end: null };
  return units.some((unit) => {
    if (unit.files.some((file) => hops.includes(file))) return true;
    if (unit.name !== name && unit.name !== templateOf(name)) return false;
    return end === null || (unit.files.length === 0 && unit.name !== templateOf(name));
  });
}

/** The managers that are running now and read these audiences' directories. */
export function runningManagers(audiences: readonly Audience[]): Outcome<Manager[]> {
  const managers: Manager[] = audiences.includes("system") ? ["system"] : [];
  if (audiences.every((audience) => audience === "system")) return ok(managers);
  const shown = show("system", ["Id", "ActiveState"], ["user@*.service"]);
  if (!shown.ok) return shown;
  for (const properties of shown.value.filter((one) => one.get("ActiveState") === "active")) {
    const uid = Number(/^user@(\d+)\./.exec(properties.get("Id") ?? "")?.[1]);
    if (Number.isInteger(uid) && audiences.some((audience) => hears(uid, audience))) managers.push(uid);
  }
  return ok(managers);
}
