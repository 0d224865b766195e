/** What `scan` says beside a plan. */

export type Finding = { readonly path: string; readonly included: boolean; readonly reason: string };

/** A cron job or a timer. `target` names just that job. */
export type ScannedRun = {
  readonly path: string;
  readonly line: number | null;
  readonly schedule: string | null;
  readonly on: boolean;
  readonly target: string | null;
};

export type Notifier = {
  /** Given these, `scan` prints its plan. */
  readonly targets: readonly string[];
  readonly paths: readonly string[];
  /** In files that it shares, whether or not a plan can take them. */
  readonly lines: readonly { readonly path: string; readonly line: number }[];
  /** The programs and units that it refers to, and that are not there. */
  readonly missing: readonly string[];
  readonly dangling: boolean;
  readonly runs: readonly ScannedRun[];
};

/** Why each thing is in or out of a plan, or with no target, what there is to plan. */
export type ScanReport = { readonly findings: readonly Finding[] } | { readonly notifiers: readonly Notifier[] };
