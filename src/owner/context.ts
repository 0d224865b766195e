/** What a command works with. The tests stand in for the host and the services. */

import type { Manifest, RunningUnit } from "../../journal/manifest.js";
import type { TransactionId } from "../base/names.js";
import type { Outcome } from "../base/problem.js";
import type { Stat } from "../disk/disk.js";
import type { Root } from "../disk/root.js";
import type { Progress } from "../report/progress.js";
import type { Report } from "../report/report.js";

export type UnitFootprint = Pick<Manifest, "audiences" | "units">;

/** The running side of a notifier. Where services are left alone, every method succeeds and does nothing. */
export interface Services {
  /** What a rollback would have to start. Changes nothing, and may refuse. */
  running(footprint: UnitFootprint): Outcome<RunningUnit[]>;
  stop(footprint: UnitFootprint): Outcome<void>;
  /** Reloads, and leaves nothing failed. */
  afterRetire(footprint: UnitFootprint): Outcome<void>;
  /** Reloads, and starts what was running. */
  afterPutBack(manifest: Manifest): Outcome<void>;
}

export interface Host {
  /** Whole milliseconds since 1970, never negative. */
  now(): number;
  randomId(): TransactionId;
  sleep(milliseconds: number): void;
  /** From here on a signal does not end the process; `signalled` tells whether one came. */
  holdSignals(): void;
  signalled(): boolean;
  readonly progress: Progress;
  /** Describes the process that holds a lock on this file, if it can be told. */
  lockHolder(lock: Stat): string | null;
}

/** One run of one command. */
export type Context = {
  readonly root: Root;
  /** The root as the caller named it, for the programs that take a `--root` of their own. */
  readonly rootPath: string;
  readonly host: Host;
  readonly services: Services;
  readonly report: Report;
  readonly dryRun: boolean;
  readonly waitSeconds: number;
};
