import type { Problem } from "../result.js";
import type { Manager } from "../units.js";
import type { AtPath } from "./disk.js";

export type HostProblems = {
  /** `how` completes "Asking systemd to REQUEST …". */
  "systemd-failed": { manager: Manager; request: readonly string[]; how: string };
  "stop-failed": { cause: Problem };
  "stop-failed/unit": { unit: string; trouble: string };
  "start-failed": { cause: Problem };
  "inside-unit": { unit: string };
  "services-left-alone": { reason: string };
  "unit-takes-over": AtPath & { unit: string; fileState: string; running: boolean };
};
