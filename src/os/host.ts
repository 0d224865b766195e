import type { TransactionId } from "../base/names.js";
import type { Progress } from "../base/progress.js";
import type { Stat } from "../disk/disk.js";
import type { Writers } from "./processes/writers.js";

/** The process and the machine around it. The tests stand in for it. */
export interface Host {
  /** Whole milliseconds since 1970, never negative. */
  now(): number;
  randomId(): TransactionId;
  /** Milliseconds on a clock that nobody can set. */
  elapsed(): number;
  sleep(milliseconds: number): void;
  /** From here on a signal does not end the process; `signalled` tells whether one came. */
  holdSignals(): void;
  readonly signalled: () => boolean;
  readonly progress: Progress;
  readonly writers: Writers;
  /** Describes the process that holds a lock on this file, if it can be told. */
  lockHolder(lock: Stat): string | null;
}

export type Environment = Readonly<Record<string, string | undefined>>;
