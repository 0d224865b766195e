import { DEFAULT_JOB_DEADLINE_MS } from "../../base/limits.js";
import { OK, type Outcome } from "../../base/result.js";
import { type LoadedUnit, namesOf } from "./loaded-units.js";
import type { Connection } from "./systemctl.js";

export function reload(connection: Connection, meanwhile?: () => void): Outcome<unknown> {
  return connection.ask(["daemon-reload"], [], { deadlineMs: DEFAULT_JOB_DEADLINE_MS, meanwhile });
}

export function clearFailures(connection: Connection, units: readonly LoadedUnit[]): Outcome<unknown> {
  const failed = units.filter(({ activeState }) => activeState === "failed");
  return failed.length === 0 ? OK : connection.ask(["reset-failed"], namesOf(failed));
}
