import type { ManagerId } from "../manager-id.js";
import type { AtPath } from "./disk.js";

type InManager = { unit: string; manager: ManagerId };
type AProcess = { pid: number; command: string };

export type HostProblems<Caused> = {
  /** `how` completes "Asking systemd to REQUEST …". */
  "systemd-failed": { manager: ManagerId; request: readonly string[]; how: string };
  "stop-failed": Caused;
  "stop-failed/unit": { unit: string; trouble: string };
  "start-failed": Caused;
  "start-failed/unit": InManager & { trouble: string };
  /** The files of the transaction are back. */
  "cause/units-down": Caused & { id: string };
  "job-repeated": { unit: string; job: string; countsFrom: "boot" | "job" };
  "still-needed/successor": { unit: string; successor: string };
  /** Under `maintscript`, the successor failed and the old notifier is restored. */
  "cause/handed-back": Caused;
  "cause/no-way-back": Caused;
  "inside-unit": { unit: string };
  "no-user-manager": { unit: string; user: string };
  "services-left-alone": { reason: string };
  "stop-triggered": { unit: string; hook: "OnFailure" | "OnSuccess"; started: string };
  "still-running/unit": InManager;
  /** It was named, but its file at `path` is not retired. */
  "still-running/staying": InManager & { path: string };
  "still-running/caller": InManager;
  "still-running/manager": Caused & { manager: ManagerId };
  "still-running/process": AProcess & AtPath & { isCaller: boolean; certain: boolean };
  /** After a restore: what was at `path` meanwhile, and a unit that a stopped successor starts. */
  "still-running/replacement": AProcess & AtPath & { isCaller: boolean };
  /** After an upgrade: what was at `path` before it. */
  "still-running/previous": AProcess & AtPath & { isCaller: boolean; certain: boolean };
  "still-running/job": InManager & { successor: string };
  "still-running/left": AProcess & { unit: string; isCaller: boolean };
  "still-running/step": { pids: readonly number[] };
  "still-running/unsearched": { unsearched: number };
  /** Under `--if-running refuse`: before any write, and after the stop. */
  "cause/refused-running": Caused;
  "cause/survived-stop": Caused;
  "process-ended": AProcess & { host: string | null };
  "process-ended/previous": AProcess;
  "process-ended/preview": AProcess & { host: string | null };
  "not-restarted": AtPath;
  "successor-failed": Caused & { unit: string };
  "successor-failed/manager": { unit: string; manager: ManagerId | "users" };
  "successor-failed/missing": { unit: string };
  "successor-failed/unit": { unit: string; trouble: string };
  "successor-failed/take-back": Caused & { unit: string };
  "successor-static": { unit: string; old: string; trigger: string };
  "successor-held": { unit: string; old: string };
  "unit-takes-over": AtPath & InManager & { fileState: string; running: boolean };
  /** After a restore. `paths` are all such files in this manager, and `waiting` the units that were not started. */
  "unit-takes-over/hiding": AtPath & InManager & { paths: readonly string[]; waiting: readonly string[] };
};
